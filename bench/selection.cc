#include "bench/selection.h"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <optional>

#include "bench/shapes_file.h"
#include "bench/text.h"
#include "bench/workload.h"
#include "support/machine.h"
#include "support/os.h"

namespace lanewise::bench {
namespace {

void ListOps() {
  std::printf("%-19s%-45s%-25s%s\n", "op", "sizes", "example", "options, beside unaligned");
  for (const Op& op : Ops()) {
    std::printf("%-19s%-45s%-25s%s\n", op.name.c_str(), join(op.sizes, " x ").c_str(),
                op.usual[0].c_str(), join(op.options, " ").c_str());
  }
  throw CLI::Success();
}

/// `calls` is how many prepared calls of each case exist at once.
void CheckMemory(const Group& group, size_t calls, bool has_peers) {
  static const double kAvailable = support::AvailableMemory();
  double total = 0, largest = 0;
  for (const Case& c : group) {
    const Workload w = c.op->describe(c);
    const auto moved = static_cast<double>(w.bytes_read + w.bytes_written);
    total += moved + static_cast<double>(w.other_bytes) +
             static_cast<double>(calls) * static_cast<double>(w.prepared_bytes);
    // The limits' loops move as much again, and a peer's output and ours are compared as doubles.
    largest = std::max(largest, moved + (has_peers ? 16 * static_cast<double>(w.outputs) : 0));
  }
  // The margin is for scratch and the program itself.
  const double needed = (total + largest) * 1.1 + 0x1p26;
  if (needed <= kAvailable) return;
  char text[128];
  std::snprintf(text, sizeof text, " needs %.1f GiB of memory, but only %.1f GiB is free",
                needed / 0x1p30, kAvailable / 0x1p30);
  throw Misuse(NameOf(group) + text);
}

}  // namespace

Selection::Selection(CLI::App& app, size_t default_threads) : threads{default_threads} {
  app.add_option("OP", names_,
                 "An op alone runs its usual shapes, and no op runs them all. Give your own as in\n"
                 "gemm/100x200x300,T or sweep one size as in softmax/64x1..4096");
  app.add_flag_callback("--list", ListOps, "Show each op's sizes and options");
  app.add_option("--shapes", files_, "A CSV file with columns op,shape or op,m,n,k...")
      ->allow_extra_args(false);
  app.add_option("--isa", isas_, "By default all that this CPU has, but portable only with --quick")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform(CLI::IsMember(support::Isas(), CLI::ignore_case));
  app.add_option("--threads", threads, "Thread counts, such as 1,4")
      ->capture_default_str()
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 4096));
  app.add_flag("--quick", quick, "One shape for each op, timed briefly");
  app.add_flag("--sweep", sweep, "Each op's size sweeps; with --quick, both");
}

std::vector<std::string> Selection::Isas() const {
  std::vector<std::string> isas;
  for (const std::string& isa : isas_.empty() ? support::Isas() : isas_) {
    if (!Contains(isas, isa)) isas.push_back(isa);
  }
  // Portable code, which comes last, can be twenty times slower.
  if (isas_.empty() && isas.size() > 1 && (!quick || sweep)) isas.pop_back();
  return isas;
}

std::vector<Group> Selection::Groups(size_t peers) const {
  std::vector<Group> groups;
  // `origin` starts a message about a shape that the user gave.
  const auto add = [&](const Group& group, const std::optional<std::string>& origin) {
    try {
      CheckMemory(group, threads.size() * (Isas().size() + peers), peers > 0);
      groups.push_back(group);
    } catch (const Misuse& fault) {
      if (origin) throw Misuse(*origin + fault.what());
      std::fprintf(stderr, "lanewise: %s; leaving it out\n", fault.what());
    }
  };
  const auto add_usual = [&](const Op& op) {
    std::vector<std::string> shapes = op.usual;
    shapes.resize(quick ? 1 : sweep ? 0 : shapes.size());
    if (sweep) shapes.insert(shapes.end(), op.sweeps.begin(), op.sweeps.end());
    for (const std::string& shape : shapes) add(ParseShape(op, shape), std::nullopt);
  };
  for (const std::string& file : files_) {
    for (const ShapesRow& row : ReadShapes(file)) add(row.group, row.where + ": ");
  }
  for (const std::string& name : names_) {
    const size_t slash = name.find('/');
    const Op& op = FindOp(name.substr(0, slash));
    if (slash != std::string::npos) {
      add(ParseShape(op, name.substr(slash + 1)), "");
    } else if (sweep && !quick && op.sweeps.empty()) {
      throw Misuse(op.name +
                   " has no sweep of its own; give one of its sizes as a range, such as 1..1000");
    } else {
      add_usual(op);
    }
  }
  if (has_every_op()) std::ranges::for_each(Ops(), add_usual);
  return groups;
}

}  // namespace lanewise::bench
