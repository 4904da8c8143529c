// Calls of the ops that take no packed weights.
#include "fuzz/calls.h"

namespace lanewise::test {
namespace {

const lw_tensor* MaybeMask(Choices& c, Arena& arena, const Shape& shape) {
  return c.Coin() ? arena.Maybe(LW_BOOL, c.Narrowed(shape), {0, 1})
                  : arena.Maybe(c.FloatType(), c.Narrowed(shape));
}

/// With axes [first, last) reduced to 1 or left out.
Shape Reduced(Choices& c, Shape shape, int64_t first, int64_t last) {
  std::fill(shape.begin() + first, shape.begin() + last, 1);
  if (c.Coin()) shape.erase(shape.begin() + first, shape.begin() + last);
  return shape;
}

int64_t CausalOffset(Choices& c, bool causal) {
  return c.Usually(causal && c.Coin() ? c.Int(-70, 70) : LW_ALIGN_ENDS);
}

lw_dtype AnyFloatType(Choices& c) { return c.Sometimes() ? LW_F64 : c.FloatType(); }

/// What the calls of both norms share.
struct Norm {
  Norm(Choices& c, Arena& arena)
      : shape(c.AnyShape(1, LW_MAX_RANK)),
        rank(std::ssize(shape)),
        first(c.Coin() ? c.Int(0, rank - 1) : rank - 1) {
    const lw_dtype dtype = c.FloatType();
    x = arena.In(dtype, shape);
    y = arena.OutOver(x, dtype, shape);
    weight = arena.Maybe(c.FloatType(), c.Narrowed(shape));
    bias = arena.Maybe(c.FloatType(), c.Narrowed(shape));
    axis = c.Usually32(c.Coin() ? first : first - rank);
    eps = c.UsuallyFloat(1e-5f);
  }

  const lw_tensor* Statistic(Choices& c, Arena& arena) const {
    return c.Sometimes() ? arena.Out(LW_F32, Reduced(c, shape, first, rank)) : nullptr;
  }

  Shape shape;
  int64_t rank, first;
  const lw_tensor *x, *y, *weight, *bias;
  int32_t axis;
  float eps;
};

}  // namespace

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_exp) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK);
  const lw_dtype dtype = AnyFloatType(c);
  const auto options = c.Sized<lw_elementwise_options>({.ulp = c.UsuallyFloat(c.Coin() ? 1 : 3.5)});
  const lw_tensor* x = arena.In(dtype, shape);
  const lw_tensor* y = arena.OutOver(x, op == lw_convert ? AnyFloatType(c) : dtype, shape);
  return {[=](const lw_device* device) { return op(device, x, y, &options); }};
}

