// The library in someone else's process: their threads, stacks and floating-point modes.
#include <pthread.h>

#include "harness/float_mode.h"
#include "harness/packed.h"
#include "harness/pools.h"
#include "support/machine.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

using support::VerifyCase;

void ExpectRecordedDigests(DeviceRef device) {
  for (const VerifyCase& verify_case : support::VerifyCases()) {
    support::Digest digest;
    EXPECT_TRUE(Ok(verify_case.run(verify_case.op, device, digest)));
    EXPECT_EQ(digest.text(), verify_case.recorded) << verify_case.op;
  }
}

TEST(Guest, ServesManyCallersAtOnceOnSmallStacks) {
  Device device;
  ASSERT_TRUE(Ok(device.create()));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, size_t{128} * 1024), 0);
  const auto call = [](void* shared) -> void* {
    ExpectRecordedDigests(*static_cast<Device*>(shared));
    return nullptr;
  };
  pthread_t threads[4];
  for (pthread_t& thread : threads)
    ASSERT_EQ(pthread_create(&thread, &attributes, call, &device), 0);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// The deepest that `body` reaches into a new thread's stack.
size_t StackUse(std::function<void()> body) {
  constexpr size_t kBytes = size_t{1} << 20;
  const GuardedBytes stack(kBytes, GuardedBytes::Against::kStart);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), kBytes);
  const auto call = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread;
  EXPECT_EQ(pthread_create(&thread, &attributes, call, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  size_t untouched = 0;
  while (stack.data<char>()[untouched] == 0) ++untouched;
  return kBytes - untouched;
}

TEST(Guest, UsesUnder32KibOfStack) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizer pads every frame";
#endif
  const size_t idle = StackUse([] {});
  ForEachIsa(1, [&](DeviceRef base) {
    // Tasks that run on the calling thread add their frames to the call's.
    BorrowedDevice device;
    ASSERT_TRUE(Ok(device.borrow(base, {.parallel_for = SerialPool(2)})));
    const std::vector<double> ones(40000, 1), room(40000);
    const auto view = [](const std::vector<double>& memory, lw_dtype dtype, int64_t length) {
      const int64_t shape[] = {40000 / length, length};
      return Tensor(lw_dense_tensor(memory.data(), dtype, 2, shape));
    };
    const auto expect = [&](const char* name, const std::function<Status()>& call) {
      EXPECT_TRUE(Ok(call())) << name;  // This also resolves the C library's symbols.
      EXPECT_LT(StackUse([&] { (void)call(); }) - idle, 32 * 1024) << name;
    };
    for (const int64_t length : {8, 200, 40000}) {
      const Tensor x = view(ones, LW_F32, length), y = view(room, LW_F32, length);
      expect("softmax", [&] { return softmax(device, x, y); });
      expect("columns", [&] { return softmax(device, x, y, {.axis = 0}); });
      expect("layer_norm", [&] { return layer_norm(device, x, y); });
      expect("strips", [&] { return layer_norm(device, x.transposed(), y.transposed()); });
    }
    for (const lw_dtype dtype : {LW_F16, LW_F64}) {
      const Tensor a = view(ones, dtype, 20), c = view(room, dtype, 20);
      Tensor b = a;
      b.shape[0] = 20;
      expect("gemm", [&] { return gemm(device, a, b, c, {.bias = &a, .activation = LW_GELU}); });
      expect("small gemm", [&] { return gemm(device, a, b.transposed(), c); });
      expect("split gemm", [&] {
        return gemm(device, a.transposed(), a,
                    Tensor(lw_dense_tensor(room.data(), dtype, 2, b.shape)),
                    {.activation = LW_GELU});
      });
      expect("pow", [&] { return pow(device, a.transposed(), a.transposed(), c.transposed()); });
      expect("tiles",
             [&] { return pow(device, a.transposed(), a.transposed(), view(room, dtype, 2000)); });
    }

    const std::vector<double> zeros(40000);
    const auto zero = [&](lw_dtype dtype, const Shape& shape) {
      return Tensor(
          lw_dense_tensor(zeros.data(), dtype, static_cast<int32_t>(shape.size()), shape.data()));
    };
    const Packed weights([&](void* to, size_t& bytes, Tensor& packed) {
      return quantize({}, zero(LW_F32, {20, 20}), to, bytes, packed);
    });
    const Packed filter([&](void* to, size_t& bytes, Tensor& packed) {
      return pack_filter({}, zero(LW_I8, {64, 1, 1, 8}), to, bytes, packed);
    });
    const Tensor a = view(ones, LW_F16, 20), c = view(room, LW_F16, 20), bias = zero(LW_F16, {});
    expect("quantised gemm", [&] { return gemm(device, a, weights.tensor(), c, {.bias = &a}); });
    const Tensor keys = zero(LW_F16, {20, 20});
    expect("attention", [&] { return attention(device, a, keys, keys, c, {.mask = &a}); });
    const Tensor y(reinterpret_cast<const float*>(room.data()), {1, 20, 20, 64});
    expect("conv2d", [&] {
      return conv2d(device, zero(LW_U8, {1, 20, 20, 8}), filter.tensor(), y,
                    {.bias = &bias, .residual = &bias});
    });
    const Tensor scales = zero(LW_F16, {2, 8200}),
                 symbols(reinterpret_cast<const int32_t*>(room.data()), {8200});
    std::vector<uint8_t> stream(999);
    size_t bytes = stream.size();
    expect("rans::encode", [&] {
      return rans::encode(device, zero(LW_I32, {8200}), {.scales = &scales}, stream.data(), bytes,
                          &bytes, {.states = 16, .chunk = 4096});
    });
    expect("rans::decode", [&] {
      return rans::decode(device, stream.data(), bytes, {.scales = &scales}, symbols);
    });
  });
}

TEST(Guest, IgnoresAndKeepsTheCallersFloatMode) {
  Random random(1);
  const Array x = Array::Uniform(random, {130, 520}, -104, 2);
  const Array tiny = Array::Uniform(random, {520, 32}, -1e-40f, 1e-40f);
  const auto run = [&](DeviceRef device) {
    std::vector<float> all(3 * x.values.size() + size_t{130} * 32);
    const auto part = [&](size_t i, int64_t cols) {
      return Tensor(&all[i * x.values.size()], {130, cols});
    };
    EXPECT_TRUE(Ok(exp(device, x.tensor(), part(0, 520))));
    EXPECT_TRUE(Ok(softmax(device, x.tensor(), part(1, 520))));
    EXPECT_TRUE(Ok(layer_norm(device, x.tensor(), part(2, 520))));
    EXPECT_TRUE(Ok(gemm(device, x.tensor(), tiny.tensor(), part(3, 32))));
    return all;
  };
  const std::vector<float> want = run({});
  const std::vector<float> normal = HostileFloatMode::Signature();
  for (const size_t threads : {1, 3}) {
    ForEachIsa(threads, [&](DeviceRef device) {
      const HostileFloatMode mode;
      const std::vector<float> hostile = HostileFloatMode::Signature();
      ASSERT_FALSE(SameBits(hostile, normal));
      EXPECT_TRUE(SameBits(run(device), want));
      EXPECT_TRUE(SameBits(HostileFloatMode::Signature(), hostile));
    });
  }
}

}  // namespace
}  // namespace lanewise::test
