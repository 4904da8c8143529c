// GEMM with quantised weights: one kernel rounds the activations, and the matrix engine multiplies.
// For experts and GGUF's formats, a thread takes each output instead.
#include "ops/gemm/cuda/outputs.h"
#include "tile/cuda/tiles.h"
#include "tile/quantized/rescue.h"

namespace lw_internal::gemm::inline LW_ISA {
namespace {

using namespace quantized;

constexpr int kThreads = 256;

constexpr ByteTable Nf4Bytes() {
  constexpr float kLevels[] = LW_NF4_LEVELS;
  ByteTable table = {};
  for (int code = 0; code < 16; ++code) table.Set(code, Nf4Byte(kLevels[code]));
  return table;
}

/// Its rows are those of all batches, and a step is four k.
struct Product {
  using Arithmetic = Quantized;
  static const bool a_along_steps = true, b_along_steps = false;
  static const int64_t batches = 1;

  Problem problem;
  Picks picks;
  QuantizedLayout q = problem.quantized;
  tile::gguf::Format format = tile::gguf::FormatOf(q.bits);
  int64_t m = problem.batches.count() * problem.m, n = problem.n;
  int64_t steps = RoundUp(q.k, q.block()) / 4, block_steps = q.block() / 4;
  int64_t depth = RoundUp(q.k, 4 * kWarp);  // Padded to whole quads of the outliers' words.
  int32_t middle = q.zero_type == 0 && format.length == 0 ? 1 << (StoredBits(q.bits) - 1) : 0;
  int32_t excess = q.bits == LW_NF4 ? 0 : (q.bits == 8 ? 128 : 0) - middle;
  ByteTable nf4 = Nf4Bytes();
  int8_t* codes = nullptr;
  uint32_t* outliers = nullptr;  // A bit for each activation.
  Quantized::RowScale* scales = nullptr;

  LW_INLINE const char* PanelOf(int64_t col) const {
    return Group::PanelOf(q, problem.of[kB].data, Min(col, n - 1));
  }

  LW_INLINE auto A(int64_t, int64_t row) const {
    return [this, line = codes + Min(row, m - 1) * depth](int64_t step) {
      return step < steps ? Quad<uint32_t>::At(line + 4 * step) : Quad<uint32_t>();
    };
  }

  /// Four weights from `k` on, as signed bytes.
  LW_INLINE uint32_t Bytes(const Group& group, int64_t k) const {
    const uint32_t word = group.Codes(k);
    return q.bits == 8 ? word ^ 0x80808080 : q.bits == LW_NF4 ? nf4(word) : word;
  }

  /// Four neighbouring columns.
  LW_INLINE auto B(int64_t, int64_t col) const {
    return [this, col, panel = PanelOf(col)](int64_t step) {
      Quad<uint32_t> quad = {};
      if (step >= steps || col >= n) return quad;
#pragma unroll
      for (int i = 0; i < 4; ++i) quad.of[i] = Bytes(Group(q, panel, 4 * step, col + i), 4 * step);
      return quad;
    };
  }

  LW_INLINE Quantized::RowScale ScaleOfRow(int64_t row, int64_t step) const {
    return scales[(row * depth + 4 * step) >> (block_steps == 4 ? 4 : 5)];
  }
  LW_INLINE Quantized::ColumnScale ScaleOfColumn(int64_t col, int64_t step) const {
    const Group group(q, PanelOf(col), 4 * step, col);
    return {group.scale(), q.zero_type == 0 ? 0 : group.zero(), excess};
  }

  LW_INLINE Matrix RowOfA(int64_t row) const {
    return problem.Of(kA, problem.batches.At(row / problem.m)).From(row % problem.m, 0);
  }

  /// Null if the row has no expert.
  LW_INLINE const char* BodyOf(int64_t row) const {
    if (!picks.ids.present()) return problem.of[kB].data;
    const int32_t id = picks.At(row / problem.m, row % problem.m);
    return id >= 0 && id < picks.experts ? problem.of[kB].data + id * picks.expert_bytes : nullptr;
  }

