// A block takes 32 rows of one key head, four in each warp. For the logits a warp's lanes are keys,
// which pass through shared memory. For the outputs they are columns of the values.
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/attention/ratio.h"
#include "ops/attention/rescue.h"
#include "tile/cuda/arithmetic.h"

namespace lw_internal::attention {
namespace {

constexpr int kWarps = 8, kThreads = kWarps * kWarp;
constexpr int kRows = 4, kTileRows = kWarps * kRows;
constexpr int kKeys = kKeyBlock / kWarp;
/// Wider values are cut into parts, each of which finds the logits again.
constexpr int kCols = kRows, kPartWidth = kCols * kWarp;
using Outputs = tile::Square<float, tile::TileShape<kWarps, kWarp, kRows, 1>>;

/// The term of a value that must not reach the output, even as NaN.
constexpr float kSkipped = -0.0f;
LW_INLINE bool IsSkipped(float term) { return Bits(F32{term}).value == 0x80000000; }

struct Work {
  Problem problem;
  Fault faults[3];  // One for each `RangeFault` after `kNone`.
};

/// A warp's four rows lie together, so one broadcast read serves them.
struct Shared {
  Quad<float> queries[kWarp][kWarps + 1];
  union {
    float keys[kKeyBlock][kWarp + 1];
    Quad<float> terms[kWarps][kKeyBlock];
  };
};

LW_RARE void RescueRow(const Problem& p, int64_t sequence, int64_t head, int64_t row, int64_t col) {
  Rescue rescue(p, sequence, head, row);
  if (rescue.FindMaximum()) rescue.Mend<kCols>(col, kWarp);
}

LW_RARE float ReadSlowly(const Problem& p, tile::Matrix slots, int64_t sequence, int64_t key,
                         int64_t col) {
  return Cache{p, sequence, slots}.At(key, col);
}

struct Tile {
  const Problem& p;
  Shared& shared;
  int64_t sequence, head, first_row, first_col;
  int overflows = 0;  // A bit for each row that may need a rescue.
  float maxima[kRows] = {}, sums[kRows] = {};
  Outputs out = {};

  LW_INLINE void Run(const Sequence& all) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const Start start = p.StartOf(head, Row(i));
      maxima[i] = start.max;
      sums[i] = start.sum;
    }
    const Range seen = {p.SeenBy(first_row, all).first,
                        p.SeenBy(Min(first_row + kTileRows, p.rows()) - 1, all).end};
    for (int64_t first = seen.first - (seen.first - all.keys.first) % kKeyBlock; first < seen.end;
         first += kKeyBlock) {
      const auto count = static_cast<int>(Min(kKeyBlock, seen.end - first));
      float scores[kRows][kKeys] = {}, ratios[kRows];
      Score(first, count, scores);
      __syncthreads();  // The terms take the keys' place.
      if (Row(0) >= p.rows()) continue;
#pragma unroll
      for (int i = 0; i < kRows; ++i) ratios[i] = Weigh(i, first, all, scores[i]);
#pragma unroll
      for (int j = 0; j < kKeys; ++j)
        shared.terms[WarpIndex()][j * kWarp + LaneIndex()] = {
            {scores[0][j], scores[1][j], scores[2][j], scores[3][j]}};
      __syncwarp();
      Accumulate(first, count, ratios);
    }
    out.ForEach([&](float& y, int i, int j) {
      if (Row(i) >= p.rows() || Col(j) >= p.value_width) return;
      y = (y + 0.0f) / (sums[i] == 0 ? 1 : sums[i]);
      StoreFloat(y, p.RowOf(p.y, sequence, head, Row(i)).At(0, Col(j)), p.y.first.dtype);
      if (!(fabsf(y) < OverflowOf(p.y.first.dtype))) overflows |= 1 << i;
    });
    overflows = FoldLanes(overflows, [](int a, int b) { return a | b; });
    for (int i = 0; overflows >> i != 0; ++i) {
      if ((overflows >> i & 1) != 0 && Row(i) < p.rows())
        RescueRow(p, sequence, head, Row(i), Col(0));
    }
  }

  LW_INLINE int64_t Row(int i) const { return first_row + WarpIndex() * kRows + i; }
  LW_INLINE int64_t Col(int j) const { return first_col + j * kWarp + LaneIndex(); }

  /// Calls `body` with a function that reads (key, column) of a cache, from key `first` on.
  template <class Body>
  LW_INLINE void WithCache(const Heads& heads, int64_t first, const Body& body) const {
    const tile::Matrix slots = heads.Of(sequence, head);
    if (p.pages.present() || slots.dtype == LW_U8)
      return body(
          [&](int key, int64_t col) { return ReadSlowly(p, slots, sequence, first + key, col); });
    WithFloatType(slots.dtype, slots.data, [&]<class T>(const T*) {
      body([&](int key, int64_t col) {
        return Widen(*reinterpret_cast<const T*>(slots.At(first + key, col)));
      });
    });
  }

