#include "harness/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "harness/emulator.h"
#include "harness/tunings.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

using Against = GuardedBytes::Against;

struct Setting {
  bool threaded;
  bool dense;
  bool planned;  // Scratch comes from a workspace.
  bool in_place;
  Against against;
};

constexpr Setting kSettings[] = {
    {false, true, true, false, Against::kEnd},
    {true, true, false, true, Against::kStart},
    {false, false, false, true, Against::kStart},
    {true, false, true, false, Against::kEnd},
};

bool IsEmulated(const std::string& isa) {
  const char* name = std::getenv("LANEWISE_TEST_EMULATED");
  return name != nullptr && name == isa && std::ranges::count(support::Isas(), isa) == 0;
}

/// The builds that may serve a level. An op runs the one below where it has none for that.
std::set<std::string> KernelIsas(const std::string& isa, Levels levels) {
  struct Builds {
    const char *floats, *bytes;
    std::set<std::string> for_some_products = {};
  };
  static const std::map<std::string, Builds> kOthers = {
#ifdef __aarch64__
      {"portable", {"neon", "neon"}},
#endif
      {"avx2_vnni", {"avx2", "avx2_vnni"}},
      {"avx512_dot", {"avx512", "avx512_dot"}},
      {"avx512_vnni", {"avx512", "avx512_dot", {"avx512_vnni"}}},
      {"avx512_bf16", {"avx512", "avx512_dot", {"avx512_vnni"}}},
      {"amx", {"avx512", "avx512_dot", {"avx512_vnni", "amx"}}},
      {"neon_dot", {"neon", "neon_dot"}},
      {"neon_i8mm", {"neon", "neon_dot", {"neon_i8mm"}}},
      {"sve2", {"sve", "sve"}},
      {"sve_i8mm", {"sve", "sve", {"neon_i8mm", "sve_i8mm"}}},
      {"sme", {"neon", "neon_dot", {"neon_i8mm", "sme"}}},
      {"sme2", {"neon", "neon_dot", {"neon_i8mm", "sme2"}}},
      {"rvv_zvfh", {"rvv", "rvv", {"rvv_zvfh"}}}};
  if (isa.starts_with("cuda")) return {"cuda"};
  if (isa == "amx" && IsEmulated(isa)) return {"avx2", "amx"};
  const auto found = kOthers.find(isa);
  if (found == kOthers.end()) return {isa};
  std::set<std::string> names = found->second.for_some_products;
  names.insert(levels == Levels::kFloats ? found->second.floats : found->second.bytes);
  return names;
}

[[maybe_unused]] bool IsAtScale() {
  const auto* suite = ::testing::UnitTest::GetInstance()->current_test_suite();
  return suite != nullptr && std::string_view(suite->name()).ends_with("AtScale");
}

/// The shim is too slow for the largest cases.
std::vector<std::string> TestGpus() {
#ifdef LANEWISE_HAS_SHIM
  if (IsAtScale()) return {};
#endif
  static const std::vector<std::string> gpus = support::Gpus();
  return gpus;
}

Device MakeDevice(const std::string& isa, size_t threads) {
  Device device;
  const char* const base = isa.starts_with("rvv") ? "rvv" : "avx2";
  EXPECT_TRUE(Ok(support::CreateDevice(IsEmulated(isa) ? base : isa, threads, device)));
  if (IsEmulated(isa)) {
    EmulateMissingInstructions();
    ForceIsa(device, isa);
  }
  return device;
}

size_t PlanWorkspace(DeviceRef device, const Op& op, std::vector<Tensor> in, Tensor out) {
  for (Tensor& tensor : in) tensor.data = nullptr;
  out.data = nullptr;
  Report report;
  BorrowedDevice planner;
  EXPECT_TRUE(Ok(planner.borrow(device, {.report = &report, .dry_run = 1})));
  EXPECT_TRUE(Ok(op(planner, in, out)));
  return report.workspace_bytes;
}

