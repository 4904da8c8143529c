// A fused kernel on xsimd. Build it with -march=native.
#include <lanewise/math/xsimd.hpp>

#include "mish.h"

namespace {

namespace math = lanewise::math;

void Mish(float* x, size_t count) {
  using Batch = xsimd::batch<float>;
  for (size_t i = 0; i < count; i += Batch::size) {
    const Batch v = Batch::load_unaligned(x + i);
    (v * math::quick::tanh(math::softplus(v))).store_unaligned(x + i);
  }
}

}  // namespace

int main() { return CompareWithThreePasses(Mish); }
