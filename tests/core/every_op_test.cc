// What must change no op's bits, tried on one small call of each.
#include "harness/float_mode.h"
#include "harness/packed.h"

namespace lanewise::test {
namespace {

struct Sample {
  const char* name;
  Op op;
  std::vector<Typed> tensors;  // The inputs, and then the output.
};

Status PackAndMultiply(DeviceRef device, Inputs in, const Tensor& c) {
  return gemm(device, in[0], Packed(device, in[1]).tensor(), c);
}

Packed Quantised(DeviceRef device, const Tensor& b) {
  return Packed([&](void* to, size_t& bytes, Tensor& packed) {
    return quantize(device, b, to, bytes, packed, {.bits = 2, .scale_dtype = LW_F32});
  });
}

Status Convolve(DeviceRef device, Inputs in, const Tensor& y) {
  const Packed filter([&](void* to, size_t& bytes, Tensor& packed) {
    return pack_filter(device, in[1], to, bytes, packed);
  });
  return conv2d(device, in[0], filter.tensor(), y, {.scale = &in[2], .residual = &in[3]});
}

Status FitScales(DeviceRef device, Inputs in, const Tensor& scales) {
  const Shape shape(in[0].shape, in[0].shape + 4);
  std::vector<int8_t> codes(Count(shape));
  return quantize_filter(device, in[0], Tensor(codes.data(), shape), scales);
}

Status RoundTrip(DeviceRef device, Inputs in, const Tensor& symbols) {
  uint8_t stream[999];
  size_t bytes = 0;
  const rans::Model model = {.means = &in[1], .scales = &in[2], .weights = &in[2]};
  const Status status = rans::encode(device, in[0], model, stream, sizeof stream, &bytes);
  return status.ok() ? rans::decode(device, stream, bytes, model, symbols) : status;
}

Status StreamsStart(DeviceRef device, Inputs in, const Tensor& start) {
  uint8_t stream[999] = {};
  size_t bytes = 0;
  const Status status = rans::encode(device, in[0], {.means = &in[1], .scales = &in[2]}, stream,
                                     sizeof stream, &bytes);
  for (int64_t i = 0; i < start.shape[0]; ++i)
    static_cast<uint8_t*>(start.data)[i * start.strides[0]] = stream[i];
  return status;
}

Status Cost(DeviceRef device, Inputs in, const Tensor& bits) {
  return rans::cost(device, in[0], {.means = &in[1], .scales = &in[2]},
                    static_cast<double*>(bits.data));
}

#define LW_CALL(call) [](DeviceRef device, Inputs in, const Tensor& y) { return call; }

/// Floats are within `reach` of zero.
std::vector<Sample> Samples(float reach) {
  Random random(1);
  const auto floats = [&](const Shape& shape, lw_dtype dtype = LW_F32) {
    return Typed(Array::Uniform(random, shape, -reach, reach), dtype);
  };
  const auto codes = [&](const Shape& shape, lw_dtype dtype, int64_t low, int64_t high) {
    return RandomIntegers(random, shape, dtype, low, high);
  };
  const Typed x = floats({5, 19}), b = floats({19, 19}), row = floats({19}),
              bytes = codes({5, 19}, LW_U8, 0, 255), symbols = codes({19}, LW_I32, -3, 3),
              scales = Array::Uniform(random, {5, 19}, 0, reach), image = floats({2, 2, 2, 19});
  return {
      {"exp", LW_CALL(exp(device, in[0], y)), {x, x}},
      {"hypot", LW_CALL(hypot(device, in[0], in[1], y)), {x, row, x}},
      {"convert", LW_CALL(convert(device, in[0], y)), {x, floats({5, 19}, LW_BF16)}},
      {"softmax", LW_CALL(softmax(device, in[0], y, {.mask = &in[1]})), {x, scales, x}},
      {"short softmax", LW_CALL(softmax(device, in[0], y)), {x, x}},
      {"log_softmax", LW_CALL(log_softmax(device, in[0], y, {.axis = 0})), {x, x}},
      {"logsumexp", LW_CALL(logsumexp(device, in[0], y, {.axis = 0})), {x, row}},
      {"layer_norm", LW_CALL(layer_norm(device, in[0], y, {.weight = &in[1]})), {x, row, x}},
      {"rms_norm", LW_CALL(rms_norm(device, in[0], y)), {x, x}},
      {"attention",
       LW_CALL(attention(device, in[0], in[1], in[2], y, {.mask = &in[3]})),
       {x, b, b, scales, x}},
      {"small gemm", LW_CALL(gemm(device, in[0], in[1], y)), {x, b, x}},
      {"gemm",
       LW_CALL(gemm(device, in[0], in[1], y, {.alpha = 0.1, .beta = 0.3, .bias = &in[2]})),
       {floats({2, 5, 19}), floats({19, 19}, LW_BF16), x, floats({2, 5, 19})}},
      {"f64 gemm",
       PackAndMultiply,
       {floats({5, 19}, LW_F64), floats({19, 19}, LW_F64), floats({5, 19}, LW_F64)}},
      {"integer gemm",
       LW_CALL(gemm(device, in[0], in[1], y, {.scale = &in[2]})),
       {bytes, codes({19, 19}, LW_I8, -128, 127), row, x}},
      {"quantised gemm",
       LW_CALL(gemm(device, in[0], Quantised(device, in[1]).tensor(), y)),
       {x, b, x}},
      {"dequantize", LW_CALL(dequantize(device, Quantised(device, in[0]).tensor(), y)), {b, b}},
      {"quantize_linear", LW_CALL(quantize_linear(device, in[0], in[1], y)), {x, row, bytes}},
      {"dequantize_linear", LW_CALL(dequantize_linear(device, in[0], in[1], y)), {bytes, row, x}},
      {"quantize_filter", FitScales, {image, floats({2})}},
      {"conv2d",
       Convolve,
       {codes({2, 3, 3, 5}, LW_U8, 0, 3), codes({19, 2, 2, 5}, LW_I8, -2, 1), row, image, image}},
      {"rans", RoundTrip, {symbols, x, scales, codes({19}, LW_I32, 9, 9)}},
      {"rans::encode", StreamsStart, {symbols, x, scales, codes({19}, LW_U8, 0, 0)}},
      {"rans::cost", Cost, {symbols, x, scales, floats({}, LW_F64)}}};
}

#undef LW_CALL

/// A sample's tensors in memory. They start dense, and one at a time may move.
class Placed {
 public:
  explicit Placed(const Sample& sample) : sample_(sample) {
    for (const Typed& array : sample.tensors) {
      const auto& memory = memory_.emplace_back(array.values.size());
      tensors_.push_back(Write(array, memory.data(), DenseStrides(array.shape)));
    }
  }

