// The two products of one block of keys. Each warp has `kRows` rows. For the logits its lanes are
// keys, and for the outputs they are columns of the values.
//
// Keys and values pass through registers to shared memory, which widens them. A round fetches the
// next stage, multiplies by this one, and only then waits for what it fetched.
#pragma once

#include "cuda/quads.h"
#include "ops/attention/problem.h"
#include "tile/cuda/panel.h"

namespace lw_internal::attention::inline LW_ISA {

using tile::kTileThreads;
inline constexpr int kWarps = kTileThreads / kWarp, kKeys = kKeyBlock / kWarp;

/// The bits of negative zero: the term of a value that must not reach the output, even as NaN.
inline constexpr uint32_t kSkipped = 0x80000000;

/// Whether each four elements of a row are one aligned access.
inline bool HasQuads(const Heads& heads, int64_t width) {
  const tile::Matrix& m = heads.first;
  return m.dtype != LW_U8 && m.has_dense_rows() && width % 4 == 0 &&
         IsAligned(m.data, 4 * m.element()) &&
         (m.row_stride | heads.head_stride | heads.batch_stride) % (4 * m.element()) == 0;
}

/// One head's queries, keys or values.
struct Source {
  tile::Matrix rows;
  int64_t width;
  bool has_quads;
};

/// A thread's quads of a stage. `place(i)` gives each one's `Place`.
template <int kCount>
class Carrier {
 public:
  struct Place {
    int64_t row;  // In bytes.
    int64_t col;
    bool exists;
    void* to;
  };

  LW_INLINE void Fetch(const Source& from, const auto& place) {
    if (!from.has_quads) return;
    const auto fetch = [&](lw_dtype dtype) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const Place at = place(i);
        raw_[i] = {};
        if (at.exists && at.col < from.width)
          raw_[i] = FetchQuad(from.rows.data + at.row + at.col * ElementBytes(dtype), dtype);
      }
    };
    from.rows.dtype == LW_F32 ? fetch(LW_F32) : fetch(LW_F16);
  }

  /// Stores `scaled` of each element. What does not exist is zero.
  LW_INLINE void Put(const Source& from, const auto& place, const auto& scaled) const {
    const auto put = [&](lw_dtype dtype) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        Quad<float> quad = WidenQuad(raw_[i], dtype);
        for (float& x : quad.of) x = scaled(x);
        StoreAt(place(i).to, quad);
      }
    };
    if (from.has_quads) {
      if (from.rows.dtype == LW_F32) return put(LW_F32);
      return from.rows.dtype == LW_F16 ? put(LW_F16) : put(LW_BF16);
    }
#pragma unroll 1
    for (int i = 0; i < kCount; ++i) {
      const Place at = place(i);
      Quad<float> quad = {};
#pragma unroll 1
      for (int64_t col = at.col; col < at.col + 4; ++col)
        quad.Push(at.exists && col < from.width ? scaled(ElementOf(from.rows.Moved(at.row), col))
                                                : 0);
      StoreAt(at.to, quad);
    }
  }

 private:
  RawQuad raw_[kCount];
};

template <int kRows, int kCols>
struct Products {
  static constexpr int kTileRows = kWarps * kRows, kPartWidth = kCols * kWarp;
  static constexpr int kDepth = 16, kStageKeys = kDepth * kKeyBlock / kPartWidth;
  using Keys = tile::Panel<float, kKeyBlock, kDepth, tile::Along::kSteps>;
  using Own = tile::Packets<Keys>;
  using Columns = Packet<float, kCols>;

  struct alignas(16) Shared {
    float terms[kTileRows][kKeyBlock];  // The scores, at first.
    Columns outputs[kTileRows][kWarp];
    int64_t key_rows[kKeyBlock], value_rows[kKeyBlock];
    union {
      struct {
        Keys keys;
        float queries[kTileRows][kDepth];
      } scores;
      float values[kStageKeys][kPartWidth];
    } stage;
  };

  static LW_INLINE Shared& shared() { return *static_cast<Shared*>(SharedBytes()); }
  static LW_INLINE float* TermsOf(int i) { return shared().terms[WarpIndex() * kRows + i]; }
  static LW_INLINE Columns* OutputsOf(int i) {
    return &shared().outputs[WarpIndex() * kRows + i][LaneIndex()];
  }

  /// Finds where the block's keys and values lie.
  static LW_INLINE void Locate(const Problem& p, int64_t sequence, int64_t first, int count) {
    __syncthreads();
#pragma unroll 1
    for (int key = ThreadIndex(); key < kKeyBlock; key += kTileThreads) {
      const int64_t slot = key < count ? p.SlotOf(sequence, first + key) : 0;
      shared().key_rows[key] = slot * p.k.first.row_stride;
      shared().value_rows[key] = slot * p.v.first.row_stride;
    }
    __syncthreads();
  }

