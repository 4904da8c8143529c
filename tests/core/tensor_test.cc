// The checks that every op makes of its descriptors, through one op.
#include <algorithm>
#include <set>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

/// Expects the cause when `change` is made to x, and again when it is made to y.
void ExpectRefused(const std::function<void(Tensor&)>& change, const std::string& before,
                   const std::string& after, lw_status code = LW_INVALID_ARGUMENT) {
  const Untouchable x({4, 8}), y({4, 8});
  Tensor bad_x = x, bad_y = y;
  change(bad_x);
  change(bad_y);
  EXPECT_TRUE(Refused(exp({}, bad_x, y), before + "x" + after, code));
  EXPECT_TRUE(Refused(exp({}, x, bad_y), before + "y" + after, code));
}

TEST(Tensor, RefusesMismatchedShapes) {
  const Untouchable x({4, 9});
  EXPECT_STREQ(softmax({}, x, Untouchable({4, 8})).message(), "softmax: y is 4x8 but x is 4x9");
  EXPECT_TRUE(Refused(exp({}, x, Untouchable({})), "y is a scalar but x is 4x9"));
}

TEST(Tensor, RefusesWrongTypes) {
  ExpectRefused([](Tensor& t) { t.dtype = LW_I32; }, "", " is i32 but must be f32", LW_UNSUPPORTED);
  ExpectRefused([](Tensor& t) { t.dtype = 77; }, "", " has dtype 77");
}

TEST(Tensor, RefusesBadPointers) {
  ExpectRefused([](Tensor& t) { t.data = nullptr; }, "", " is 4x8, but its data is null");
  ExpectRefused([](Tensor& t) { t.data = static_cast<char*>(t.data) + 2; }, "the data of ",
                " is not aligned to 4 bytes");
  ExpectRefused([](Tensor& t) { t.location = {LW_CUDA, 1}; }, "",
                " is on cuda:1 but the device is cpu:0");
  EXPECT_TRUE(Refused(Status(lw_exp(nullptr, nullptr, nullptr, nullptr)), "x is null"));
}

TEST(Tensor, RefusesBadRanksAndExtents) {
  ExpectRefused([](Tensor& t) { t.rank = 9; }, "", " has rank 9");
  ExpectRefused([](Tensor& t) { t = t.transposed(0, 2); }, "", " has rank -1");
  ExpectRefused([](Tensor& t) { t.shape[0] = -4; }, "", " is -4x8, which has a negative extent");
  const float one = 1;
  EXPECT_TRUE(Refused(exp({}, Tensor(&one, Shape(9, 1)), {}), "x has rank 9"));
  EXPECT_TRUE(Refused(exp({}, Tensor(&one, {1, 1}, {1}), {}), "x has rank -1"));
}

TEST(Tensor, RefusesSizesThatOverflow) {
  ExpectRefused([](Tensor& t) { t.shape[0] = t.shape[1] = int64_t{1} << 32; }, "",
                " is 4294967296x4294967296, whose size overflows");
  for (const int64_t stride : {INT64_MAX, INT64_MIN, int64_t{1} << 56}) {
    ExpectRefused([&](Tensor& t) { t.strides[0] = stride; }, "",
                  " is 4x8, with strides whose span overflows");
  }
  ExpectRefused([](Tensor& t) { t.strides[0] = -(int64_t{1} << 54); }, "",
                " is 4x8, with strides whose addresses overflow");
}

TEST(Tensor, IgnoresStridesThatAreNeverUsed) {
  float values[] = {0, 0};
  const Tensor x(values, {1, 2, 1}, {INT64_MIN, 1, INT64_MAX});
  EXPECT_TRUE(Ok(softmax({}, x, x, {.axis = 1})));
  EXPECT_EQ(values[1], 0.5f);
  const Tensor empty(static_cast<float*>(nullptr), {3, 0}, {INT64_MAX, INT64_MIN});
  EXPECT_TRUE(Ok(exp({}, empty, empty)));
}