  /// Adds the block from `k` on to a chain.
  LW_INLINE float AddBlock(int64_t row, const char* body, int64_t k, int64_t col,
                           float chain) const {
    const Group group(q, Group::PanelOf(q, body, col), k, col);
    const auto [scale, sum] = ScaleOfRow(row, k / 4);
    auto products = static_cast<uint32_t>(excess * sum);
    for (int64_t i = k; i < k + q.block(); i += 4)
      products = Dot(*reinterpret_cast<const uint32_t*>(codes + row * depth + i), Bytes(group, i),
                     products);
    const float zero = q.zero_type == 0 ? 0 : group.zero();
    return fmaf(
        fmaf(-zero, static_cast<float>(sum), static_cast<float>(static_cast<int32_t>(products))),
        group.scale() * scale, chain);
  }

  /// The same, as `tile/gguf.h` specifies.
  LW_INLINE float AddGgufBlock(int64_t row, const char* body, int64_t k, int64_t col,
                               float chain) const {
    const tile::gguf::Column column(format, q, body, k, col);
    const int first = static_cast<int>(k) & (format.length - 1),
              centre = tile::gguf::CentreOf(format);
    const bool has_two = format.group == 16;
    int32_t s = 0, totals[2] = {};
    for (int i = 0; i < 32; ++i) {
      const int code = codes[row * depth + k + i];  // NOLINT(bugprone-signed-char-misuse)
      s += code * (column.Level(first + i) - centre) * (has_two ? column.Scale(first + i) : 1);
      totals[i / format.group] += code;
    }
    const float scale = ScaleOfRow(row, k / 4).scale,
                factor = column.d() * static_cast<float>(has_two ? 1 : column.Scale(first));
    chain = fmaf(static_cast<float>(s), factor * scale, chain);
    for (int i = 0; format.has_min() && i < 32; i += format.group) {
      const int32_t total = totals[i / format.group];
      chain = fmaf(fmaf(factor, static_cast<float>(centre), column.Offset(first + i)),
                   scale * static_cast<float>(total), chain);
    }
    return chain;
  }

  LW_INLINE void MultiplyAlone(int64_t row, int64_t col) const {
    const char* body = BodyOf(row);
    if (body == nullptr) return Store(row, col, 0);
    float sum = 0;
    for (int64_t first = 0; first < q.k; first += kChainLength) {
      float chain = 0;
      for (int64_t k = first; k < Min(first + kChainLength, q.k); k += q.block())
        chain = format.length == 0 ? AddBlock(row, body, k, col, chain)
                                   : AddGgufBlock(row, body, k, col, chain);
      sum += chain;
    }
    Finish(row, col, sum);
  }

  LW_RARE float AddOutliers(int64_t row, int64_t col, int64_t first, uint32_t bits,
                            float sum) const {
    const Matrix a = RowOfA(row);
    for (; bits != 0; bits &= bits - 1) {
      const int64_t k = first + LowestBit(bits);
      sum = fmaf(LoadFloat(a.At(0, k), a.dtype), WeightAt(q, format, BodyOf(row), k, col), sum);
    }
    return sum;
  }

  LW_RARE float MendOverflow(int64_t row, int64_t col, float sum) const {
    if (!IsFiniteRow(RowOfA(row), q.k)) return sum;
    return WideSum(RowOfA(row), q.k,
                   [&](int64_t k) { return WeightAt<double>(q, format, BodyOf(row), k, col); });
  }

