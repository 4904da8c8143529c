// A block takes a tile of one key head's rows, and visits the blocks of keys that they see. Where
// tiles are too few to fill the GPU, as in decoding, each block of keys is a unit of its own, in
// the three passes of `shared_keys.h`.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/attention/cuda/products.h"
#include "ops/attention/ratio.h"
#include "ops/attention/rescue.h"

namespace lw_internal::attention {
namespace {

/// The rows of each warp.
constexpr int kManyRows = 8, kFewRows = 2;

enum class Pass { kOnly, kLogits, kChains, kMerge };

/// What passes keep of one row and one block of keys. Its chains follow it.
struct alignas(16) Record {
  float logits[kKeyBlock];
  float max, ratio, sum;
  int overflows;
};

struct Work {
  Problem problem;
  Fault faults[3];  // One for each `RangeFault` after `kNone`.
  bool q_has_quads = HasQuads(problem.q, problem.width),
       k_has_quads = HasQuads(problem.k, problem.width),
       v_has_quads = HasQuads(problem.v, problem.value_width);
  Pass pass = Pass::kOnly;
  /// Units are [heads, tiles, parts, shares]. Wide values are cut into parts, each of which finds
  /// the terms again.
  int64_t tiles = 0, parts = 0, shares = 1;
  char* records = nullptr;  // [heads, rows, blocks]
  int64_t blocks = CeilDiv(problem.keys, kKeyBlock), record_bytes = 0;

  constexpr int64_t units() const {
    return problem.batch * problem.key_heads * tiles * parts * shares;
  }
};

template <int kCols>
LW_RARE void RescueRow(const Problem& p, int64_t sequence, int64_t head, int64_t row, int64_t col) {
  Rescue rescue(p, sequence, head, row);
  if (rescue.FindMaximum()) rescue.Mend<kCols>(col, 1);
}

/// What a tile knows of a row. It lies in shared memory, which leaves the registers to the
/// products.
struct Row {
  Range seen;
  int64_t q, mask, y, records;  // Offsets in bytes.
  float max, sum, ratio;
  bool overflows;
};

/// The same for all its rows.
struct Place {
  int64_t sequence, head, first_row, first_col;
  Range keys;    // From the sequence's first, to the last that a row sees.
  Range blocks;  // Those that a row sees.
  int64_t share;
  bool is_valid;
};

template <int kRows, int kCols>
class Tile {
 public:
  using Multiply = Products<kRows, kCols>;

  LW_INLINE Tile(const Work& w, Place& at, Row* rows)
      : w_(w), p_(w.problem), at_(at), all_rows_(rows), rows_(rows + WarpIndex() * kRows) {}

  LW_INLINE void Run(int64_t unit) const {
    if (ThreadIndex() < Multiply::kTileRows) Begin(unit);
    __syncthreads();
    if (!at_.is_valid) return;
    const bool is_shared = pass() == Pass::kLogits || pass() == Pass::kChains;
    if (is_shared && (at_.share < at_.blocks.first || at_.share >= at_.blocks.end)) return;
    for (int i = 0; i < kRows; ++i) StoreAt(Multiply::OutputsOf(i), Columns());
    if (pass() == Pass::kChains) FindEarlierMaxima();
    if (pass() == Pass::kMerge) {
      Merge();
    } else {
      for (int64_t block = is_shared ? at_.share : at_.blocks.first; block < at_.blocks.end;
           ++block) {
        Visit(block);
        if (is_shared) return;
      }
    }
    __syncwarp();
    Write();
  }

 private:
  using Columns = typename Multiply::Columns;

  LW_INLINE Pass pass() const { return kRows == kFewRows ? w_.pass : Pass::kOnly; }
  LW_INLINE int64_t first_row() const { return at_.first_row + WarpIndex() * kRows; }
  /// How many of this warp's rows exist.
  LW_INLINE int rows() const { return static_cast<int>(Min(p_.rows() - first_row(), kRows)); }
  LW_INLINE int64_t col() const { return at_.first_col + LaneIndex() * kCols; }
  LW_INLINE int64_t FirstKeyOf(int64_t block) const { return at_.keys.first + block * kKeyBlock; }

  LW_INLINE Record& RecordOf(int i, int64_t block) const {
    return *reinterpret_cast<Record*>(w_.records + rows_[i].records + block * w_.record_bytes);
  }
  LW_INLINE float* ChainsOf(Record& record) const {
    return reinterpret_cast<float*>(&record + 1) + col();
  }

