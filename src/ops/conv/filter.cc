#include "ops/conv/filter.h"

namespace lw_internal::conv {

lw_status ReadFilterOptions(const char* op, const lw_filter_options& options,
                            FilterLayout& layout) {
  const auto is_width = [](lw_bits bits) {
    return bits == 1 || bits == 2 || bits == 4 || bits == 8;
  };
  if (!is_width(options.weight_bits) && options.weight_bits != LW_TERNARY) {
    if (options.weight_bits == LW_NF4)
      return LW_INVALID(op, "weight_bits is NF4, which only gemm takes");
    return LW_INVALID(op, "weight_bits is %d but must be 1, 2, 4, 8 or ternary",
                      options.weight_bits);
  }
  if (!is_width(options.activation_bits))
    return LW_INVALID(op, "activation_bits is %d but must be 1, 2, 4 or 8",
                      options.activation_bits);
  layout = {};
  layout.weight_bits = static_cast<int16_t>(options.weight_bits);
  layout.activation_bits = static_cast<uint8_t>(options.activation_bits);

  if (const int32_t* levels = options.weight_levels) {
    if (options.weight_bits != 2) return LW_INVALID(op, "weight_levels need weights of 2 bits");
    layout.flags |= FilterLayout::kWeightLevels;
    for (int i = 0; i < 4; ++i) {
      if (levels[i] < -128 || levels[i] > 127)
        return LW_INVALID(op, "weight_levels[%d] is %d, outside -128 to 127", i, levels[i]);
      layout.weight_levels[i] = static_cast<int8_t>(levels[i]);
    }
  }
  if (const int32_t* levels = options.activation_levels) {
    if (options.activation_bits > 2)
      return LW_INVALID(op, "activation_levels need activations of 1 or 2 bits");
    const int count = 1 << options.activation_bits;
    const auto [low, high] = std::minmax_element(levels, levels + count);
    if (*low < -128 || *high > (*low < 0 ? 127 : 255)) {
      return LW_INVALID(
          op, "activation_levels run from %d to %d, but must lie within 0 to 255 or -128 to 127",
          *low, *high);
    }
    layout.flags |= FilterLayout::kActivationLevels;
    for (int i = 0; i < count; ++i) layout.activation_levels[i] = static_cast<int16_t>(levels[i]);
  }
  return LW_OK;
}

}  // namespace lw_internal::conv
