// Mish is x tanh(softplus(x)). Each example fuses it into one pass, and checks that against three.
#pragma once

#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <vector>

/// The exit status. `fused` works in place, on whole vectors.
inline int CompareWithThreePasses(void (*fused)(float* x, size_t count)) {
  namespace lw = lanewise;
  std::vector<float> x(4096), y(x.size());
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) / 128 - 16;
  const lw::Tensor in(x.data(), {std::ssize(x)}), out(y.data(), {std::ssize(y)});
  if (!lw::softplus({}, in, out).ok() || !lw::tanh({}, out, out, {.ulp = 3.5}).ok() ||
      !lw::multiply({}, in, out, out).ok()) {
    std::fprintf(stderr, "%s\n", lw_last_error());
    return 1;
  }
  fused(x.data(), x.size());
  std::puts(x == y ? "One pass gives the bits of three." : "The results differ.");
  return x == y ? 0 : 1;
}
