#include "ops/gemm/split.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "ops/gemm/simplify.h"

namespace lw_internal::gemm {
namespace {

/// The chains' results take at most this much for each task. More are done in rounds.
constexpr int64_t kRoundBytes = 256 << 10;

/// Integers have no chains, so they are cut where it suits.
int64_t ChainLength(const Problem& p) { return p.is_integer() ? 4 * kChainLength : kChainLength; }

int64_t Outputs(const Problem& p) { return p.batches.count() * p.m * p.n; }

/// `Sum` is a chain's type, and `Total` that of their sum.
template <class Sum, class Total>
class SplitProduct {
 public:
  SplitProduct(const Device& device, const Helpers& helpers, const Problem& p)
      : device_(device),
        helpers_(helpers),
        p_(p),
        length_(ChainLength(p)),
        size_(p.m * p.n),
        slots_(std::clamp<int64_t>(TasksFor(device, p) * kRoundBytes / (Outputs(p) * kSumBytes), 2,
                                   CeilDiv(p.k, length_))) {}

  lw_status Run() {
    int64_t most = 0;
    ForEachRound([&](const Problem& part) { most = Max(most, Plan(device_, part).ScratchBytes()); },
                 [](int64_t, int64_t) {});
    ScratchLayout layout;
    layout.Take(most);
    const int64_t sums = layout.Take(Outputs(p_) * slots_ * kSumBytes),
                  totals = layout.Take(Outputs(p_) * int64_t{sizeof(Total)});
    Scratch scratch("gemm", device_);
    LW_TRY(scratch.Reserve(static_cast<size_t>(layout.bytes())));
    if (device_.dry_run) return LW_OK;

    char* const all = static_cast<char*>(scratch.data());
    sums_ = all + sums;
    totals_ = reinterpret_cast<Total*>(all + totals);
    ForEachRound(
        [&](const Problem& part) { RunBlocks(device_, helpers_, part, Plan(device_, part), all); },
        [&](int64_t k, int64_t depth) { AddUp(k, depth); });
    return LW_OK;
  }

 private:
  static constexpr int64_t kSumBytes = sizeof(Sum), kPiece = 256;

  void ForEachRound(const auto& multiply, const auto& add_up) const {
    for (int64_t k = 0; k < p_.k; k += slots_ * length_) {
      const int64_t depth = Min(slots_ * length_, p_.k - k), whole = depth / length_;
      if (whole > 0) multiply(Chains(k, whole, length_, 0));
      if (depth % length_ != 0) multiply(Chains(k + whole * length_, 1, depth % length_, whole));
      add_up(k, depth);
      // Planning need not look at the rounds between the first and the last, which are alike.
      if (sums_ == nullptr) k = Max(k, (CeilDiv(p_.k, slots_ * length_) - 2) * slots_ * length_);
    }
  }

  /// The product whose results are `count` chains of `depth`, from `k` on. Those lie by batch,
  /// slot, row and column. Zero points take part, since their terms add up too.
  Problem Chains(int64_t k, int64_t count, int64_t depth, int64_t slot) const {
    Problem part = p_;
    Matrix &a = part.of[kA], &b = part.of[kB];
    const int64_t b_stride = p_.packed_width != 0 ? p_.packed_width * b.element() : b.row_stride;
    part.k = depth;
    part.of[kC] = {nullptr, p_.n * kSumBytes, kSumBytes, p_.sum_type()};
    if (sums_ != nullptr) {  // Planning needs no addresses, and a dry run has none.
      a.data += k * a.col_stride;
      b.data += k * b_stride;
      part.of[kC].data = sums_ + slot * size_ * kSumBytes;
    }
    for (const Role role : {kBias, kResidual, kScale, kCZero}) part.of[role] = {};
    part.epilogue = {};
    part.has_steps = part.of[kAZero].present() || part.of[kBZero].present();
    part.batches = {};
    int64_t within = p_.batches.count() * slots_ * size_ * kSumBytes;
    for (int i = 0; i < p_.batches.depth(); ++i) {
      const auto [extent, strides] = p_.batches.loop(i);
      Batches::Steps own = {strides[kA], strides[kB], within /= extent};
      own[kAZero] = strides[kAZero];
      own[kBZero] = strides[kBZero];
      part.batches.Push(extent, own);
    }
    part.batches.Push(count, {length_ * a.col_stride, length_ * b_stride, size_ * kSumBytes});
    RestateAsDots(device_, part);
    return part;
  }

