// Calls of the ops that make or take packed weights.
#include "fuzz/calls.h"
#include "support/gguf.h"

namespace lanewise::test {
namespace {

using Packer = std::function<lw_status(const lw_device*, void*, size_t*, lw_tensor*)>;

bool IsByte(lw_dtype dtype) { return dtype == LW_U8 || dtype == LW_I8; }

lw_dtype MatrixType(Choices& c) {
  return c.Coin() ? c.Pick({LW_I8, LW_U8, LW_F64}) : c.FloatType();
}

int64_t Pieces(int64_t count, int64_t size) { return count / size + (count % size != 0); }

Packer MatrixPacker(Choices& c, Arena& arena, lw_dtype dtype, int64_t k, int64_t n) {
  const lw_tensor* b = arena.In(dtype, {k, n}, {0, 100});
  const auto options = c.Sized(lw_pack_options());
  return [=](const lw_device* device, auto... to) { return lw_pack(device, b, to..., &options); };
}

/// It quantises floats, or else imports codes.
Packer QuantizedPacker(Choices& c, Arena& arena, int64_t k, int64_t n, bool from_floats) {
  const auto bits = c.Pick<lw_bits>({4, 2, 8, LW_TERNARY, LW_NF4});
  const int64_t group = int64_t{1} << c.Int(4, c.Rarely() ? 31 : 9);
  const auto options =
      c.Sized<lw_weight_options>({.bits = c.Usually32(bits),
                                  .scale_dtype = c.Usually32(c.Pick({LW_BF16, LW_F32})),
                                  .group = c.Usually(group)});
  if (from_floats) {
    const lw_tensor* b = arena.In(c.FloatType(), {k, n});
    return [=](const lw_device* device, auto... to) {
      return lw_quantize(device, b, to..., &options);
    };
  }
  const int64_t width = bits & 0xFF, groups = Pieces(k, group);
  const auto table = [&](int64_t each) {
    return c.Coin() ? Shape{Times(n, each)} : Shape{n, each};
  };
  const lw_tensor* codes = arena.In(LW_U8, {n, groups, group * width / 8},
                                    bits == LW_TERNARY ? Range{0x7D, 0x7F} : Range{0, 255});
  const lw_tensor* scales = arena.In(c.FloatType(), table(groups));
  const lw_tensor* zeros = c.Coin() ? arena.Maybe(LW_U8, table(Pieces(groups * width, 8)), {0, 255})
                                    : arena.Maybe(c.FloatType(), table(groups));
  return [=](const lw_device* device, auto... to) {
    return lw_pack_quantized(device, codes, scales, zeros, k, to..., &options);
  };
}

support::GgufFormat AnyFormat(Choices& c) {
  return support::kGgufFormats[c.Int(0, support::kGgufFormats.size() - 1)];
}

/// It rounds `k` up to whole blocks. Bytes below 124 make no scale that is not finite.
Packer GgufPacker(Choices& c, Arena& arena, const support::GgufFormat& format, int64_t& k,
                  int64_t n) {
  const int64_t blocks = Pieces(k, format.length);
  k = Times(blocks, format.length);
  const lw_tensor* data =
      arena.In(LW_U8, {n, Times(blocks, format.bytes)}, {0, c.Rarely() ? 255.0 : 123});
  const auto options = c.Sized(lw_gguf_options());
  return [=, bits = c.Usually32(format.bits)](const lw_device* device, auto... to) {
    return lw_from_gguf(device, data, bits, to..., &options);
  };
}

Packer AnyQuantizedPacker(Choices& c, Arena& arena, int64_t& k, int64_t n) {
  return c.Coin() ? GgufPacker(c, arena, AnyFormat(c), k, n)
                  : QuantizedPacker(c, arena, k, n, c.Coin());
}

Shape FilterShape(Choices& c) {
  return {c.Extent(), c.Usually(c.Int(1, 3)), c.Usually(c.Int(1, 3)), c.Extent()};
}

lw_filter_options FilterOptions(Choices& c, Arena& arena, int64_t outputs) {
  return c.Sized<lw_filter_options>(
      {.weight_bits = c.Usually32(c.Pick<lw_bits>({2, 1, 4, 8, LW_TERNARY})),
       .activation_bits = c.Usually32(c.Pick({2, 1, 4, 8})),
       .weight_levels = arena.Levels(-128, 127),
       .activation_levels = c.Coin() ? arena.Levels(0, 255) : arena.Levels(-128, 127),
       .zero_point = arena.Maybe(LW_I8, c.Narrowed({outputs}), {-1, 1})});
}

Packer FilterPacker(Arena& arena, const Shape& shape, const lw_filter_options& options) {
  const lw_bits bits = options.weight_bits;
  const double half = bits == 8 ? 128 : bits == 4 ? 8 : 2;
  const lw_tensor* codes = arena.In(LW_I8, shape,
                                    bits == 1            ? Range{-1, -1}
                                    : bits == LW_TERNARY ? Range{-1, 1}
                                                         : Range{-half, half - 1});
  return [=](const lw_device* device, auto... to) {
    return lw_pack_filter(device, codes, to..., &options);
  };
}

/// Winograd's makes `shape` 3x3.
Packer FloatFilterPacker(Choices& c, Arena& arena, Shape& shape) {
  const auto options =
      c.Sized<lw_filter_options>({.algorithm = c.Usually(c.Sometimes() ? c.Int(1, 2) : 0)});
  if (options.algorithm != LW_DIRECT && !c.Rarely()) shape[1] = shape[2] = 3;
  const lw_tensor* weights = arena.In(c.FloatType(), shape);
  return [=](const lw_device* device, auto... to) {
    return lw_pack_filter(device, weights, to..., &options);
  };
}

Packer RabitqPacker(Choices& c, Arena& arena, int64_t count, int64_t dimensions) {
  const lw_tensor* vectors = arena.In(c.FloatType(), {count, dimensions});
  const auto options =
      c.Sized<lw_rabitq_encode_options>({.bits = c.Usually(c.Coin() ? 1 : c.Int(1, 8)),
                                         .seed = c.ConsumeIntegral<uint64_t>(),
                                         .centre = arena.Maybe(c.FloatType(), {dimensions})});
  return [=](const lw_device* device, auto... to) {
    return lw_rabitq_encode(device, vectors, to..., &options);
  };
}

/// Null if the packer refuses. Weights that are too large to exist serve for dry runs.
const lw_tensor* Pack(Choices& c, Arena& arena, const Packer& packer) {
  BorrowedDevice storage;
  const lw_device* device = AnyDevice(c, storage);
  size_t bytes = 0;
  lw_tensor packed;
  if (packer(device, nullptr, &bytes, &packed) != LW_OK) return nullptr;
  std::byte* buffer = arena.Bytes(bytes, 8);
  if (arena.is_real() && packer(device, buffer, &bytes, &packed) != LW_OK) return nullptr;
  return arena.Packed(packed);
}

Trial Packing(Choices& c, Arena& arena, const Packer& packer) {
  size_t room = 0;
  lw_tensor described;
  (void)packer(nullptr, nullptr, &room, &described);
  if (c.Rarely()) room = static_cast<size_t>(c.Int(0, 4096));
  std::byte* buffer = arena.OutBytes(room, c.Rarely() ? 1 : 8);
  return {[=](const lw_device* device) {
    size_t bytes = room;
    lw_tensor packed;
    return packer(device, buffer, &bytes, &packed);
  }};
}

Trial GemmInBatch(Choices& c, Arena& arena, const lw_tensor* b, lw_dtype dtype, Shape batch,
                  int64_t k, int64_t n) {
  const int64_t m = c.Extent();
  const auto matrix = [&](int64_t rows, int64_t cols) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, cols});
    return shape;
  };
  const auto real = [&] { return dtype == LW_F64 ? LW_F64 : c.FloatType(); };
  const bool integer = IsByte(dtype);
  const lw_dtype a_type = integer ? c.ByteType() : real();
  const lw_dtype c_type = integer && c.Coin() ? c.Pick({LW_I32, LW_U8, LW_I8}) : real();
  const Shape shape = matrix(m, n);
  const lw_tensor* a = arena.In(a_type, c.Narrowed(matrix(m, k), 2), {0, 100});
  const lw_tensor* out = arena.Out(c_type, shape);
  lw_gemm_options options;
  if (c.Coin()) {
    const bool sums = c_type == LW_I32;
    options.alpha = c.UsuallyFloat(sums ? 1 : c.Pick({1.0f, 0.3f}));
    options.beta = c.UsuallyFloat(c_type >= LW_I8 ? 0 : c.Pick({0.0f, -1.5f}));
    options.bias = arena.Maybe(sums || (integer && c.Coin()) ? LW_I32 : real(), c.Narrowed(shape));
    if (!sums) options.residual = c.Sometimes() ? out : arena.Maybe(real(), c.Narrowed(shape));
    options.activation = c.Usually32(c.Int(LW_NO_ACTIVATION, sums ? LW_RELU : LW_SILU));
    options.precision = c.Usually32(c.Sometimes());
    options.min = c.UsuallyFloat(options.activation == LW_CLAMP ? -1 : -INFINITY);
    options.max = c.UsuallyFloat(options.activation == LW_CLAMP ? 6 : INFINITY);
    if (!sums) options.scale = c.Rarely() ? out : arena.Maybe(real(), c.Narrowed(shape), {0, 0.01});
    if (integer || c.Rarely()) {
      options.a_zero_point = arena.Maybe(a_type, c.Narrowed(matrix(m, 1)), {0, 100});
      options.b_zero_point = arena.Maybe(dtype, c.Narrowed(matrix(1, n)), {0, 100});
      if (IsByte(c_type)) options.c_zero_point = arena.Maybe(c_type, c.Narrowed(shape), {0, 100});
    }
    options.float_activations = c.Sometimes();
    options.int8_activations = c.Sometimes();
  }
  options = c.Sized(options);
  return {[=](const lw_device* device) { return lw_gemm(device, a, b, out, &options); },
          options.precision == LW_EXACT};
}

}  // namespace

