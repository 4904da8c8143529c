// A thread rotates each vector or query, and takes each estimate. A warp searches each segment.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/rabitq/arithmetic.h"
#include "ops/rabitq/best.h"
#include "ops/rabitq/rotation.h"

namespace lw_internal::rabitq {
namespace {

constexpr int64_t kWaveBytes = 64 << 20;

/// Leaves the row's rotated unit in `column`. One that is unusable counts as the centre.
LW_INLINE Measures Turn(const Codes& codes, const tile::Matrix& rows, int64_t row, Column column,
                        const Fault& fault) {
  Measures measures = Measure(codes, AnyRow{rows.From(row, 0)});
  if (measures.is_usable()) {
    WriteUnit(codes, AnyRow{rows.From(row, 0)}, measures.norm, column);
  } else {
    fault.Report(row);
    measures = {};
    for (int64_t i = 0; i < codes.depth; ++i) column[i] = 0;
  }
  Rotate(codes, column);
  return measures;
}

/// One query and one vector.
struct Pair {
  const Problem& p;
  const Query& query;
  int64_t vector;

  LW_INLINE F32 norm() const { return {p.codes.norms()[vector]}; }
  LW_INLINE F32 exact() const {
    return p.is_inner_product ? ExactPart<true>({p.codes.centre_products()[vector]}, query.term)
                              : ExactPart<false>(norm(), query.term);
  }
  LW_INLINE int TopBits(int64_t byte) const {
    return p.codes.TopBits(vector)[byte * p.codes.WidthAt(vector)];
  }

  LW_INLINE F32 CoarseSum() const {
    int32_t sum = -query.coarse.offset;
    for (int64_t byte = 0; byte < p.codes.plane_bytes(); ++byte) {
      const uint8_t* tables = query.tables() + 32 * byte;
      sum += tables[TopBits(byte) % 16] + tables[16 + TopBits(byte) / 16];
    }
    return {static_cast<float>(sum)};
  }

  LW_INLINE F32 FineSum() const {
    int32_t sum = 0;
    for (int64_t byte = 0; byte < p.codes.plane_bytes(); ++byte) {
      uint64_t eight = 0;
#pragma unroll 1
      for (int plane = 0; plane < p.codes.bits; ++plane) {
        const uint64_t bits =
            plane == 0 ? static_cast<uint64_t>(TopBits(byte))
                       : p.codes.LowerBits(vector)[(plane - 1) * p.codes.plane_bytes() + byte];
        // Bit i goes to the top of byte i, and from there to its bottom.
        eight = 2 * eight +
                (((bits * 0x0101010101010101 & 0x8040201008040201) + 0x7F7F7F7F7F7F7F7F) >> 7 &
                 0x0101010101010101);
      }
      for (int i = 0; i < 8; ++i)
        sum += static_cast<int32_t>(eight >> 8 * i & 0xFF) *
               query.levels(p.codes)[Query::PlaceOf(8 * byte + i)];
    }
    return {static_cast<float>(2 * sum - query.fine.offset)};
  }

  LW_INLINE float Cost() const {
    const bool is_coarse = p.codes.bits == 1;
    return CostOf(is_coarse ? CoarseSum() : FineSum(), {p.codes.scales()[vector]},
                  is_coarse ? query.coarse.factor : query.fine.factor, exact())
        .value;
  }
};

struct Wave {
  Problem p;
  int64_t first, rows;
  char* queries;
  float* columns;
  uint64_t* keys;

