#include "rans.h"

#include <cmath>
#include <numbers>

namespace lanewise::bench {
namespace {

constexpr int64_t kCount = 294912;  // The latents of a 768 x 512 image.

/// At low rate most scales are near 0.11, for about 0.3 bit. At high rate they run from 1 to 20,
/// for about 4.5.
void Draw(bool high, int64_t components, float* means, float* scales, float* weights,
          int32_t* symbols) {
  support::Random random(1);
  for (int64_t i = 0; i < kCount; ++i) {
    const double u = random.Double(0, 1),
                 scale = high ? std::pow(20, u) : 0.11 * std::pow(20, std::max(5 * u - 4, 0.0));
    const double centre = high ? random.Double(-10, 10) : 0;
    float total = 0;
    for (int64_t at = i; at < components * kCount; at += kCount) {
      scales[at] = static_cast<float>(scale * random.Double(1, 1.2));
      means[at] = static_cast<float>(centre + scale * random.Double(-0.7, 0.7));
      total += weights[at] = random.Float(0.05f, 1);
    }
    for (int64_t at = i; at < components * kCount; at += kCount) weights[at] /= total;
    int64_t at = i;
    for (double pick = random.Double(0, 1);
         (pick -= weights[at]) > 0 && at + kCount < components * kCount;)
      at += kCount;
    const double z = std::sqrt(-2 * std::log(random.Double(1e-12, 1))) *
                     std::cos(random.Double(0, 2 * std::numbers::pi));
    symbols[i] = static_cast<int32_t>(std::lround(means[at] + z * scales[at]));
  }
}

Workload Rans(bool decodes, bool high, int64_t components, int64_t step) {
  const auto instantiate = [=] {
    const Buffer means(components * kCount), scales(components * kCount),
        weights(components * kCount);
    const Buffer symbols(kCount), output(kCount);
    auto* given = reinterpret_cast<int32_t*>(symbols.data());
    Draw(high, components, means.data(), scales.data(), weights.data(), given);
    const RansProblem problem = {
        decodes,        kCount,       components,
        step,           means.data(), scales.data(),
        weights.data(), given,        reinterpret_cast<int32_t*>(output.data())};
    return Instance{output,
                    [problem, means, scales, weights, symbols](Library& library) {
                      return library.Prepare(problem);
                    },
                    nullptr, LW_I32};
  };
  return {
      .op = "rans",
      .shape = std::string(decodes ? "decode," : "encode,") + (high ? "high,K" : "low,K") +
               std::to_string(components) + (step == kCount ? "" : ",by" + std::to_string(step)),
      .quick = high && components == 4 && step == kCount,
      .flops = 0,
      .floats_in = kCount * (3 * components + 1) / 2,  // Copying them reads and writes this many.
      .outputs = kCount,
      .instantiate = instantiate};
}

class Coder {
 public:
  Coder(DeviceRef device, const RansProblem& p)
      : device_(device), p_(p), stream_(10 * p.count + 4096) {
    Require(encoder_.create(device));
  }

  void Encode() {
    bytes_ = stream_.size();
    const rans::Options options = {.states = 16};
    ForEachStep(p_.symbols, [&](const Tensor& symbols, const rans::Model& model) {
      return p_.step == p_.count
                 ? rans::encode(device_, symbols, model, stream_.data(), bytes_, &bytes_, options)
                 : encoder_.add(device_, symbols, model);
    });
    if (p_.step != p_.count)
      Require(encoder_.finish(device_, stream_.data(), bytes_, &bytes_, options));
  }

  void Decode() const {
    rans::Decoder decoder;
    Require(decoder.create(device_, stream_.data(), bytes_));
    ForEachStep(p_.output, [&](const Tensor& symbols, const rans::Model& model) {
      return decoder.decode(device_, model, symbols);
    });
    Require(decoder.finish({}));
  }

 private:
  template <class Body>
  void ForEachStep(const int32_t* first, const Body& body) const {
    Tensor symbols(first, {p_.step}), means(p_.means, {p_.components, p_.step});
    means.strides[0] = p_.count;
    Tensor scales = means, weights = means;
    for (int64_t i = 0; i < p_.count; i += p_.step) {
      symbols.data = const_cast<int32_t*>(first + i);
      means.data = const_cast<float*>(p_.means + i);
      scales.data = const_cast<float*>(p_.scales + i);
      weights.data = const_cast<float*>(p_.weights + i);
      Require(body(
          symbols,
          {.means = &means, .scales = &scales, .weights = p_.components > 1 ? &weights : nullptr}));
    }
  }

  DeviceRef device_;
  RansProblem p_;
  rans::Encoder encoder_;
  std::vector<uint8_t> stream_;
  size_t bytes_ = 0;
};

}  // namespace

void AddRans(std::vector<Workload>& all) {
  for (const bool decodes : {false, true}) {
    for (const bool high : {false, true}) {
      all.insert(all.end(), {Rans(decodes, high, 1, kCount), Rans(decodes, high, 4, kCount)});
    }
    all.push_back(Rans(decodes, true, 4, 192));
  }
}

Run PrepareOn(DeviceRef device, const RansProblem& problem) {
  return RunOf(std::make_shared<Coder>(device, problem), problem);
}

}  // namespace lanewise::bench
