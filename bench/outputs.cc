#include "bench/outputs.h"

#include <cmath>
#include <cstdio>

#include "support/digest.h"

namespace lanewise::bench {
namespace {

/// The last may reach into the spare bytes that `Zeros` leaves.
std::span<uint32_t> Words(const Buffer& output) {
  return {static_cast<uint32_t*>(output.data), (output.bytes() + 3) / 4};
}

}  // namespace

void Spoil(const Buffer& output) { std::ranges::fill(Words(output), UINT32_MAX); }

std::string DigestOf(const Buffer& output) {
  support::Digest digest;
  digest.AddWords(Words(output));
  return digest.text();
}

Run CheckedRun(const Peer& peer, const Instance& instance, const std::vector<double>& ours) {
  const auto [run, tolerance] = instance.prepare_peer(peer);
  if (!run) return {};
  Spoil(instance.output);
  run();
  const double epsilon = instance.output.dtype == LW_F64 ? DBL_EPSILON : FLT_EPSILON;
  const std::vector<double> theirs = instance.output.Doubles();
  const bool rounds = peer.sums_through_f32 && instance.output.dtype == LW_I32;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (rounds && theirs[i] == static_cast<float>(ours[i])) continue;
    if (theirs[i] == ours[i] || (std::isnan(theirs[i]) && std::isnan(ours[i]))) continue;
    const double allowed = tolerance.ulps * epsilon * std::abs(ours[i]) + tolerance.absolute;
    if (std::isfinite(ours[i]) && std::abs(theirs[i] - ours[i]) <= allowed) continue;
    char text[160];
    std::snprintf(text, sizeof text, " disagrees at element %zu: %.17g is not within %.3g of %.17g",
                  i, theirs[i], allowed, ours[i]);
    throw std::runtime_error(peer.name + text);
  }
  return run;
}

}  // namespace lanewise::bench
