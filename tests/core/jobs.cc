#include "core/jobs.h"

#include <cstring>
#include <memory>

#include "harness/packed.h"

namespace lanewise::test {
namespace {

/// Owns its elements, and shares them with its copies.
struct Input : Tensor {
  Input(lw_dtype type, const Shape& extents, float low = -1, float high = 1) {
    Random random(extents.size());
    const int64_t count = Count(extents), element = BytesOf(type), period = 1009;
    auto bytes = std::make_shared<std::vector<char>>(count * element);
    for (int64_t i = 0; i < std::min(count, period); ++i) {
      const double value = random.Double(low, high);
      Encode(type, type >= LW_I8 ? std::rint(value) : value, &(*bytes)[i * element]);
    }
    for (int64_t i = period; i < count; i += period)
      std::memcpy(&(*bytes)[i * element], bytes->data(), std::min(period, count - i) * element);
    static_cast<lw_tensor&>(*this) =
        lw_dense_tensor(bytes->data(), type, static_cast<int32_t>(extents.size()), extents.data());
    owner = bytes;
  }

  explicit Input(const Packed::Packer& packer) {
    const auto packed = std::make_shared<Packed>(packer);
    static_cast<Tensor&>(*this) = packed->tensor();
    owner = packed;
  }

  std::shared_ptr<void> owner;
};

class Jobs {
 public:
  using Op = std::function<Status(DeviceRef, const Tensor& y)>;
  using Packer = std::function<Status(DeviceRef, void* buffer, size_t& bytes, Tensor& packed)>;

  void Add(const char* name, lw_dtype dtype, const Shape& shape, const Op& op) {
    all.push_back({name, static_cast<size_t>(Count(shape) * BytesOf(dtype)),
                   [=](DeviceRef device, void* output) {
                     return op(device,
                               lw_dense_tensor(output, dtype, static_cast<int32_t>(shape.size()),
                                               shape.data()));
                   }});
  }

  /// Also returns what it packs.
  Input Add(const char* name, const Packer& packer) {
    const Input packed([&](auto&&... to) { return packer({}, to...); });
    PackedInfo info;
    EXPECT_TRUE(Ok(describe_packed(packed, info)));
    all.push_back({name, info.bytes, [=](DeviceRef device, void* output) {
                     size_t bytes = info.bytes;
                     Tensor result;
                     return packer(device, output, bytes, result);
                   }});
    return packed;
  }

  void AddGemm(const char* name, const Input& a, const Input& b, lw_dtype dtype = LW_F32,
               const GemmOptions& options = {}) {
    Shape shape(a.shape, a.shape + a.rank);
    shape.back() = b.shape[b.rank - 1];
    Add(name, dtype, shape,
        [=](DeviceRef d, const Tensor& c) { return gemm(d, a, b, c, options); });
  }

