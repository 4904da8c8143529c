// What the hot kernels' accesses would cost on a GPU, as the shim counts them.
#include <shim.h>

#include "cuda/fixture.h"
#include "support/buffer.h"

namespace lanewise::test {
namespace {

using support::Buffer;

/// Float totals meet two lanes to a bank, once in a chain. Padding them would cost a third block.
constexpr double kTotalsConflicts = 0.03;

/// The first GPU is the smaller, so small shapes reach its large tiles.
class Accesses : public Cuda {
 protected:
  void TearDown() override { shim::settings = {}; }

  /// Aligned as a GPU's allocations are.
  Tensor Make(lw_dtype dtype, const Shape& shape, double low = 0, double high = 3) {
    const Buffer values = Buffer(dtype, shape).Fill(low, high, memory_.size());
    const Buffer& there = memory_.emplace_back(
        [&](void* buffer, size_t& bytes, Tensor& tensor) {
          bytes = values.bytes();
          if (buffer == nullptr) return Status();
          tensor = values.on({LW_CUDA, 0});
          tensor.data = buffer;
          const Status status = copy(gpu, values.data, buffer, bytes);
          return status.ok() ? synchronize(gpu) : status;
        },
        gpu);
    return there;
  }

  /// At least `bytes` must be seen, or the kernel has gone round the counter.
  void ExpectTidy(const std::string& name, int64_t bytes, const std::function<Status()>& call,
                  double most_waste = 0, double most_conflicts = 0) {
    ASSERT_TRUE(Ok(synchronize(gpu)));
    shim::accesses = {};
    shim::settings.counts_accesses = true;
    ASSERT_TRUE(Ok(call())) << name;
    ASSERT_TRUE(Ok(synchronize(gpu))) << name;
    shim::settings.counts_accesses = false;
    const auto [asked, came, turns, conflicts] = shim::accesses;
    const double waste = 1 - static_cast<double>(asked) / static_cast<double>(came),
                 share = static_cast<double>(conflicts) /
                         static_cast<double>(std::max<int64_t>(turns, 1));
    std::printf("%-32s sectors unused %5.1f%%, bank conflicts %5.1f%%\n", name.c_str(), 100 * waste,
                100 * share);
    EXPECT_GE(asked, bytes) << name;
    EXPECT_LE(waste, most_waste) << name;
    EXPECT_LE(share, most_conflicts) << name;
  }

 private:
  std::deque<Buffer> memory_;
};

TEST_F(Accesses, OfProductsFillTheirSectorsAndSeldomConflict) {
  const Tensor a = Make(LW_F32, {128, 128}), c = Make(LW_F32, {128, 128}),
               sums = Make(LW_I32, {128, 128});
  const Tensor bytes = Make(LW_I8, {128, 128});
  ExpectTidy("gemm", 3 << 16, [&] { return gemm(gpu, a, a, c); }, 0, kTotalsConflicts);
  ExpectTidy(
      "gemm, b transposed", 3 << 16, [&] { return gemm(gpu, a, a.transposed(), c); }, 0,
      kTotalsConflicts);
  const Buffer packed([&](auto&&... to) { return pack(gpu, bytes, to...); }, gpu);
  ExpectTidy("gemm_i8_packed", 6 << 14, [&] { return gemm(gpu, bytes, packed, sums); });

  const Tensor b = Make(LW_F32, {512, 128}), rows = Make(LW_F32, {64, 512}),
               row = Make(LW_F32, {1, 512});
  const Buffer weights([&](auto&&... to) { return quantize(gpu, b, to...); }, gpu);
  const Tensor many = Make(LW_F32, {64, 128}), one = Make(LW_F32, {1, 128});
  // A warp reads a few activations, or a row's marks of outliers, sixteen bytes at a time from L1.
  ExpectTidy("gemm_q4", 1 << 16, [&] { return gemm(gpu, rows, weights, many); }, 0.03, 0.02);
  ExpectTidy("gemm_q4, one row", 1 << 15, [&] { return gemm(gpu, row, weights, one); }, 0.1);
}

TEST_F(Accesses, OfConvolutionsAndAttentionDoToo) {
  const Conv2dOptions padded = {.padding = {1, 1, 1, 1}};
  const Tensor x = Make(LW_F32, {1, 8, 8, 16}), w = Make(LW_F32, {128, 3, 3, 16}),
               y = Make(LW_F32, {1, 8, 8, 128});
  const Buffer filter([&](auto&&... to) { return pack_filter(gpu, w, to...); }, gpu);
  ExpectTidy(
      "conv2d_f32", 1 << 16, [&] { return conv2d(gpu, x, filter, y, padded); }, 0,
      kTotalsConflicts);
  const Tensor codes = Make(LW_U8, {1, 8, 16, 64}), low = Make(LW_I8, {128, 3, 3, 64}, -2, 1),
               sums = Make(LW_I32, {1, 8, 16, 128});
  const Buffer two_bits([&](auto&&... to) { return pack_filter(gpu, low, to...); }, gpu);
  ExpectTidy("conv2d", 1 << 17, [&] { return conv2d(gpu, codes, two_bits, sums, padded); });

  for (const int64_t queries : {32, 1}) {
    const Tensor q = Make(LW_F32, {queries, 128}), out = Make(LW_F32, {queries, 128}),
                 cache = Make(LW_F16, {512, 128});
    ExpectTidy(
        "attention of " + std::to_string(queries), 1 << 18,
        [&] { return attention(gpu, q, cache, cache, out); }, 0.005);
  }
}

TEST_F(Accesses, OfRowsDoAlongEitherAxisAndInEachWidth) {
  for (const lw_dtype dtype : {LW_F32, LW_F16}) {
    for (const int32_t axis : {1, 0}) {
      const Shape shape = axis == 1 ? Shape{16, 512} : Shape{512, 16};
      const Tensor x = Make(dtype, shape), y = Make(dtype, shape),
                   sums = Make(dtype, axis == 1 ? Shape{16, 1} : Shape{1, 16});
      const std::string name =
          std::string(dtype == LW_F32 ? " f32" : " f16") + (axis == 1 ? ", rows" : ", columns");
      const int64_t bytes = 8192 * BytesOf(dtype);
      const auto last = [&](const Tensor& t) { return t.transposed(axis, 1); };
      ExpectTidy("softmax" + name, 2 * bytes, [&] { return softmax(gpu, x, y, {.axis = axis}); });
      ExpectTidy("layer_norm" + name, 2 * bytes, [&] { return layer_norm(gpu, last(x), last(y)); });
      ExpectTidy("sum" + name, bytes,
                 [&] { return sum(gpu, x, sums, {.axes = &axis, .axis_count = 1}); });
      ExpectTidy("exp" + name, 2 * bytes, [&] { return exp(gpu, last(x), last(y)); });
    }
  }
}

}  // namespace
}  // namespace lanewise::test
