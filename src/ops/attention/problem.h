// The arithmetic is part of the numerics version. A query is multiplied by the scale, and each
// logit is one chain of fused multiply-adds over the width. Keys are cut into blocks from the
// sequence's first, and for each:
//
//     new_max = max(max, the logits)         terms = TwiceExp(logits - new_max)
//     ratio = TwiceExp(max - new_max) / 2    sum = fma(sum, ratio, the terms' row sum)
//     out = fma(out, ratio, one chain of terms times values)
//
// The result is (out + 0) / sum. Adding zero erases the sign of a zero, which is all that a hidden
// key could change. So devices are free to skip hidden keys or not, so long as they skip NaN.
// `rescue.h` then mends any row that overflowed. A sink is a key that comes before the first block.
#pragma once

#include <cfloat>
#include <cstdint>

#include "core/device.h"
#include "core/gguf.h"
#include "core/integers.h"
#include "core/scalars.h"
#include "tile/matrix.h"

namespace lw_internal::attention {

inline constexpr int64_t kKeyBlock = 256;

/// A matrix for each head of each sequence. Strides are in bytes.
struct Heads {
  tile::Matrix first;
  int64_t batch_stride, head_stride;

  LW_ANYWHERE tile::Matrix Of(int64_t batch, int64_t head) const {
    return {first.data + batch * batch_stride + head * head_stride, first.row_stride,
            first.col_stride, first.dtype};
  }
};

/// Rows of u8 hold Q8_0's blocks: an f16 scale, then 32 codes.
inline constexpr int64_t kCodes = gguf::kQ8Length, kBlockBytes = gguf::kQ8Bytes;

/// The scale of the block that starts a row.
LW_ANYWHERE uint16_t ScaleBits(const tile::Matrix& row) {
  return static_cast<uint16_t>(ReadByte(row.At(0, 0), LW_U8, 0) | ReadByte(row.At(0, 1), LW_U8, 0)
                                                                      << 8);
}

/// Element `i` of the first row, in any type.
LW_ANYWHERE float ElementOf(const tile::Matrix& row, int64_t i) {
  if (row.dtype != LW_U8) return ReadFloat(row.At(0, i), row.dtype, 0);
  const tile::Matrix block = row.From(0, i / kCodes * kBlockBytes);
  const uint16_t scale = ScaleBits(block);
  return ReadFloat(&scale, LW_F16, 0) *
         static_cast<float>(ReadByte(block.At(0, 2 + i % kCodes), LW_I8, 0));
}

/// A row's maximum and sum before its first block.
struct Start {
  float max = -FLT_MAX, sum = 0;
};

struct Range {
  int64_t first, end;

  LW_ANYWHERE bool IsWithin(int64_t count) const {
    return 0 <= first && first <= end && end <= count;
  }
};

/// The least range that covers both, where an empty one covers nothing.
LW_ANYWHERE Range Union(Range a, Range b) {
  if (a.first >= a.end) return b;
  return b.first >= b.end ? a : Range{Min(a.first, b.first), Max(a.end, b.end)};
}

/// The slots that one sequence fills. The others are padding.
struct Sequence {
  Range keys, queries;
};

/// What can be wrong with a sequence's ranges.
enum class RangeFault { kNone, kKeys, kQueries, kAmbiguous };

/// A row is one query of one of the heads that share a key head. Those heads are its fastest axis,
/// so neighbouring rows see nearly the same keys.
struct Problem {
  int64_t batch, key_heads, group, queries, keys, width, value_width;
  Heads q, k, v, y, mask;
  tile::Matrix key_ranges, query_ranges;
  float scale;  // NaN for the default.
  bool causal, aligns_ends;
  int64_t offset, window;
  bool propagates_nan;  // Values whose terms are zero count, if the row sees them but for the mask.
  tile::Matrix pages, sinks;
  int64_t page_size, cache_pages;
  float soft_cap;