void RunOnce(const Case& test_case, const std::string& isa, const Setting& setting, Random& random,
             std::optional<Typed>& first) {
  const size_t threads = setting.threaded ? random.Int(2, 7) : 1;
  const bool in_place = setting.in_place && test_case.in_place;
  ::testing::Message trace;
  trace << isa << ", " << threads << " thread(s)" << (in_place ? ", in place" : "");

  std::deque<GuardedTensor> placed;
  const auto place = [&](const Typed& array) -> GuardedTensor& {
    const Shape strides =
        setting.dense ? DenseStrides(array.shape) : RandomStrides(random, array.shape);
    trace << ", shape " << ::testing::PrintToString(array.shape) << " by "
          << ::testing::PrintToString(strides);
    return placed.emplace_back(array, strides, setting.against);
  };
  const Device device = MakeDevice(isa, threads);
  trace << ", " << ForceTuning(device, test_case.seed + static_cast<uint64_t>(&setting - kSettings))
        << " tuning";
  Mirror on(device);
  std::vector<Tensor> in;
  for (const Typed& array : test_case.inputs) {
    GuardedTensor& input = place(array);
    if (!in_place || !in.empty()) input.MakeReadOnly();
    in.push_back(on(input.tensor()));
  }
  const GuardedTensor& out = in_place ? placed.front() : place(test_case.output);
  SCOPED_TRACE(trace);

  const Tensor& result = on(out.tensor());
  const size_t bytes = setting.planned ? PlanWorkspace(device, test_case.op, in, result) : 0;
  const GuardedBytes workspace(bytes);
  std::fill_n(workspace.data(), bytes, std::byte{0xFF});
  Report report;
  BorrowedDevice watched;
  ASSERT_TRUE(Ok(
      watched.borrow(device, {.workspace = setting.planned ? on(workspace.data(), bytes) : nullptr,
                              .workspace_bytes = bytes,
                              .report = &report})));
  ASSERT_TRUE(Ok(on.Finish(test_case.op(watched, in, result))));

  if (!test_case.output.values.empty() && test_case.levels != Levels::kNone) {
    EXPECT_TRUE(KernelIsas(isa, test_case.levels).contains(report.isa)) << report.isa;
  }
  EXPECT_TRUE(out.GapsAreUntouched());
  EXPECT_FALSE(isa == "amx" && HoldsTiles());
  if (first.has_value()) {
    EXPECT_TRUE(SameValues(out.Read(), *first));
  } else {
    first = out.Read();
  }
}

}  // namespace

Typed RunEverywhere(const Case& test_case) {
  Random random(test_case.seed);
  std::optional<Typed> first;
  for (const std::string& isa : TestIsas()) {
    for (const Setting& setting : kSettings) RunOnce(test_case, isa, setting, random, first);
  }
  // Plans follow a GPU's size, so where there are several they take turns.
  for (size_t i = 0; i < std::size(kSettings) && !TestGpus().empty(); ++i)
    RunOnce(test_case, TestGpus()[(i + test_case.seed) % TestGpus().size()], kSettings[i], random,
            first);
  return first.value_or(test_case.output);
}

std::vector<float> MapEverywhere(const Typed& x, const Op& op, uint64_t seed,
                                 const std::vector<Typed>& others) {
  std::vector<Typed> inputs = {x};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return RunEverywhere({inputs, {Array::Filled(x.shape, -12345), x.dtype}, op, true, seed})
      .Floats()
      .values;
}

std::vector<std::string> TestIsas() {
  if (const char* only = std::getenv("LANEWISE_TEST_EMULATED")) return {only};
  std::vector<std::string> isas = support::Isas();
  if (const char* wanted = std::getenv("LANEWISE_TEST_ISAS")) {
    const std::string list = std::string(" ").append(wanted).append(" ");
    std::erase_if(isas, [&](const std::string& isa) {
      return list.find(std::string(" ").append(isa).append(" ")) == std::string::npos;
    });
  }
#ifdef __SANITIZE_ADDRESS__
  // Large cases test the planning, which ISAs share, and emulated multiply-adds are slow here.
  if (IsAtScale() && isas.size() > 1) std::erase(isas, "portable");
#endif
  EXPECT_FALSE(isas.empty()) << "LANEWISE_TEST_ISAS names no ISA of this CPU";
  return isas;
}

void ForEachIsa(size_t threads, const std::function<void(DeviceRef)>& body) {
  for (const std::string& isa : TestIsas()) {
    SCOPED_TRACE(::testing::Message() << isa << ", " << threads << " thread(s)");
    body(MakeDevice(isa, threads));
  }
}

void ForEachSeed(uint64_t count, const std::function<void(Random&, uint64_t)>& body) {
  for (uint64_t seed = 0; seed < count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Random random(~seed);
    body(random, seed);
  }
}

::testing::AssertionResult Ok(const Status& status) {
  if (status.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << status.message();
}

::testing::AssertionResult Refused(const Status& status, std::string_view cause, lw_status code) {
  if (status.code() == code &&
      std::string_view(status.message()).find(cause) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << status.code() << ": " << status.message();
}

}  // namespace lanewise::test
