// The limits of docs/limits.md. Zero strides make tensors of any size, so a call that walks one
// without need never returns.
#include <cstdlib>

#include "harness/packed.h"

namespace lanewise::test {
namespace {

constexpr int64_t Two(int power) { return int64_t{1} << power; }
constexpr size_t kMostThreads = 65536, kMebibyte = 1 << 20;

Tensor Dense(lw_dtype dtype, const Shape& shape, const void* data = nullptr) {
  return lw_dense_tensor(data, dtype, static_cast<int32_t>(shape.size()), shape.data());
}

/// An input that is one element, by default a zero, at every index.
Tensor Repeated(lw_dtype dtype, const Shape& shape, const void* element = nullptr) {
  static constexpr double kZero = 0;
  Tensor tensor = Dense(dtype, shape, element == nullptr ? &kZero : element);
  std::ranges::fill(tensor.strides, 0);
  return tensor;
}

class Limits : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto allocate = [](void*, size_t size, size_t alignment) {
      return size > kMebibyte ? nullptr : std::aligned_alloc(alignment, size);
    };
    const auto release = [](void*, void* memory) { std::free(memory); };
    const auto never = [](void*, size_t, lw_task, void*) { ADD_FAILURE() << "a dry run ran"; };
    ASSERT_TRUE(Ok(capped.create({.allocator = {allocate, release, nullptr}})));
    ASSERT_TRUE(Ok(planner.borrow(
        capped,
        {.parallel_for = {never, nullptr, kMostThreads}, .report = &report, .dry_run = 1})));
  }

  size_t ScratchForEachThread() const { return report.workspace_bytes / kMostThreads; }

  Status MeasureFilter(const Shape& shape, Tensor& filter) {
    return pack_filter(capped, Repeated(LW_I8, shape), nullptr, bytes, filter);
  }

  Device capped;  // It cannot allocate over 1 MiB at once.
  BorrowedDevice
      planner;  // Dry runs on the most threads, whose sizes are the likeliest to overflow.
  Report report;
  size_t bytes = 0;
};

TEST_F(Limits, RankIs8) {
  float value = 0;
  EXPECT_TRUE(Ok(exp(capped, Repeated(LW_F32, Shape(8, 1)), Tensor(&value, Shape(8, 1)))));
  EXPECT_EQ(value, 1);
  EXPECT_TRUE(Refused(exp(capped, Repeated(LW_F32, Shape(9, 1)), {}), "rank 9, outside 0 to 8"));
}

TEST_F(Limits, ThreadsAre65536) {
  const auto run = [](void*, size_t, lw_task, void*) {};
  EXPECT_TRUE(Ok(Device().create({.parallel_for = {run, nullptr, kMostThreads}})));
  EXPECT_TRUE(Refused(Device().create({.parallel_for = {run, nullptr, kMostThreads + 1}}),
                      "65537 threads; it needs 1 to 65536"));
}

TEST_F(Limits, ElementsAreTwoTo58) {
  const Untouchable y({});
  EXPECT_TRUE(Ok(logsumexp(planner, Repeated(LW_F32, {Two(58)}), y)));
  EXPECT_TRUE(Refused(logsumexp(capped, Repeated(LW_F32, {Two(58) + 1}), y), "size overflows"));
  const Tensor empty = Dense(LW_F32, {0, Two(58) + 1});
  EXPECT_TRUE(Refused(exp(capped, empty, empty), "size overflows"));

  const Tensor keys = Repeated(LW_F32, {Two(58), 1}), q = Repeated(LW_F32, {Two(56), 1});
  EXPECT_TRUE(Ok(attention(planner, q, keys, keys, Dense(LW_F32, {Two(56), 1}), {.causal = 1})));
  EXPECT_LT(ScratchForEachThread(), kMebibyte);
}

TEST_F(Limits, ASpanIsTwoTo58Bytes) {
  const Tensor one = Repeated(LW_F32, {});
  for (const Shape& shape : {Shape{1, Two(56)}, {Two(28), Two(28)}, {Two(56), 1}}) {
    const Tensor x = Repeated(LW_F32, shape), y = Dense(LW_F32, shape);
    EXPECT_TRUE(Ok(pow(planner, x, one, y)));
    EXPECT_TRUE(Ok(quantize_linear(planner, y, one, Dense(LW_U8, shape))));
    for (const int32_t axis : {0, 1}) {
      EXPECT_TRUE(Ok(softmax(planner, y, y, {.axis = axis, .mask = &one})));
      EXPECT_TRUE(Ok(layer_norm(planner, x, y, {.weight = &one, .axis = axis})));
    }
  }
  EXPECT_LT(ScratchForEachThread(), kMebibyte);
  EXPECT_TRUE(Ok(gemm(planner, Repeated(LW_F32, {Two(28), Two(30)}),
                      Repeated(LW_F32, {Two(30), Two(28)}), Dense(LW_F32, {Two(28), Two(28)}))));
  EXPECT_LT(ScratchForEachThread(), 8 * kMebibyte);
  const Tensor beyond = Dense(LW_F32, {Two(56) + 1}, &report);
  EXPECT_TRUE(Refused(exp(capped, beyond, beyond), "span overflows"));
}