Trial GemmWith(Choices& c, Arena& arena, const lw_tensor* b, lw_dtype dtype, int64_t k, int64_t n) {
  return GemmInBatch(c, arena, b, dtype, c.AnyShape(0, 2), k, n);
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_gemm)) {
  int64_t k = c.Extent();
  const int64_t n = c.Extent();
  if (c.Sometimes()) {
    const lw_tensor* b = Pack(c, arena, AnyQuantizedPacker(c, arena, k, n));
    return GemmWith(c, arena, b, LW_F32, k, n);
  }
  const lw_dtype dtype = MatrixType(c);
  if (c.Sometimes())
    return GemmWith(c, arena, Pack(c, arena, MatrixPacker(c, arena, dtype, k, n)), dtype, k, n);
  const Shape batch = c.AnyShape(0, LW_MAX_RANK - 2);
  Shape shape = c.Narrowed(batch);
  shape.insert(shape.end(), {k, n});
  return GemmInBatch(c, arena, arena.In(dtype, shape, {0, 100}), dtype, batch, k, n);
}

Trial ConvWith(Choices& c, Arena& arena, const lw_tensor* filter, const Shape& shape,
               lw_bits activation_bits) {
  const int64_t outputs = shape[0], batch = c.Usually(c.Int(1, 2));
  lw_conv2d_options options;
  options.groups = c.Usually(c.Sometimes() ? (c.Coin() ? outputs : 2) : 1);
  Shape in = {batch, 0, 0, Times(shape[3], options.groups)}, out = {batch, 0, 0, outputs};
  for (int i = 0; i < 2; ++i) {
    in[i + 1] = c.Extent();
    options.stride[i] = c.Usually(c.Sometimes() ? c.Int(2, 5) : 1);
    options.dilation[i] = c.Usually(c.Sometimes() ? c.Int(2, 3) : 1);
    options.padding[i] = c.Usually(c.Int(0, 3));
    options.padding[i + 2] = c.Usually(c.Int(0, 3));
    out[i + 1] = CountWindows(in[i + 1], shape[i + 1], options.stride[i], options.dilation[i],
                              options.padding[i], options.padding[i + 2]);
  }
  const int highest = (1 << std::clamp(activation_bits, 1, 7)) - 1;
  const lw_tensor* x =
      arena.In(activation_bits == 8 ? c.ByteType() : LW_U8, in, {0, 1.0 * highest});
  options.zero_point = c.Usually32(c.Int(0, highest));
  options.activation = c.Usually32(c.Coin());
  const bool sums = c.Coin();
  const auto per_channel = [&](lw_dtype dtype) {
    return arena.Maybe(dtype, c.Narrowed({outputs}));
  };
  options.bias = per_channel(sums || c.Coin() ? LW_I32 : c.FloatType());
  if (!sums) {
    options.scale = per_channel(c.FloatType());
    if (c.Coin()) {
      options.codes = arena.Out(c.ByteType(), out);
      options.code_bits = c.Usually32(c.Pick({8, 4, 2, 1}));
      options.code_levels = arena.Levels(-128, 255);
      options.code_scale = c.UsuallyFloat(0.7f);
      options.code_zero_point = c.Usually32(c.Int(0, 1));
    }
  }
  const lw_tensor* y = options.codes != nullptr && c.Coin()
                           ? nullptr
                           : arena.Out(sums ? LW_I32 : c.FloatType(), out);
  if (!sums && c.Coin()) {
    const lw_dtype dtype = c.Coin() ? c.FloatType() : c.Pick({LW_U8, LW_I8, LW_I32});
    options.residual =
        c.Sometimes() ? c.Pick({y, options.codes}) : arena.In(dtype, c.Narrowed(out), {0, 100});
    options.residual_scale = per_channel(c.FloatType());
    options.residual_zero_point = c.Usually32(c.Int(0, 1));
  }
  options = c.Sized(options);
  return {[=](const lw_device* device) { return lw_conv2d(device, x, filter, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_conv2d) op) {
  Shape shape = FilterShape(c);
  if (c.Sometimes()) shape[3] = 1;  // So that it may be depthwise.
  if (op == lw_conv_transpose2d || c.Coin()) {
    const lw_tensor* filter = c.Coin() ? Pack(c, arena, FloatFilterPacker(c, arena, shape))
                                       : arena.In(c.FloatType(), shape);
    return FloatConvWith(c, arena, filter, shape, op);
  }
  const lw_filter_options options = FilterOptions(c, arena, shape[0]);
  const lw_tensor* filter = Pack(c, arena, FilterPacker(arena, shape, options));
  return ConvWith(c, arena, filter, shape, options.activation_bits);
}

Trial DequantizeWith(Choices& c, Arena& arena, const lw_tensor* packed, int64_t k, int64_t n) {
  const bool chosen = c.Coin();
  const int64_t cols = chosen ? c.Extent() : n;
  const auto last = static_cast<double>(std::clamp<int64_t>(n, 1, INT32_MAX) - 1);
  const auto options = c.Sized<lw_dequantize_options>(
      {.columns = chosen ? arena.In(LW_I32, {cols}, {0, last}) : nullptr});
  const lw_tensor* y = arena.Out(c.FloatType(), {k, cols});
  return {[=](const lw_device* device) { return lw_dequantize(device, packed, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_dequantize)) {
  int64_t k = c.Extent();
  const int64_t n = c.Extent();
  const lw_tensor* packed = Pack(c, arena,
                                 c.Sometimes() ? MatrixPacker(c, arena, MatrixType(c), k, n)
                                               : AnyQuantizedPacker(c, arena, k, n));
  return DequantizeWith(c, arena, packed, k, n);
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_from_gguf)) {
  int64_t k = c.Extent();
  return Packing(c, arena, GgufPacker(c, arena, AnyFormat(c), k, c.Extent()));
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_to_gguf) op) {
  const support::GgufFormat format = AnyFormat(c);
  int64_t k = c.Extent();
  const int64_t n = c.Extent(), blocks = Pieces(k, format.length);
  const lw_tensor* x = op == lw_to_gguf ? Pack(c, arena, GgufPacker(c, arena, format, k, n))
                                        : arena.In(c.FloatType(), {n, Times(blocks, 32)});
  const lw_tensor* y = arena.Out(LW_U8, {n, Times(blocks, op == lw_to_gguf ? format.bytes : 34)});
  const auto options = c.Sized(lw_gguf_options());
  return {[=](const lw_device* device) { return op(device, x, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_gemm_experts) op) {
  const bool is_plain = c.Coin();
  int64_t k = c.Extent();
  const int64_t n = is_plain ? c.Extent() : c.Usually(16 * c.Int(1, 2)),
                experts = c.Usually(c.Int(1, 3)), tokens = c.Extent(),
                picks = c.Usually(c.Int(1, 3));
  const lw_tensor* b = is_plain
                           ? arena.In(c.FloatType(), {experts, k, n})
                           : Pack(c, arena, AnyQuantizedPacker(c, arena, k, Times(experts, n)));
  const lw_tensor* a =
      arena.In(c.FloatType(), c.Coin() ? Shape{tokens, k} : Shape{tokens, c.Coin() ? picks : 1, k});
  const lw_tensor* ids = arena.In(
      LW_I32, {tokens, picks},
      {-1, static_cast<double>(std::clamp<int64_t>(experts, 0, 3) - (c.Rarely() ? 0 : 1))});
  const lw_tensor* out = arena.Out(c.FloatType(), {tokens, picks, n});
  const auto options = c.Sized(lw_gemm_experts_options());
  return {[=](const lw_device* device) { return op(device, a, b, ids, out, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_quantize_filter)) {
  const Shape shape = FilterShape(c);
  const lw_filter_options options = FilterOptions(c, arena, shape[0]);
  const lw_tensor* weights = arena.In(c.FloatType(), shape);
  const lw_tensor *codes = arena.Out(LW_I8, shape), *scales = arena.Out(LW_F32, {shape[0]});
  return {[=](const lw_device* device) {
    return lw_quantize_filter(device, weights, codes, scales, &options);
  }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_pack)) {
  const int64_t k = c.Extent(), n = c.Extent();
  Trial trial = Packing(c, arena, MatrixPacker(c, arena, MatrixType(c), k, n));
  trial.same_bits = false;  // A matrix's panels follow the ISA.
  return trial;
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_quantize)) {
  const int64_t k = c.Extent(), n = c.Extent();
  return Packing(c, arena, QuantizedPacker(c, arena, k, n, true));
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_pack_quantized)) {
  const int64_t k = c.Extent(), n = c.Extent();
  return Packing(c, arena, QuantizedPacker(c, arena, k, n, false));
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_pack_filter)) {
  Shape shape = FilterShape(c);
  if (c.Sometimes()) return Packing(c, arena, FloatFilterPacker(c, arena, shape));
  return Packing(c, arena, FilterPacker(arena, shape, FilterOptions(c, arena, shape[0])));
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rabitq_encode)) {
  const int64_t count = c.Extent(), dimensions = c.Extent();
  return Packing(c, arena, RabitqPacker(c, arena, count, dimensions));
}

Trial ScanWith(Choices& c, Arena& arena, const lw_tensor* codes, int64_t count, int64_t dimensions,
               decltype(&lw_rabitq_search) op) {
  const bool searches = op == lw_rabitq_search;
  Shape shape = c.Sometimes() ? Shape{dimensions} : Shape{c.Extent(), dimensions};
  const lw_tensor* queries = arena.In(c.FloatType(), shape);
  shape.back() = searches ? c.Usually(c.Int(0, std::clamp<int64_t>(count, 0, 99))) : count;
  const lw_tensor* values = !searches || c.Coin() ? arena.Out(LW_F32, shape) : nullptr;
  const lw_tensor* second =
      searches || c.Coin() ? arena.Out(searches ? LW_I32 : LW_F32, shape) : nullptr;
  const auto options = c.Sized<lw_rabitq_options>(
      {.metric = c.Usually(c.Int(0, 1)), .deviations = c.UsuallyFloat(2)});
  return {[=](const lw_device* device) {
    return op(device, codes, queries, values, second, &options);
  }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rabitq_search) op) {
  const int64_t count = c.Extent(), dimensions = c.Extent();
  return ScanWith(c, arena, Pack(c, arena, RabitqPacker(c, arena, count, dimensions)), count,
                  dimensions, op);
}

}  // namespace lanewise::test
