// The one program to take to a machine with a GPU.
#include <gtest/gtest.h>

#include "bench/gpu/bench.h"
#include "support/command.h"
#include "support/machine.h"
#include "support/verify.h"

namespace {

int Main(int argc, char** argv) {
  using namespace lanewise;
  // The frozen files stay in the source tree.
  GTEST_FLAG_SET(filter, "-*Frozen*");
  GTEST_FLAG_SET(brief, true);
  ::testing::InitGoogleTest(&argc, argv);
  CLI::App app(
      "Checks every digest on the first GPU, and then times its kernels beside their peers",
      "lanewise_gpu");
  std::string only;
  bench::GpuOptions options;
  app.add_option("PART", only,
                 "digests or bench runs only that. test runs the whole suite, and takes "
                 "GoogleTest's flags. "
                 "rehearse runs the benchmarks once on tiny sizes, and prints no times")
      ->check(CLI::IsMember({"digests", "bench", "test", "rehearse"}));
  app.add_option("--filter", options.filter, "Time only the cases whose names hold this");
  support::Parse(app, argc, argv);
  std::string why;
  const std::vector<std::string> gpus = support::Gpus(&why);
  if (gpus.empty()) throw std::runtime_error(why);
  if (only == "test") return RUN_ALL_TESTS();
  bool ok =
      (!only.empty() && only != "digests") || support::VerifyAll(support::VerifyCases(), {gpus[0]});
  options.index = std::stol(gpus[0].substr(gpus[0].find(':') + 1));
  options.rehearses = only == "rehearse";
  if (only != "digests") ok &= bench::RunOnGpu(options) == 0;
  return ok ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return lanewise::support::RunCommand("lanewise_gpu", Main, argc, argv);
}