TEST_F(Limits, KIsTwoTo40) {
  Report alone;
  BorrowedDevice one_thread;
  ASSERT_TRUE(Ok(one_thread.borrow(capped, {.report = &alone, .dry_run = 1})));
  for (const lw_dtype dtype : {LW_F32, LW_F64, LW_BF16, LW_I8}) {
    const auto product = [&](DeviceRef device, int64_t k) {
      return gemm(device, Repeated(dtype, {2, k}), Repeated(dtype, {k, 3}),
                  Untouchable({2, 3}, dtype));
    };
    EXPECT_TRUE(Ok(product(one_thread, Two(40))));
    EXPECT_TRUE(Ok(product(planner, Two(40))));
    EXPECT_TRUE(Refused(product(capped, Two(40) + 1), "gemm: k is 1099511627777, above 2^40"));
  }
  EXPECT_LT(alone.workspace_bytes, kMebibyte);
  EXPECT_LT(ScratchForEachThread(), kMebibyte);  // Every thread takes part of k.

  Tensor b;
  ASSERT_TRUE(Ok(quantize(capped, Repeated(LW_F32, {Two(40), 99}), nullptr, bytes, b,
                          {.bits = 2, .group = 16})));
  ASSERT_TRUE(
      Ok(gemm(planner, Repeated(LW_F32, {Two(18), Two(40)}), b, Dense(LW_F32, {Two(18), 99}))));
  EXPECT_EQ(ScratchForEachThread() / Two(40), 2);
}

TEST_F(Limits, PackedWeightsAreTwoTo54WithTheirPadding) {
  Tensor packed;
  const auto measure = [&](int64_t n, int64_t group) {
    return quantize(capped, Repeated(LW_F32, {Two(40) - 32, n}), nullptr, bytes, packed,
                    {.group = group});
  };
  EXPECT_TRUE(Ok(measure(Two(14) - 16, Two(30))));
  EXPECT_GT(bytes, Two(52));
  EXPECT_TRUE(Refused(measure(Two(14) - 15, 32), "packed size overflows"));
  EXPECT_TRUE(Refused(measure(1, Two(31)), "from 16 to 2^30"));
  EXPECT_TRUE(Ok(pack(capped, Repeated(LW_F64, {Two(40) - 8, Two(13)}), nullptr, bytes, packed)));
  EXPECT_TRUE(Refused(pack(capped, Repeated(LW_F64, {Two(40), Two(14)}), nullptr, bytes, packed),
                      "packed size overflows"));
  EXPECT_TRUE(Refused(MeasureFilter({Two(27), 1, 1, Two(27)}, packed), "packed size overflows"));
}

TEST_F(Limits, AFiltersOutputsAndWindowAreBelowTwoTo31) {
  constexpr int64_t kMost = INT32_MAX;
  Tensor filter;
  for (const Shape& w : {Shape{kMost, 1, 1, 1}, {1, kMost, 1, 1}, {1, 1, 1, kMost}}) {
    ASSERT_TRUE(Ok(MeasureFilter(w, filter)));
    // Enough pixels for every thread, and a dilation at which they share no input.
    const int64_t dilation = w[1] > 1 ? 999 : 1, rows = Two(22) + dilation * (w[1] - 1);
    EXPECT_TRUE(Ok(conv2d(planner, Repeated(LW_U8, {1, rows, 1, w[0] * w[3]}), filter,
                          Dense(LW_I32, {1, Two(22), 1, w[0]}),
                          {.dilation = {dilation, 1}, .groups = w[0]})));
    EXPECT_LT(ScratchForEachThread(), 1024 * kMost);
  }
  EXPECT_TRUE(Refused(MeasureFilter({Two(31), 1, 1, 1}, filter), "nor an extent reach 2^31"));
  for (const Shape& w : {Shape{1, 2, 1, Two(30)}, {1, Two(16), Two(15), 0}})
    EXPECT_TRUE(Refused(MeasureFilter(w, filter), "taps and weights must be below 2^31"));
}

