// With 32-bit addresses, a size that does not fit is refused and never wraps.
#include <gtest/gtest.h>

#include <lanewise/lanewise.hpp>
#include <string_view>

namespace lanewise::test {
namespace {

constexpr int64_t kAllAddresses = int64_t{1} << 32;

testing::AssertionResult Fails(const Status& status, lw_status code, std::string_view cause) {
  if (status.code() == code &&
      std::string_view(status.message()).find(cause) != std::string_view::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status.code() << ": " << status.message();
}

/// One element, as many times as `shape` says.
template <class T>
Tensor Repeated(T& element, std::initializer_list<int64_t> shape) {
  Tensor tensor(&element, shape);
  std::ranges::fill(tensor.strides, 0);
  return tensor;
}

TEST(Addresses, BoundATensorsSpan) {
  float x[2] = {};
  const Tensor dense(x, {kAllAddresses / 4 + 1});
  EXPECT_TRUE(Fails(exp({}, dense, dense), LW_INVALID_ARGUMENT, "addresses overflow"));
  for (const int64_t stride : {kAllAddresses + 1, -kAllAddresses}) {
    Tensor strided(x, {2});
    strided.strides[0] = stride;
    EXPECT_TRUE(Fails(exp({}, strided, strided), LW_INVALID_ARGUMENT, "addresses overflow"));
  }
}

TEST(Addresses, ShowAnOverlapFromEitherSide) {
  float memory[16] = {};
  const auto every_other = [&](int first) {
    Tensor tensor(memory + first, {4});
    tensor.strides[0] = 2;
    return tensor;
  };
  for (const auto& [x, y] : {std::pair{0, 2}, std::pair{2, 0}}) {
    EXPECT_TRUE(Fails(exp({}, every_other(x), every_other(y)), LW_INVALID_ARGUMENT, "overlaps"));
    EXPECT_TRUE(exp({}, every_other(x / 2), every_other(y / 2)).ok());
  }
}

TEST(Addresses, BoundPackedWeights) {
  float weight = 0;
  size_t bytes = 0;
  const Tensor b = Repeated(weight, {1 << 15, 1 << 15});
  EXPECT_EQ(lw_pack(nullptr, &b, nullptr, &bytes, nullptr, nullptr), LW_INVALID_ARGUMENT) << bytes;
}

TEST(Addresses, BoundAStreamAndItsScratch) {
  size_t bytes = 0;
  EXPECT_TRUE(Fails(rans::bound(kAllAddresses, bytes), LW_INVALID_ARGUMENT, "address space"));

  int32_t symbol = 0;
  float one = 1;
  uint8_t stream[64];
  const Tensor symbols = Repeated(symbol, {kAllAddresses / 2}), ones = Repeated(one, {1});
  const rans::Model model = {.means = &ones, .scales = &ones};
  EXPECT_EQ(lw_rans_encode(nullptr, &symbols, &model, stream, sizeof stream, &bytes, nullptr),
            LW_OUT_OF_MEMORY)
      << lw_last_error();
}

}  // namespace
}  // namespace lanewise::test
