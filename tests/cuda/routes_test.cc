// Shapes that reach each route of the GPU's kernels, against the CPU's bits.
#include "cuda/fixture.h"
#include "support/buffer.h"

namespace lanewise::test {
namespace {

using support::Buffer;

/// `call` takes its tensors through `on`, and writes `y`.
using Calls = std::function<Status(DeviceRef, Mirror& on, const Tensor& y)>;

class CudaRoutes : public Cuda {
 protected:
  static void ExpectTheCpus(lw_dtype dtype, const Shape& shape, const Calls& call) {
    const auto run = [&](DeviceRef device) {
      const Buffer y(dtype, shape);
      Mirror on(device);
      EXPECT_TRUE(Ok(on.Finish(call(device, on, on(y)))));
      std::vector<double> values = y.Doubles();
      for (double& value : values) value = std::isnan(value) ? 12345 : value;
      return values;
    };
    const std::vector<double> want = run({});
    ForEachGpu([&](DeviceRef device) {
      EXPECT_TRUE(run(device) == want) << ::testing::PrintToString(shape);
    });
  }

  Buffer Make(lw_dtype dtype, const Shape& shape, double low = -2, double high = 2) {
    return Buffer(dtype, shape).Fill(low, high, ++seed_);
  }

 private:
  uint64_t seed_ = 0;
};

TEST_F(CudaRoutes, PacksBytesForManyRowsAndTakesEveryZeroPoint) {
  const Buffer a = Make(LW_U8, {270, 150}, 0, 255), b = Make(LW_U8, {150, 150}, 0, 255),
               rows = Make(LW_U8, {270, 1}, 0, 255), cols = Make(LW_U8, {150}, 0, 255);
  for (const Tensor& side : {Tensor(b), b.transposed()}) {
    ExpectTheCpus(LW_I32, {270, 150}, [&](DeviceRef device, Mirror& on, const Tensor& c) {
      const Tensor a_zero = on(rows), b_zero = on(cols);
      return gemm(device, on(a), on(side), c, {.a_zero_point = &a_zero, .b_zero_point = &b_zero});
    });
  }
}

TEST_F(CudaRoutes, MultipliesEveryFormatInEachTile) {
  const int64_t k = 512, n = 20;
  std::vector<Buffer> all;
  const Buffer b = Make(LW_F32, {k, n});
  for (const lw_bits bits : {2, 4, 8, int{LW_NF4}}) {
    for (const int64_t group : {16, 32, 512})
      all.emplace_back(
          [&](auto&&... to) { return quantize({}, b, to..., {.bits = bits, .group = group}); });
  }
  const std::pair<lw_bits, int64_t> formats[] = {
      {LW_Q4_0, 144},   {LW_Q4_1, 160},   {LW_Q5_0, 176}, {LW_Q5_1, 192}, {LW_Q8_0, 272},
      {LW_Q2_K, 84},    {LW_Q3_K, 110},   {LW_Q4_K, 144}, {LW_Q5_K, 176}, {LW_Q6_K, 210},
      {LW_IQ4_NL, 144}, {LW_IQ4_XS, 136}, {LW_TQ2_0, 66}, {LW_MXFP4, 136}};
  for (const auto& format : formats) {
    const Buffer data = Make(LW_U8, {n, k / 256 * format.second}, 0, 255);
    for (uint8_t& byte : data.as<uint8_t>())
      byte &= (byte & 0x7C) == 0x7C ? 0xBF : 0xFF;  // No f16 is NaN.
    all.emplace_back([&](auto&&... to) { return from_gguf({}, data, format.first, to...); });
  }
  for (const Buffer& weights : all) {
    for (const int64_t m : {2, 37}) {
      const Buffer a = Make(LW_F32, {m, k});
      a.as<float>()[k + 70] = 500;  // An outlier.
      ExpectTheCpus(LW_F32, {m, n}, [&](DeviceRef device, Mirror& on, const Tensor& c) {
        return gemm(device, on(a), on(weights), c);
      });
    }
  }
}

TEST_F(CudaRoutes, ConvolvesFloatsInLargeTiles) {
  const Buffer x = Make(LW_F32, {2, 7, 6, 40}), w = Make(LW_F32, {132, 3, 3, 40}),
               halves = Make(LW_F32, {36, 3, 3, 20});
  const Buffer packed([&](auto&&... to) { return pack_filter({}, w, to...); });
  ExpectTheCpus(LW_F32, {2, 7, 6, 132}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
    return conv2d(device, on(x), on(packed), y, {.padding = {1, 1, 1, 1}});
  });
  ExpectTheCpus(LW_F32, {2, 5, 4, 36}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
    return conv2d(device, on(x), on(halves), y, {.groups = 2});
  });
}

