// One GPU, its test data, and the table of timings.
#pragma once

#include <string>
#include <vector>

#include "bench/gpu/bench.h"
#include "bench/gpu/peers.h"
#include "support/buffer.h"

namespace lanewise::bench {

using support::Buffer, support::Require, support::Shape;

/// What a case is timed beside: another program's time for the same work, or else a `rate`.
struct Yardstick {
  std::string name;
  double target;  ///< For our speed over its, or zero if there is none.
  std::function<Run()> make = nullptr;
  double rate = 0;  ///< Units a second.
};

class Session {
 public:
  explicit Session(GpuOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// A size; or in a rehearsal, a tiny one.
  int64_t Size(int64_t real, int64_t tiny) const { return options_.rehearses ? tiny : real; }
  /// The floats in each of the three arrays, which is far beyond L2.
  int64_t count() const { return Size(int64_t{1} << 26, 1 << 13); }

  /// A dense view of array `i`. The first two hold values from -4 to 4 in any float type, and the
  /// last is for outputs.
  Tensor View(int i, const Shape& shape, lw_dtype dtype = LW_F32);
  /// New memory, which lasts as long as this does.
  Tensor Upload(const Buffer& values);

  /// Prints the median rate, and the median ratio of speeds within interleaved rounds. `work` is
  /// what one call does, and `unit` is a billion of those a second. A failure is printed too.
  void Time(const std::string& name, double work, const char* unit,
            const std::function<Status()>& ours, const Yardstick& beside);
  /// The same for calls that take less time than their launch.
  void TimeCall(const std::string& name, const std::function<Status()>& ours);

  /// A copy that moves as many bytes in all.
  Yardstick Copy(double bytes, double target = 0.85);
  Yardstick Bandwidth(double target) const {
    return {"the bandwidth", target, nullptr, bandwidth_};
  }
  Yardstick FloatPeak(double target) const {
    return {"the f32 peak", target, nullptr, float_peak_};
  }

  DeviceRef gpu() const { return gpu_; }
  cudaStream_t stream() const { return stream_; }
  int failures() const { return failures_; }

 private:
  struct Times {
    double ours, theirs, ratio;
  };
  Times Race(int calls, const std::function<Status()>& ours, const Run& theirs);
  void PrintRow(const std::string& name, const std::function<std::string()>& measure);

  GpuOptions options_;
  cudaStream_t stream_ = nullptr;
  Device gpu_;
  DeviceInfo info_;
  double bandwidth_ = 0, float_peak_ = 0;
  Tensor arrays_[3];
  lw_dtype types_[2] = {};  // What the inputs hold now.
  Tensor values_;
  std::vector<void*> allocated_;
  int failures_ = 0;
};

// The parts of the table.
void TimeProducts(Session& session);
void TimeRows(Session& session);

}  // namespace lanewise::bench
