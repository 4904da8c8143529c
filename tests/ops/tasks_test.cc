// A call of about 100 microseconds must give work to at least 16 threads, in its main steps.
#include "harness/tasks.h"

#include "ops/memory_orders.h"

namespace lanewise::test {
namespace {

class Ones : public GuardedTensor {
 public:
  explicit Ones(const Shape& shape, lw_dtype dtype = LW_F32, Order order = Order::kRowMajor)
      : GuardedTensor({Array::Filled(shape, 1), dtype}, StridesIn(order, shape),
                      GuardedBytes::Against::kEnd) {}
  operator const Tensor&() const { return tensor(); }
};

TEST(TasksAtScale, FollowAnElementsCost) {
  const Ones doubles({20000}, LW_F64), floats({90000}), square({500, 500}),
      transposed({500, 500}, LW_F32, Order::kColumnMajor);
  EXPECT_GE(FewestTasks([&](DeviceRef d) { return pow(d, doubles, doubles, doubles); }), 16);
  EXPECT_GE(FewestTasks([&](DeviceRef d) { return gelu(d, floats, floats); }), 16);
  EXPECT_GE(FewestTasks([&](DeviceRef d) { return exp(d, transposed, square); }), 16);
  const Ones x({700, 1000}), codes({700, 1000}, LW_U8), scale({});
  EXPECT_GE(FewestTasks([&](DeviceRef d) { return quantize_linear(d, x, scale, codes); }), 16);
  const Ones few({1000});
  EXPECT_EQ(FewestTasks([&](DeviceRef d) { return pow(d, few, few, few); }), 1);
}

TEST(TasksAtScale, ShareRowsThatAreFewOrInterleaved) {
  for (const Shape& shape :
       {Shape{64, 4090}, Shape{3, 100000}, Shape{1000, 400}, Shape{20000, 16}}) {
    for (const Order order : {Order::kRowMajor, Order::kColumnMajor}) {
      SCOPED_TRACE(::testing::Message()
                   << shape[0] << " rows in order " << static_cast<int>(order));
      const Ones x(shape, LW_F32, order), y(shape, LW_F32, Order::kColumnMajor);
      EXPECT_GE(FewestTasks([&](DeviceRef d) { return softmax(d, x, x); }), 16);
      EXPECT_GE(FewestTasks([&](DeviceRef d) { return softmax(d, x, y); }), 16);
      EXPECT_GE(FewestTasks([&](DeviceRef d) { return layer_norm(d, x, x); }), 16);
      EXPECT_GE(FewestTasks([&](DeviceRef d) { return layer_norm(d, x, y); }), 16);
    }
  }
}

TEST(TasksAtScale, CutAProductAlongWhicheverAxisItHas) {
  const Shape sizes[] = {{1, 1, 1, 700000}, {1, 16, 16, 30000}, {1, 1, 64, 20000},
                         {1, 1, 768, 3072}, {1, 170, 170, 170}, {1, 60000, 3, 3},
                         {6000, 1, 1, 128}, {8000, 4, 4, 4}};
  for (const Shape& size : sizes) {
    for (const Order order : {Order::kRowMajor, Order::kColumnMajor}) {
      const Ones a({size[0], size[1], size[3]}), c({size[0], size[1], size[2]});
      const bool by_columns = order == Order::kColumnMajor;
      const Ones b({size[0], size[by_columns ? 2 : 3], size[by_columns ? 3 : 2]});
      const Tensor weights = by_columns ? b.tensor().transposed() : b.tensor();
      EXPECT_GE(MostTasks([&](DeviceRef d) { return gemm(d, a, weights, c); }), 16)
          << ::testing::PrintToString(size) << (by_columns ? ", by columns" : "");
    }
  }
}

TEST(TasksAtScale, ShareOneQuerysKeys) {
  const Ones q({1, 128}), keys({4096, 128}), y({1, 128});
  EXPECT_EQ(TasksOf([&](DeviceRef d) { return attention(d, q, keys, keys, y); }),
            std::vector<size_t>(2, 16));
}

TEST(TasksAtScale, SampleEncodeAndWriteEachChunkOfAStream) {
  constexpr int64_t kCount = 1 << 20;
  Random random(1);
  std::vector<int32_t> symbols(kCount);
  for (int32_t& symbol : symbols) symbol = static_cast<int32_t>(random.Int(-30, 30));
  const Array scale = Array::Filled({}, 20);
  const Tensor scales = scale.tensor(), tensor(symbols.data(), {kCount});
  std::vector<uint8_t> stream(2 * kCount);
  size_t bytes = 0;
  EXPECT_EQ(TasksOf([&](DeviceRef d) {
              return rans::encode(d, tensor, {.scales = &scales}, stream.data(), stream.size(),
                                  &bytes);
            }),
            std::vector<size_t>(3, 16));
  EXPECT_EQ(FewestTasks([&](DeviceRef d) {
              return rans::decode(d, stream.data(), bytes, {.scales = &scales}, tensor);
            }),
            16);
}

}  // namespace
}  // namespace lanewise::test