  LW_ANYWHERE int32_t PageAt(int64_t sequence, int64_t index) const {
    return *reinterpret_cast<const int32_t*>(pages.At(sequence, index));
  }
  LW_ANYWHERE bool IsPage(int32_t page) const { return page >= 0 && page < cache_pages; }
  /// The pages that hold any of these keys.
  LW_ANYWHERE Range PagesOf(Range range) const {
    if (range.first >= range.end) return {};
    return {range.first / page_size, CeilDiv(range.end, page_size)};
  }
  /// It is within the cache even if the page is not.
  LW_ANYWHERE int64_t SlotOf(int64_t sequence, int64_t key) const {
    if (!pages.present()) return key;
    const int64_t index = page_size == 1 ? key : key / page_size;  // Division is slow.
    const int32_t page = PageAt(sequence, index);
    return ((IsPage(page) ? page : 0) - index) * page_size + key;
  }

  /// -inf if there is none.
  LW_ANYWHERE float SinkOf(int64_t key_head, int64_t row) const {
    if (!sinks.present()) return kMaskedLogit;
    return ElementOf(sinks, key_head * group + row % group);
  }
  LW_ANYWHERE Start StartOf(int64_t key_head, int64_t row) const {
    const float sink = SinkOf(key_head, row);
    if (sink == kMaskedLogit) return {};
    return IsFinite(sink) ? Start{sink, 2} : Start{-FLT_MAX, sink - sink};
  }

  LW_ANYWHERE int64_t rows() const { return queries * group; }

  LW_ANYWHERE float Scale() const {
    return scale == scale ? scale
                          : static_cast<float>(1 / __builtin_sqrt(static_cast<double>(width)));
  }

  LW_ANYWHERE tile::Matrix RowOf(const Heads& heads, int64_t sequence, int64_t key_head,
                                 int64_t row) const {
    if (group == 1) return heads.Of(sequence, key_head).From(row, 0);  // Division is slow.
    return heads.Of(sequence, key_head * group + row % group).From(row / group, 0);
  }

  LW_ANYWHERE static Range RangeAt(const tile::Matrix& ranges, int64_t index, int64_t count) {
    if (!ranges.present()) return {0, count};
    return {*reinterpret_cast<const int32_t*>(ranges.At(index, 0)),
            *reinterpret_cast<const int32_t*>(ranges.At(index, 1))};
  }

  LW_ANYWHERE Sequence SequenceAt(int64_t index) const {
    return {RangeAt(key_ranges, index, keys), RangeAt(query_ranges, index, queries)};
  }

  LW_ANYWHERE RangeFault FaultIn(const Sequence& s) const {
    if (!s.keys.IsWithin(keys)) return RangeFault::kKeys;
    if (!s.queries.IsWithin(queries)) return RangeFault::kQueries;
    const bool ends_early = s.keys.first < s.keys.end && s.keys.end < keys;
    return causal && aligns_ends && !query_ranges.present() && queries == keys && ends_early
               ? RangeFault::kAmbiguous
               : RangeFault::kNone;
  }

  /// Whether a sequence's rows may see different keys, but for the mask.
  LW_ANYWHERE bool rows_differ() const { return causal || query_ranges.present(); }

  /// The keys that a row sees, but for the mask. Neither bound ever falls from one row to the next.
  LW_ANYWHERE Range SeenBy(int64_t row, const Sequence& s) const {
    if (!rows_differ()) return s.keys;
    const int64_t query = row / group;
    if (query < s.queries.first) return {s.keys.first, s.keys.first};
    if (query >= s.queries.end) return {s.keys.end, s.keys.end};
    if (!causal) return s.keys;
    const int64_t end = query + 1 + (aligns_ends ? s.keys.end - s.queries.end : offset);
    const auto held = [&](int64_t key) { return Min(Max(key, s.keys.first), s.keys.end); };
    return {window == 0 ? s.keys.first : held(end - window), held(end)};
  }
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// One head's keys or values.
struct Cache {
  const Problem& p;
  int64_t sequence;
  tile::Matrix slots;

  LW_ANYWHERE tile::Matrix RowOf(int64_t key) const {
    return slots.From(p.SlotOf(sequence, key), 0);
  }
  LW_ANYWHERE float At(int64_t key, int64_t col) const { return ElementOf(RowOf(key), col); }
};

}  // namespace lw_internal::attention