  void Move(size_t index, const void* data, const Shape& strides) {
    tensors_[index] = Write(sample_.tensors[index], data, strides);
  }

  Status Run(DeviceRef device) const {
    return sample_.op(device, {tensors_.data(), tensors_.size() - 1}, tensors_.back());
  }

  Typed Output() const {
    Typed output = sample_.tensors.back();
    const Tensor& y = tensors_.back();
    size_t i = 0;
    for (const int64_t offset : Offsets(output.shape, {y.strides, y.strides + y.rank}))
      output.values[i++] = Decode(y.dtype, At(y, offset));
    return output;
  }

 private:
  static char* At(const Tensor& tensor, int64_t offset) {
    return static_cast<char*>(tensor.data) + offset * BytesOf(tensor.dtype);
  }

  static Tensor Write(const Typed& array, const void* data, const Shape& strides) {
    Tensor tensor(static_cast<const uint8_t*>(data), array.shape, strides);
    tensor.dtype = array.dtype;
    size_t i = 0;
    for (const int64_t offset : Offsets(array.shape, strides))
      Encode(array.dtype, array.values[i++], At(tensor, offset));
    return tensor;
  }

  const Sample& sample_;
  std::vector<std::vector<double>> memory_;
  std::vector<Tensor> tensors_;
};

Typed UsualOutput(const Sample& sample) {
  const Placed placed(sample);
  EXPECT_TRUE(Ok(placed.Run({}))) << sample.name;
  return placed.Output();
}

TEST(EveryOp, TakesOffsetsBeyond32BitsOnEachAxisOfEachTensor) {
  // 2^32 floats, or 2^31 doubles.
  constexpr int64_t kBytes = int64_t{1} << 34;
  const GuardedBytes sparse(kBytes + (1 << 16));
  for (const Sample& sample : Samples(1)) {
    const Typed want = UsualOutput(sample);
    ForEachIsa(1, [&](DeviceRef device) {
      for (size_t index = 0; index < sample.tensors.size(); ++index) {
        const Typed& array = sample.tensors[index];
        for (size_t axis = 0; axis < array.shape.size(); ++axis) {
          Shape strides = DenseStrides(array.shape);
          strides[axis] =
              kBytes / std::max<int64_t>(BytesOf(array.dtype), 4) / (array.shape[axis] - 1) + 1;
          Placed placed(sample);
          placed.Move(index, sparse.data(), strides);
          ASSERT_TRUE(Ok(placed.Run(device))) << sample.name;
          EXPECT_TRUE(SameValues(placed.Output(), want))
              << sample.name << ", axis " << axis << " of tensor " << index;
        }
      }
    });
  }
}

TEST(EveryOp, IgnoresTheCallersFloatMode) {
  for (const float reach : {1.0f, 1e-20f, 1e-38f}) {
    for (const Sample& sample : Samples(reach)) {
      const Typed want = UsualOutput(sample);
      ForEachIsa(1, [&](DeviceRef device) {
        const Placed placed(sample);
        {
          const HostileFloatMode mode;
          ASSERT_TRUE(Ok(placed.Run(device))) << sample.name;
        }
        EXPECT_TRUE(SameValues(placed.Output(), want)) << sample.name << " within " << reach;
      });
    }
  }
}

}  // namespace
}  // namespace lanewise::test
