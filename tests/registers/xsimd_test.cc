#include <lanewise/math/xsimd.hpp>

#include "registers/functions.h"

#define LW_TEST_TARGET

namespace lanewise::test {
namespace {

namespace own = math;

template <class Arch>
struct On {
  template <class T, class Function>
  static void Map(const T* a, const T* b, T* y, size_t count, T scale) {
    using Batch = xsimd::batch<T, Arch>;
    for (size_t i = 0; i < count; i += Batch::size)
      Function()(Batch::load_unaligned(a + i) * scale, Batch::load_unaligned(b + i))
          .store_unaligned(y + i);
  }
  static void ExpectAll() { LW_EXPECT_EVERY_FUNCTION }
  static void ExpectSome() { LW_EXPECT_A_FEW_FUNCTIONS }
};

TEST(XsimdRegisters, GiveTheArraysBits) {
  On<xsimd::default_arch>::ExpectAll();
  On<xsimd::sse2>::ExpectSome();
}

}  // namespace
}  // namespace lanewise::test
