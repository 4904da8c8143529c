// Matrix products, and linear quantisation.
#include <algorithm>

#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// Inserts an axis of extent 1, with `after` axes behind it. A tensor with fewer broadcasts anyway.
void InsertAxis(lw_tensor& tensor, int after) {
  const int axis = tensor.rank - after;
  if (axis < 0 || tensor.rank == LW_MAX_RANK) return;
  std::copy_backward(tensor.shape + axis, tensor.shape + tensor.rank,
                     tensor.shape + tensor.rank + 1);
  std::copy_backward(tensor.strides + axis, tensor.strides + tensor.rank,
                     tensor.strides + tensor.rank + 1);
  tensor.shape[axis] = 1;
  ++tensor.rank;
}

bool IsByte(lw_dtype dtype) { return dtype == LW_U8 || dtype == LW_I8; }

/// The options that are arrays, or None.
struct Extras {
  nb::handle bias, residual, scale, a_zero_point, b_zero_point, out_zero_point;
};

lw_dtype UsualResult(const AnyDevice& device, lw_dtype a, lw_dtype b, const Extras& extras) {
  if (!IsByte(a)) return a == b || a == LW_F64 ? a : LW_F32;
  if (!extras.out_zero_point.is_none()) {
    return IsPlain(extras.out_zero_point)
               ? a
               : Array::Input(device, "out_zero_point", extras.out_zero_point, a)->dtype;
  }
  return extras.scale.is_none() ? LW_I32 : LW_F32;
}

nb::object Gemm(const AnyDevice& device, nb::handle a_object, nb::handle b_object, nb::handle out,
                nb::handle dtype, double alpha, double beta, lw_activation activation, double min,
                double max, lw_precision precision, bool float_activations, bool int8_activations,
                const nb::args& arrays) {
  const Extras extras = {arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], arrays[5]};
  const Packed* packed =
      nb::isinstance<Packed>(b_object) ? nb::cast<const Packed*>(b_object) : nullptr;
  if (const lw_packed_kind kind = packed != nullptr ? packed->info().kind : LW_PACKED_MATRIX;
      kind != LW_PACKED_MATRIX && kind != LW_PACKED_QUANTIZED)
    RaiseTypeError(kind == LW_PACKED_RABITQ ? "gemm: b is a set of RaBitQ codes, and not a matrix"
                                            : "gemm: b is a filter, and not a matrix");
  // A list takes the type of the array beside it.
  Array a_array, b_array;
  if (!IsPlain(a_object)) a_array = Array::Input(device, "a", a_object, LW_F32);
  if (packed == nullptr)
    b_array = Array::Input(device, "b", b_object, a_array.get() ? a_array->dtype : LW_F32);
  const lw_dtype b_type = packed != nullptr ? packed->info().dtype : b_array->dtype;
  if (a_array.get() == nullptr) a_array = Array::Input(device, "a", a_object, b_type);
  lw_tensor a = *a_array.get();
  lw_tensor b = packed != nullptr ? packed->tensor() : *b_array.get();

  // As in `a @ b`, a vector is a matrix whose extra axis the result does not have.
  const bool a_is_vector = a.rank == 1, b_is_vector = b.rank == 1;
  if (a_is_vector) InsertAxis(a, 1);
  if (b_is_vector) InsertAxis(b, 0);
  int64_t shape[LW_MAX_RANK];
  size_t rank = 0;
  for (int i = std::max(a.rank, b.rank); i > 2; --i) shape[rank++] = BroadcastExtent(a, b, i);
  if (!a_is_vector) shape[rank++] = FromEnd(a, 2);
  if (!b_is_vector) shape[rank++] = FromEnd(b, 1);
  const Array result =
      TypedOutput(device, out, dtype, UsualResult(device, a.dtype, b_type, extras), {shape, rank});
  if (!std::ranges::equal(result.shape(), std::span(shape, rank))) {
    RaiseValueError("gemm: out does not have the shape of a @ b");
  }

  lw_tensor c = *result.get();
  const lw_dtype added = c.dtype == LW_F64 || c.dtype == LW_I32 ? c.dtype : LW_F32;
  // An integer bias joins an integer product's sum before the scale; a float one comes after it.
  Array all[] = {
      IsByte(a.dtype) ? Array::IntegersOr(device, "bias", extras.bias, LW_I32, added)
                      : Array::Optional(device, "bias", extras.bias, added),
      Array::Optional(device, "residual", extras.residual, added),
      Array::Optional(device, "scale", extras.scale, c.dtype == LW_F64 ? LW_F64 : LW_F32),
      Array::Optional(device, "a_zero_point", extras.a_zero_point, a.dtype),
      Array::Optional(device, "b_zero_point", extras.b_zero_point, b_type),
      Array::Optional(device, "out_zero_point", extras.out_zero_point, c.dtype)};
  const auto widen = [&](lw_tensor& tensor) {
    if (b_is_vector) InsertAxis(tensor, 0);
    if (a_is_vector) InsertAxis(tensor, 1);
  };
  widen(c);
  for (Array& array : all) widen(*array.operator->());
  // As in ONNX, a vector of zero points for a has one for each row.
  if (all[3]->rank == 1) InsertAxis(*all[3].operator->(), 0);

  const GemmOptions options = {.alpha = alpha,
                               .beta = beta,
                               .bias = all[0].get(),
                               .residual = all[1].get(),
                               .activation = activation,
                               .precision = precision,
                               .min = min,
                               .max = max,
                               .a_zero_point = all[3].get(),
                               .b_zero_point = all[4].get(),
                               .scale = all[2].get(),
                               .c_zero_point = all[5].get(),
                               .float_activations = float_activations,
                               .int8_activations = int8_activations};
  Check(Call(lw_gemm, device, &a, &b, &c, &options),
        {{"c", "out"}, {"c_zero_point", "out_zero_point"}});
  return result.Result();
}