  /// By a thread for each row. Those beyond the last repeat it.
  LW_INLINE void Begin(int64_t unit) const {
    const int64_t part = unit / w_.shares, tile = part / w_.parts, heads = tile / w_.tiles;
    const int64_t sequence = heads / p_.key_heads, head = heads % p_.key_heads;
    // Late rows see the most keys, so they go first.
    const int64_t first = (w_.tiles - 1 - tile % w_.tiles) * Multiply::kTileRows,
                  row = Min(first + ThreadIndex(), p_.rows() - 1);
    const Sequence all = p_.SequenceAt(sequence);
    const RangeFault fault = p_.FaultIn(all);
    const Range seen = p_.SeenBy(row, all);
    const auto offset = [&](const Heads& of) {
      return sequence * of.batch_stride + (head * p_.group + row % p_.group) * of.head_stride +
             row / p_.group * of.first.row_stride;
    };
    const Start start = p_.StartOf(head, row);
    all_rows_[ThreadIndex()] = {seen,
                                offset(p_.q),
                                offset(p_.mask),
                                offset(p_.y),
                                (heads * p_.rows() + row) * w_.blocks * w_.record_bytes,
                                start.max,
                                start.sum,
                                0,
                                false};
    if (ThreadIndex() != Multiply::kTileRows - 1) return;
    if (fault != RangeFault::kNone) w_.faults[static_cast<int>(fault) - 1].Report(sequence);
    at_ = {sequence,
           head,
           first,
           part % w_.parts * Multiply::kPartWidth,
           {all.keys.first, seen.end},
           {(p_.SeenBy(first, all).first - all.keys.first) / kKeyBlock,
            CeilDiv(seen.end - all.keys.first, kKeyBlock)},
           unit % w_.shares,
           fault == RangeFault::kNone};
  }

  LW_INLINE void Visit(int64_t block) const {
    const auto count = static_cast<int>(Min(kKeyBlock, at_.keys.end - FirstKeyOf(block)));
    Multiply::Locate(p_, at_.sequence, FirstKeyOf(block), count);
    if (pass() != Pass::kChains) {
      const int64_t query = all_rows_[ThreadIndex() / 4 % Multiply::kTileRows].q;
      Multiply::Score({p_.q.first.Moved(query), p_.width, w_.q_has_quads}, p_.Scale(),
                      {p_.k.Of(at_.sequence, at_.head), p_.width, w_.k_has_quads}, count,
                      rows() <= 0);
    }
#pragma unroll 1
    for (int i = 0; i < rows(); ++i) Weigh(i, block);
    if (pass() == Pass::kLogits) return;
    Columns chains[kRows] = {};
    Multiply::Accumulate({p_.v.Of(at_.sequence, at_.head), p_.value_width, w_.v_has_quads},
                         at_.first_col, count, rows() <= 0, chains);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (pass() == Pass::kOnly) {
        StoreAt(Multiply::OutputsOf(i),
                Joined(LoadAs<Columns>(Multiply::OutputsOf(i)), rows_[i].ratio, chains[i]));
      } else if (i < rows()) {
        StoreAt(ChainsOf(RecordOf(i, block)), chains[i]);
      }
    }
  }

  static LW_INLINE Columns Joined(Columns out, float ratio, const Columns& chains) {
#pragma unroll
    for (int j = 0; j < kCols; ++j) out.of[j] = fmaf(out.of[j], ratio, chains.of[j]);
    return out;
  }

  /// Turns row i's scores into logits, and returns whether one may have overflowed.
  LW_INLINE bool Mask(int i, int64_t first, int shown, Packet<float, kKeys>& logits) const {
    auto& scores = logits.of;
    Packet<float, kKeys> added = {};
    if (p_.mask.first.present()) {
      const tile::Matrix mask = p_.mask.first.Moved(rows_[i].mask).From(0, first + LaneIndex());
#pragma unroll
      for (int j = 0; j < kKeys; ++j) {
        if ((shown >> j & 1) != 0) added.of[j] = MaskAt(mask, j * kWarp);
      }
    }
    bool overflows = false;
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      if ((shown >> j & 1) == 0) added.of[j] = -INFINITY;
      overflows |= added.of[j] != -INFINITY && scores[j] == -INFINITY;
    }
#pragma unroll 1
    for (int j = 0; p_.soft_cap != 0 && j < kKeys; ++j)
      logits.Push(CappedIfFinite(F32{scores[0]}, p_.soft_cap).value);
#pragma unroll
    for (int j = 0; j < kKeys; ++j)
      scores[j] = added.of[j] == -INFINITY ? -INFINITY : scores[j] + added.of[j];
    return __ballot_sync(kAllLanes, overflows) != 0;
  }