  LW_INLINE void Score(int64_t first, int count, float (&scores)[kRows][kKeys]) {
    const float scale = p.Scale();
    for (int64_t done = 0; done < p.width; done += kWarp) {
      const auto depth = static_cast<int>(Min(kWarp, p.width - done));
      __syncthreads();
      if (LaneIndex() < depth) {
#pragma unroll 1
        for (int i = 0; i < kRows; ++i) {
          const tile::Matrix query = p.RowOf(p.q, sequence, head, Min(Row(i), p.rows() - 1));
          shared.queries[LaneIndex()][WarpIndex()].of[i] =
              LoadFloat(query.At(0, done + LaneIndex()), query.dtype) * scale;
        }
        WithCache(p.k, first, [&](const auto& read) {
#pragma unroll 8
          for (int key = WarpIndex(); key < count; key += kWarps)
            shared.keys[key][LaneIndex()] = read(key, done + LaneIndex());
        });
      }
      __syncthreads();
      // Scores beyond `count` come from stale memory, and are hidden.
      for (int d = 0; Row(0) < p.rows() && d < depth; ++d) {
        const Quad<float> query = shared.queries[d][WarpIndex()];
#pragma unroll
        for (int j = 0; j < kKeys; ++j) {
          const float key = shared.keys[j * kWarp + LaneIndex()][d];
          for (int i = 0; i < kRows; ++i) scores[i][j] = fmaf(query.of[i], key, scores[i][j]);
        }
      }
    }
  }

  /// Turns row i's scores into terms, and returns the ratio.
  LW_INLINE float Weigh(int i, int64_t first, const Sequence& all, float (&scores)[kKeys]) {
    const int64_t row = Min(Row(i), p.rows() - 1);
    const Range seen = p.SeenBy(row, all);
    const tile::Matrix mask =
        p.mask.first.present() ? p.RowOf(p.mask, sequence, head, row) : tile::Matrix();
    float max = maxima[i], sum = 0;
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      const int64_t key = first + j * kWarp + LaneIndex();
      const float added = key < seen.first || key >= seen.end ? -INFINITY : MaskAt(mask, key);
      if (added != -INFINITY && scores[j] == -INFINITY) overflows |= 1 << i;
      if (p.soft_cap != 0) scores[j] = CappedIfFinite(F32{scores[j]}, p.soft_cap).value;
      scores[j] = added == -INFINITY ? added : scores[j] + added;
      max = fmaxf(max, scores[j]);
    }
    max = WarpMax(max);
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      sum += scores[j] = math::TwiceExp(F32{scores[j] - max}).value;
      const int64_t key = first + j * kWarp + LaneIndex();
      if (scores[j] == 0)
        scores[j] = p.propagates_nan && key >= seen.first && key < seen.end ? 0.0f : kSkipped;
    }
    const float ratio = Ratio(F32{maxima[i]}, F32{max}).value;
    maxima[i] = max;
    sums[i] = fmaf(sums[i], ratio, WarpSum(sum));
    return ratio;
  }

  LW_INLINE void Accumulate(int64_t first, int count, const float (&ratios)[kRows]) {
    float chains[kRows][kCols] = {};
    WithCache(p.v, first, [&](const auto& read) {
#pragma unroll 2
      for (int key = 0; key < count; ++key) {
        const Quad<float> terms = shared.terms[WarpIndex()][key];
#pragma unroll
        for (int j = 0; j < kCols; ++j) {
          if (Col(j) >= p.value_width) break;
          const float value = read(key, Col(j));
          for (int i = 0; i < kRows; ++i)
            chains[i][j] =
                IsSkipped(terms.of[i]) ? chains[i][j] : fmaf(terms.of[i], value, chains[i][j]);
        }
      }
    });
    out.ForEach([&](float& y, int i, int j) { y = fmaf(y, ratios[i], chains[i][j]); });
  }
};

__global__ void __launch_bounds__(kThreads, 1) Attend(LW_PARAMETER Work w) {
  __shared__ Shared shared;
  const Problem& p = w.problem;
  const int64_t parts = CeilDiv(p.value_width, kPartWidth), tiles = CeilDiv(p.rows(), kTileRows);
  for (int64_t unit = blockIdx.x; unit < p.batch * p.key_heads * tiles * parts; unit += gridDim.x) {
    // Late rows see the most keys, so they go first.
    const int64_t head = unit / parts / tiles, tile = tiles - 1 - unit / parts % tiles,
                  sequence = head / p.key_heads;
    const Sequence all = p.SequenceAt(sequence);
    if (const RangeFault fault = p.FaultIn(all); fault == RangeFault::kNone) {
      Tile{p, shared, sequence, head % p.key_heads, tile * kTileRows, unit % parts * kPartWidth}
          .Run(all);
    } else if (ThreadIndex() == 0) {
      w.faults[static_cast<int>(fault) - 1].Report(sequence);
    }
  }
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  const int64_t units =
      p.batch * p.key_heads * CeilDiv(p.rows(), kTileRows) * CeilDiv(p.value_width, kPartWidth);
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
  return Launch(call, Attend, units, kThreads, Work{p, {keys, queries, ambiguous}});
}

}  // namespace lw_internal::attention
