#include "ops/gemm/split.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ops/gemm/simplify.h"

namespace lw_internal::gemm {
namespace {

/// The chains' results take at most this much for each task. More are done in rounds.
constexpr int64_t kRoundBytes = 256 << 10;

/// Integers have no chains, so they are cut where it suits.
int64_t ChainLength(const Problem& p) { return p.is_integer() ? 4 * kChainLength : kChainLength; }

int64_t Outputs(const Problem& p) { return p.batches.count() * p.m * p.n; }

/// Adds `count` rows of sums, `pitch` elements apart, in order. Compilers keep a fixed number of
/// columns in vector registers.
template <class Sum, class Total, int kCols = 16>
void AddRows(const char* rows, int64_t pitch, int64_t count, int64_t cols, bool begins,
             char* totals) {
  for (; cols >= kCols;
       cols -= kCols, rows += kCols * sizeof(Sum), totals += kCols * sizeof(Total)) {
    Total own[kCols];
    std::fill_n(own, kCols, static_cast<Total>(-0.0));
    if (!begins) std::memcpy(own, totals, sizeof own);
    for (int64_t row = 0; row < count; ++row) {
#pragma GCC unroll 16
      for (int i = 0; i < kCols; ++i) own[i] += reinterpret_cast<const Sum*>(rows)[row * pitch + i];
    }
    std::memcpy(totals, own, sizeof own);
  }
  if constexpr (kCols > 1) AddRows<Sum, Total, 1>(rows, pitch, count, cols, begins, totals);
}

class SplitProduct {
 public:
  SplitProduct(const Device& device, const Helpers& helpers, const Problem& p)
      : device_(device),
        helpers_(helpers),
        p_(p),
        length_(ChainLength(p)),
        size_(p.m * p.n),
        sum_bytes_(ElementBytes(p.sum_type())),
        total_bytes_(p.is_integer() ? 8 : sum_bytes_),
        slots_(std::clamp<int64_t>(TasksFor(device, p) * kRoundBytes / (Outputs(p) * sum_bytes_), 2,
                                   CeilDiv(p.k, length_))) {}

  lw_status Run() {
    int64_t most = 0;
    ForEachRound([&](const Problem& part) { most = Max(most, Plan(device_, part).ScratchBytes()); },
                 [](int64_t, int64_t) {});
    ScratchLayout layout;
    layout.Take(most);
    const int64_t sums = layout.Take(Outputs(p_) * slots_ * sum_bytes_),
                  totals = layout.Take(Outputs(p_) * total_bytes_);
    Scratch scratch("gemm", device_);
    LW_TRY(scratch.Reserve(static_cast<uint64_t>(layout.bytes())));
    if (device_.dry_run) return LW_OK;

    char* const all = static_cast<char*>(scratch.data());
    sums_ = all + sums;
    totals_ = all + totals;
    ForEachRound(
        [&](const Problem& part) { RunBlocks(device_, helpers_, part, Plan(device_, part), all); },
        [&](int64_t k, int64_t depth) { AddUp(k, depth); });
    return LW_OK;
  }

 private:
  static constexpr int64_t kPiece = 256;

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
    part.of[kC] = {nullptr, p_.n * sum_bytes_, sum_bytes_, p_.sum_type()};
    if (sums_ != nullptr) {  // Planning needs no addresses, and a dry run has none.
      a.data += k * a.col_stride;
      b.data += k * b_stride;
      part.of[kC].data = sums_ + slot * size_ * sum_bytes_;
    }
    for (const Role role : {kBias, kResidual, kScale, kCZero}) part.of[role] = {};
    part.epilogue = {};
    part.has_steps = part.of[kAZero].present() || part.of[kBZero].present();
    part.batches = {};
    int64_t within = p_.batches.count() * slots_ * size_ * sum_bytes_;
    for (int i = 0; i < p_.batches.depth(); ++i) {
      const auto [extent, strides] = p_.batches.loop(i);
      Batches::Steps own = {strides[kA], strides[kB], within /= extent};
      own[kAZero] = strides[kAZero];
      own[kBZero] = strides[kBZero];
      part.batches.Push(extent, own);
    }
    part.batches.Push(count, {length_ * a.col_stride, length_ * b_stride, size_ * sum_bytes_});
    RestateAsDots(device_, part);
    return part;
  }

  /// Adds the round's chains to the totals. Each item is a piece of one row.
  void AddUp(int64_t k, int64_t depth) const {
    const int64_t pieces = CeilDiv(p_.n, kPiece), count = CeilDiv(depth, length_);
    const auto add = p_.is_integer()   ? AddRows<int32_t, int64_t>
                     : sum_bytes_ == 8 ? AddRows<double, double>
                                       : AddRows<float, float>;
    const auto add_items = [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t batch = item / pieces / p_.m, row = item / pieces % p_.m,
                      col = item % pieces * kPiece, cols = Min(kPiece, p_.n - col),
                      at = row * p_.n + col;
        char* totals = totals_ + (batch * size_ + at) * total_bytes_;
        add(sums_ + (batch * slots_ * size_ + at) * sum_bytes_, size_, count, cols, k == 0, totals);
        if (k + depth == p_.k) Finish(p_.BatchAt(batch), row, col, cols, totals);
      }
    };
    ForEachRange(device_, p_.batches.count() * p_.m * pieces, count * Min(p_.n, kPiece) + 64,
                 add_items);
  }

  void Finish(const Batches::Steps& batch, int64_t row, int64_t col, int64_t cols,
              char* totals) const {
    const Matrix values = {totals, 0, sum_bytes_,
                           p_.needs_i64() ? lw_dtype{LW_F32} : p_.sum_type()},
                 bias = p_.Of(kBias, batch).From(row, col);
    // The epilogue takes i32; or floats that have their bias, where the sums may not fit.
    for (int64_t i = 0; p_.is_integer() && i < cols; ++i) {
      int64_t total = 0;
      std::memcpy(&total, totals + i * total_bytes_, sizeof total);
      auto value = static_cast<int32_t>(total);
      if (p_.needs_i64()) {
        if (bias.dtype == LW_I32) total += *reinterpret_cast<const int32_t*>(bias.At(0, i));
        value = std::bit_cast<int32_t>(static_cast<float>(total));
      }
      std::memcpy(values.At(0, i), &value, sizeof value);
    }
    helpers_.epilogue.finish(
        {&p_.epilogue, p_.of, batch.data(), nullptr, row, col, 1, cols, values});
  }

  const Device& device_;
  const Helpers& helpers_;
  const Problem& p_;
  int64_t length_;                   // Of a chain.
  int64_t size_;                     // The outputs in one batch.
  int64_t sum_bytes_, total_bytes_;  // Integers add up in i64.
  int64_t slots_;                    // The chains in a round.
  char* sums_ = nullptr;
  char* totals_ = nullptr;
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
  return SplitProduct(device, helpers, p).Run();
}

}  // namespace lw_internal::gemm
