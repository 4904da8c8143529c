// Stand-ins for the two coders in the FlashGMM paper, which is not packaged. Both have one 64-bit
// state and 16-bit probabilities. One searches the mixture's CDF for each symbol. The other builds
// a table for each, as CompressAI does. Their CDF is formula 26.2.19 of Abramowitz and Stegun, with
// a lane for each component, and they search only the range that the symbols span.
//
// The search starts at the mixture's mean, in steps that double. Bisecting the whole range would
// take twice as long at low rates as FlashGMM's own coder does.
#include <algorithm>
#include <cmath>
#include <experimental/simd>
#include <utility>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

template <int kComponents, bool kBuildsTables>
class Coder {
 public:
  explicit Coder(const RansProblem& p)
      : p_(p),
        lowest_(*std::min_element(p.symbols, p.symbols + p.count)),
        range_(*std::max_element(p.symbols, p.symbols + p.count) + 1 - lowest_),
        words_(p.count + 2),
        table_(range_ + 1) {}

  void Encode() {
    uint64_t x = kFloor;
    next_ = words_.data() + words_.size();
    for (int64_t i = p_.count - 1; i >= 0; --i) {
      const Mixture mixture = Read(i);
      const int bin = p_.symbols[i] - lowest_;
      const uint32_t start = Below(mixture, bin), frequency = Below(mixture, bin + 1) - start;
      if (x >> 47 >= frequency) {
        *--next_ = static_cast<uint32_t>(x);
        x >>= 32;
      }
      x = (x / frequency << 16) + x % frequency + start;
    }
    state_ = x;
  }

  void Decode() {
    uint64_t x = state_;
    const uint32_t* next = next_;
    for (int64_t i = 0; i < p_.count; ++i) {
      const Mixture mixture = Read(i);
      const auto slot = static_cast<uint32_t>(x & 0xFFFF);
      const auto [bin, start, end] = Search(mixture, slot);
      x = (end - start) * (x >> 16) + slot - start;
      if (x < kFloor) x = x << 32 | *next++;
      p_.output[i] = lowest_ + bin;
    }
  }

 private:
  static constexpr uint64_t kFloor = uint64_t{1} << 31;
  /// A lane for each component, as in FlashGMM's own coder.
  using Lanes =
      std::experimental::simd<float, std::experimental::simd_abi::deduce_t<float, kComponents>>;
  struct Mixture {
    Lanes means, inverse_scales, weights;
  };

  Mixture Read(int64_t i) {
    const auto gather = [&](const float* rows) {
      return Lanes([&](int64_t k) { return rows[k * p_.count + i]; });
    };
    const Mixture m = {gather(p_.means) + (0.5f - static_cast<float>(lowest_)),
                       1 / gather(p_.scales), gather(p_.weights) * Total()};
    if constexpr (kBuildsTables) {
      uint32_t* table = table_.data();
      for (int bin = 0, last = range_; bin <= last; ++bin) table[bin] = Evaluate(m, bin);
    }
    return m;
  }

  /// Every bin gets at least one slot.
  static uint32_t Evaluate(const Mixture& m, int bin) {
    const Lanes z = (static_cast<float>(bin) - m.means) * m.inverse_scales, a = abs(z);
    Lanes p =
        1 + a * (0.049867347f +
                 a * (0.021141006f +
                      a * (0.0032776263f + a * (3.80036e-5f + a * (4.88906e-5f + a * 5.383e-6f)))));
    for (int i = 0; i < 4; ++i) p *= p;
    const float sum = reduce(m.weights * (0.5f + copysign(0.5f - 0.5f / p, z)));
    return static_cast<uint32_t>(static_cast<int>(sum) + 2 * bin);
  }
  uint32_t Below(const Mixture& m, int bin) const {
    return kBuildsTables ? table_[bin] : Evaluate(m, bin);
  }

  struct Found {
    int bin;
    uint32_t start, end;
  };
  Found Search(const Mixture& m, uint32_t slot) const {
    float centre = 0;
    for (int k = 0; k < kComponents; ++k) centre += m.means[k] * m.weights[k];
    int low = std::clamp(static_cast<int>(centre * (1 / Total())), 0, range_ - 1), high = low + 1;
    uint32_t start = Below(m, low), end = Below(m, high);
    for (int step = 1; slot < start; step *= 2) {
      high = std::exchange(low, std::max(low - step, 0));
      end = std::exchange(start, Below(m, low));
    }
    for (int step = 1; slot >= end; step *= 2) {
      low = std::exchange(high, std::min(high + step, range_));
      start = std::exchange(end, Below(m, high));
    }
    while (high - low > 1) {
      const int middle = (low + high) / 2;
      const uint32_t below = Below(m, middle);
      (below <= slot ? low : high) = middle;
      (below <= slot ? start : end) = below;
    }
    return {low, start, end};
  }

  /// The slots that are shared out by probability.
  float Total() const { return static_cast<float>(65535 - 2 * range_); }

  RansProblem p_;
  int lowest_, range_;
  std::vector<uint32_t> words_, table_;
  uint32_t* next_ = nullptr;
  uint64_t state_ = 0;
};

/// Streams differ between coders, so an encoder is checked by decoding: its first run does both.
template <class Coder>
Run RunOf(const std::shared_ptr<Coder>& coder, const RansProblem& problem) {
  if (problem.decodes) {
    coder->Encode();
    return [coder] { coder->Decode(); };
  }
  return [coder, checked = std::make_shared<bool>()] {
    coder->Encode();
    if (!std::exchange(*checked, true)) coder->Decode();
  };
}

template <bool kBuildsTables>
Peer ScalarRans(const char* name) {
  const auto prepare = [](const RansProblem& p) {
    if (p.components == 1) return RunOf(std::make_shared<Coder<1, kBuildsTables>>(p), p);
    return p.components == 4 ? RunOf(std::make_shared<Coder<4, kBuildsTables>>(p), p) : Run();
  };
  return {.name = name,
          .version = "a one-state rANS coder in bench/peers",
          .set_threads = [](size_t) {},
          .rans = prepare};
}

}  // namespace

void AddScalarRans(Peers& peers) {
  peers.push_back(ScalarRans<false>("FlashGMM stand-in"));
  peers.push_back(ScalarRans<true>("tables stand-in"));
}

}  // namespace lanewise::bench
