// Fuzzes every op's validation, and the kernels behind it, with random descriptors and options.
#include "fuzz/calls.h"

using namespace lanewise::test;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Choices choices(data, size);
  Arena arena(choices);
  const auto make = choices.Pick({Elementwise, Softmax, Norm, Attention, QuantizeLinear, Gemm, Gemm,
                                  Gemm, Conv, Conv, Dequantize, QuantizeFilter, AnyPacker, Rans});
  Run(choices, arena, make(choices, arena));
  return 0;
}
