#include "bench/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <random>
#include <thread>
#include <utility>

namespace lanewise::bench {
namespace {

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values[static_cast<size_t>(below)],
                   values[static_cast<size_t>(std::ceil(position))], position - below);
}

}  // namespace

double Timing::Median() const { return Quantile(rounds, 0.5); }

double Timing::Best() const { return std::ranges::min(rounds); }

double Timing::Spread() const {
  return (Quantile(rounds, 0.75) - Quantile(rounds, 0.25)) / Median();
}

double Timing::Over(const Timing& other) const {
  std::vector<double> ratios(rounds.size());
  std::ranges::transform(rounds, other.rounds, ratios.begin(), std::divides());
  return Quantile(ratios, 0.5);
}

double Race::Entrant::TakeTurn() const {
  using Clock = std::chrono::steady_clock;
  if (before) before();
  if (warms_up) run();  // Brings its data back into cache, and wakes its threads.
  const Clock::time_point start = Clock::now();
  for (int64_t i = 0; i < calls; ++i) run();
  const std::chrono::duration<double> taken = Clock::now() - start;
  if (after) after();
  return taken.count() / static_cast<double>(calls);
}

const Timing& Race::Enter(Run run, Run before, Run after) {
  entrants_.push_back({std::move(run), std::move(before), std::move(after)});
  return entrants_.back().timing;
}

void Race::Start(Effort effort) {
  std::vector<Entrant*> order;
  double round_seconds = 0;
  for (Entrant& entrant : entrants_) {
    entrant.warms_up = false;
    double each = entrant.TakeTurn();
    entrant.warms_up = effort.warms_up && each < 0.05;
    if (entrant.warms_up) {
      // A few calls outlast the clock's tick, and say how many fill a turn.
      entrant.calls = static_cast<int64_t>(effort.seconds / 8 / std::max(each, 1e-7)) + 1;
      each = entrant.TakeTurn();
      entrant.calls = static_cast<int64_t>(effort.seconds / std::max(each, 1e-9)) + 1;
    }
    round_seconds += each * static_cast<double>(entrant.calls);
    order.push_back(&entrant);
  }
  const double allowed = std::max(0.5, 4 * effort.seconds * static_cast<double>(order.size()));
  const auto affordable = static_cast<int>(effort.rounds * std::min(1.0, allowed / round_seconds));
  std::mt19937 random(std::random_device{}());
  for (int left = std::min(effort.rounds, std::max(affordable, 3)); left > 0; --left) {
    std::ranges::shuffle(order, random);
    for (Entrant* entrant : order) entrant->timing.rounds.push_back(entrant->TakeTurn());
  }
}

void WaitForIdleThreads() {
  // Other threads' time is counted only at timer ticks, which are up to 10 ms apart.
  for (int tries = 0; tries < 50; ++tries) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

}  // namespace lanewise::bench
