// Calls of the entropy coder.
#include <algorithm>

#include "fuzz/calls.h"

namespace lanewise::test {
namespace {

lw_dtype IntegerType(Choices& c) { return c.Sometimes() ? c.ByteType() : lw_dtype{LW_I32}; }

/// Rows that rise from 0 to `top`, with a last bin that is not empty.
void MakeRise(Choices& c, const lw_tensor& cdfs, int32_t top) {
  for (int64_t row = 0; row < cdfs.shape[0]; ++row) {
    const auto at = [&](int64_t i) -> int32_t& {
      return static_cast<int32_t*>(
          cdfs.data)[(row == 0 ? 0 : row * cdfs.strides[0]) + i * cdfs.strides[1]];
    };
    std::vector<int32_t> values(cdfs.shape[1]);
    for (int64_t i = 1; i < cdfs.shape[1]; ++i) values[i] = at(i) & (top - 1);
    std::ranges::sort(values);
    values.back() = top;
    for (int64_t i = 0; i < cdfs.shape[1]; ++i) at(i) = values[i];
    if (c.Rarely()) at(c.Int(0, cdfs.shape[1] - 1)) = static_cast<int32_t>(c.Wild());
  }
}

/// Room for a stream of that many symbols, or at times too little.
size_t Capacity(Choices& c, const Shape& shape, const lw_rans_options& options) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) count = -1;
  }
  size_t capacity = 0;
  if (lw_rans_bound(count, &capacity, &options) != LW_OK || c.Sometimes())
    capacity = static_cast<size_t>(c.Int(0, 300));
  return std::min<size_t>(capacity, 1 << 18);
}

}  // namespace

lw_rans_model AnyModel(Choices& c, Arena& arena, const Shape& symbols) {
  lw_rans_model model = {.family = c.Usually32(c.Int(LW_GAUSSIAN, LW_TABLES))};
  if (model.family != LW_TABLES || c.Rarely()) {
    Shape shape = symbols;
    shape.insert(shape.begin(), c.Usually(c.Coin() ? c.Int(1, LW_RANS_MAX_COMPONENTS) : 1));
    const auto type = [&] { return c.Sometimes() ? lw_dtype{LW_F64} : c.FloatType(); };
    const double spread = c.Pick({4.0, 0.01, 3e4, 4.2e6});
    model.means = arena.Maybe(type(), c.Narrowed(shape), {-spread, spread});
    model.scales = arena.In(type(), c.Narrowed(shape), {0, c.Pick({4.0, 0.01, 3e4})});
    model.weights = arena.Maybe(type(), c.Narrowed(shape), {0, c.Pick({1.0, 0.0})});
  }
  if (model.family == LW_TABLES || c.Rarely()) {
    const int64_t rows = c.Int(1, 4), length = c.Int(2, 70), precision = c.Int(1, 20);
    model.precision = c.Usually32(precision);
    model.indexes =
        arena.In(IntegerType(c), c.Narrowed(symbols), {0, static_cast<double>(rows - 1)});
    model.cdfs = arena.In(LW_I32, {rows, length}, {0, 1 << 20});
    const lw_tensor* t = model.cdfs;
    if (arena.is_real() && t != nullptr && t->dtype == LW_I32 && t->rank == 2 &&
        t->shape[0] == rows && t->shape[1] == length && t->data != nullptr &&
        reinterpret_cast<uintptr_t>(t->data) % 4 == 0)
      MakeRise(c, *t, 1 << precision);
    const auto full = static_cast<double>(length);
    model.sizes =
        arena.Maybe(c.Coin() ? LW_I8 : LW_I32, c.Narrowed({rows}), {c.Rarely() ? -1 : full, full});
    model.offsets = arena.Maybe(c.Coin() ? LW_I8 : LW_I32, c.Narrowed({rows}), {-9, 9});
  }
  return c.Sized(model);
}

lw_rans_options AnyRansOptions(Choices& c) {
  return c.Sized<lw_rans_options>({.states = c.Usually(c.Coin() ? 1 << c.Int(0, 5) : 0),
                                   .chunk = c.Usually(c.Coin() ? 1 << c.Int(8, 14) : 0),
                                   .tag = c.Usually(c.Int(0, 255))});
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rans_decode) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK - 1);
  const lw_rans_model model = AnyModel(c, arena, shape);
  const size_t capacity = Capacity(c, shape, AnyRansOptions(c));
  const lw_tensor* symbols = arena.Out(IntegerType(c), shape);
  const std::byte* stream = arena.Bytes(capacity);
  return {[=](const lw_device* device) { return op(device, stream, capacity, &model, symbols); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rans_cost) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK - 1);
  const lw_rans_model model = AnyModel(c, arena, shape);
  const lw_tensor* symbols = arena.In(IntegerType(c), shape, {-9, 9});
  auto* bits = reinterpret_cast<double*>(arena.OutBytes(sizeof(double), sizeof(double)));
  return {[=](const lw_device* device) { return op(device, symbols, &model, bits); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_rans_encode) op) {
  const Shape shape = c.AnyShape(0, LW_MAX_RANK - 1);
  const lw_rans_model model = AnyModel(c, arena, shape);
  const lw_rans_options options = AnyRansOptions(c);
  const size_t capacity = Capacity(c, shape, options);
  const lw_tensor* symbols = arena.In(IntegerType(c), shape, {-9, 9});
  std::byte* stream = arena.OutBytes(capacity);
  const bool in_steps = c.Coin() && arena.is_real();
  return {[=](const lw_device* device) {
    size_t bytes = 0;
    if (!in_steps) return op(device, symbols, &model, stream, capacity, &bytes, &options);
    lw_rans_encoder* encoder = nullptr;
    lw_status status = lw_rans_encoder_create(device, &encoder);
    if (status == LW_OK) status = lw_rans_encoder_add(nullptr, encoder, symbols, &model);
    if (status == LW_OK)
      status = lw_rans_encoder_finish(device, encoder, stream, capacity, &bytes, &options);
    lw_rans_encoder_destroy(encoder);
    return status;
  }};
}

}  // namespace lanewise::test
