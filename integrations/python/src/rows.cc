// Softmax, attention and the norms.
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <optional>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// An output like `x`, with `axis` reduced; and with `to_end`, all later axes too. A bad axis is
/// left for the library to name.
Array Reduced(const AnyDevice& device, nb::handle out, lw_dtype dtype, const Array& x, int32_t axis,
              bool to_end, bool keep_axes) {
  if (axis < 0) axis += x->rank;
  int64_t shape[LW_MAX_RANK];
  size_t rank = 0;
  for (int32_t i = 0; i < x->rank; ++i) {
    const bool reduced = to_end ? i >= axis : i == axis;
    if (keep_axes || !reduced) shape[rank++] = reduced ? 1 : x->shape[i];
  }
  return Array::Output(device, out, dtype, {shape, rank});
}

/// `keep_axes` is for log-sum-exp alone.
template <auto kFunction>
nb::object Softmax(const AnyDevice& device, nb::handle x_object, nb::handle out, int32_t axis,
                   float scale, nb::handle mask_object, bool causal,
                   std::optional<int64_t> causal_offset, bool zero_masked_rows, bool keep_axes) {
  const Array x = Array::Input(device, "x", x_object, LW_F32);
  const Array mask = Array::Mask(device, mask_object);
  const SoftmaxOptions options = {.axis = axis,
                                  .scale = scale,
                                  .mask = mask.get(),
                                  .zero_masked_rows = zero_masked_rows,
                                  .causal = causal,
                                  .causal_offset = causal_offset.value_or(LW_ALIGN_ENDS)};
  if (kFunction != lw_logsumexp) return Map(kFunction, device, x, out, options);
  const Array y = Reduced(device, out, x->dtype, x, axis, false, keep_axes);
  Check(Call(kFunction, device, x.get(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

nb::object Attention(const AnyDevice& device, nb::handle q_object, nb::handle k_object,
                     nb::handle v_object, nb::handle out, float scale, nb::handle mask_object,
                     bool causal, std::optional<int64_t> causal_offset, int64_t window,
                     nb::handle key_ranges_object, nb::handle query_ranges_object,
                     bool propagate_nan, nb::handle pages_object, int64_t page_size,
                     nb::handle sinks_object, double soft_cap) {
  const Array q = Array::Input(device, "q", q_object, LW_F32),
              k = Array::Input(device, "k", k_object, LW_F32),
              v = Array::Input(device, "v", v_object, LW_F32);
  const Array mask = Array::Mask(device, mask_object),
              key_ranges = Array::Optional(device, "key_ranges", key_ranges_object, LW_I32),
              query_ranges = Array::Optional(device, "query_ranges", query_ranges_object, LW_I32),
              pages = Array::Optional(device, "pages", pages_object, LW_I32),
              sinks = Array::Optional(device, "sinks", sinks_object, LW_F32);
  lw_tensor like = *q.get();
  const int64_t width = FromEnd(*v.get(), 1);
  const lw_gguf_block block = v->dtype == LW_U8 ? lw_gguf_block_of(LW_Q8_0) : lw_gguf_block{1, 1};
  if (like.rank > 0) like.shape[like.rank - 1] = width / block.bytes * block.length;
  const Array y =
      Array::Output(device, out, q->dtype, {like.shape, static_cast<size_t>(like.rank)});
  const AttentionOptions options = {.mask = mask.get(),
                                    .key_ranges = key_ranges.get(),
                                    .scale = scale,
                                    .causal = causal,
                                    .causal_offset = causal_offset.value_or(LW_ALIGN_ENDS),
                                    .window = window,
                                    .query_ranges = query_ranges.get(),
                                    .propagate_nan = propagate_nan,
                                    .pages = pages.get(),
                                    .page_size = page_size,
                                    .sinks = sinks.get(),
                                    .soft_cap = soft_cap};
  Check(Call(lw_attention, device, q.get(), k.get(), v.get(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

template <bool kCentres>
nb::object Norm(const AnyDevice& device, nb::handle x_object, nb::handle out,
                nb::handle weight_object, nb::handle bias_object, float eps, int32_t axis,
                bool return_stats) {
  const Array x = Array::Input(device, "x", x_object, LW_F32);
  const Array weight = Array::Optional(device, "weight", weight_object, LW_F32);
  const Array bias = Array::Optional(device, "bias", bias_object, LW_F32);
  const auto statistic = [&](bool wanted) {
    return wanted ? Reduced(device, nb::none(), LW_F32, x, axis, true, true) : Array();
  };
  const Array mean = statistic(return_stats && kCentres), scale = statistic(return_stats);
  nb::object y = kCentres ? Map(lw_layer_norm, device, x, out,
                                LayerNormOptions{.weight = weight.get(),
                                                 .bias = bias.get(),
                                                 .axis = axis,
                                                 .eps = eps,
                                                 .mean = mean.get(),
                                                 .inv_std = scale.get()})
                          : Map(lw_rms_norm, device, x, out,
                                RmsNormOptions{.weight = weight.get(),
                                               .bias = bias.get(),
                                               .axis = axis,
                                               .eps = eps,
                                               .inv_rms = scale.get()});
  if (!return_stats) return y;
  if (kCentres) return nb::make_tuple(y, mean.Result(), scale.Result());
  return nb::make_tuple(y, scale.Result());
}

}  // namespace

void DefineRows(nb::module_& module) {
  module.def("attention", Attention, "device"_a, "q"_a.none(), "k"_a.none(), "v"_a.none(),
             "out"_a.none(), "scale"_a, "mask"_a.none(), "causal"_a, "causal_offset"_a.none(),
             "window"_a, "key_ranges"_a.none(), "query_ranges"_a.none(), "propagate_nan"_a,
             "pages"_a.none(), "page_size"_a, "sinks"_a.none(), "soft_cap"_a);
  for (const auto& [name, function] : {std::pair{"softmax", &Softmax<lw_softmax>},
                                       {"log_softmax", &Softmax<lw_log_softmax>},
                                       {"logsumexp", &Softmax<lw_logsumexp>}}) {
    module.def(name, function, "device"_a, "x"_a.none(), "out"_a.none(), "axis"_a, "scale"_a,
               "mask"_a.none(), "causal"_a, "causal_offset"_a.none(), "zero_masked_rows"_a,
               "keepdims"_a);
  }
  for (const auto& [name, function] :
       {std::pair{"layer_norm", &Norm<true>}, {"rms_norm", &Norm<false>}}) {
    module.def(name, function, "device"_a, "x"_a.none(), "out"_a.none(), "weight"_a.none(),
               "bias"_a.none(), "eps"_a, "axis"_a, "return_stats"_a);
  }
}

}  // namespace lanewise::python