TEST_F(Limits, AConvolutionsStepsAreBelowTwoTo31) {
  const Packed filter([](void* to, size_t& size, Tensor& packed) {
    return pack_filter({}, Repeated(LW_I8, {1, 1, 1, 1}), to, size, packed);
  });
  const auto convolve = [&](DeviceRef device, int64_t rows, const Conv2dOptions& options) {
    return conv2d(device, Repeated(LW_U8, {1, 1, 1, 1}), filter.tensor(),
                  Dense(LW_I32, {1, rows, 1, 1}), options);
  };
  constexpr int64_t kMost = INT32_MAX, kBeyond = kMost + 1;
  EXPECT_TRUE(Ok(convolve(
      planner, 3,
      {.stride = {kMost, kMost}, .dilation = {kMost, kMost}, .padding = {kMost, 0, kMost, 0}})));
  EXPECT_TRUE(Refused(convolve(capped, 1, {.stride = {1, kBeyond}}), "stride is 2147483648"));
  EXPECT_TRUE(Refused(convolve(capped, 1, {.dilation = {kBeyond, 1}}), "dilation is 2147483648"));
  EXPECT_TRUE(
      Refused(convolve(capped, 1, {.padding = {0, 0, 0, kBeyond}}), "padding is 2147483648"));
  EXPECT_TRUE(Refused(convolve(capped, 1, {.groups = kBeyond}), "groups is 2147483648"));
}

TEST_F(Limits, AHeadIsTwoTo20Wide) {
  const auto attend = [](DeviceRef device, int64_t width, int64_t value_width) {
    const GuardedBytes y(4 * value_width);
    return attention(device, Repeated(LW_F32, {1, width}), Repeated(LW_F32, {999, width}),
                     Repeated(LW_F32, {999, value_width}),
                     Dense(LW_F32, {1, value_width}, y.data()));
  };
  EXPECT_TRUE(Ok(attend(planner, Two(20), Two(20))));
  EXPECT_LT(report.workspace_bytes, 1100 * Two(21));
  EXPECT_TRUE(Refused(attend(capped, Two(20), Two(20)), "cannot allocate", LW_OUT_OF_MEMORY));
  EXPECT_TRUE(Refused(attend(capped, Two(20) + 1, 1), "heads of q are 1048577 wide, above 2^20"));
  EXPECT_TRUE(Refused(attend(capped, 1, Two(20) + 1), "heads of v are 1048577 wide, above 2^20"));
}

TEST_F(Limits, AStreamHoldsTwoTo48Symbols) {
  const int32_t cdf[] = {0, 1, 2};
  const Tensor most = Repeated(LW_I32, {Two(48)}), beyond = Repeated(LW_I32, {Two(48) + 1}),
               scales = Repeated(LW_F32, {8, 1}), index = Repeated(LW_I32, {}), cdfs(cdf, {1, 3});
  double bits = 0;
  EXPECT_TRUE(Ok(rans::bound(Two(48), bytes, {.states = 32, .chunk = 256})));
  EXPECT_EQ(bytes / Two(48), 10);
  EXPECT_TRUE(Refused(rans::bound(Two(48) + 1, bytes), "outside 0 to 2^48"));
  for (const rans::Model& model :
       {rans::Model{.scales = &scales},
        {.family = LW_TABLES, .precision = 1, .indexes = &index, .cdfs = &cdfs}}) {
    rans::Encoder encoder;
    ASSERT_TRUE(Ok(encoder.create(capped)));
    EXPECT_TRUE(Ok(rans::cost(planner, most, model, &bits)));
    EXPECT_TRUE(Ok(rans::encode(planner, most, model, nullptr, 0, &bytes)));
    EXPECT_TRUE(Ok(rans::decode(planner, nullptr, 0, model, Dense(LW_I32, {Two(48)}))));
    EXPECT_TRUE(Ok(encoder.add(planner, most, model)));
    for (const Status& status :
         {rans::encode(capped, most, model, nullptr, 0, &bytes), encoder.add(capped, most, model)})
      EXPECT_TRUE(Refused(status, "cannot allocate", LW_OUT_OF_MEMORY));
    ASSERT_TRUE(Ok(encoder.add(capped, Repeated(LW_I32, {1}), model)));
    for (const Status& status :
         {rans::cost(capped, beyond, model, &bits),
          rans::encode(capped, beyond, model, nullptr, 0, &bytes),
          rans::decode(planner, nullptr, 0, model, Dense(LW_I32, {Two(48) + 1})),
          encoder.add(capped, most, model)})
      EXPECT_TRUE(Refused(status, "a stream holds at most 2^48 symbols"));
  }
  EXPECT_EQ(report.workspace_bytes / Two(48), 10);
}

