#include "bench/contest.h"

#include "bench/outputs.h"
#include "support/verify.h"

namespace lanewise::bench {
namespace {

/// Moving a workload's data, and nothing else: reading it, or else copying as much.
struct Traffic {
  explicit Traffic(const Workload& w)
      : copies(4 * w.bytes_written > w.bytes_read),
        bytes(w.bytes_read + w.bytes_written),
        floats(LoopFloats(bytes / (copies ? 2 : 1))) {}

  bool copies;
  int64_t bytes, floats;
};

/// One case on one level, and the timings that it is compared with.
struct Entry {
  Json row;
  const Timing* kernel = nullptr;
  const Timing* one_thread = nullptr;
  /// The roofline's loops, each with how many runs of it the case's own work amounts to.
  std::vector<std::pair<const Timing*, double>> limits = {};
  std::map<std::string, const Timing*> peers = {};
};

const support::Verdict& Verified(const std::string& op, const std::string& isa) {
  static std::map<std::string, support::Verdict> verdicts;
  const auto [found, is_new] = verdicts.try_emplace(op + " " + isa);
  if (is_new) found->second = support::Verify(*support::FindVerifyCase(op), isa);
  return found->second;
}

/// Makes the call once, and returns all that is known before it is timed.
Json FirstCall(const Case& c, const Workload& w, const Instance& instance, const Call& call,
               const Level& level) {
  Report report;
  BorrowedDevice watched;
  Require(watched.borrow(level.device, {.report = &report}));
  call(watched);
  const support::Verdict& verdict = Verified(c.op->name, level.isa);
  Json row = {
      {"op", c.op->name},         {"shape", c.Shape()},
      {"label", c.label},         {"isa", level.isa},
      {"threads", level.threads}, {"headline", c.series.empty() && c.Shape() == c.op->usual[0]},
      {"flops", w.flops},         {"unit", NameOf(w.unit)},
      {"peak", w.peak},           {"bytes", w.bytes_read + w.bytes_written},
      {"outputs", w.outputs},     {"scratch_bytes", report.workspace_bytes},
      {"digest", verdict.digest}, {"output_digest", w.same_bits ? DigestOf(instance.output) : ""},
      {"ulp", Json::object()},    {"peers", Json::object()}};
  if (instance.error) row["ulp"]["lanewise"] = instance.error();
  if (!verdict.ok) row["fault"] = verdict.fault;
  if (!c.series.empty()) row.update({{"series", c.series}, {"size", c.swept}});
  return row;
}

/// The output must still hold lanewise's result.
void EnterPeers(const Peers& peers, const Instance& instance, size_t threads, Race& race,
                Entry& entry) {
  const std::vector<double> ours = instance.output.Doubles();
  for (const Peer& peer : peers) {
    if (threads > 1 && !peer.set_threads) continue;
    const Run set_threads = [&peer, threads] {
      if (peer.set_threads) peer.set_threads(threads);
    };
    set_threads();
    const Run run = CheckedRun(peer, instance, ours);
    if (!run) continue;
    if (instance.error) entry.row["ulp"][peer.name] = instance.error();
    entry.peers[peer.name] =
        &race.Enter(run, set_threads, threads > 1 ? WaitForIdleThreads : nullptr);
  }
}

Json WithTimes(const Entry& entry) {
  const Timing& kernel = *entry.kernel;
  double share = 0;
  for (const auto& [loop, runs] : entry.limits) share = std::max(share, loop->Over(kernel) * runs);
  Json row = entry.row;
  row.update({{"seconds", kernel.Median()},
              {"best_seconds", kernel.Best()},
              {"spread", kernel.Spread()},
              {"rounds", kernel.rounds.size()},
              {"share_of_limit", share}});
  if (entry.one_thread != nullptr) row["over_one_thread"] = entry.one_thread->Over(kernel);
  for (const auto& [name, peer] : entry.peers) {
    row["peers"][name] = {
        {"seconds", peer->Median()}, {"spread", peer->Spread()}, {"speed_up", peer->Over(kernel)}};
  }
  return row;
}

}  // namespace

Json Measure(const Group& group, const std::vector<Level>& levels, const Peers& peers,
             Effort effort) {
  int64_t read = 1, copied = 1;
  for (const Case& c : group) {
    const Traffic traffic(c.op->describe(c));
    read = std::max(read, traffic.floats);
    if (traffic.copies) copied = std::max(copied, traffic.floats);
  }
  const Buffer from(LW_F32, {read}), to(LW_F32, {copied});
  std::deque<Instance> instances;
  Race race;
  // Cases that need the same loop share its timing.
  std::map<std::tuple<const Level*, std::string_view, int64_t>, const Timing*> loops;
  std::vector<Entry> entries;
  for (const Case& c : group) {
    const Workload w = c.op->describe(c);
    const Instance& instance = instances.emplace_back(w.instantiate());
    const Traffic traffic(w);
    const size_t first = entries.size();
    const Timing* one_thread = nullptr;
    for (const Level& level : levels) {
      const DeviceRef device = level.device;
      Spoil(instance.output);
      const Call call = instance.prepare(device);
      Entry& entry = entries.emplace_back(Entry{FirstCall(c, w, instance, call, level),
                                                &race.Enter([call, device] { call(device); })});
      if (entry.row.at("output_digest") != entries[first].row.at("output_digest"))
        entry.row["fault"] = "its output differs from that of " + levels[0].isa;
      if (level.threads == 1) one_thread = entry.kernel;
      if (level.threads > 1) entry.one_thread = one_thread;

      const auto limit = [&](const char* kind, int64_t size, double work, const Run& loop) {
        const Timing*& timing = loops[{&level, kind, size}];
        if (timing == nullptr) timing = &race.Enter(loop);
        entry.limits.emplace_back(timing, work / static_cast<double>(size));
      };
      limit(traffic.copies ? "copy" : "read", traffic.floats * (traffic.copies ? 8 : 4),
            static_cast<double>(traffic.bytes),
            Move(level, from.as<float>().data(), traffic.copies ? to.as<float>().data() : nullptr,
                 traffic.floats));
      if (w.flops > 0) {
        limit(NameOf(w.unit), PeakFlops(level), static_cast<double>(w.flops) / w.peak,
              Arithmetic(level, w.unit));
      }
      if (!peers.empty() && instance.prepare_peer && c.series.empty() && !c.Has("unaligned"))
        EnterPeers(peers, instance, level.threads, race, entry);
    }
  }
  // Data that fits no cache cannot be brought back into one.
  effort.warms_up = !group[0].Has("cold") || from.bytes() < 1 << 27;
  race.Start(effort);
  Json rows;
  for (const Entry& entry : entries) rows.push_back(WithTimes(entry));
  return rows;
}

}  // namespace lanewise::bench