TEST_F(CudaRoutes, AttendsInEachPassAndSkipsHiddenNan) {
  const int64_t keys = 600;
  const Buffer k = Make(LW_F16, {keys, 24}), v = Make(LW_F32, {keys, 136}),
               mask = Make(LW_F32, {keys});
  mask.as<float>()[300] = -INFINITY;
  v.as<float>()[300 * 136 + 5] = NAN;
  for (const int64_t queries : {1, 20}) {
    const Buffer q = Make(LW_F32, {2, queries, 24});
    ExpectTheCpus(LW_F32, {2, queries, 136}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
      const Tensor added = on(mask);
      const auto head = [&](const Buffer& cache) {
        Tensor view = on(cache);
        return Tensor(
                   lw_dense_tensor(view.data, view.dtype, 3, Shape{1, keys, view.shape[1]}.data()))
            .on(view.location);
      };
      return attention(device, on(q), head(k), head(v), y,
                       {.mask = &added, .causal = 1, .window = 320});
    });
  }
}

TEST_F(CudaRoutes, TakesLongColumnsAndMoreUnitsThanOneGrid) {
  for (const Shape& shape : {Shape{4100, 12}, {1030, 20}, {20, 300}}) {
    const Buffer x = Make(LW_BF16, shape, 2, 5);
    const int32_t axis = 0;
    ExpectTheCpus(LW_BF16, shape, [&](DeviceRef device, Mirror& on, const Tensor& y) {
      return softmax(device, on(x), y, {.axis = 0});
    });
    ExpectTheCpus(LW_BF16, shape, [&](DeviceRef device, Mirror& on, const Tensor& y) {
      return layer_norm(device, on(x.transposed()), y.transposed());
    });
    ExpectTheCpus(LW_I32, {1, shape[1]}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
      return argmax(device, on(x), y, {.axes = &axis, .axis_count = 1});
    });
  }
  // Only two rows are neighbours, so each pair is a tile.
  const Buffer x = Make(LW_F32, {1030, 3, 2});
  Tensor pairs = x;
  pairs.shape[1] = 2;
  ExpectTheCpus(LW_F32, {1030, 2, 2}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
    return softmax(device, on(pairs), y);
  });
}

TEST_F(CudaRoutes, DecodesChunksInManyWindowsAndOneBeyondAWindow) {
  const int64_t count = 40000;
  const Buffer symbols = Make(LW_I32, {count}, -3000, 3000),
               scales = Make(LW_F32, {count}, 900, 2000);
  for (const int64_t chunk : {256, 32768}) {
    size_t size = 0;
    ASSERT_TRUE(Ok(rans::bound(count, size, {.states = 32, .chunk = chunk})));
    std::vector<uint8_t> stream(size);
    ASSERT_TRUE(Ok(rans::encode({}, symbols, {.scales = &scales}, stream.data(), size, &size,
                                {.states = 32, .chunk = chunk})));
    ASSERT_GT(size, 60000U);
    ExpectTheCpus(LW_I32, {count}, [&](DeviceRef device, Mirror& on, const Tensor& y) {
      const Tensor there = on(scales);
      return rans::decode(device, on(stream.data(), size), size, {.scales = &there}, y);
    });
  }
}

}  // namespace
}  // namespace lanewise::test
