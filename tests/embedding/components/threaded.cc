#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <lanewise/tbb.hpp>
#include <vector>

int main() {
  lanewise::Device cpu;
  std::vector<float> values(200000);
  const lanewise::Tensor x(values.data(), {100000, 2});
  if (!cpu.create({.parallel_for = lanewise::tbb_parallel_for()}).ok()) return 1;
  if (!lanewise::softmax(cpu, x, x).ok()) return 1;
  std::printf("%g\n", values.back());
}
