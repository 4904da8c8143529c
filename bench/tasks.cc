// Counts how well each op would use many cores, by running all of its tasks in turn on one.
//
// An op has serial work and shared steps, and cuts each step into units for its tasks. The public
// interface shows only the tasks, so the linker sends the library's calls of `ShareUnits`, which
// src/core/parallel.h declares, to this program, and it times each unit.
#include <chrono>
#include <cmath>
#include <numeric>

#include "bench/outputs.h"
#include "bench/roofline.h"
#include "bench/selection.h"
#include "support/command.h"

namespace lanewise::bench {
namespace {

using Clock = std::chrono::steady_clock;
using UnitBody = void (*)(const void* context, int64_t task, int64_t unit);

/// Shapes that are hard to share out: thin, deep, or little work that is costly for each element.
constexpr const char* kAwkward[][2] = {
    {"gemm", "1x64x200000"},      {"gemm", "1x768x3072"},        {"gemm", "16x16x200000"},
    {"gemm_q4", "128x768x3072"},  {"attention", "12x1x4096x64"}, {"attention", "1x1x32768x64"},
    {"rans_encode", "2949120x1"}, {"softmax", "1x4000x64"},      {"conv2d", "1x1x2048x2048x1,w8a8"},
    {"pow", "30000,f64"},         {"layer_norm", "1x1048576"},   {"exp", "1048576"}};

/// The best times of a call's parts, over all of its repetitions.
class Profile {
 public:
  /// If `apart`, each task has its own share of the units and its own scratch, as it would on its
  /// own core. That shows what tasks repeat, but here their scratch competes for one core's caches.
  /// Otherwise the first task takes every unit, as it does under a host that runs tasks in turn.
  explicit Profile(bool apart) : apart_(apart) {}

  inline static Profile* running = nullptr;

  void Run(const Call& call, DeviceRef device) {
    running = this;
    next_ = 0;
    serial_now_ = 0;
    last_ = Clock::now();
    call(device);
    serial_ = std::min(serial_, serial_now_ + Lap());
  }

  void RunStep(int64_t tasks, int64_t units, UnitBody body, const void* context) {
    if (next_ == steps_.size()) steps_.push_back({tasks, std::vector<double>(units, HUGE_VAL)});
    std::vector<double>& best = steps_[next_++].units;
    serial_now_ += Lap();
    for (int64_t unit = 0; unit < units; ++unit) {
      body(context, apart_ ? unit * tasks / units : 0, unit);
      best.at(unit) = std::min(best.at(unit), Lap());
    }
  }

  Json Counts() const {
    double total = serial_, span = serial_, heaviest = 0;
    int64_t tasks = 1;
    for (const Step& step : steps_) {
      std::vector<double> loads(step.tasks);
      for (const double unit : step.units) *std::ranges::min_element(loads) += unit;
      const double work = std::reduce(loads.begin(), loads.end());
      if (work > heaviest) tasks = std::min<int64_t>(step.tasks, std::ssize(step.units));
      heaviest = std::max(heaviest, work);
      total += work;
      span += std::ranges::max(loads);
    }
    return {{"tasks", tasks}, {"even_tasks", total / span}, {"serial_share", serial_ / total}};
  }

 private:
  struct Step {
    int64_t tasks;
    std::vector<double> units;
  };

  double Lap() {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    return std::chrono::duration<double>(last_ - before).count();
  }

  bool apart_;
  std::vector<Step> steps_;
  size_t next_ = 0;
  double serial_ = HUGE_VAL, serial_now_ = 0;
  Clock::time_point last_;
};

Json Count(const Case& c, const std::string& isa, size_t threads, int rounds) {
  const auto unused = [](void*, size_t, lw_task, void*) {
    std::fputs("lanewise_tasks: the library shared work without ShareUnits\n", stderr);
    std::exit(1);
  };
  Device one, many;
  Require(one.create({.isa = isa.c_str()}));
  Require(many.create({.isa = isa.c_str(), .parallel_for = {.run = unused, .threads = threads}}));
  const Instance instance = c.op->describe(c).instantiate();
  const Call call = instance.prepare(one);
  call(one);
  const std::string digest = DigestOf(instance.output);
  Profile first_takes_all(false), profile(true);
  profile.Run(call, many);
  if (DigestOf(instance.output) != digest)
    throw std::runtime_error(c.Name() + ": its output differs from one task's");

  Race race;
  const Timing& alone = race.Enter([&] { call(one); });
  const Timing& in_turn = race.Enter([&] { first_takes_all.Run(call, many); });
  const Timing& apart = race.Enter([&] { profile.Run(call, many); });
  race.Start({rounds, 0.003});
  Json row = {{"op", c.op->name},
              {"shape", c.Shape()},
              {"isa", isa},
              {"threads", threads},
              {"seconds", alone.Median()},
              {"work", in_turn.Over(alone)},
              {"work_apart", apart.Over(alone)}};
  row.update(profile.Counts());
  std::printf("%-46s%-12s%8zu%12.1f%7.2f%7.2f%7d%12.1f%7.0f%%\n", c.Name().c_str(), isa.c_str(),
              threads, 1e6 * alone.Median(), row["work"].get<double>(),
              row["work_apart"].get<double>(), row["tasks"].get<int>(),
              row["even_tasks"].get<double>(), 100 * row["serial_share"].get<double>());
  return row;
}

int Main(int argc, char** argv) {
  CLI::App app("Counts each op's work and tasks for many threads, on one", "lanewise_tasks");
  Selection selection(app, 64);
  int rounds = 9;
  std::string json;
  app.add_option("--rounds", rounds, "How many times to time each case")
      ->check(CLI::PositiveNumber);
  app.add_option("--json", json, "Also write the results there");
  support::Parse(app, argc, argv);
  std::vector<Group> groups = selection.Groups(0);
  if (selection.has_every_op()) {
    for (const auto& [op, shape] : kAwkward) groups.push_back(ParseShape(FindOp(op), shape));
    for (const Op& op : Ops()) {  // The usual math cases fit in L1, so none is shared.
      if (op.sizes.size() == 1) groups.push_back(ParseShape(op, "131072"));
    }
  }
  std::printf("%-46s%-12s%8s%12s%7s%7s%7s%12s%8s\n", "case", "isa", "threads", "alone, us", "work",
              "apart", "tasks", "even tasks", "serial");
  Json rows;
  for (const Group& group : groups) {
    for (const Case& c : group) {
      for (const std::string& isa : selection.Isas()) {
        for (const size_t threads : selection.threads)
          rows.push_back(Count(c, isa, threads, rounds));
      }
    }
  }
  const std::string text = Json{{"results", rows}}.dump(2);
  if (!json.empty()) Require(save_file(text.data(), text.size(), json.c_str()));
  return 0;
}

}  // namespace

void ShareUnits(const void*, int64_t, int64_t, UnitBody, const void*) asm("__wrap_" LW_SHARE_UNITS);

void ShareUnits(const void*, int64_t tasks, int64_t units, UnitBody body, const void* context) {
  Profile::running->RunStep(tasks, units, body, context);
}

}  // namespace lanewise::bench

int main(int argc, char** argv) {
  return lanewise::support::RunCommand("lanewise_tasks", lanewise::bench::Main, argc, argv);
}
