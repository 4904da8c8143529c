#include "core/overlap.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "core/integers.h"
#include "core/tensor.h"

namespace lw_internal {
namespace {

/// Asks whether sum(step_i x_i) = target has a solution with each integer x_i in its own range.
/// Each axis of a tensor gives one term: x_i is the index, and step_i the stride. Every op links
/// this, so its functions are kept from being copied into each other.
class Equation {
 public:
  explicit Equation(int64_t target) : target_(target) {}

  [[gnu::noinline]] void AddTerm(int64_t step, int64_t lowest, int64_t highest) {
    // Shift and mirror x, so that it starts at zero and the step is positive.
    target_ -= step * (step < 0 ? highest : lowest);
    const Term term = {.step = std::abs(step), .limit = highest - lowest};
    if (term.step == 0 || term.limit == 0) return;
    int i = count_++;
    for (; i > 0 && terms_[i - 1].step > term.step; --i) terms_[i] = terms_[i - 1];
    terms_[i] = term;
  }

  [[gnu::noinline]] Overlap Solve() {
    // Two terms merge if one's step is a multiple of the other's, and the smaller step reaches
    // far enough to fill the gaps, as with the axes of a dense matrix.
    int kept = 0;
    for (int i = 0; i < count_; ++i) {
      const Term term = terms_[i];
      Term* into = std::find_if(terms_, terms_ + kept, [&](const Term& finer) {
        return term.step % finer.step == 0 && term.step / finer.step <= finer.limit + 1;
      });
      if (into == terms_ + kept) {
        terms_[kept++] = term;
      } else {
        into->limit += term.step / into->step * term.limit;
      }
    }
    for (int i = 0; i < kept; ++i) {
      reach_[i + 1] = reach_[i] + terms_[i].step * terms_[i].limit;
      divisor_[i + 1] = std::gcd(divisor_[i], terms_[i].step);
    }
    return Search(kept, target_);
  }

 private:
  struct Term {
    int64_t step;
    int64_t limit;
  };
  static constexpr int kMaxTerms = 2 * LW_MAX_RANK + 1;

  /// Whether the `count` terms with the smallest steps can sum to `target`. For slices of one
  /// array, only one or two values of each x_i have to be tried.
  [[gnu::noinline]] Overlap Search(int count, int64_t target) {
    if (target < 0 || target > reach_[count]) return Overlap::kNo;
    if (count == 0) return Overlap::kYes;
    if (target % divisor_[count] != 0) return Overlap::kNo;
    const Term& term = terms_[count - 1];
    const int64_t first = CeilDiv(std::max<int64_t>(target - reach_[count - 1], 0), term.step);
    const int64_t last = std::min(term.limit, target / term.step);
    for (int64_t x = first; x <= last; ++x) {
      if (--budget_ < 0) return Overlap::kUnknown;
      const Overlap found = Search(count - 1, target - x * term.step);
      if (found != Overlap::kNo) return found;
    }
    return Overlap::kNo;
  }

  int64_t target_;
  int count_ = 0;
  int budget_ = 1 << 20;
  Term terms_[kMaxTerms] = {};           // Smallest step first.
  int64_t reach_[kMaxTerms + 1] = {};    // The largest sum of the first i terms.
  int64_t divisor_[kMaxTerms + 1] = {};  // What divides every such sum.
};

[[gnu::noinline]] void AddAxes(Equation& equation, const lw_tensor& tensor, int64_t sign) {
  for (int i = 0; i < tensor.rank; ++i) {
    if (tensor.shape[i] == 1) continue;
    equation.AddTerm(sign * tensor.strides[i] * ElementBytes(tensor.dtype), 0, tensor.shape[i] - 1);
  }
}

}  // namespace

Overlap FindOverlap(const lw_tensor& a, const lw_tensor& b) {
  // The equation says that a byte of `a` has the same address as a byte of `b`.
  const auto distance = static_cast<int64_t>(uint64_t{reinterpret_cast<uintptr_t>(b.data)} -
                                             reinterpret_cast<uintptr_t>(a.data));
  if (distance > 4 * kMaxSpan || distance < -4 * kMaxSpan) return Overlap::kNo;
  Equation equation(distance);
  AddAxes(equation, a, 1);
  AddAxes(equation, b, -1);
  // Elements are aligned, so those of one size either coincide or miss.
  if (ElementBytes(a.dtype) != ElementBytes(b.dtype)) {
    equation.AddTerm(1, 1 - ElementBytes(b.dtype), ElementBytes(a.dtype) - 1);
  }
  return equation.Solve();
}

Overlap FindSelfOverlap(const lw_tensor& tensor) {
  // Each equation says that two indices, which first differ at axis `first`, have the same offset.
  for (int first = 0; first < tensor.rank; ++first) {
    if (tensor.shape[first] == 1) continue;
    Equation equation(0);
    for (int i = first; i < tensor.rank; ++i) {
      const int64_t last = tensor.shape[i] - 1;
      if (last > 0) equation.AddTerm(tensor.strides[i], i == first ? 1 : -last, last);
    }
    if (const Overlap found = equation.Solve(); found != Overlap::kNo) return found;
  }
  return Overlap::kNo;
}

}  // namespace lw_internal
