#include "cuda/shim.h"

#include "harness/harness.h"

namespace lanewise::test {

class CudaKernels : public ::testing::Test {
 protected:
  template <class Kernel, class... Arguments>
  static std::vector<float> Launch(const std::vector<float>& x, Kernel kernel,
                                   Arguments... arguments) {
    const GuardedTensor memory({{std::ssize(x)}, x}, {1}, GuardedBytes::Against::kEnd);
    auto* data = static_cast<float*>(memory.tensor().data);
    LaunchOnHost(3, 64, [&] { kernel(data, data, arguments...); });
    return memory.Read();
  }
};

}  // namespace lanewise::test

#include "cuda/same_bits.h"
