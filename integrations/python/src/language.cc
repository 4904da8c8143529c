// What language models need beside products, attention and norms.
#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// An output with the shape of `x`, but for one axis. A bad axis is left for the library to name.
Array Resized(const AnyDevice& device, nb::handle out, const char* name, lw_dtype dtype,
              const Array& x, int32_t axis, int64_t extent) {
  lw_tensor like = *x.get();
  if (axis < 0) axis += like.rank;
  if (axis >= 0 && axis < like.rank) like.shape[axis] = extent;
  return Array::Output(device, out, dtype, {like.shape, static_cast<size_t>(like.rank)}, name);
}

nb::object Rope(const AnyDevice& device, nb::handle x_object, nb::handle positions_object,
                nb::handle out, double base, bool interleaved, int64_t rotated,
                nb::handle factors_object, double scale) {
  const Array x = Array::Input(device, "x", x_object, LW_F32),
              positions = Array::Input(device, "positions", positions_object, LW_I32),
              factors = Array::Optional(device, "factors", factors_object, LW_F64);
  const Array y = Array::Output(device, out, x->dtype, x.shape(), "out", {x.get()});
  const RopeOptions options = {.base = base,
                               .interleaved = interleaved,
                               .rotated = rotated,
                               .factors = factors.get(),
                               .scale = scale};
  Check(Call(lw_rope, device, x.get(), positions.get(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

nb::tuple TopK(const AnyDevice& device, nb::handle object, int64_t k, int32_t axis, bool smallest,
               nb::handle first, nb::handle second) {
  const Array x = Array::Input(device, "x", object, LW_F32);
  const int32_t own = axis < 0 ? axis + x->rank : axis;
  const bool is_axis = own >= 0 && own < x->rank;
  if (is_axis && k > x->shape[own]) {
    RaiseValueError("top_k: k is " + std::to_string(k) + ", but the axis of x has " +
                    std::to_string(x->shape[own]) + " elements");
  }
  const Array values = Resized(device, first, "out[0]", x->dtype, x, axis, k),
              indices = Resized(device, second, "out[1]", LW_I32, x, axis, k);
  if (is_axis && indices->rank == x->rank && indices->shape[own] != k)
    RaiseValueError("top_k: out[1] does not have k elements along the axis");
  const TopKOptions options = {.axis = axis, .smallest = smallest};
  Check(Call(lw_top_k, device, x.get(), values.get(), indices.get(), &options),
        {{"values", "out[0]"}, {"indices", "out[1]"}});
  return nb::make_tuple(values.Result(), indices.Result());
}

nb::object GemmExperts(const AnyDevice& device, nb::handle a_object, nb::handle b_object,
                       nb::handle ids_object, int64_t experts, nb::handle out, nb::handle dtype) {
  const bool is_packed = nb::isinstance<Packed>(b_object);
  const Array a = Array::Input(device, "a", a_object, LW_F32),
              plain = is_packed ? Array() : Array::Input(device, "b", b_object, LW_F32),
              ids = Array::Input(device, "ids", ids_object, LW_I32);
  const lw_tensor& b = is_packed ? nb::cast<const Packed&>(b_object).tensor() : *plain.get();
  if (is_packed && experts == 0)
    RaiseTypeError("gemm_experts: packed weights need the number of experts");
  if (experts != 0 && (is_packed ? FromEnd(b, 1) % experts != 0 : FromEnd(b, 3) != experts))
    RaiseValueError("gemm_experts: b does not hold " + std::to_string(experts) + " experts");
  const int64_t shape[] = {FromEnd(*ids.get(), 2), FromEnd(*ids.get(), 1),
                           FromEnd(b, 1) / (is_packed ? experts : 1)};
  const Array c = TypedOutput(device, out, dtype, a->dtype == b.dtype ? b.dtype : LW_F32, shape);
  if (!std::ranges::equal(c.shape(), shape))
    RaiseValueError("gemm_experts: out does not have the shape of the products");
  Check(Call(lw_gemm_experts, device, a.get(), &b, ids.get(), c.get(), nullptr), {{"c", "out"}});
  return c.Result();
}

nb::object FromGguf(const AnyDevice& device, nb::handle object, lw_bits format) {
  const Array data = Array::Input(device, "data", object, LW_U8);
  return PackBytes(device, [&](auto... to) {
    return Call(lw_from_gguf, device, data.get(), format, to..., nullptr);
  });
}

int64_t RowBytes(lw_bits format, int64_t length) {
  const lw_gguf_block block = lw_gguf_block_of(format);
  return block.length == 0 ? 0 : length / block.length * block.bytes;
}

nb::object ToGguf(const AnyDevice& device, const Packed& packed, lw_bits format, nb::handle out) {
  const int64_t shape[] = {packed.tensor().shape[1], RowBytes(format, packed.tensor().shape[0])};
  const Array data = Array::Output(device, out, LW_U8, shape);
  Check(Call(lw_to_gguf, device, &packed.tensor(), data.get(), nullptr), {{"data", "out"}});
  return data.Result();
}

nb::object RoundToBlocks(const AnyDevice& device, nb::handle object, nb::handle out) {
  const Array x = Array::Input(device, "x", object, LW_F32);
  const Array y =
      Resized(device, out, "out", LW_U8, x, -1, RowBytes(LW_Q8_0, FromEnd(*x.get(), 1)));
  Check(Call(lw_quantize_q8_0, device, x.get(), y.get(), nullptr), {{"y", "out"}});
  return y.Result();
}

}  // namespace

void DefineLanguage(nb::module_& module) {
  module.def("rope", Rope, "device"_a, "x"_a.none(), "positions"_a.none(), "out"_a.none(), "base"_a,
             "interleaved"_a, "rotated"_a, "factors"_a.none(), "scale"_a);
  module.def("top_k", TopK, "device"_a, "x"_a.none(), "k"_a, "axis"_a, "smallest"_a,
             "values"_a.none(), "indices"_a.none());
  module.def("gemm_experts", GemmExperts, "device"_a, "a"_a.none(), "b"_a.none(), "ids"_a.none(),
             "experts"_a, "out"_a.none(), "dtype"_a.none());
  module.def("from_gguf", FromGguf, "device"_a, "data"_a.none(), "format"_a);
  module.def("to_gguf", ToGguf, "device"_a, "packed"_a, "format"_a, "out"_a.none());
  module.def("quantize_q8_0", RoundToBlocks, "device"_a, "x"_a.none(), "out"_a.none());
}

}  // namespace lanewise::python