template <bool kEncodes>
nb::object Linear(const AnyDevice& device, nb::handle x_object, nb::handle scale_object,
                  nb::handle zero_object, nb::handle out, nb::handle dtype,
                  std::optional<int32_t> axis, int32_t bits, const Levels& levels) {
  const Array x = Array::Input(device, "x", x_object, kEncodes ? LW_F32 : LW_I32);
  const Array scale = Array::Beside(device, "scale", scale_object, LW_F32);
  const bool typed_zero = kEncodes && !levels && !zero_object.is_none() && !IsPlain(zero_object);
  const lw_dtype usual = typed_zero ? Array::Input(device, "zero_point", zero_object, LW_U8)->dtype
                         : kEncodes ? LW_U8
                                    : scale->dtype;
  const Array y = TypedOutput(device, out, dtype, usual, x.shape(), "out", {x.get()});
  const bool is_negative =
      levels && nb::isinstance<nb::int_>(zero_object) && zero_object < nb::int_(0);
  const Array zero = Array::Optional(device, "zero_point", zero_object,
                                     is_negative ? LW_I8
                                     : kEncodes  ? y->dtype
                                                 : x->dtype);
  const QuantizeLinearOptions options = {.zero_point = zero.get(),
                                         .axis = axis.value_or(LW_NO_AXIS),
                                         .bits = bits,
                                         .levels = DataOf(levels)};
  Check(Call(kEncodes ? lw_quantize_linear : lw_dequantize_linear, device, x.get(), scale.get(),
             y.get(), &options),
        {{"y", "out"}});
  return y.Result();
}

}  // namespace

void DefineGemm(nb::module_& module) {
  module.def("gemm", Gemm, "device"_a, "a"_a.none(), "b"_a.none(), "out"_a.none(), "dtype"_a.none(),
             "alpha"_a, "beta"_a, "activation"_a, "min"_a, "max"_a, "precision"_a,
             "float_activations"_a, "int8_activations"_a, "arrays"_a);
  for (const auto& [name, function] :
       {std::pair{"quantize_linear", &Linear<true>}, {"dequantize_linear", &Linear<false>}}) {
    module.def(name, function, "device"_a, "x"_a.none(), "scale"_a.none(), "zero_point"_a.none(),
               "out"_a.none(), "dtype"_a.none(), "axis"_a.none(), "bits"_a, "levels"_a.none());
  }
}

}  // namespace lanewise::python
