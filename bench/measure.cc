#include "measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <string>
#include <thread>
#include <utility>

namespace lanewise::bench {
namespace {

class Collector final : public benchmark::BenchmarkReporter {
 public:
  explicit Collector(size_t count) : seconds(count) {}
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<BenchmarkReporter::Run>& runs) override {
    for (const auto& run : runs) {
      seconds[std::stoul(run.run_name.function_name)] =
          run.real_accumulated_time / static_cast<double>(run.iterations);
    }
  }

  std::vector<double> seconds;
};

/// Thread pools spin for a while after a call, which would slow whoever runs next.
void WaitForIdleThreads() {
  const auto others = [] {
    timespec process = {}, thread = {};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &process);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &thread);
    return std::chrono::seconds(process.tv_sec - thread.tv_sec) +
           std::chrono::nanoseconds(process.tv_nsec - thread.tv_nsec);
  };
  // Other threads' time is counted only at timer ticks, which are up to 10 ms apart.
  for (int tries = 0; tries < 50; ++tries) {
    const auto before = others();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (others() - before < std::chrono::milliseconds(1)) return;
  }
}

void InitialiseOnce() {
  [[maybe_unused]] static const bool done = [] {
    static char program[] = "bench";
    static char interleave[] = "--benchmark_enable_random_interleaving=true";
    static char* arguments[] = {program, interleave};
    int count = 2;
    benchmark::Initialize(&count, arguments);
    return true;
  }();
}

/// Times each run once: for about `seconds`, given how long one call took `before`, if that is
/// known.
std::vector<double> Round(const std::vector<Run>& runs, const std::vector<double>& before,
                          double seconds, bool threaded) {
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto time = [&run = runs[i], threaded](benchmark::State& state) {
      if (threaded) WaitForIdleThreads();
      run();  // Brings its data back into cache.
      for ([[maybe_unused]] auto iteration : state) run();
    };
    auto* entry = benchmark::RegisterBenchmark(std::to_string(i).c_str(), time)->UseRealTime();
    if (before.empty()) {
      entry->MinTime(seconds / 4);
    } else {
      entry->Iterations(static_cast<benchmark::IterationCount>(seconds / before[i]) + 1);
    }
  }
  Collector collector(runs.size());
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
  return collector.seconds;
}

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values[static_cast<size_t>(below)],
                   values[static_cast<size_t>(std::ceil(position))], position - below);
}

}  // namespace

double Timing::Median() const { return Quantile(rounds, 0.5); }

double Timing::Spread() const {
  return (Quantile(rounds, 0.75) - Quantile(rounds, 0.25)) / Median();
}

double Timing::Over(const Timing& other) const {
  std::vector<double> ratios(rounds.size());
  std::ranges::transform(rounds, other.rounds, ratios.begin(), std::divides());
  return Quantile(ratios, 0.5);
}

const Timing& Race::Enter(Run run) {
  runs_.push_back(std::move(run));
  return timings_.emplace_back();
}

void Race::Start(Effort effort, bool threaded) {
  InitialiseOnce();
  const std::vector<double> trial = Round(runs_, {}, effort.seconds, threaded);
  for (int round = 0; round < effort.rounds; ++round) {
    const std::vector<double> seconds = Round(runs_, trial, effort.seconds, threaded);
    for (size_t i = 0; i < runs_.size(); ++i) timings_[i].rounds.push_back(seconds[i]);
  }
}

}  // namespace lanewise::bench
