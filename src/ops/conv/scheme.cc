#include "ops/conv/scheme.h"

#include <algorithm>

namespace lw_internal::conv {
namespace {

/// A table has a row for each combination of codes, and then one for padding.
int BytesOfTable(const Scheme& scheme, int64_t channels) {
  return ((1 << channels * scheme.activation_bits) + 1) * scheme.row_bytes;
}

/// The part of a scheme that is the same for every method.
Scheme DescribeValues(const Problem& p) {
  Scheme r = {};
  r.inputs = p.filter.inputs;
  r.activation_bits = p.filter.activation_bits;
  r.weight_bits = static_cast<int>(StoredBits(p.filter.weight_bits));
  r.has_levels = HasActivationLevels(p.filter);
  r.lowest = r.has_levels ? p.zero_point : p.is_signed ? -128 : 0;
  int highest = r.lowest + (r.has_levels   ? 0
                            : p.is_reduced ? INT8_MAX
                                           : (1 << r.activation_bits) - 1);
  for (int code = 0; r.has_levels && code < 1 << r.activation_bits; ++code) {
    r.levels[code] = static_cast<uint8_t>(ActivationValue(p.filter, code));
    r.lowest = std::min(r.lowest, ActivationValue(p.filter, code));
    highest = std::max(highest, ActivationValue(p.filter, code));
  }
  r.span = highest - r.lowest;
  r.zero = p.zero_point - r.lowest;
  int largest = r.weight_bits == 8 ? 128 : 1;
  for (int code = 0; r.weight_bits < 8 && code < 1 << r.weight_bits; ++code) {
    r.weights[code] = static_cast<uint8_t>(WeightValue(p.filter, code));
    largest = std::max(largest, std::abs(WeightValue(p.filter, code)));
  }
  r.largest_weight = largest;
  r.largest_product = std::max(r.span, 1) * largest;
  return r;
}

/// Whether a row of taps is one run of channels, in the filter and in a patch.
bool AreTapsOneRun(const Problem& p) {
  return p.filter.inputs * StoredBits(p.filter.weight_bits) % 8 == 0 && p.cols.dilation == 1 &&
         p.cols.stride <= p.cols.taps;
}

/// Completes `values`. Its period is zero if the method cannot do the work.
Scheme SchemeFor(const Problem& p, const Kernels& kernels, const Tuning& tuning, Method method,
                 const Scheme& values) {
  Scheme r = values;
  r.method = method;
  r.per_lane = method == kDepthwise || method == kGrouped;
  r.period = INT32_MAX;
  const bool takes_bytes =
      method == kBytes || method == kPairs || (method == kGrouped && !kernels.sums_bytes_narrowly);
  r.channels = takes_bytes ? 4 : method == kDepthwise ? 1 : 2;
  r.step_bytes = r.per_lane ? r.channels : 4;
  if (method == kTable) {
    // The weights must fit in an index, and the table in L1.
    r.channels =
        std::min((kernels.table_entries == 64 ? 6 : 4) / r.weight_bits, 8 / r.activation_bits);
    if (r.channels < 2 || HasZeroPoints(p.filter)) return values;
    r.step_bytes = 2;
    r.period = 255 / (r.channels * r.largest_product);
    r.row_bytes = kernels.table_entries;
    if (r.inputs % r.channels != 0) r.last_table = BytesOfTable(r, r.channels);
    r.table_bytes = BytesOfTable(r, r.channels) + BytesOfTable(r, r.inputs % r.channels);
  } else if (takes_bytes) {
    if (kernels.sums_bytes_narrowly) r.period = INT16_MAX / (2 * r.largest_product);
    if (method == kPairs && r.period != 0) r.period = INT32_MAX;
    if (kernels.bytes_are_signed) r.flip = 128;
  }
  r.merged = !r.per_lane && method != kTable && r.inputs % r.channels != 0 && AreTapsOneRun(p)
                 ? p.cols.taps
                 : 1;
  r.steps = CeilDiv(r.merged * r.inputs, r.channels);
  const bool is_dot = takes_bytes && !kernels.sums_bytes_narrowly;
  r.step_cost = 4 * (is_dot                            ? tuning.byte_dot_cost
                     : method == kPairs                ? 12
                     : takes_bytes || method == kTable ? 8
                                                       : tuning.shorts_cost);
  return r;
}

/// The table for `channels` channels, built up one channel at a time. Eight entries are added at
/// once; none exceeds a byte, so there are no carries between them.
void FillRows(const Problem& p, const Scheme& r, int64_t channels, uint64_t* table) {
  const int codes = 1 << r.activation_bits, weights = 1 << r.weight_bits, words = r.row_bytes / 8;
  uint64_t* padding = table + BytesOfTable(r, channels) / 8 - words;
  std::fill_n(table, words, 0);
  std::fill_n(padding, words, 0);
  for (int64_t channel = 0, filled = words; channel < channels; ++channel, filled *= codes) {
    // Code zero comes last, since it overwrites the rows that the others start from.
    for (int code = codes; code >= 0; --code) {
      const int value = code == codes ? r.zero : ActivationValue(p.filter, code) - r.lowest;
      uint8_t products[4];
      uint64_t term[8];
      for (int i = 0; i < weights; ++i) {
        const int weight = WeightValue(p.filter, i);
        products[i] = static_cast<uint8_t>((weight < 0 ? value - r.span : value) * weight);
      }
      for (int i = 0; i < r.row_bytes; ++i)
        reinterpret_cast<uint8_t*>(term)[i] =
            products[i >> channel * r.weight_bits & (weights - 1)];
      for (int i = 0; code == codes && i < words; ++i) padding[i] += term[i];
      for (int i = 0; code < codes && i < filled; ++i)
        table[code * filled + i] = table[i] + term[i & (words - 1)];
    }
  }
}

Room RoomFor(const Problem& p, int64_t first, int64_t count) {
  if (p.of[kC].dtype == LW_I32) return Room::kForAll;  // It wraps.
  if (p.window() > kProductsInI32) return Room::kPerhapsNone;
  const int32_t *positive = p.Column(FilterLayout::kPositiveSums),
                *negative = p.Column(FilterLayout::kNegativeSums);
  for (int64_t i = first; i < first + count; ++i) {
    const int64_t weights = p.window() * std::abs(p.WeightZero(i)) + positive[i] - negative[i];
    if (255 * Min(weights, 255 * p.window()) + std::abs(p.IntegerBias(i)) > INT32_MAX)
      return Room::kForProducts;
  }
  return Room::kForAll;
}

}  // namespace

Scheme ChooseScheme(const Problem& p, const Kernels& kernels, const Tuning& tuning, int64_t pixels,
                    int64_t fold) {
  const int64_t cols = p.filter.outputs / p.groups, taps = p.filter.taps();
  const Scheme values = DescribeValues(p);
  if (values.inputs == 1 && cols < 16) return SchemeFor(p, kernels, tuning, kDepthwise, values);
  Scheme best = values;
  int64_t least = INT64_MAX;
  for (const Method method : {kBytes, kPairs, kShorts, kTable}) {
    const MicroKernel& kernel = kernels.micro_kernels[method];
    if (kernel.multiply == nullptr) continue;
    const Scheme scheme = SchemeFor(p, kernels, tuning, method, values);
    if (scheme.period == 0) continue;
    // In sixteenths of an instruction: the step, its share of widening, and of expanding weights.
    const int64_t step =
        scheme.step_cost + 64 / scheme.period + (method == kTable ? 48 : 112) / pixels;
    const int64_t vectors = CeilDiv(Min(cols, 1024), kernel.shape().lanes);
    // A table's row is loaded for each pixel, and one vector does not hide that.
    const int64_t fifths = method == kTable && vectors == 1 ? 8 : 5 * vectors;
    if (const int64_t cost = step * scheme.steps * (taps / scheme.merged) * fifths; cost < least) {
      least = cost;
      best = scheme;
    }
  }
  if (values.inputs == 0 || cols >= 16) return best;

  // Bytes have no room for weights less their zero points, and windows' sums would differ by lane.
  const Scheme own =
      SchemeFor(p, kernels, tuning, HasZeroPoints(p.filter) ? kDepthwise : kGrouped, values);
  // For one group and pixel, likewise in sixteenths. A step also loads its activations.
  const int64_t step = own.step_cost + 16;
  const int64_t lanes = kernels.micro_kernels[own.method].shape().lanes,
                filled = Max(cols, CeilDiv(lanes, p.groups * fold));
  const int64_t positions = Min(p.rows.stride, p.rows.taps) * Min(p.cols.stride, p.cols.taps);
  const int64_t shuffle = Min(own.inputs, 16) * (kernels.table_entries == 0 ? 128 : 16);
  // What the others pay for each group's short row of the patch, and of the epilogue.
  const int64_t saved = p.groups * fold > 1 ? 1200 : 0;
  const int64_t cost = own.steps * (taps * step * filled / lanes + positions * shuffle);
  return cost < least / 5 + saved ? own : best;
}

Scheme SchemeOfOuter(const Problem& p, const Kernels& kernels, const Tuning& tuning, int64_t gain) {
  Scheme scheme = SchemeFor(p, kernels, tuning, kBytes, DescribeValues(p));
  scheme.step_cost = CeilDiv(4 * tuning.byte_dot_cost, gain);
  return scheme;
}

Scheme SchemeOfValues(const Problem& p, const Kernels& kernels, const Tuning& tuning,
                      Method method) {
  Scheme scheme = SchemeFor(p, kernels, tuning, method, DescribeValues(p));
  scheme.flip = 0;
  scheme.merged = 1;
  scheme.steps = CeilDiv(scheme.inputs, scheme.channels);
  return scheme;
}

void FillConstants(const Problem& p, const Scheme& r, uint64_t* table, uint16_t* padding) {
  if (r.method == kTable) {
    FillRows(p, r, r.channels, table);
    std::fill_n(padding, r.steps, BytesOfTable(r, r.channels) - r.row_bytes);
    if (r.last_table == 0) return;
    FillRows(p, r, r.inputs % r.channels, table + r.last_table / 8);
    padding[r.steps - 1] = static_cast<uint16_t>(r.table_bytes - r.row_bytes);
  }
  if (r.method == kShorts) std::fill_n(padding, r.inputs, r.zero);
}

Room FillStarts(const Problem& p, const Scheme& r, int64_t first, int64_t count, uint32_t* starts) {
  const auto column = [&](FilterLayout::Column which) {
    return reinterpret_cast<const uint32_t*>(p.Column(which)) + first;
  };
  const uint32_t *positive = column(FilterLayout::kPositiveSums),
                 *negative = column(FilterLayout::kNegativeSums);
  const uint32_t* zero_points = column(FilterLayout::kZeroPoint);
  const auto zero = static_cast<uint32_t>(r.zero - r.flip);
  // Entries of tables are products less the lowest that their weight can give.
  const auto lift = static_cast<uint32_t>(r.method == kTable ? r.span : 0);
  // Depthwise weights have already lost their zero points.
  const bool centred = r.method == kDepthwise && HasZeroPoints(p.filter);
  const auto window = static_cast<uint32_t>(centred ? p.window() : 0);
  const Room room = RoomFor(p, first, count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t bias = room == Room::kForProducts ? 0 : p.IntegerBias(first + i);
    starts[i] = static_cast<uint32_t>(bias) + lift * negative[i] -
                zero * (positive[i] + negative[i] - window * zero_points[i]);
  }
  return room;
}

}  // namespace lw_internal::conv
