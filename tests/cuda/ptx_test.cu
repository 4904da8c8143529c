// The instructions of cuda/ptx.h, on a GPU or in the shim. What each lane holds is checked against
// CUTLASS's description of it, which is independent of the PTX manual's that the shim follows.
#include "cuda/fixture.h"
#include "cuda/launch.h"

namespace lanewise::test {
namespace {

using namespace lw_internal;

/// CuTe's notation: the digits of an index, lowest first, each with its stride.
struct Mode {
  int extent, stride;
};
int Offset(int index, const std::vector<Mode>& modes) {
  int offset = 0;
  for (const Mode& mode : modes) offset += index % mode.extent * mode.stride, index /= mode.extent;
  return offset;
}

// From (lane, value) to a column-major index of a[16, k], b[8, k] or c[16, 8]. These are the
// figures of CUTLASS 4.2's SM80_16x8x32_S32S8S8S32_TN, whose first halves are those for k = 16.
int InA(int lane, int i) {
  return Offset(lane, {{4, 64}, {8, 1}}) + Offset(i, {{4, 16}, {2, 8}, {2, 256}});
}
int InB(int lane, int i) { return Offset(lane, {{4, 32}, {8, 1}}) + Offset(i, {{4, 8}, {2, 128}}); }
int InC(int lane, int i) { return Offset(lane, {{4, 32}, {8, 1}}) + Offset(i, {{2, 16}, {2, 8}}); }

struct alignas(16) Registers {
  uint32_t a[4], b[4], whole[4], half[4], loaded[4], early[4];
};

__global__ void RunInstructions(Registers* all) {
  __shared__ Quad<uint32_t> rows[kWarp];
  Registers& own = all[LaneIndex()];
  MultiplyBytes(own.a, own.b[0], own.b[1], own.whole);
  MultiplyBytes(own.a[0], own.a[1], own.b[0], own.half);
  CopyAsync<16>(&rows[LaneIndex()], own.a);
  CommitCopies();
  WaitForCopies<1>();
  for (int i = 0; i < 4; ++i) own.early[i] = rows[LaneIndex()].of[i];
  WaitForCopies<0>();
  __syncwarp();
  LoadMatrices(&rows[LaneIndex()], own.loaded);
}

TEST_F(Cuda, HoldsFragmentsAsCutlassDescribesThem) {
  Random random(1);
  int8_t a[16 * 32], b[8 * 32];
  for (int8_t& x : a) x = static_cast<int8_t>(random.Int(-128, 127));
  for (int8_t& x : b) x = static_cast<int8_t>(random.Int(-128, 127));
  std::vector<Registers> lanes(kWarp);
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 16; ++i) reinterpret_cast<int8_t*>(lanes[lane].a)[i] = a[InA(lane, i)];
    for (int i = 0; i < 8; ++i) reinterpret_cast<int8_t*>(lanes[lane].b)[i] = b[InB(lane, i)];
    for (int i = 0; i < 4; ++i) lanes[lane].whole[i] = lanes[lane].half[i] = 1000 * InC(lane, i);
  }
  const size_t bytes = kWarp * sizeof(Registers);
  void* there = nullptr;
  ASSERT_TRUE(Ok(allocate(gpu, bytes, there)));
  ASSERT_TRUE(Ok(copy(gpu, lanes.data(), there, bytes)));
  cudaLaunchConfig_t config = {};
  config.gridDim = 1;
  config.blockDim = kWarp;
  ASSERT_EQ(cudaLaunchKernelEx(&config, RunInstructions, static_cast<Registers*>(there)),
            cudaSuccess);
  ASSERT_TRUE(Ok(copy(gpu, there, lanes.data(), bytes)));
  free(gpu, there);
  ASSERT_TRUE(Ok(synchronize(gpu)));

  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int at = InC(lane, i);
      int sum = 1000 * at;
      for (int k = 0; k < 32; ++k) {
        if (k == 16) {
          EXPECT_EQ(static_cast<int>(lanes[lane].half[i]), sum) << lane;
        }
        sum += a[at % 16 + 16 * k] * b[at / 16 + 8 * k];
      }
      EXPECT_EQ(static_cast<int>(lanes[lane].whole[i]), sum) << lane;
      // SM75_U32x4_LDSM_N gives a lane the 32 bits from here on, of the 128 that each lane names.
      const int bit = 32 * lane + 1024 * i;
      EXPECT_EQ(lanes[lane].loaded[i], lanes[bit / 128].a[bit % 128 / 32]) << lane;
#ifdef LANEWISE_HAS_SHIM
      EXPECT_EQ(lanes[lane].early[i], 0xFFFFFFFF) << "a copy landed before it was waited for";
#endif
    }
  }
}

}  // namespace
}  // namespace lanewise::test