  LW_INLINE const Product& OutputsOf(int64_t) const { return *this; }
  LW_INLINE void Finish(int64_t row, int64_t col, float sum) const {
    for (int64_t k = 0; k < depth; k += 4 * kWarp) {
      const auto words = Quad<uint32_t>::At(outliers + (row * depth + k) / kWarp);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (words.of[i] != 0) sum = AddOutliers(row, col, k + i * kWarp, words.of[i], sum);
      }
    }
    Store(row, col, IsFinite(sum) ? sum : MendOverflow(row, col, sum));
  }
  LW_INLINE void Store(int64_t row, int64_t col, float sum) const {
    Outputs{problem, problem.batches.At(row / problem.m)}.Finish(row % problem.m, col, sum);
  }
};

/// Of the lanes of this one's block. Compared as integers, NaN is the largest, so it reaches the
/// scale.
LW_INLINE float LargestMagnitude(float x, int block) {
  const auto larger = [](uint32_t own, uint32_t other) { return own < other ? other : own; };
  return single::BitCast<float>(FoldLanes(MagnitudeBits(x), larger, block));
}

/// Each lane of a block has one of its elements, and one of their peers.
LW_INLINE bool IsOutlierAmong(float x, float peer, int block) {
  const int first = LaneIndex() & -block;
  const auto count = [&](bool vote) {
    return __popc(__ballot_sync(kAllLanes, vote) >> first << (kWarp - block));
  };
  const float most = LargestMagnitude(x, block), lifted = fabsf(peer) * kOutlierRatio;
  const int nonzero = count(peer != 0);
  const bool any = IsOutlier(count(peer != 0 && lifted < most), nonzero) || most < kLeastBlock;
  if (__ballot_sync(kAllLanes, any) == 0) return false;
  int dwarfed = 0;
  for (int i = 0; i < block; ++i) {
    const float other = FromLane(lifted, first + i);
    dwarfed += other != 0 && other < fabsf(x) ? 1 : 0;
  }
  const bool large = IsOutlier(dwarfed, nonzero),
             tiny = LargestMagnitude(large ? 0 : x, block) < kLeastBlock;
  return IsFinite(most) && x != 0 && (large || tiny);
}

/// A thread for each activation.
__global__ void QuantizeRows(LW_PARAMETER Product w) {
  const Problem& p = w.problem;
  const auto block = static_cast<int>(p.quantized.block());
  for (int64_t i = GridThread(); i < w.m * w.depth; i += GridThreads()) {
    const int64_t row = i / w.depth, k = i % w.depth;
    const Matrix a = w.RowOfA(row);
    const auto load = [&](int64_t at) { return at < p.k ? LoadFloat(a.At(0, at), a.dtype) : 0; };
    const int64_t peers = Min(k & -block, Max(p.k - block, 0));
    const bool outlier =
        !p.int8_activations && IsOutlierAmong(load(k), load(peers + (k & (block - 1))), block);
    if (const uint32_t all = __ballot_sync(kAllLanes, outlier); LaneIndex() == 0)
      w.outliers[i / kWarp] = all;
    const F32 x = {outlier ? 0 : load(k)};
    const F32 scale = {LargestMagnitude(x.value, block) / 127}, ratio = Div(x, scale);
    const auto code = static_cast<int>(
        Round(AtMost(AtLeast(Select(Eq(ratio, ratio), ratio, 0), -127), 127)).value);
    const int sum = WarpSum(code, block);
    w.codes[i] = static_cast<int8_t>(code);
    if (i % block == 0)
      w.scales[i / block] = {p.quantized.bits == LW_NF4 ? scale.value / 127 : scale.value, sum};
  }
}

}  // namespace

lw_status MultiplyQuantized(const Call& call, const Problem& problem, const Picks& picks) {
  Product p = {problem, picks};
  const int64_t count = Min(SaturatingProduct(p.m, p.depth), kMaxSpan);
  const int64_t bytes = count + count / 8 + count / p.q.block() * int64_t{sizeof *p.scales};
  const auto round = [&](Product& product, char* scratch) {
    product.codes = reinterpret_cast<int8_t*>(scratch);
    product.outliers = reinterpret_cast<uint32_t*>(scratch + count);
    product.scales = reinterpret_cast<Quantized::RowScale*>(scratch + count + count / 8);
    return Launch(call, QuantizeRows, CeilDiv(count, kThreads), kThreads, product);
  };
  if (p.format.length == 0 && !picks.ids.present()) return MultiplyInTiles(call, p, bytes, round);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(bytes)));
  if (!call.device().dry_run) LW_TRY(round(p, static_cast<char*>(scratch.data())));
  return ForEachOnGpu(call, p.m * p.n,
                      [=] __device__(int64_t i) { p.MultiplyAlone(i / p.n, i % p.n); });
}

}  // namespace lw_internal::gemm::inline LW_ISA
