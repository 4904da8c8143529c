#pragma once

#include <string>
#include <vector>

/// A photograph as ViT takes it: resized to `size` x `size`, in planes of red, green and blue from
/// -1 to 1. Throws std::runtime_error if the file cannot be read.
std::vector<float> LoadPixels(const std::string& path, int size);
