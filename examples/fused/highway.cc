// A fused kernel on Highway. Build it with -march=native, or under hwy/foreach_target.h.
#include <hwy/highway.h>
#include <lanewise/math/highway-inl.h>

#include "mish.h"

HWY_BEFORE_NAMESPACE();
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace math = lanewise::math::HWY_NAMESPACE;

void Mish(float* x, size_t count) {
  const hn::CappedTag<float, 64> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto v = hn::LoadU(d, x + i);
    hn::StoreU(hn::Mul(v, math::quick::tanh(math::softplus(v))), d, x + i);
  }
}

}  // namespace
HWY_AFTER_NAMESPACE();

int main() { return CompareWithThreePasses(Mish); }
