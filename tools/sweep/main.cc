// Measures the elementwise functions' worst errors, on the best ISA.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <future>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "exact.h"
#include "support/bessel.h"
#include "support/buffer.h"
#include "support/command.h"
#include "support/math_functions.h"

namespace {

namespace lw = lanewise;
using lw::support::Arguments;
using lw::support::BesselFunction;
using lw::support::MathFunction;
using lw::support::UlpError;
using lw::support::View;

struct Worst {
  double error = 0;
  double a = 0, b = 0;

  void Add(double other, double at_a, double at_b) {
    if (other > error) *this = {other, at_a, at_b};
  }
};

/// What a row of the report is about.
struct Subject {
  std::string name;
  int arguments;
  double bound;
  const char* unit = "ULP";
};

Subject SubjectOf(const MathFunction& function) {
  return {std::string(function.name) + (function.tier > 1 ? ",quick" : ""), function.arguments,
          function.max_ulp};
}

template <class T>
std::vector<T> Apply(const MathFunction& function, const Arguments<T>& in) {
  std::vector<T> y(in.a.size());
  lw::support::Require(function.Call({}, View(in.a), View(in.b), View(y)));
  return y;
}

/// Shares chunks between threads, shows progress, and prints the result.
bool Report(const Subject& subject, const char* type, const char* method, uint32_t chunks,
            const std::function<void(uint32_t, Worst&)>& check) {
  const char* name = subject.name.c_str();
  std::vector<Worst> worsts(std::max(1U, std::thread::hardware_concurrency()));
  std::atomic<uint32_t> next = 0;
  std::vector<std::future<void>> threads;
  threads.reserve(worsts.size());
  for (Worst& worst : worsts) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (uint32_t chunk = next++; chunk < chunks; chunk = next++) {
        if (chunks >= 100 && chunk % (chunks / 50) == 0) {
          std::fprintf(stderr, "%-15s%s %3u%%\r", name, type, chunk * 100 / chunks);
        }
        check(chunk, worst);
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  const Worst worst = std::ranges::max(worsts, {}, &Worst::error);
  const bool ok = worst.error <= subject.bound;
  std::printf("%-15s%s  %-8s%6.3f %-5s bound %-5g%-7s at %a", name, type, method, worst.error,
              subject.unit, subject.bound, ok ? "ok" : "FAILED", worst.a);
  subject.arguments == 2 ? std::printf(", %a\n", worst.b) : std::printf("\n");
  std::fflush(stdout);
  return ok;
}

/// A quicker form's error is at most the precise one's bound plus the steps between the two, if
/// they share an exponent. So few of its results need the slow reference.
bool SweepEveryF32(const MathFunction& function) {
  constexpr uint32_t kChunk = 1 << 13;
  const MathFunction& precise = *lw::support::FindMathFunction(function.name);
  return Report(
      SubjectOf(function), "f32", "all", UINT32_MAX / kChunk + 1,
      [&](uint32_t chunk, Worst& worst) {
        Arguments<float> in = {std::vector<float>(kChunk), {}};
        for (uint32_t i = 0; i < kChunk; ++i) in.a[i] = std::bit_cast<float>(chunk * kChunk + i);
        const std::vector<float> y = Apply(function, in), near = function.tier > 1
                                                                     ? Apply(precise, in)
                                                                     : std::vector<float>();
        if (!near.empty() && worst.error >= precise.max_ulp &&
            std::ranges::equal(std::as_bytes(std::span(y)), std::as_bytes(std::span(near))))
          return;
        for (uint32_t i = 0; i < kChunk; ++i) {
          if (!near.empty()) {
            const auto ours = std::bit_cast<int32_t>(y[i]),
                       theirs = std::bit_cast<int32_t>(near[i]);
            const bool is_screened =
                (ours ^ theirs) >> 23 == 0 && (ours == theirs || std::isnormal(near[i]));
            if (is_screened && std::abs(ours - theirs) + precise.max_ulp <= worst.error) continue;
          }
          worst.Add(UlpError(y[i], function.for_f32(in.a[i], 0)), in.a[i], 0);
        }
      });
}

constexpr int64_t kSamplesInChunk = 5000;

uint32_t ChunksOf(int64_t samples) {
  return static_cast<uint32_t>((samples + kSamplesInChunk - 1) / kSamplesInChunk);
}

template <class T>
bool Sample(const MathFunction& function, int64_t samples) {
  return Report(SubjectOf(function), sizeof(T) == 4 ? "f32" : "f64", "sampled", ChunksOf(samples),
                [&](uint32_t chunk, Worst& worst) {
                  const Arguments<T> in =
                      lw::support::HardArguments<T>(function, chunk, kSamplesInChunk);
                  const std::vector<T> y = Apply(function, in);
                  for (size_t i = 0; i < y.size(); ++i)
                    worst.Add(UlpError(y[i], lw::sweep::Exact(function.name, in.a[i], in.b[i])),
                              in.a[i], in.b[i]);
                });
}

bool Sample(const BesselFunction& function, int64_t samples) {
  return Report({std::string(function.name), 2, 1, "e-12"}, "f64", "sampled", ChunksOf(samples),
                [&](uint32_t chunk, Worst& worst) {
                  const Arguments<double> in = lw::support::BesselArguments(chunk, kSamplesInChunk);
                  std::vector<double> y(in.a.size());
                  lw::support::Require(function.call({}, View(in.a), View(in.b), View(y), {}));
                  for (size_t i = 0; i < y.size(); ++i)
                    worst.Add(function.ErrorOf(y[i], in.a[i], in.b[i]) / lw::support::kBesselBound,
                              in.a[i], in.b[i]);
                });
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Checks every f32 input of one-argument functions against the C library's f64, and seeded "
      "hard cases of the rest against MPFR",
      "sweep");
  std::vector<std::string> names;
  for (const MathFunction& function : lw::support::BothTiers())
    names.push_back(SubjectOf(function).name);
  for (const BesselFunction& function : lw::support::BesselFunctions())
    names.emplace_back(function.name);
  bool quick = false;
  int64_t samples = 0;
  app.add_option("FUNCTION", names, "By default, all. A quicker form is NAME,quick")
      ->check(CLI::IsMember(std::vector(names)));
  app.add_flag("--quick", quick, "Sample every function");
  app.add_option("--samples", samples, "How many hard cases")->check(CLI::PositiveNumber);
  lw::support::Parse(app, argc, argv);
  if (samples == 0) samples = quick ? 20000 : 2000000;
  bool ok = true;
  for (const std::string& name : names) {
    const MathFunction* precise = lw::support::FindMathFunction(name.substr(0, name.find(',')));
    if (precise == nullptr) {
      ok &= Sample(lw::support::FindBesselFunction(name), samples);
      continue;
    }
    const MathFunction function = precise->name == name ? *precise : precise->Quick();
    ok &= quick || function.arguments == 2 ? Sample<float>(function, samples)
                                           : SweepEveryF32(function);
    if (function.has_f64) ok &= Sample<double>(function, samples);
  }
  return ok ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return lanewise::support::RunCommand("sweep", Main, argc, argv); }
