#include "contest.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "lanewise/tbb.hpp"
#include "support/verify.h"

namespace lanewise::bench {
namespace {

std::vector<float> OutputOf(const Run& run, const Instance& instance) {
  const std::span<float> output = instance.output.span();
  std::ranges::fill(output, NAN);
  run();
  if (instance.output_type == LW_F32) return {output.begin(), output.end()};
  const auto convert = [&]<class T>(const T* values) {
    const std::span<const T> typed(values, output.size_bytes() / sizeof(T));
    return std::vector<float>(typed.begin(), typed.end());
  };
  if (instance.output_type == LW_I8) return convert(reinterpret_cast<const int8_t*>(output.data()));
  if (instance.output_type == LW_I32)
    return convert(reinterpret_cast<const int32_t*>(output.data()));
  return convert(reinterpret_cast<const double*>(output.data()));
}

/// Loose enough for peers that sum long rows in f32; it only has to catch a different problem.
bool Close(const std::vector<float>& got, const std::vector<float>& want) {
  double error = 0, size = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += std::abs(got[i] - want[i]);
    size += std::abs(want[i]);
  }
  return error <= 0.1 * size;
}

std::string VerifiedDigest(const std::string& op, const std::string& isa) {
  const support::Verdict verdict = support::Verify(*support::FindVerifyCase(op), isa);
  if (!verdict.ok) throw std::runtime_error(op + " is wrong on " + isa + ": " + verdict.fault);
  return verdict.digest;
}

int64_t WholeSteps(int64_t count) {
  return std::max<int64_t>(count / LimitLoops::kStep, 1) * LimitLoops::kStep;
}

}  // namespace

Contest::Contest(const std::vector<std::string>& isas, size_t threads,
                 const std::vector<std::unique_ptr<Peer>>& peers, Effort effort)
    : threads_(threads), peers_(peers), effort_(effort), arena_(static_cast<int>(threads)) {
  const ParallelFor pool = tbb_parallel_for(arena_);
  for (const std::string& isa : isas) {
    Device device;
    Require(device.create({.isa = isa.c_str(), .parallel_for = pool}));
    std::unique_ptr<Library> library = Lanewise(device);
    levels_.push_back({isa, std::move(device), std::move(library), Limits(isa, pool)});
  }
}

void Contest::MeasureLimits(Results& results) {
  // Sizes that sit in one level on most CPUs.
  constexpr int64_t kKiB = 1024 / sizeof(float);
  const Buffer buffers[] = {Buffer(16 * kKiB), Buffer(192 * kKiB * static_cast<int64_t>(threads_)),
                            Buffer(6 * kKiB * 1024), Buffer(512 * kKiB * 1024)};
  for (const Level& level : levels_) {
    Race race;
    const Timing& arithmetic = race.Enter(level.limits.Arithmetic());
    std::vector<const Timing*> reads;
    for (const Buffer& buffer : buffers) reads.push_back(&race.Enter(level.limits.Read(buffer)));
    race.Start(effort_, threads_ > 1);
    LimitsRow row = {level.isa, threads_, Limits::kFlops / arithmetic.Median(), {}};
    for (size_t i = 0; i < reads.size(); ++i) {
      row.bytes_per_second.push_back(static_cast<double>(buffers[i].span().size_bytes()) /
                                     reads[i]->Median());
    }
    results.Add(row);
  }
}

void Contest::Measure(const Workload& workload, Results& results) {
  const Instance instance = workload.instantiate();
  const std::string name = workload.op + " " + workload.shape;
  const bool streams = workload.flops == 0;
  const Buffer from(WholeSteps(workload.floats_in));
  const Buffer to(streams ? std::ssize(from.span()) : 0);

  struct Entries {
    const Timing *kernel, *moving, *arithmetic;
  };
  Race race;
  std::vector<Entries> entries;
  std::vector<float> expected;
  std::map<std::string, double> ulp;
  for (const Level& level : levels_) {
    const Run run = instance.prepare(*level.library);
    const std::vector<float> output = OutputOf(run, instance);
    if (expected.empty()) expected = output;
    if (instance.error) ulp["lanewise"] = instance.error();
    // Only bf16 is timed with `LW_FAST`.
    if (!workload.op.starts_with("gemm_bf16") &&
        std::memcmp(output.data(), expected.data(), output.size() * sizeof(float)) != 0)
      throw std::runtime_error(name + " differs on " + level.isa);
    entries.push_back({&race.Enter(run),
                       &race.Enter(streams ? level.limits.Copy(from, to) : level.limits.Read(from)),
                       streams ? nullptr : &race.Enter(level.limits.Arithmetic())});
  }
  std::map<std::string, const Timing*> peers;
  for (const std::unique_ptr<Peer>& peer : peers_) {
    peer->SetThreads(threads_);
    const Run run = instance.prepare(*peer);
    if (!run) continue;
    const std::vector<float> output = OutputOf(run, instance);
    if (instance.error) ulp[peer->name()] = instance.error();
    // A peer may be far out in a function's tail, and its error is shown, but not everywhere.
    const bool accurate = instance.error && ulp[peer->name()] < 1e6;
    if (!accurate && !Close(output, expected)) {
      throw std::runtime_error(peer->name() + " disagrees on " + name);
    }
    peers[peer->name()] = &race.Enter(run);
  }
  race.Start(effort_, threads_ > 1);

  for (size_t i = 0; i < levels_.size(); ++i) {
    const auto [kernel, moving, arithmetic] = entries[i];
    const double computing =
        streams ? 0 : arithmetic->Over(*kernel) * workload.flops / workload.peak / Limits::kFlops;
    ResultRow row = {.workload = &workload,
                     .isa = levels_[i].isa,
                     .threads = threads_,
                     .timing = *kernel,
                     .share_of_limit = std::max(moving->Over(*kernel), computing),
                     .digest = VerifiedDigest(workload.op, levels_[i].isa),
                     .peers = {},
                     .ulp = ulp};
    for (const auto& [peer, timing] : peers) row.peers[peer] = *timing;
    results.Add(row);
  }
}

}  // namespace lanewise::bench
