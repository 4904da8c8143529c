// Which ISAs made-up processors get. `tools/dev cross` tries emulated ones.
#include <string>

#include "dispatch/isas.h"
#include "dispatch/tuning.h"
#include "harness/harness.h"
#include "os/macos/sysctl.h"

namespace lanewise::test {
namespace {

using lw_internal::RunsRvv;

bool Ratified() { return true; }
bool Draft() { return false; }
bool Traps() {
  ADD_FAILURE() << "a vector instruction ran where it may trap";
  return true;
}

TEST(Dispatch, TrustsHwprobeOverTheVBit) {
  EXPECT_TRUE(RunsRvv({.v_bit = true, .hwprobe_v = true}, Ratified));
  EXPECT_FALSE(RunsRvv({.v_bit = true, .hwprobe_v = false}, Traps));
}

TEST(Dispatch, TellsTheVectorDraftFromRvvWithoutHwprobe) {
  EXPECT_TRUE(RunsRvv({.v_bit = true, .hwprobe_v = std::nullopt}, Ratified));
  EXPECT_FALSE(RunsRvv({.v_bit = true, .hwprobe_v = std::nullopt}, Draft));
}

TEST(Dispatch, LeavesAVectorUnitThatTheProcessMayNotUse) {
  EXPECT_FALSE(RunsRvv({.v_bit = false, .hwprobe_v = true}, Traps));
  EXPECT_FALSE(RunsRvv({.v_bit = false, .hwprobe_v = std::nullopt}, Traps));
}

TEST(Dispatch, ReadsEachOfApplesFeaturesFromItsOwnSysctl) {
  using Has = lw_internal::os::VectorExtensions;
  const std::pair<const char*, bool Has::*> features[] = {
      {"DotProd", &Has::neon_dot},  {"I8MM", &Has::i8mm}, {"BF16", &Has::bf16},
      {"FHM", &Has::fhm},           {"SME", &Has::sme},   {"SME2", &Has::sme2},
      {"SME_F64F64", &Has::sme_f64}};
  static std::string only;
  for (const auto& [name, member] : features) {
    only = std::string("hw.optional.arm.FEAT_") + name;
    const Has has = lw_internal::os::ExtensionsFromSysctl(
        [](const char* asked) -> uint64_t { return asked == only ? 1 : 0; });
    for (const auto& [other, flag] : features)
      EXPECT_EQ(has.*flag, flag == member) << name << other;
    EXPECT_EQ(has.sve_bytes, 0U);
  }
}

using lw_internal::Cpuid;

/// The ISAs of a CPU that has every feature but one bit of one word.
std::string IsasWithout(uint32_t Cpuid::* word, int bit) {
  Cpuid cpu = {~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
  cpu.*word &= ~(1U << bit);
  std::string isas;
  for (const lw_internal::Isa& isa : lw_internal::kIsas) {
    if (isa.RunsOn(FeaturesOf(cpu))) isas.append(isas.empty() ? "" : " ").append(isa.name);
  }
  return isas;
}

TEST(Dispatch, NeedsEachX86FeatureThatALevelUses) {
  struct Case {
    uint32_t Cpuid::* word;
    std::vector<int> bits;
    const char* left;
  };
  const Case cases[] = {
      {&Cpuid::leaf1_ecx, {12, 28, 29}, "portable"},
      {&Cpuid::leaf7_ebx, {3, 5, 8}, "portable"},
      {&Cpuid::xcr0, {1, 2}, "portable"},
      {&Cpuid::leaf7_ebx, {16, 17, 28, 30, 31}, "portable avx2 avx2_vnni"},
      {&Cpuid::xcr0, {5, 6, 7}, "portable avx2 avx2_vnni"},
      {&Cpuid::leaf7_ecx, {11}, "portable avx2 avx2_vnni avx512"},
      {&Cpuid::leaf7_ecx, {1, 6, 8, 9, 10, 12, 14}, "portable avx2 avx2_vnni avx512 avx512_dot"},
      {&Cpuid::leaf7_1_eax, {4}, "portable avx2 avx512 avx512_dot avx512_vnni avx512_bf16 amx"},
      {&Cpuid::leaf7_1_eax, {5}, "portable avx2 avx2_vnni avx512 avx512_dot avx512_vnni"},
      {&Cpuid::leaf7_edx,
       {22, 24, 25},
       "portable avx2 avx2_vnni avx512 avx512_dot avx512_vnni avx512_bf16"},
      {&Cpuid::xcr0, {17, 18}, "portable avx2 avx2_vnni avx512 avx512_dot avx512_vnni avx512_bf16"},
      // AES, which virtual machines often hide.
      {&Cpuid::leaf1_ecx,
       {25},
       "portable avx2 avx2_vnni avx512 avx512_dot avx512_vnni avx512_bf16 amx"}};
  for (const auto& [word, bits, left] : cases) {
    for (const int bit : bits) EXPECT_EQ(IsasWithout(word, bit), left) << "bit " << bit;
  }
}

TEST(Dispatch, AsksForTilesOnlyToUseThemAndDoesWithoutIfRefused) {
  std::vector<lw_internal::Isa> isas(std::begin(lw_internal::kIsas), std::end(lw_internal::kIsas));
  for (lw_internal::Isa& isa : isas) isa.built = true;
  const auto best = [&](const Cpuid& cpu, bool (*request)()) {
    return isas[BestIsa(isas, FeaturesOf(cpu), request)].name;
  };
  const auto must_not_ask = [] {
    ADD_FAILURE() << "it asked for tiles";
    return true;
  };
  const Cpuid all = {~0U, ~0U, ~0U, ~0U, ~0U, ~0U}, without = {~0U, ~0U, ~0U, 0, ~0U, ~0U};
  EXPECT_STREQ(best(all, [] { return true; }), "amx");
  EXPECT_STREQ(best(all, [] { return false; }), "avx512_bf16");
  EXPECT_STREQ(best(without, must_not_ask), "avx512_bf16");
  while (std::string_view(isas.back().name) != "avx512_bf16") isas.pop_back();  // As a cap does.
  EXPECT_STREQ(best(all, must_not_ask), "avx512_bf16");
}

TEST(Dispatch, TunesKnownFamiliesByTheirRowAndOthersByTheirCaches) {
  const size_t caches[] = {48 << 10, 2 << 20, 0}, unknown[3] = {};
  const auto name = [&](lw_internal::CpuModel model) {
    return std::string(lw_internal::ChooseTuning(model, caches).name);
  };
  EXPECT_EQ(name({false, 0x19, 0x01}), "zen3");
  EXPECT_EQ(name({false, 0x19, 0x11}), "zen4");
  EXPECT_EQ(name({false, 0x17, 0x31}), "generic");
  EXPECT_EQ(name({true, 6, 0xCF}), "sapphire");
  EXPECT_EQ(name({true, 6, 0x6A}), "icelake");
  EXPECT_EQ(name({false, 6, 0x6A}), "generic");
#ifdef __aarch64__
  EXPECT_EQ(name({false, 0x41, 0xD4F}), "neoverse");
  EXPECT_EQ(name({false, 0x41, 0xD0C}), "generic");
  EXPECT_EQ(name({false, 0x61, 0x53, true}), "sme");
#endif
  EXPECT_EQ(lw_internal::ChooseTuning({}, caches).block_bytes, 1 << 20);
  EXPECT_EQ(lw_internal::ChooseTuning({}, unknown).block_bytes, 256 << 10);
  DeviceInfo info;
  ASSERT_TRUE(Ok(describe({}, info)));
  EXPECT_EQ(info.tuning, name(lw_internal::FindModel()));
}

}  // namespace
}  // namespace lanewise::test
