#include "lanewise/dlpack.h"

#include <cstring>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

TEST(Dlpack, RoundTripsEveryElementType) {
  const float value = 0;
  for (lw_dtype dtype = LW_F32; dtype <= LW_BOOL; ++dtype) {
    Tensor tensor(&value, {2, 3}, {-1, 2});
    tensor.dtype = dtype;
    tensor.location = {LW_CUDA, 3};
    const DLTensor exported = lw_tensor_to_dlpack(&tensor);
    EXPECT_EQ(exported.device.device_type, kDLCUDA);
    const lw_tensor back = lw_tensor_from_dlpack(&exported);
    EXPECT_EQ(std::memcmp(&back, static_cast<lw_tensor*>(&tensor), sizeof back), 0) << dtype;
  }
}

TEST(Dlpack, FollowsOffsetsAndImpliedStrides) {
  std::vector<float> values = {9, 1, 1, 5, 5};
  int64_t shape[] = {2, 2};
  DLTensor source = {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 4};
  const Tensor x = lw_tensor_from_dlpack(&source);
  ASSERT_TRUE(Ok(softmax({}, x, x)));
  EXPECT_TRUE(SameBits(values, {9, 0.5f, 0.5f, 0.5f, 0.5f}));

  source.device.device_type = kDLVulkan;
  EXPECT_TRUE(Refused(softmax({}, lw_tensor_from_dlpack(&source), x), "x is on unknown:0"));
  source.dtype.lanes = 4;
  EXPECT_TRUE(Refused(softmax({}, lw_tensor_from_dlpack(&source), x), "no element type"));
}

}  // namespace
}  // namespace lanewise::test
