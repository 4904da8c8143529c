#include "dispatch/cpu.h"

#include <algorithm>
#include <bit>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__wasm__)
#include <wasm_simd128.h>

#include "dispatch/isas.h"
#endif

namespace lw_internal {

#if defined(__x86_64__)

Features FindFeatures() {
  Cpuid cpu;
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d) != 0) cpu.leaf1_ecx = c;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) != 0) {
    cpu.leaf7_ebx = b;
    cpu.leaf7_ecx = c;
    cpu.leaf7_edx = d;
    const unsigned last_subleaf = a;
    if (last_subleaf >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0) cpu.leaf7_1_eax = a;
  }
  // XGETBV traps unless the operating system has turned XSAVE on.
  if ((cpu.leaf1_ecx & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(cpu.xcr0) : "c"(0) : "edx");
  if (os::KeepsZmmOnDemand()) cpu.xcr0 |= kZmm;
  return FeaturesOf(cpu);
}

CpuModel FindModel() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(0, a, b, c, d);
  const bool is_intel = b == signature_INTEL_ebx;
  __cpuid(1, a, b, c, d);
  return {is_intel, (a >> 8 & 0xF) + (a >> 20 & 0xFF), (a >> 4 & 0xF) | (a >> 12 & 0xF0)};
}

#elif defined(__aarch64__)

Features FindFeatures() {
  const os::VectorExtensions has = os::FindVectorExtensions();
  // Early SVE allowed any multiple of 128 bits. No CPU has one that is not a power of two, and
  // logical lanes would not map onto it.
  const bool sve = std::has_single_bit(has.sve_bytes);
  const auto given = [](bool is_there, Features feature) { return is_there ? feature : 0; };
  return FeaturesNamed("neon") | given(has.neon_dot, FeaturesNamed("dotprod")) |
         given(has.i8mm, FeaturesNamed("i8mm")) | given(has.bf16, FeaturesNamed("bf16")) |
         given(has.fhm, FeaturesNamed("fhm")) | given(sve, FeaturesNamed("sve")) |
         given(sve && has.sve2, FeaturesNamed("sve2")) | given(has.sme, FeaturesNamed("sme")) |
         given(has.sme2, FeaturesNamed("sme2")) | given(has.sme_f64, FeaturesNamed("sme-f64f64"));
}

CpuModel FindModel() {
  const os::VectorExtensions has = os::FindVectorExtensions();
  return {.family = has.midr >> 24, .model = has.midr >> 4 & 0xFFF, .has_sme = has.sme};
}

#elif defined(__riscv)

namespace {

// Asks for the tail- and mask-agnostic modes, which the 0.7.1 draft lacks. It answers by marking
// the vector type as illegal. This file is built without V, so the instructions are spelt out.
bool AcceptsV1() {
  constexpr unsigned long kAgnosticBytes = 0xC0;  // e8, m1, ta, ma
  unsigned long type = 0;
  asm volatile(
      ".insn i 0x57, 7, %0, zero, %1\n"  // vsetvli
      "csrr %0, 0xC21"                   // vtype
      : "=r"(type)
      : "i"(kAgnosticBytes));
  return type == kAgnosticBytes;
}

}  // namespace

Features FindFeatures() {
  const os::RiscvVectors has = os::FindVectorExtensions().riscv;
  if (!RunsRvv(has, AcceptsV1)) return 0;
  return has.zvfhmin ? FeaturesNamed("rvv zvfhmin") : FeaturesNamed("rvv");
}

#elif defined(__wasm__)

namespace {

/// An engine may round the relaxed multiply-add once or twice, but always does the same. Twice,
/// (1 + e)(1 - e) - 1 is zero.
[[maybe_unused, gnu::target("relaxed-simd")]] bool FusesMadd() {
  volatile const float f = 0x1p-23f;
  volatile const double d = 0x1p-52;
  const v128_t floats = wasm_f32x4_relaxed_madd(wasm_f32x4_splat(1 + f), wasm_f32x4_splat(1 - f),
                                                wasm_f32x4_splat(-1));
  const v128_t doubles = wasm_f64x2_relaxed_madd(wasm_f64x2_splat(1 + d), wasm_f64x2_splat(1 - d),
                                                 wasm_f64x2_splat(-1));
  return wasm_f32x4_extract_lane(floats, 0) != 0 && wasm_f64x2_extract_lane(doubles, 0) != 0;
}

}  // namespace

Features FindFeatures() {
  constexpr Features kFused = FeaturesNamed("fused-madd");
  // An engine without relaxed SIMD refuses a module that holds any, even unused.
  if constexpr (std::ranges::any_of(kIsas,
                                    [](Isa isa) { return isa.built && isa.needs == kFused; }))
    return FusesMadd() ? kFused : 0;
  return 0;
}

#else

Features FindFeatures() { return 0; }

#endif

#if !defined(__x86_64__) && !defined(__aarch64__)
CpuModel FindModel() { return {}; }
#endif

}  // namespace lw_internal