  /// Leaves the scores in `terms`. `query` is that of the tile's row `ThreadIndex() / 4`. An idle
  /// warp only helps to carry.
  static LW_INLINE void Score(const Source& query, float scale, const Source& keys, int count,
                              bool idle) {
    float scores[kRows][kKeys] = {};
    Carrier<Own::kCount> key_quads;
    Carrier<1> query_quad;
    const bool has_query = ThreadIndex() < 4 * kTileRows;
#pragma unroll 1
    for (int64_t next = 0;; next += kDepth) {
      auto& stage = shared().stage.scores;
      const auto key_place = [&](int i) -> typename decltype(key_quads)::Place {
        const int key = Own::Run() + i * Own::kJump;
        return {shared().key_rows[key], next + Own::Place(), key < count, Own::In(stage.keys, i)};
      };
      const auto query_place = [&](int) -> Carrier<1>::Place {
        return {0, next + Own::Place(), true, &stage.queries[ThreadIndex() / 4][Own::Place()]};
      };
      const bool more = next < keys.width;
      if (more) key_quads.Fetch(keys, key_place);
      if (more && has_query) query_quad.Fetch(query, query_place);
      if (next > 0 && !idle) {
#pragma unroll 2
        for (int d = 0; d < kDepth; d += 4) {
          Quad<float> q[kRows];
#pragma unroll
          for (int i = 0; i < kRows; ++i)
            q[i] = LoadAs<Quad<float>>(&stage.queries[WarpIndex() * kRows + i][d]);
#pragma unroll
          for (int j = 0; j < kKeys; ++j) {
            const auto key = LoadAs<Quad<float>>(stage.keys.At(j * kWarp + LaneIndex(), d));
            Unrolled<4, kRows>(
                [&](int e, int i) { scores[i][j] = fmaf(q[i].of[e], key.of[e], scores[i][j]); });
          }
        }
      }
      __syncthreads();
      if (!more) break;
      key_quads.Put(keys, key_place, [](float x) { return x; });
      if (has_query) query_quad.Put(query, query_place, [&](float x) { return x * scale; });
      __syncthreads();
    }
    Unrolled<kRows, kKeys>(
        [&](int i, int j) { StoreAt(TermsOf(i) + j * kWarp + LaneIndex(), scores[i][j]); });
  }

  /// One chain of terms times values for each of this thread's outputs.
  static LW_INLINE void Accumulate(const Source& values, int64_t first_col, int count, bool idle,
                                   Columns (&chains)[kRows]) {
    constexpr int kAcross = kPartWidth / 4, kJump = kTileThreads / kAcross;
    Carrier<kStageKeys / kJump> quads;
#pragma unroll 1
    for (int next = 0;; next += kStageKeys) {
      const auto place = [&](int i) -> typename decltype(quads)::Place {
        const int key = ThreadIndex() / kAcross + i * kJump, col = ThreadIndex() % kAcross * 4;
        return {shared().value_rows[next + key], first_col + col, next + key < count,
                &shared().stage.values[key][col]};
      };
      if (next < count) quads.Fetch(values, place);
      if (next > 0 && !idle) {
#pragma unroll 2
        for (int key = 0; key < kStageKeys; key += 4) {
          Columns v[4];
#pragma unroll
          for (int e = 0; e < 4; ++e)
            v[e] = LoadAs<Columns>(&shared().stage.values[key + e][LaneIndex() * kCols]);
#pragma unroll
          for (int i = 0; i < kRows; ++i) {
            const auto terms = LoadAs<Quad<float>>(TermsOf(i) + next - kStageKeys + key);
            Unrolled<4, kCols>([&](int e, int j) {
              chains[i].of[j] = fmaf(terms.of[e], v[e].of[j], chains[i].of[j]);
            });
          }
        }
      }
      __syncthreads();
      if (next >= count) break;
      quads.Put(values, place, [](float x) { return x; });
      __syncthreads();
    }
    // A skipped term matters only if its value is not finite, which the chain then shows.
    bool finite = true;
    Unrolled<kRows, kCols>([&](int i, int j) { finite &= IsFinite(chains[i].of[j]); });
    if (!finite) AccumulateWithSkips(values, first_col + LaneIndex() * kCols, count, chains);
  }

  static LW_INLINE void AccumulateWithSkips(const Source& values, int64_t first_col, int count,
                                            Columns (&chains)[kRows]) {
    for (Columns& row : chains) row = {};
#pragma unroll 1
    for (int key = 0; key < count; ++key) {
      Columns v = {};
#pragma unroll 1
      for (int64_t col = first_col; col < first_col + kCols; ++col)
        v.Push(col < values.width ? ElementOf(values.rows.Moved(shared().value_rows[key]), col)
                                  : 0);
      Unrolled<kRows, kCols>([&](int i, int j) {
        const float term = TermsOf(i)[key];
        if (Bits(F32{term}).value != kSkipped)
          chains[i].of[j] = fmaf(term, v.of[j], chains[i].of[j]);
      });
    }
  }
};

}  // namespace lw_internal::attention::inline LW_ISA
