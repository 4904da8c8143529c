// The one program to take to a machine with a GPU.
#include <gtest/gtest.h>

#include <cstdio>
#include <string_view>

#include "gpu/bench.h"
#include "support/machine.h"

int main(int argc, char** argv) {
  // The frozen files stay in the source tree.
  GTEST_FLAG_SET(filter, "-*Frozen*");
  GTEST_FLAG_SET(brief, true);
  ::testing::InitGoogleTest(&argc, argv);
  const std::string_view only = argc > 1 ? argv[1] : "";
  if (argc > 2 || (argc == 2 && only != "test" && only != "bench" && only != "rehearse")) {
    std::fputs(
        "usage: lanewise_gpu [test | bench | rehearse] [--gtest_...]\n"
        "Runs the tests on the CPU and every GPU, and then the benchmarks on the first GPU.\n"
        "rehearse runs the benchmarks once on tiny sizes, and prints no times.\n",
        stderr);
    return 2;
  }
  if (std::string why; lanewise::support::Gpus(&why).empty()) {
    std::fprintf(stderr, "lanewise_gpu: %s\n", why.c_str());
    return 1;
  }
  const bool passed = (!only.empty() && only != "test") || RUN_ALL_TESTS() == 0;
  const bool timed = only == "test" || lanewise::bench::RunOnGpu(only == "rehearse");
  return passed && timed ? 0 : 1;
}