TEST(Overlap, RefusesShiftedAndTransposedViews) {
  const Untouchable memory({65});
  const auto* data = static_cast<const float*>(Tensor(memory).data);
  const Tensor x(data, {8, 8});
  EXPECT_TRUE(Refused(exp({}, x, Tensor(data + 1, {8, 8})), "y overlaps x"));
  EXPECT_TRUE(Refused(exp({}, x, x.transposed()), "y overlaps x"));
  EXPECT_TRUE(Refused(exp({}, x, Tensor(data, {8, 8}, {0, 1})), "y overlaps itself"));
}

TEST(Overlap, AcceptsInterleavedSlicesOfALargeBuffer) {
  Array memory = Array::Filled({300, 3, 100}, 0);
  const float* data = memory.values.data();
  EXPECT_TRUE(
      Ok(exp({}, Tensor(data, {300, 100}, {300, 1}), Tensor(data + 100, {300, 100}, {300, 1}))));
  EXPECT_EQ(std::ranges::count(memory.values, 1.0f), 30000);
  EXPECT_TRUE(Ok(exp({}, Tensor(data, {45000}, {2}), Tensor(data + 1, {45000}, {2}))));
}

TEST(Overlap, FindsANarrowElementWithinAWideOne) {
  double memory[6] = {};
  const Tensor wide(memory, {2}, {3});
  for (int64_t at = 0; at < 12; ++at) {
    const int64_t extent = 2;
    Tensor narrow = lw_dense_tensor(reinterpret_cast<uint16_t*>(memory) + at, LW_F16, 1, &extent);
    narrow.strides[0] = 12;
    for (const Status& status : {convert({}, narrow, wide), convert({}, wide, narrow)})
      EXPECT_TRUE(at < 4 ? Refused(status, "y overlaps x") : Ok(status)) << at;
  }
}

TEST(Overlap, AgreesWithCountingAddresses) {
  int refused = 0;
  ForEachSeed(3000, [&](Random& random, uint64_t) {
    std::vector<float> memory(400);
    const Shape shape = RandomShape(random, 1, 3, 4);
    std::vector<int64_t> addresses[2];
    Tensor views[2];
    for (int i = 0; i < 2; ++i) {
      Shape strides(shape.size());
      for (int64_t& stride : strides) stride = random.Int(-14, 14);
      const int64_t start = random.Int(190, 210);
      for (const int64_t offset : Offsets(shape, strides)) addresses[i].push_back(start + offset);
      views[i] = Tensor(&memory[start], shape, strides);
    }
    const std::set<int64_t> written(addresses[1].begin(), addresses[1].end());
    const bool shared =
        std::ranges::any_of(addresses[0], [&](int64_t a) { return written.contains(a); });
    const Status status = exp({}, views[0], views[1]);
    if (written.size() != addresses[1].size()) {
      EXPECT_TRUE(Refused(status, "y overlaps itself"));
    } else if (shared && addresses[0] != addresses[1]) {
      EXPECT_TRUE(Refused(status, "y overlaps x"));
      ++refused;
    } else {
      EXPECT_TRUE(Ok(status));
    }
  });
  EXPECT_GT(refused, 500);
}

TEST(Options, CarryTheirSize) {
  float values[] = {0, 1};
  const Tensor x(values, {2});
  EXPECT_TRUE(Refused(softmax({}, x, x, {.size = 0}), "options->size is 0"));
  EXPECT_TRUE(Refused(softmax({}, x, x, {.size = 4096}), "headers are newer", LW_UNSUPPORTED));
  // Members beyond an older caller's size keep their defaults.
  EXPECT_TRUE(Ok(softmax({}, x, x, {.size = sizeof(size_t), .axis = 99, .scale = 0})));
  EXPECT_FLOAT_EQ(values[1], 0.7310586f);
}

TEST(Status, KeepsItsMessageAfterLaterFailures) {
  const Status first = exp({}, {}, {});
  const Status second = erf({}, {}, {});
  EXPECT_TRUE(Refused(first, "exp: "));
  EXPECT_TRUE(Refused(second, "erf: "));
  EXPECT_STREQ(Status().message(), "");
}

}  // namespace
}  // namespace lanewise::test