  /// Turns row i's scores into terms.
  LW_INLINE void Weigh(int i, int64_t block) const {
    Row& row = rows_[i];
    const int64_t first = FirstKeyOf(block);
    const auto below = [&](int64_t key) {  // A bit for each of this lane's keys.
      return (1 << (static_cast<int>(Min(Max(key - first, 0), kKeyBlock)) + kWarp - 1 -
                    LaneIndex()) /
                       kWarp) -
             1;
    };
    const int shown = below(row.seen.end) & ~below(row.seen.first);
    float* const terms = Multiply::TermsOf(i) + LaneIndex();
    Packet<float, kKeys> logits;
    if (pass() == Pass::kChains) {
      for (int j = 0; j < kKeys; ++j)
        logits.of[j] = LoadAs<float>(RecordOf(i, block).logits + j * kWarp + LaneIndex());
    } else {
      for (int j = 0; j < kKeys; ++j) logits.of[j] = LoadAs<float>(terms + j * kWarp);
      if (Mask(i, first, shown, logits) && LaneIndex() == 0) row.overflows = true;
    }
    float max = row.max, sum = 0;
    for (const float logit : logits.of) max = fmaxf(max, logit);
    max = WarpMax(max);
    if (pass() == Pass::kLogits) {
      Record& record = RecordOf(i, block);
      for (int j = 0; j < kKeys; ++j)
        StoreAt(record.logits + j * kWarp + LaneIndex(), logits.of[j]);
      if (LaneIndex() == 0) record.max = max, record.overflows = row.overflows;
      return;
    }
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      const float term = math::TwiceExp(F32{logits.of[j] - max}).value;
      sum += term;
      const bool counts = term != 0 || (p_.propagates_nan && (shown >> j & 1) != 0);
      StoreAt(terms + j * kWarp, counts ? term : single::BitCast<float>(kSkipped));
    }
    sum = WarpSum(sum);
    if (LaneIndex() != 0) return;
    row.ratio = Ratio(F32{row.max}, F32{max}).value;
    row.max = max;
    row.sum = fmaf(row.sum, row.ratio, sum);
    if (pass() == Pass::kChains && at_.first_col == 0)
      RecordOf(i, block).ratio = row.ratio, RecordOf(i, block).sum = sum;
  }

  LW_INLINE void FindEarlierMaxima() const {
#pragma unroll 1
    for (int i = 0; i < rows(); ++i) {
      float max = rows_[i].max;
#pragma unroll 2
      for (int64_t block = at_.blocks.first + LaneIndex(); block < at_.share; block += kWarp)
        max = fmaxf(max, RecordOf(i, block).max);
      max = WarpMax(max);
      if (LaneIndex() == 0) rows_[i].max = max;
    }
  }

  LW_INLINE void Merge() const {
#pragma unroll 1
    for (int i = 0; i < rows(); ++i) {
      Columns out = {};
      float sum = rows_[i].sum;
      int overflows = 0;
#pragma unroll 8
      for (int64_t block = at_.blocks.first; block < at_.blocks.end; ++block) {
        Record& record = RecordOf(i, block);
        out = Joined(out, record.ratio, LoadAs<Columns>(ChainsOf(record)));
        sum = fmaf(sum, record.ratio, record.sum);
        overflows |= record.overflows;
      }
      StoreAt(Multiply::OutputsOf(i), out);
      __syncwarp();
      if (LaneIndex() == 0) rows_[i].sum = sum, rows_[i].overflows = overflows != 0;
    }
  }

  LW_INLINE void Write() const {
    int rescued = 0;  // A bit for each row.
#pragma unroll 1
    for (int i = 0; i < rows(); ++i) {
      const Row& row = rows_[i];
      const tile::Matrix y = p_.y.first.Moved(row.y);
      const auto out = LoadAs<Columns>(Multiply::OutputsOf(i));
      bool overflows = row.overflows;
#pragma unroll
      for (int j = 0; j < kCols; ++j) {
        if (col() + j >= p_.value_width) break;
        const float value = (out.of[j] + 0.0f) / (row.sum == 0 ? 1 : row.sum);
        StoreFloat(value, y.At(0, col() + j), y.dtype);
        overflows |= !(fabsf(value) < OverflowOf(y.dtype));
      }
      if (__ballot_sync(kAllLanes, overflows) != 0) rescued |= 1 << i;
    }
    for (; rescued != 0; rescued &= rescued - 1)
      RescueRow<kCols>(p_, at_.sequence, at_.head,
                       first_row() + LowestBit(static_cast<uint32_t>(rescued)), col());
  }

  const Work& w_;
  const Problem& p_;
  Place& at_;
  Row *all_rows_, *rows_;  // The tile's, and this warp's.
};

