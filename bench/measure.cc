#include "measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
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
      if (run.run_type != BenchmarkReporter::Run::RT_Iteration) continue;
      seconds[std::stoul(run.run_name.function_name)].push_back(
          run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }

  std::vector<std::vector<double>> seconds;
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

}  // namespace

const Timing& Race::Enter(Run run) {
  runs_.push_back(std::move(run));
  return timings_.emplace_back();
}

void Race::Start(Effort effort) {
  InitialiseOnce();
  for (size_t i = 0; i < runs_.size(); ++i) {
    const auto time = [&run = runs_[i]](benchmark::State& state) {
      WaitForIdleThreads();
      run();  // Brings its data back into cache.
      for ([[maybe_unused]] auto iteration : state) run();
    };
    benchmark::RegisterBenchmark(std::to_string(i).c_str(), time)
        ->UseRealTime()
        ->MinTime(effort.seconds)
        ->Repetitions(effort.repetitions);
  }
  Collector collector(runs_.size());
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();

  for (size_t i = 0; i < runs_.size(); ++i) {
    std::vector<double>& seconds = collector.seconds[i];
    std::ranges::sort(seconds);
    const size_t count = seconds.size();
    const double median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
    timings_[i] = {median, (seconds[count - 1 - count / 4] - seconds[count / 4]) / median};
  }
}

}  // namespace lanewise::bench
