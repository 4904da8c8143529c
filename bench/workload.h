// What each op tells the benchmark about itself.
#pragma once

#include <algorithm>
#include <cfloat>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bench/case.h"
#include "bench/limit_loops.h"
#include "bench/peer.h"
#include "support/buffer.h"

namespace lanewise::bench {

using support::Buffer, support::Require, support::Shape, support::SizeOf;

/// One call of lanewise, with all set-up done.
using Call = std::function<void(DeviceRef)>;

/// A workload's data.
struct Instance {
  Buffer output;
  std::function<Call(DeviceRef)> prepare;
  std::function<Rival(const Peer&)> prepare_peer = nullptr;
  std::function<double()> error = nullptr;  ///< The output's worst, in ULP, where that is defined.
};

/// A `prepare` for a call that needs no set-up of its own on each device.
inline std::function<Call(DeviceRef)> OnAnyDevice(Call call) {
  return [call = std::move(call)](DeviceRef) { return call; };
}

struct Workload {
  int64_t flops = 0;  ///< Zero if its speed is given for each output.
  Unit unit = Unit::kF32;
  double peak = 1;  ///< How many of its products one of that unit's can stand for.
  int64_t outputs;
  int64_t bytes_read, bytes_written;
  int64_t other_bytes = 0;     ///< What else its instance holds.
  int64_t prepared_bytes = 0;  ///< What each `Call` holds.
  bool same_bits = true;
  std::function<Instance()> instantiate;
};

struct Op {
  std::string name = {};  ///< The catalogue gives it.
  std::vector<std::string> sizes;
  size_t optional_sizes = 0;  ///< The last this many.
  /// "a|b" allows one of the two, and a final N stands for a number.
  std::vector<std::string> options = {};
  std::vector<std::string> usual;  ///< Models' shapes. The first is the headline.
  std::vector<std::string> sweeps = {};
  /// Allocates nothing large. Throws `Misuse` if the sizes do not fit together.
  std::function<Workload(const Case&)> describe;
};

std::span<const Op> Ops();

/// Throws `Misuse`, with the valid names.
const Op& FindOp(const std::string& name);

// Each family of the catalogue has its file under bench/ops/.
#define LW_OP(name, function, family, digest) Op Describe##family(std::string_view op);
#include "support/catalogue.def"

/// Zeros, which lie as the case asks: on a cache line, or just after one.
Buffer Zeros(const Case& c, lw_dtype dtype, const Shape& shape);

/// How many copies of this many bytes a call takes in turn, so that each comes from memory. Below
/// 1 MiB they are too few for that.
inline int64_t ColdCopies(int64_t bytes) { return std::clamp<int64_t>((1 << 28) / bytes, 1, 256); }

/// f32, unless the case has the option f16, bf16 or f64.
lw_dtype FloatType(const Case& c);

}  // namespace lanewise::bench
