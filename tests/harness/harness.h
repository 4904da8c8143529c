// Runs an op everywhere, so that its own test file needs only a reference and cases.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/array.h"
#include "harness/guarded.h"
#include "lanewise/lanewise.hpp"
#include "support/mirror.h"

namespace lanewise::test {

using support::Mirror;
using Inputs = std::span<const Tensor>;
/// The tensors are the device's. An op takes any others there through a `Mirror`.
using Op = std::function<Status(DeviceRef device, Inputs in, const Tensor& out)>;

/// Which ISA levels an op is built for: those that change float code, those that add dot
/// instructions for bytes too, or none, if it is plain C++.
enum class Levels { kFloats, kBytes, kNone };

struct Case {
  std::vector<Typed> inputs;
  Typed output;  ///< What the output holds before the call.
  Op op;
  bool in_place = false;  ///< The output may be the first input.
  uint64_t seed = 0;      ///< For layouts and thread counts.
  Levels levels = Levels::kFloats;
};

/// Runs the op on each ISA and GPU, with one and several threads, on dense and random layouts
/// against guard pages, with pooled scratch and with exactly the workspace that a dry run asks for.
/// Checks that the forced ISA ran and that every run gave the same bits, and returns them.
Typed RunEverywhere(const Case& test_case);

/// For an op from x to y of the same shape, which may run in place. `others` follow x in `in`.
std::vector<float> MapEverywhere(const Typed& x, const Op& op, uint64_t seed = 0,
                                 const std::vector<Typed>& others = {});

/// The ISAs to test, best first: all of this CPU's, or those in `LANEWISE_TEST_ISAS`; or the one
/// that `LANEWISE_TEST_EMULATED` names, which `emulator.h` runs if the CPU cannot.
std::vector<std::string> TestIsas();

/// Calls `body` with a device for each of those.
void ForEachIsa(size_t threads, const std::function<void(DeviceRef)>& body);

/// Calls `body` for each seed below `count`, naming the seed in any failure.
void ForEachSeed(uint64_t count, const std::function<void(Random&, uint64_t seed)>& body);

::testing::AssertionResult Ok(const Status& status);
::testing::AssertionResult Refused(const Status& status, std::string_view cause,
                                   lw_status code = LW_INVALID_ARGUMENT);

/// A tensor of zeros that faults if written: the output of a call that must be refused.
class Untouchable {
 public:
  explicit Untouchable(const Shape& shape, lw_dtype dtype = LW_F32)
      : guarded_({Array::Filled(shape, 0), dtype}, DenseStrides(shape),
                 GuardedBytes::Against::kEnd) {
    guarded_.MakeReadOnly();
  }
  operator const Tensor&() const { return guarded_.tensor(); }
  const Tensor* get() const { return &guarded_.tensor(); }

 private:
  GuardedTensor guarded_;
};

}  // namespace lanewise::test