template <int kRows, int kCols>
__global__ void __launch_bounds__(kTileThreads, kRows == kFewRows ? 3 : 2)
    Attend(LW_PARAMETER Units<Work> units) {
  __shared__ Place place;
  __shared__ Row rows[kWarps * kRows];
  Tile<kRows, kCols>(units.work, place, rows).Run(units.own());
}

template <int kRows, int kCols>
lw_status RunPass(const Call& call, Work w, Pass pass) {
  using Multiply = Products<kRows, kCols>;
  static_assert(sizeof(typename Multiply::Shared) <= kMostSharedBytes);
  w.pass = pass;
  w.tiles = CeilDiv(w.problem.rows(), Multiply::kTileRows);
  w.parts = pass == Pass::kLogits ? 1 : CeilDiv(w.problem.value_width, Multiply::kPartWidth);
  w.shares = pass == Pass::kLogits || pass == Pass::kChains ? w.blocks : 1;
  return LaunchUnits(call, Attend<kRows, kCols>, w.units(), kTileThreads, w,
                     sizeof(typename Multiply::Shared));
}

template <int kCols>
lw_status Run(const Call& call, Work& w) {
  constexpr int64_t kMostScratch = 256 << 20;
  const Problem& p = w.problem;
  const auto tiles = [&](int rows) {
    return p.batch * p.key_heads * CeilDiv(p.rows(), kWarps * rows);
  };
  if (p.rows() > 2 * kWarps * kFewRows && 2 * tiles(kManyRows) >= MultiprocessorsOf(call))
    return RunPass<kManyRows, kCols>(call, w, Pass::kOnly);
  w.record_bytes = int64_t{sizeof(Record)} + 4 * RoundUp(p.value_width, kCols * kWarp);
  const int64_t bytes = SaturatingProduct(
      SaturatingProduct(p.batch * p.key_heads * p.rows(), w.blocks), w.record_bytes);
  if (w.blocks < 2 || tiles(kFewRows) >= 6 * MultiprocessorsOf(call) || bytes > kMostScratch)
    return RunPass<kFewRows, kCols>(call, w, Pass::kOnly);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(bytes)));
  w.records = static_cast<char*>(scratch.data());
  for (const Pass pass : {Pass::kLogits, Pass::kChains, Pass::kMerge})
    LW_TRY((RunPass<kFewRows, kCols>(call, w, pass)));
  return LW_OK;
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  const Fault keys(call, "key_ranges[%llu] is no range of the keys"),
      queries(call, "query_ranges[%llu] is no range of the queries"),
      ambiguous(call,
                "key_ranges[%llu] ends early, so its queries could be padded on either side; "
                "give query_ranges or causal_offset");
  if (p.pages.present()) {
    const Fault page(call, "a page of sequence %llu is outside the cache");
    const int64_t count = p.keys / p.page_size;
    LW_TRY(ForEachOnGpu(call, p.batch * count, [=] __device__(int64_t i) {
      const Range own = p.SequenceAt(i / count).keys,
                  used = own.IsWithin(p.keys) ? p.PagesOf(own) : Range();
      if (i % count >= used.first && i % count < used.end &&
          !p.IsPage(p.PageAt(i / count, i % count)))
        page.Report(i / count);
    }));
  }
  Work work = {p, {keys, queries, ambiguous}};
  return p.value_width <= 2 * kWarp ? Run<2>(call, work) : Run<4>(call, work);
}

}  // namespace lw_internal::attention
