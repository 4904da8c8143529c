#include "bench/gpu/session.h"

#include <cstdio>
#include <utility>

#include "bench/measure.h"

namespace lanewise::bench {
namespace {

template <class... Arguments>
std::string Format(const char* format, Arguments... arguments) {
  char text[128];
  std::snprintf(text, sizeof text, format, arguments...);
  return text;
}

double Attribute(cudaDeviceAttr attribute, int64_t gpu) {
  int value = 0;
  Require(cudaDeviceGetAttribute(&value, attribute, static_cast<int>(gpu)));
  return value;
}

}  // namespace

Session::Session(GpuOptions options) : options_(std::move(options)) {
  const int64_t index = options_.index;
  Require(cudaSetDevice(static_cast<int>(index)));
  Require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  Require(gpu_.create_cuda({.index = index, .stream = stream_}));
  Require(describe(gpu_, info_));
  // Clocks are in kHz. Memory moves twice in a cycle, and only sm_80 has 64 f32 lanes.
  bandwidth_ = 2e3 * Attribute(cudaDevAttrMemoryClockRate, index) *
               Attribute(cudaDevAttrGlobalMemoryBusWidth, index) / 8;
  const bool is_sm80 = Attribute(cudaDevAttrComputeCapabilityMajor, index) == 8 &&
                       Attribute(cudaDevAttrComputeCapabilityMinor, index) == 0;
  float_peak_ = 2e3 * Attribute(cudaDevAttrClockRate, index) *
                Attribute(cudaDevAttrMultiProcessorCount, index) * (is_sm80 ? 64 : 128);
  const Buffer values = Buffer(LW_F32, {count()}).Fill(-4, 4, 1);
  values_ = Upload(values);
  for (Tensor& array : arrays_) array = Upload(values);
  std::printf("%s: %.0f GB/s, and %.0f GF/s of f32\n%-44s%17s  %-20s%7s%8s\n", info_.name,
              bandwidth_ * 1e-9, float_peak_ * 1e-9, "case", "lanewise", "beside", "ratio",
              "target");
}

Session::~Session() {
  for (void* memory : allocated_) free(gpu_, memory);
  static_cast<void>(synchronize(gpu_));
}

Tensor Session::Upload(const Buffer& values) {
  Tensor tensor = values.on(info_.location);
  Require(allocate(gpu_, values.bytes(), tensor.data));
  allocated_.push_back(tensor.data);
  Require(copy(gpu_, values.data, tensor.data, values.bytes()));
  Require(synchronize(gpu_));
  return tensor;
}

Tensor Session::View(int i, const Shape& shape, lw_dtype dtype) {
  const auto view = [&](const Tensor& array, const Shape& extents, lw_dtype type) {
    return Tensor(lw_dense_tensor(array.data, type, static_cast<int32_t>(extents.size()),
                                  extents.data()))
        .on(info_.location);
  };
  if (i < 2 && dtype < LW_I8 && std::exchange(types_[i], dtype) != dtype) {
    const Shape all = {dtype == LW_F64 ? count() / 2 : count()};
    Require(convert(gpu_, view(values_, all, LW_F32), view(arrays_[i], all, dtype)));
  }
  return view(arrays_[i], shape, dtype);
}

Yardstick Session::Copy(double bytes, double target) {
  return {"a copy", target, [this, bytes] {
            return PlainCopy(values_.data, arrays_[2].data, static_cast<int64_t>(bytes / 2),
                             stream_);
          }};
}

Session::Times Session::Race(int calls, const std::function<Status()>& ours, const Run& theirs) {
  const auto turn = [&](const Run& run) -> Run {
    return [this, run, count = Size(calls, 1)] {
      for (int i = 0; run && i < count; ++i) run();
      Require(cudaStreamSynchronize(stream_));
    };
  };
  const Run our_turn = turn([&] { Require(ours()); }), their_turn = turn(theirs);
  our_turn();
  Require(synchronize(gpu_));  // It reports any fault in the data.
  their_turn();
  if (options_.rehearses) return {1, 1, 1};
  bench::Race race;
  const Timing &our_time = race.Enter(our_turn), &their_time = race.Enter(their_turn);
  race.Start({.rounds = 9, .seconds = 0});
  return {our_time.Median() / calls, their_time.Median() / calls, their_time.Over(our_time)};
}

void Session::PrintRow(const std::string& name, const std::function<std::string()>& measure) {
  if (name.find(options_.filter) == std::string::npos) return;
  std::string result;
  try {
    result = measure();
    if (options_.rehearses) result = " ran";
  } catch (const std::exception& failure) {
    ++failures_;
    result = std::string(" FAILED: ") + failure.what();
  }
  std::printf("%-44s%s\n", name.c_str(), result.c_str());
  std::fflush(stdout);
}

void Session::Time(const std::string& name, double work, const char* unit,
                   const std::function<Status()>& ours, const Yardstick& beside) {
  PrintRow(name, [&] {
    const Run theirs = beside.make ? beside.make() : nullptr;
    const Times times = Race(20, ours, theirs);
    const double rate = work / times.ours;
    if (beside.make && !theirs)
      return Format("%10.1f %-6s  no %s", rate * 1e-9, unit, beside.name.c_str());
    const double ratio = theirs ? times.ratio : rate / beside.rate;
    return Format("%10.1f %-6s  %-20s%7.2f", rate * 1e-9, unit, beside.name.c_str(), ratio) +
           (beside.target == 0
                ? ""
                : Format("%8.2f%s", beside.target, ratio < beside.target ? "  miss" : ""));
  });
}

void Session::TimeCall(const std::string& name, const std::function<Status()>& ours) {
  PrintRow(name, [&] {
    const Times times = Race(500, ours, BareLaunch(stream_));
    const double more = 1e6 * (times.ours - times.theirs);
    return Format("%10.2f %-6s  %-20s%+7.2f%8s%s", 1e6 * times.ours, "us", "a bare launch", more,
                  "+1.00", more < 1 ? "" : "  miss");
  });
}

int RunOnGpu(const GpuOptions& options) {
  Session session(options);
  TimeProducts(session);
  TimeRows(session);
  return session.failures();
}

}  // namespace lanewise::bench
