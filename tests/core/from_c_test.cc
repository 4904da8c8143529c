#include "core/from_c.h"

#include <array>
#include <bit>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

TEST(FromC, CallsAnOp) {
  std::vector<float> values = {1, 1, 7, 7};
  ASSERT_EQ(SoftmaxFromC(values.data(), 2, 2), LW_OK);
  EXPECT_TRUE(SameBits(values, {0.5f, 0.5f, 0.5f, 0.5f}));
  EXPECT_EQ(SoftmaxFromC(nullptr, 2, 2), LW_INVALID_ARGUMENT);
  EXPECT_STREQ(lw_last_error(), "softmax: x is 2x2, but its data is null");
}

TEST(FromC, HasTheDefaultsOfCpp) {
  using Bytes = std::array<unsigned char, sizeof(Initialisers)>;
  Initialisers from_c;
  GetInitialisersFromC(&from_c);
  EXPECT_EQ(std::bit_cast<Bytes>(from_c), std::bit_cast<Bytes>(Initialisers{}));
}

}  // namespace
}  // namespace lanewise::test
