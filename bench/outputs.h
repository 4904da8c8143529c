// Checking what the timed calls compute.
#pragma once

#include <string>
#include <vector>

#include "workload.h"

namespace lanewise::bench {

/// Fills the output with NaN or -1, so that a library which skips some of it shows.
void Spoil(const Instance& instance);

std::string DigestOfOutput(const Instance& instance);

std::vector<float> OutputAsFloats(const Instance& instance);

/// Loose enough for peers that sum long rows in f32; it only has to catch a different problem.
bool Close(const std::vector<float>& got, const std::vector<float>& want);

}  // namespace lanewise::bench