  LW_INLINE Query& QueryOf(int64_t row) const {
    return *reinterpret_cast<Query*>(queries + row * Query::Bytes(p.codes));
  }
  LW_INLINE Best BestOf(int64_t row, int64_t segment) const {
    return {keys + (row * p.segments() + segment) * p.k, p.k};
  }
};

lw_status Estimate(const Call& call, const Wave& w) {
  return ForEachOnGpu(call, w.rows * w.p.codes.count, [=] __device__(int64_t i) {
    const Problem& p = w.p;
    const int64_t row = i / p.codes.count, vector = i % p.codes.count;
    const Pair pair = {p, w.QueryOf(row), vector};
    const float cost = pair.Cost();
    StoreFloat(p.is_inner_product ? 0 - cost : cost + 0, p.values.At(w.first + row, vector),
               LW_F32);
    if (!p.bounds.present()) return;
    const F32 tangent = {LoadFloat(p.codes.tangents(), LW_BF16, vector)};
    StoreFloat(BoundOf(p, pair.query, pair.norm(), tangent, pair.exact()).value,
               p.bounds.At(w.first + row, vector), LW_F32);
  });
}

/// The lanes find their costs side by side, and offer them in order.
lw_status Search(const Call& call, const Wave& w) {
  LW_TRY(ForEachOnGpu(call, w.rows * w.p.segments() * kWarp, [=] __device__(int64_t thread) {
    const Problem& p = w.p;
    const int64_t row = thread / kWarp % w.rows, segment = thread / kWarp / w.rows;
    const int64_t end = Min(p.codes.count, (segment + 1) * kSegment);
    const Best best = w.BestOf(row, segment);
    const Screen screen(p, w.QueryOf(row));
    if (LaneIndex() == 0) best.Clear();
    __syncwarp();
    for (int64_t first = segment * kSegment; first < end; first += kWarp) {
      const Pair pair = {p, w.QueryOf(row), Min(first + LaneIndex(), end - 1)};
      const float least = p.codes.bits == 1
                              ? pair.Cost()
                              : screen(pair.CoarseSum(), pair.norm(), pair.exact()).value;
      const bool may_win = first + LaneIndex() < end && !(least >= best.worst());
      const float cost = may_win && p.codes.bits > 1 ? pair.Cost() : least;
      for (unsigned lanes = __ballot_sync(kAllLanes, may_win); lanes != 0; lanes &= lanes - 1) {
        if (LaneIndex() == LowestBit(lanes) && !(least >= best.worst()))
          best.Offer(cost, pair.vector);
        __syncwarp();
      }
    }
  }));
  return ForEachOnGpu(call, w.rows,
                      [=] __device__(int64_t row) { w.BestOf(row, 0).Finish(w.p, w.first + row); });
}

}  // namespace

lw_status EncodeOnCuda(const Call& call, const Encoding& e) {
  const int64_t each = 4 * (e.codes.depth + kExtraRows),
                size = Min(e.codes.count, kWaveBytes / each);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(size * each)));
  LW_TRY(ForEachOnGpu(call, e.codes.depth, [=] __device__(int64_t i) { FindCentre<1>(e, i); }));
  auto* columns = static_cast<float*>(scratch.data());
  const Fault fault(call, "vectors[%llu] or the centre is NaN, infinite or beyond 2^60");
  for (int64_t first = 0; !call.device().dry_run && first < e.codes.count; first += size) {
    LW_TRY(ForEachOnGpu(call, Min(size, e.codes.count - first), [=] __device__(int64_t i) {
      const Column column = {columns + i, size};
      const Measures measures = Turn(e.codes, e.vectors, first + i, column, fault);
      RoundToCodes(e.codes, column);
      StoreCodes(e.codes, first + i, measures, column);
    }));
  }
  return LW_OK;
}

lw_status RunOnCuda(const Call& call, const Problem& p) {
  const int64_t each = Query::Bytes(p.codes) + 4 * p.codes.depth + 8 * p.segments() * p.k,
                size = Min(p.rows, Max(kWaveBytes / each, 1));
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(size * each)));
  if (call.device().dry_run) return LW_OK;
  auto* queries = static_cast<char*>(scratch.data());
  auto* columns = reinterpret_cast<float*>(queries + size * Query::Bytes(p.codes));
  const Fault fault(call, "queries[%llu] is NaN, infinite or beyond 2^60");
  for (int64_t first = 0; first < p.rows; first += size) {
    const Wave w = {p,       first,   Min(size, p.rows - first),
                    queries, columns, reinterpret_cast<uint64_t*>(columns + size * p.codes.depth)};
    LW_TRY(ForEachOnGpu(call, w.rows, [=] __device__(int64_t row) {
      const Column column = {w.columns + row, w.rows};
      RoundQuery(w.p, Turn(w.p.codes, w.p.queries, w.first + row, column, fault), column,
                 w.QueryOf(row));
    }));
    LW_TRY(p.k == 0 ? Estimate(call, w) : Search(call, w));
  }
  return LW_OK;
}

}  // namespace lw_internal::rabitq
