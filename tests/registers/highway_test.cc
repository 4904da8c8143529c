// Several targets in one file, as under Highway's dynamic dispatch.
#include <hwy/detect_targets.h>
#undef HWY_TARGETS
#define HWY_TARGETS (HWY_STATIC_TARGET | HWY_AVX2 | HWY_AVX3)

#include "registers/functions.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "registers/highway_test.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <lanewise/math/highway-inl.h>
// clang-format on

#define LW_TEST_TARGET HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace lanewise::test::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace own = math::HWY_NAMESPACE;

template <class T, class Function>
void Map(const T* a, const T* b, T* y, size_t count, T scale) {
  const hn::ScalableTag<T> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d))
    hn::StoreU(Function()(hn::Mul(hn::LoadU(d, a + i), hn::Set(d, scale)), hn::LoadU(d, b + i)), d,
               y + i);
}

void ExpectFunctions() {
#if HWY_TARGET == HWY_AVX2
  LW_EXPECT_EVERY_FUNCTION
#else
  LW_EXPECT_A_FEW_FUNCTIONS
#endif
}

}  // namespace
}  // namespace lanewise::test::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::test {

TEST(HighwayRegisters, GiveTheArraysBits) {
  HWY_STATIC_DISPATCH(ExpectFunctions)();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) N_AVX2::ExpectFunctions();
  if (__builtin_cpu_supports("avx512bw")) N_AVX3::ExpectFunctions();
}

}  // namespace lanewise::test
#endif
