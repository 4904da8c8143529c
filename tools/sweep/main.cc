// Measures elementwise functions' worst error over every f32 input, on the best ISA.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "support/math_functions.h"

namespace {

namespace lw = lanewise;
using lw::support::MathFunction;

struct Worst {
  double ulp = 0;
  float input = 0;
};

constexpr uint32_t kChunk = 1 << 16;
constexpr uint32_t kChunks = 1 << 16;

void SweepChunks(const MathFunction& function, std::atomic<uint32_t>& next, Worst& worst) {
  std::vector<float> x(kChunk), y(kChunk);
  for (uint32_t chunk = next++; chunk < kChunks; chunk = next++) {
    if (chunk % 1024 == 0) std::fprintf(stderr, "%3u%%\r", chunk * 100 / kChunks);
    for (uint32_t i = 0; i < kChunk; ++i) x[i] = std::bit_cast<float>(chunk * kChunk + i);
    const lw::Status status =
        function.call({}, lw::Tensor(x.data(), {kChunk}), lw::Tensor(y.data(), {kChunk}), {});
    if (!status.ok()) {
      std::fprintf(stderr, "%s\n", status.message());
      worst.ulp = HUGE_VAL;
      return;
    }
    for (uint32_t i = 0; i < kChunk; ++i) {
      const double ulp = lw::support::UlpError(y[i], function.reference(x[i]));
      if (ulp > worst.ulp) worst = {.ulp = ulp, .input = x[i]};
    }
  }
}

bool Sweep(const MathFunction& function) {
  std::vector<Worst> worsts(std::max(1U, std::thread::hardware_concurrency()));
  std::atomic<uint32_t> next = 0;
  std::vector<std::thread> threads;
  threads.reserve(worsts.size());
  for (Worst& worst : worsts) threads.emplace_back([&] { SweepChunks(function, next, worst); });
  for (std::thread& thread : threads) thread.join();
  const Worst worst = std::ranges::max(worsts, {}, &Worst::ulp);
  const bool ok = worst.ulp <= function.max_ulp;
  std::printf("%-8s%.3f ULP at %a (%g); the bound is %g: %s\n", std::string(function.name).c_str(),
              worst.ulp, worst.input, worst.input, function.max_ulp, ok ? "ok" : "FAILED");
  std::fflush(stdout);
  return ok;
}

}  // namespace

int main(int argc, char** argv) {
  const auto& known = lw::support::kMathFunctions;
  std::vector<MathFunction> functions;
  for (int i = 1; i < argc; ++i) {
    const auto* found = std::ranges::find(known, argv[i], &MathFunction::name);
    if (found == std::end(known)) {
      std::fprintf(stderr, "sweep: no function is called \"%s\"\n", argv[i]);
      return 2;
    }
    functions.push_back(*found);
  }
  if (functions.empty()) functions.assign(std::begin(known), std::end(known));
  return std::ranges::count_if(functions, Sweep) == std::ssize(functions) ? 0 : 1;
}