TEST_F(Limits, TablesAreFewerAndShorterThanTwoTo31) {
  const auto cost = [](DeviceRef device, const Shape& shape) {
    const Tensor symbols = Repeated(LW_I32, {9}), cdfs = Repeated(LW_I32, shape);
    double bits = 0;
    return rans::cost(device, symbols, {.family = LW_TABLES, .indexes = &symbols, .cdfs = &cdfs},
                      &bits);
  };
  for (const int64_t over : {0, 1}) {
    for (const Shape& shape : {Shape{INT32_MAX + over, 2}, {2, INT32_MAX + over}}) {
      EXPECT_TRUE(over == 0 ? Ok(cost(planner, shape))
                            : Refused(cost(capped, shape), "rows and length must be below 2^31"));
    }
  }
}

TEST_F(Limits, EmptyOutputsCostNothingHoweverLongTheOtherAxes) {
  constexpr int64_t kLong = Two(44);
  const auto floats = [](const Shape& shape) { return Repeated(LW_F32, shape); };
  for (const Shape& shape : {Shape{0, kLong}, {kLong, 0}}) {
    const Tensor x = floats(shape), codes = Repeated(LW_U8, shape);
    EXPECT_TRUE(Ok(exp(capped, x, x)));
    EXPECT_TRUE(Ok(softmax(capped, x, x, {.causal = 1})));
    EXPECT_TRUE(Ok(layer_norm(capped, x, x)));
    EXPECT_TRUE(Ok(quantize_linear(capped, x, floats({}), codes)));
    EXPECT_TRUE(Ok(attention(capped, x, floats({9, shape[1]}), floats({9, shape[1]}), x)));
    const Packed plain(capped, x), quantised([&](void* to, size_t& size, Tensor& packed) {
      return quantize(capped, x, to, size, packed);
    });
    EXPECT_TRUE(Ok(dequantize(capped, quantised.tensor(), x)));
    for (const Tensor& b : {x, plain.tensor(), quantised.tensor()})
      EXPECT_TRUE(Ok(gemm(capped, floats({0, shape[0]}), b, floats({0, shape[1]}))));
  }

  const Packed weights([&](void* to, size_t& size, Tensor& packed) {
    return quantize(capped, floats({0, 3}), to, size, packed);
  });
  for (const int32_t index : {2, 3}) {
    const Tensor columns = Repeated(LW_I32, {kLong}, &index);
    const Status status =
        dequantize(capped, weights.tensor(), floats({0, kLong}), {.columns = &columns});
    EXPECT_TRUE(index == 2 ? Ok(status) : Refused(status, "columns[0] is 3", LW_INVALID_DATA));
  }
}

TEST_F(Limits, AKernelWithoutChannelsCostsNothing) {
  constexpr int64_t kSide = Two(15);
  const Packed filter([](void* to, size_t& size, Tensor& packed) {
    return pack_filter({}, Repeated(LW_U8, {1, kSide, kSide, 0}), to, size, packed,
                       {.weight_bits = 8});
  });
  const int32_t seven = 7;
  const Tensor bias(&seven, {1});
  int32_t sum = 0;
  EXPECT_TRUE(Ok(conv2d(capped, Repeated(LW_U8, {1, kSide, kSide, 0}), filter.tensor(),
                        Tensor(&sum, {1, 1, 1, 1}), {.zero_point = 1, .bias = &bias})));
  EXPECT_EQ(sum, 7);
}

TEST_F(Limits, ARepeatedCodeIsCheckedOnce) {
  const int8_t one = 1;
  const Packed filter([&](void* to, size_t& size, Tensor& packed) {
    return pack_filter({}, Repeated(LW_I8, {1, 1, 1, 2}, &one), to, size, packed);
  });
  uint8_t codes[] = {1, 2, 3, 3};
  const Tensor x(codes, {2, Two(28), Two(28), 2}, {2, 0, 0, 1});
  int32_t sums[2] = {};
  const auto convolve = [&] {
    return conv2d(capped, x, filter.tensor(), Tensor(sums, {2, 1, 1, 1}),
                  {.stride = {Two(28), Two(28)}});
  };
  EXPECT_TRUE(Ok(convolve()));
  EXPECT_EQ(std::pair(sums[0], sums[1]), std::pair(3, 6));
  codes[3] = 4;
  EXPECT_TRUE(Refused(convolve(), "x[1, 0, 0, 1] is 4", LW_INVALID_DATA));
}

}  // namespace
}  // namespace lanewise::test
