// What is measured: each op, on the shapes that models use.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "buffer.h"
#include "library.h"

namespace lanewise::bench {

/// A workload's data.
struct Instance {
  Buffer output;
  std::function<Run(Library&)> prepare;
  std::function<double()> error = nullptr;  ///< The output's worst, in ULP, where that is defined.
  lw_dtype output_type = LW_F32;
};

struct Workload {
  std::string op;  ///< As `lanewise verify` names it.
  std::string shape;
  bool quick;         ///< In the short run.
  double flops;       ///< Zero if its speed is given per element.
  int64_t floats_in;  ///< What it must read, in units of four bytes.
  int64_t outputs;
  double peak = 1;  ///< Its best possible rate, as a multiple of f32's.
  std::function<Instance()> instantiate;
};

std::vector<Workload> Workloads();

/// `device` must outlive it.
std::unique_ptr<Library> Lanewise(DeviceRef device);

}  // namespace lanewise::bench
