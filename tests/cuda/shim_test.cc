#include "cuda/shim.h"

#include "harness/harness.h"

namespace lanewise::test {

class CudaKernels : public ::testing::Test {};

template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values)
      : count_(values.size()), memory_(count_ * sizeof(T)) {
    std::copy(values.begin(), values.end(), data());
  }
  T* data() const { return memory_.data<T>(); }
  std::vector<T> Read() const { return {data(), data() + count_}; }

 private:
  size_t count_;
  GuardedBytes memory_;
};

template <class Kernel, class... Arguments>
void Launch(Kernel kernel, Arguments... arguments) {
  LaunchOnHost(3, 64, [&] { kernel(arguments...); });
}

}  // namespace lanewise::test

#include "cuda/same_bits.h"
