// The kernels that one convolution of floats runs on.
#pragma once

#include "ops/conv/fp/kernel.h"
#include "tile/epilogue.h"
#include "tile/floats.h"
#include "tile/outer.h"
#include "tile/partition.h"

namespace lw_internal::conv::fp {

struct Helpers {
  explicit Helpers(const Device& device)
      : copies(SelectKernels(device, floats::kBuilds)),
        epilogue(SelectKernels(device, epilogue::kBuilds)),
        kernels(SelectKernels(device, kBuilds)) {}

  /// Gives products of this size to `tile/outer.h`, if that pays.
  void ConsiderOuter(const Device& device, const outer::Extents& extents, ScratchLayout& scratch);
  /// `Kernels::multiply`, or the same by that kernel, in a task's scratch.
  void Multiply(const Product& product, const Outputs& outputs, const char* next,
                char* scratch) const;

  const floats::Kernels& copies;
  const epilogue::Kernels& epilogue;
  const Kernels& kernels;
  const MicroKernel* unit = nullptr;
  int64_t room = 0;
};

}  // namespace lw_internal::conv::fp
