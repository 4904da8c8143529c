// Compiled once against each copy's headers, with COPY naming it.
#include <lanewise/lanewise.hpp>

#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)

float NAME(COPY, Softmax)() {
  float values[] = {3, 3};
  lanewise::Device device;
  const lanewise::Tensor x(values, {2});
  return device.create().ok() && lanewise::softmax(device, x, x).ok() ? values[0] : 0;
}

bool NAME(COPY, Fail)() { return !lanewise::exp({}, {}, {}).ok(); }

const char* NAME(COPY, Error)() { return lw_last_error(); }