/// The middle tensor is pow's second input, or sincos's first output.
Trial CallOf(Choices& c, Arena& arena, decltype(&lw_pow) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK);
  const lw_dtype dtype = AnyFloatType(c);
  const auto options = c.Sized<lw_elementwise_options>({.ulp = c.UsuallyFloat(c.Coin() ? 1 : 3.5)});
  const bool two_outputs = op == lw_sincos;
  const lw_tensor* x = arena.In(dtype, two_outputs ? shape : c.Narrowed(shape));
  const lw_tensor* y = arena.OutOver(x, dtype, shape);
  const lw_tensor* middle =
      two_outputs ? arena.OutOver(x, dtype, shape) : arena.In(dtype, c.Narrowed(shape));
  return {[=](const lw_device* device) { return op(device, x, middle, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_clip) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK);
  const lw_dtype dtype = AnyFloatType(c);
  const auto options =
      c.Sized<lw_clip_options>({.min = c.UsuallyFloat(-1), .max = c.UsuallyFloat(2)});
  const lw_tensor *x = arena.In(dtype, shape), *y = arena.OutOver(x, dtype, shape);
  return {[=](const lw_device* device) { return op(device, x, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_sum) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK);
  const bool keeps = c.Coin(), takes_all = c.Sometimes();
  Shape reduced;
  std::vector<int32_t> axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool takes = takes_all || c.Coin();
    if (takes) axes.push_back(c.Usually32(c.Coin() ? axis : axis - std::ssize(shape)));
    if (!takes || keeps) reduced.push_back(takes ? 1 : shape[axis]);
  }
  const auto options = c.Sized<lw_reduce_options>({.axis_count = takes_all ? 0 : axes.size()});
  axes.push_back(0);  // So that an empty list is not null.
  const lw_tensor* x = arena.In(c.FloatType(), shape);
  const lw_tensor* y = arena.Out(op == lw_argmax ? LW_I32 : c.FloatType(), reduced);
  return {[=](const lw_device* device) {
    lw_reduce_options all = options;
    if (!takes_all) all.axes = axes.data();
    return op(device, x, y, &all);
  }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_softmax) op) {
  const Shape shape = c.AnyShape(1, LW_MAX_RANK);
  const int64_t rank = std::ssize(shape), axis = c.Coin() ? c.Int(0, rank - 1) : rank - 1;
  const lw_dtype dtype = c.FloatType();
  const bool causal = c.Sometimes();
  const lw_tensor* x = arena.In(dtype, shape, {-60, 60});
  const lw_tensor* y =
      arena.OutOver(x, dtype, op == lw_logsumexp ? Reduced(c, shape, axis, axis + 1) : shape);
  const auto options =
      c.Sized<lw_softmax_options>({.axis = c.Usually32(c.Coin() ? axis : axis - rank),
                                   .scale = c.UsuallyFloat(c.Pick({1.0f, 0.3f})),
                                   .mask = MaybeMask(c, arena, shape),
                                   .zero_masked_rows = c.Coin(),
                                   .causal = causal,
                                   .causal_offset = CausalOffset(c, causal)});
  return {[=](const lw_device* device) { return op(device, x, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rms_norm) op) {
  const Norm n(c, arena);
  const auto options = c.Sized<lw_rms_norm_options>({.weight = n.weight,
                                                     .bias = n.bias,
                                                     .axis = n.axis,
                                                     .eps = n.eps,
                                                     .inv_rms = n.Statistic(c, arena)});
  return {[=](const lw_device* device) { return op(device, n.x, n.y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_layer_norm) op) {
  const Norm n(c, arena);
  const auto options = c.Sized<lw_layer_norm_options>({.weight = n.weight,
                                                       .bias = n.bias,
                                                       .axis = n.axis,
                                                       .eps = n.eps,
                                                       .mean = n.Statistic(c, arena),
                                                       .inv_std = n.Statistic(c, arena)});
  return {[=](const lw_device* device) { return op(device, n.x, n.y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_attention) op) {
  const bool has_codes = c.Sometimes(), is_paged = c.Sometimes();
  const int64_t count = c.Extent(), page_size = c.Usually(is_paged ? c.Int(1, 3) : 1),
                keys = Times(count, page_size), slots = is_paged ? c.Usually(c.Int(3, 40)) : keys;
  const int64_t queries = c.Extent(), width = has_codes ? 32 : c.Extent();
  const int64_t value_width = c.Coin() ? c.Usually(c.Int(1, 20)) : width;
  const int64_t dropped = c.Int(0, 2), batch = dropped > 0 ? 1 : c.Extent();
  const int64_t key_heads = dropped > 1 ? 1 : c.Int(1, 2);
  const int64_t heads = dropped > 1 ? 1 : c.Usually(key_heads * c.Int(1, 3));
  const int64_t key_batch = c.Sometimes() ? 1 : batch;
  const auto cut = [&](const Shape& shape) { return Shape(shape.begin() + dropped, shape.end()); };
  const lw_tensor* q = arena.In(c.FloatType(), cut({batch, heads, queries, width}));
  const auto cache = [&](int64_t own) {
    return own == 32 && c.Coin() ? arena.In(LW_U8, cut({key_batch, key_heads, slots, 34}), {0, 255})
                                 : arena.In(c.FloatType(), cut({key_batch, key_heads, slots, own}));
  };
  const lw_tensor *k = cache(width), *v = cache(value_width);
  const int64_t last_page =
      std::clamp<int64_t>(slots, 3, 40) / std::clamp<int64_t>(page_size, 1, 3) -
      (c.Rarely() ? 0 : 1);
  const lw_tensor* y = arena.Out(c.FloatType(), cut({batch, heads, queries, value_width}));
  const bool causal = c.Coin();
  const auto last = static_cast<double>(std::clamp<int64_t>(keys, 0, INT32_MAX));
  const auto options = c.Sized<lw_attention_options>(
      {.mask = MaybeMask(c, arena, cut({batch, heads, queries, keys})),
       .key_ranges = arena.Maybe(LW_I32, c.Coin() ? Shape{batch, 2} : Shape{2}, {0, last}),
       .scale = c.UsuallyFloat(c.Pick({NAN, 9.0f})),
       .causal = causal,
       .causal_offset = CausalOffset(c, causal),
       .window = c.Usually(causal && c.Coin() ? c.Int(1, 300) : 0),
       .query_ranges =
           arena.Maybe(LW_I32, c.Coin() ? Shape{batch, 2} : Shape{2},
                       {0, static_cast<double>(std::clamp<int64_t>(queries, 0, INT32_MAX))}),
       .propagate_nan = c.Coin(),
       .pages = is_paged ? arena.In(LW_I32, c.Coin() ? Shape{batch, count} : Shape{count},
                                    {0, static_cast<double>(last_page)})
                         : nullptr,
       .page_size = page_size,
       .sinks = arena.Maybe(c.FloatType(), {heads}),
       .soft_cap = c.UsuallyFloat(c.Sometimes() ? 5 : 0)});
  return {[=](const lw_device* device) { return op(device, q, k, v, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rope) op) {
  const int64_t pairs = c.Extent(), rest = c.Coin() ? 0 : c.Int(1, 3);
  const Shape rows = c.AnyShape(0, LW_MAX_RANK - 1);
  Shape shape = rows;
  shape.push_back(Times(pairs, 2) | (rest & 1));
  const lw_dtype dtype = c.FloatType();
  const lw_tensor *x = arena.In(dtype, shape),
                  *positions = arena.In(LW_I32, c.Narrowed(rows), {-9, 2e9}),
                  *y = arena.OutOver(x, dtype, shape);
  const auto options =
      c.Sized<lw_rope_options>({.base = c.UsuallyFloat(1e4f),
                                .interleaved = c.Coin(),
                                .rotated = c.Usually(rest == 0 ? 0 : Times(pairs, 2)),
                                .factors = arena.Maybe(c.Pick({LW_F32, LW_F64}), {pairs}),
                                .scale = c.UsuallyFloat(c.Pick({1.0f, 0.7f, 3.0f}))});
  return {[=](const lw_device* device) { return op(device, x, positions, y, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_top_k) op) {
  Shape shape = c.AnyShape(1, LW_MAX_RANK);
  const int64_t axis = c.Int(0, std::ssize(shape) - 1);
  const lw_dtype dtype = c.FloatType();
  const lw_tensor* x = arena.In(dtype, shape);
  shape[axis] = c.Usually(c.Int(1, std::max<int64_t>(shape[axis], 1)));
  const lw_tensor *values = c.Coin() ? arena.Out(dtype, shape) : nullptr,
                  *indices = arena.Out(LW_I32, shape);
  const auto options = c.Sized<lw_top_k_options>({.axis = c.Usually32(axis), .smallest = c.Coin()});
  return {[=](const lw_device* device) { return op(device, x, values, indices, &options); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_quantize_linear) op) {
  const Shape shape = c.AnyShape(1, LW_MAX_RANK);
  const int64_t axis = c.Int(0, std::ssize(shape) - 1);
  const auto parameter = [&] { return c.Coin() ? Shape{shape[axis]} : c.Narrowed(shape); };
  const bool encodes = op == lw_quantize_linear;
  const lw_dtype narrow = !encodes && c.Sometimes() ? LW_I32 : c.ByteType();
  const lw_tensor* x = arena.In(encodes ? c.FloatType() : narrow, shape, {0, 100});
  const lw_tensor* scale = arena.In(c.FloatType(), parameter());
  const lw_tensor* y = arena.Out(encodes ? narrow : c.FloatType(), shape);
  const auto options =
      c.Sized<lw_quantize_linear_options>({.zero_point = arena.Maybe(narrow, parameter(), {0, 3}),
                                           .axis = c.Usually32(axis),
                                           .bits = c.Usually32(c.Pick({8, 4, 2, 1})),
                                           .levels = arena.Levels(-128, 255)});
  return {[=](const lw_device* device) { return op(device, x, scale, y, &options); }};
}

}  // namespace lanewise::test
