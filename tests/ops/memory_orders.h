// The layouts that have routes of their own, which random strides seldom give to x and y at once.
#pragma once

#include <algorithm>
#include <deque>

#include "harness/harness.h"
#include "harness/pools.h"

namespace lanewise::test {

enum class Order { kRowMajor, kPadded, kColumnMajor, kChannelsLast };

inline Shape StridesIn(Order order, const Shape& shape) {
  Shape axes(shape.size()), strides(shape.size());  // The first are innermost first.
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (order == Order::kColumnMajor) std::ranges::reverse(axes);
  if (order == Order::kChannelsLast && shape.size() > 2)
    std::rotate(axes.begin(), axes.end() - 2, axes.end() - 1);
  int64_t stride = 1;
  for (const int64_t axis : axes) {
    strides[axis] = stride;
    stride = stride * shape[axis] + (order == Order::kPadded ? 1 : 0);
  }
  return strides;
}

/// `RunEverywhere`. Then the first input and the output take each usual order in memory, on 1, 2
/// and 64 tasks, and must give the same bits.
inline Typed RunInEveryOrder(const Case& test_case) {
  using enum Order;
  Typed want = RunEverywhere(test_case);
  const auto run = [&](DeviceRef base, Order from, Order to, size_t tasks) {
    SCOPED_TRACE(::testing::Message() << "order " << static_cast<int>(from) << " to "
                                      << static_cast<int>(to) << ", " << tasks << " task(s)");
    std::deque<GuardedTensor> placed;
    const auto place = [&](const Typed& array, Order order) -> GuardedTensor& {
      return placed.emplace_back(
          array, StridesIn(order, array.shape),
          tasks == 2 ? GuardedBytes::Against::kStart : GuardedBytes::Against::kEnd);
    };
    std::vector<Tensor> in;
    in.reserve(test_case.inputs.size());
    for (const Typed& array : test_case.inputs)
      in.push_back(place(array, in.empty() ? from : kRowMajor).tensor());
    const bool in_place = test_case.in_place && from == to && tasks == 2;
    const GuardedTensor& out = in_place ? placed.front() : place(test_case.output, to);
    BorrowedDevice device;
    ASSERT_TRUE(Ok(device.borrow(base, {.parallel_for = ReversedPool(tasks)})));
    ASSERT_TRUE(Ok(test_case.op(device, in, out.tensor())));
    EXPECT_TRUE(out.GapsAreUntouched());
    EXPECT_TRUE(SameValues(out.Read(), want));
  };
  ForEachIsa(1, [&](DeviceRef base) {
    for (const auto& [from, to] : {std::pair{kColumnMajor, kColumnMajor},
                                   {kColumnMajor, kRowMajor},
                                   {kRowMajor, kColumnMajor},
                                   {kChannelsLast, kChannelsLast},
                                   {kChannelsLast, kPadded},
                                   {kPadded, kRowMajor}}) {
      for (const size_t tasks : {1, 2, 64}) run(base, from, to, tasks);
    }
  });
  return want;
}

}  // namespace lanewise::test