  std::vector<Job> all;
};

void AddRows(Jobs& jobs) {
  const Shape many = {250, 200}, one = {1, 70000};
  const Input x(LW_F32, many), row(LW_F32, one), half(LW_F16, {200, 250}),
      scale(LW_F32, {200}, 1, 2);
  jobs.Add("exp", LW_F32, many, [=](DeviceRef d, const Tensor& y) { return exp(d, x, y); });
  jobs.Add("convert", LW_F32, many,
           [=](DeviceRef d, const Tensor& y) { return convert(d, half.transposed(), y); });
  jobs.Add("softmax", LW_F32, many, [=](DeviceRef d, const Tensor& y) { return softmax(d, x, y); });
  jobs.Add("softmax of columns", LW_F32, many,
           [=](DeviceRef d, const Tensor& y) { return log_softmax(d, x, y, {.axis = 0}); });
  jobs.Add("softmax of one row", LW_F32, one,
           [=](DeviceRef d, const Tensor& y) { return softmax(d, row, y); });
  jobs.Add("layer_norm", LW_F32, many,
           [=](DeviceRef d, const Tensor& y) { return layer_norm(d, x, y, {.weight = &scale}); });
  jobs.Add("rms_norm of one row", LW_F32, one,
           [=](DeviceRef d, const Tensor& y) { return rms_norm(d, row, y); });
  jobs.Add("quantize_linear", LW_I8, many,
           [=](DeviceRef d, const Tensor& y) { return quantize_linear(d, x, scale, y); });
  for (const int64_t queries : {1, 20}) {
    const Input q(LW_F32, {4, queries, 32}), cache(LW_F16, {2, queries == 1 ? 900 : 300, 32});
    jobs.Add(queries == 1 ? "attention, decoding" : "attention", LW_F32, {4, queries, 32},
             [=](DeviceRef d, const Tensor& y) {
               return attention(d, q, cache, cache, y, {.causal = 1});
             });
  }
}

void AddProducts(Jobs& jobs) {
  const Input a(LW_F32, {30, 300}), row(LW_F32, {1, 300}), b(LW_F32, {300, 260});
  jobs.AddGemm("gemm", a, Input(LW_F32, {300, 70}), LW_BF16, {.activation = LW_RELU});
  jobs.AddGemm("thin gemm", row, b);
  jobs.AddGemm("batched gemm", Input(LW_F64, {9, 30, 50}), Input(LW_F64, {9, 50, 50}), LW_F64);
  jobs.AddGemm("integer gemm", Input(LW_I8, {40, 300}, -99, 99), Input(LW_U8, {300, 260}, 0, 99),
               LW_I32);
  jobs.AddGemm("packed gemm", row,
               jobs.Add("pack", [=](DeviceRef d, auto&&... to) { return pack(d, b, to...); }));

  const Input wide(LW_F32, {300, 2000}), codes(LW_U8, {260, 10, 16}, 0, 255),
      scales(LW_F16, {2600});
  const Input weights =
      jobs.Add("quantize", [=](DeviceRef d, auto&&... to) { return quantize(d, wide, to...); });
  const Input imported = jobs.Add("pack_quantized", [=](DeviceRef d, auto&&... to) {
    return pack_quantized(d, codes, scales, nullptr, 300, to...);
  });
  jobs.AddGemm("thin quantised gemm", row, weights);
  jobs.AddGemm("quantised gemm", a, imported);
  jobs.AddGemm("quantised gemm in floats", row, imported, LW_F32, {.float_activations = 1});
  jobs.Add("dequantize", LW_F32, {300, 260},
           [=](DeviceRef d, const Tensor& y) { return dequantize(d, imported, y); });

  for (const int64_t groups : {1, 128}) {
    const int64_t side = groups == 1 ? 8 : 32;
    const Input x(LW_U8, {1, side, side, 128}, 0, 3), w(LW_I8, {128, 3, 3, 128 / groups}, -2, 1);
    const auto packer = [=](DeviceRef d, auto&&... to) { return pack_filter(d, w, to...); };
    const Input filter = groups == 1 ? jobs.Add("pack_filter", packer)
                                     : Input([&](auto&&... to) { return packer({}, to...); });
    jobs.Add(groups == 1 ? "conv2d" : "depthwise conv2d", LW_I32, {1, side, side, 128},
             [=](DeviceRef d, const Tensor& y) {
               return conv2d(d, x, filter, y, {.padding = {1, 1, 1, 1}, .groups = groups});
             });
  }
}

void AddCoding(Jobs& jobs) {
  static constexpr int64_t kCount = 9000;
  static constexpr rans::Options kOptions = {.chunk = 1024};
  const Input symbols(LW_I32, {kCount}, -9, 9), scales(LW_F32, {kCount}, 1, 9);
  std::vector<char> stream(2 * kCount);
  size_t used = 0;
  EXPECT_TRUE(Ok(rans::encode({}, symbols, {.scales = &scales}, stream.data(), stream.size(), &used,
                              kOptions)));
  stream.resize(used);
  jobs.all.push_back({"rans::encode", used, [=](DeviceRef d, void* output) {
                        size_t bytes = 0;
                        return rans::encode(d, symbols, {.scales = &scales}, output, used, &bytes,
                                            kOptions);
                      }});
  jobs.all.push_back({"rans::Encoder", used, [=](DeviceRef d, void* output) {
                        rans::Encoder encoder;
                        size_t bytes = 0;
                        Status status = encoder.create(d);
                        if (status.ok()) status = encoder.add(d, symbols, {.scales = &scales});
                        return status.ok() ? encoder.finish(d, output, used, &bytes, kOptions)
                                           : status;
                      }});
  jobs.all.push_back({"rans::cost", sizeof(double), [=](DeviceRef d, void* output) {
                        return rans::cost(d, symbols, {.scales = &scales},
                                          static_cast<double*>(output));
                      }});
  jobs.Add("rans::Decoder", LW_I32, {kCount}, [=](DeviceRef d, const Tensor& y) {
    rans::Decoder decoder;
    const Status status = decoder.create(d, stream.data(), stream.size());
    return status.ok() ? decoder.decode(d, {.scales = &scales}, y) : status;
  });
}

}  // namespace

std::vector<Job> MakeJobs() {
  Jobs jobs;
  AddRows(jobs);
  AddProducts(jobs);
  AddCoding(jobs);
  return jobs.all;
}

}  // namespace lanewise::test
