// A row's mean and spread from one pass over it, as a rule. That pass sums the elements and their
// squares, which is accurate while the mean is small beside the spread. Where it is not, the pass
// is made again on the deviations from the mean just found.
#pragma once

#include <cstdint>

namespace lw_internal::norm {

/// Of the deviations from an origin.
struct Sums {
  double deviations = 0;
  double squares = 0;
};

/// z = (x - origin) scale + shift.
struct Statistics {
  float origin;
  float scale;
  float shift;
  float mean;
};

/// `sums(origin)` makes a pass, and `share` is 1 / length.
template <class Pass>
[[gnu::always_inline]] inline Statistics FindStatistics(bool centres, double share, float eps,
                                                        const Pass& sums) {
  // Each pass gains six digits, so the third starts from the float nearest to the mean.
  constexpr int kMaxPasses = 3;
  float origin = 0;
  for (int pass = 1;; ++pass) {
    const Sums found = sums(origin);
    const double offset = centres ? found.deviations * share : 0;
    const double variance = found.squares * share - offset * offset;
    const auto mean = static_cast<float>(static_cast<double>(origin) + offset);
    if (4 * offset * offset > variance && mean != origin && pass < kMaxPasses) [[unlikely]] {
      origin = mean;
      continue;
    }
    // Squares that overflowed would make a row of zeros. NaN is the honest answer.
    const double spoiled = found.squares - found.squares;  // NOLINT(misc-redundant-expression)
    const double scale =
        1 / __builtin_sqrt((variance < 0 ? 0 : variance) + (static_cast<double>(eps) + spoiled));
    return {origin, static_cast<float>(scale), static_cast<float>(-offset * scale), mean};
  }
}

}  // namespace lw_internal::norm