  /// Adds the round's chains to the totals. Each item is a piece of one row.
  void AddUp(int64_t k, int64_t depth) const {
    const int64_t pieces = CeilDiv(p_.n, kPiece), count = CeilDiv(depth, length_);
    ForEachRange(device_, p_.batches.count() * p_.m * pieces, count * Min(p_.n, kPiece) + 64,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t item = begin; item < end; ++item) {
                     const int64_t batch = item / pieces / p_.m, row = item / pieces % p_.m,
                                   col = item % pieces * kPiece, cols = Min(kPiece, p_.n - col);
                     Total* totals = totals_ + batch * size_ + row * p_.n + col;
                     const Sum* sums = reinterpret_cast<const Sum*>(sums_) +
                                       batch * slots_ * size_ + row * p_.n + col;
                     if (k == 0) std::fill_n(totals, cols, static_cast<Total>(-0.0));
                     int64_t i = 0;
                     for (; i + 16 <= cols; i += 16) AddColumns<16>(sums + i, count, totals + i);
                     for (; i < cols; ++i) AddColumns<1>(sums + i, count, totals + i);
                     if (k + depth == p_.k) Finish(p_.batches.At(batch), row, col, cols, totals);
                   }
                 });
  }

  /// Compilers keep a fixed count in vector registers.
  template <int kCols>
  void AddColumns(const Sum* sums, int64_t count, Total* totals) const {
    Total own[kCols];
    std::memcpy(own, totals, sizeof own);
    for (int64_t slot = 0; slot < count; ++slot, sums += size_) {
#pragma GCC unroll 16
      for (int i = 0; i < kCols; ++i) own[i] += sums[i];
    }
    std::memcpy(totals, own, sizeof own);
  }

  void Finish(const Batches::Steps& batch, int64_t row, int64_t col, int64_t cols,
              Total* totals) const {
    Matrix values = {reinterpret_cast<char*>(totals), 0, kSumBytes, p_.sum_type()};
    if constexpr (std::is_integral_v<Sum>) {
      // The epilogue takes i32; or floats that have their bias, where the sums may not fit.
      const Matrix bias = p_.Of(kBias, batch).From(row, col);
      for (int64_t i = 0; i < cols; ++i) {
        const int64_t own =
            bias.dtype == LW_I32 ? *reinterpret_cast<const int32_t*>(bias.At(0, i)) : 0;
        const auto value = p_.needs_i64()
                               ? std::bit_cast<int32_t>(static_cast<float>(totals[i] + own))
                               : static_cast<int32_t>(totals[i]);
        std::memcpy(values.At(0, i), &value, sizeof value);
      }
      if (p_.needs_i64()) values.dtype = LW_F32;
    }
    helpers_.epilogue.finish(
        {&p_.epilogue, p_.of, batch.data(), nullptr, row, col, 1, cols, values});
  }

  const Device& device_;
  const Helpers& helpers_;
  const Problem& p_;
  int64_t length_;  // Of a chain.
  int64_t size_;    // The outputs in one batch.
  int64_t slots_;   // The chains in a round.
  char* sums_ = nullptr;
  Total* totals_ = nullptr;
};

}  // namespace

bool ShouldSplitK(const Device& device, const Problem& p) {
  if (p.k < 2 * ChainLength(p) || p.is_quantized()) return false;
  const int64_t tasks = TasksFor(device, p), batches = p.batches.count();
  if (Outputs(p) > tasks * kRoundBytes / 32) return false;
  // Where the chains outnumber the batches, they are the better axis for the lanes.
  if (SuitsDots(device, p, p.k / (2 * kChainLength * batches))) return true;
  const int64_t blocks = batches * CeilDiv(p.m, 24) * CeilDiv(p.n, LeastCols(*device.tuning, p));
  // Splitting costs up to a quarter more work, so it must fill more idle time than that.
  return 4 * blocks < 3 * RoundUp(blocks, tasks);
}

lw_status RunSplitAlongK(const Device& device, const Helpers& helpers, const Problem& p) {
  if (p.is_integer()) return SplitProduct<int32_t, int64_t>(device, helpers, p).Run();
  return p.sum_type() == LW_F64 ? SplitProduct<double, double>(device, helpers, p).Run()
                                : SplitProduct<float, float>(device, helpers, p).Run();
}

}  // namespace lw_internal::gemm
