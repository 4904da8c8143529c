// The CPU features that ISA levels are made of. A level is a set of them, which `isas.cmake` lists.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

namespace lw_internal {

/// CPUID's feature words, which mean the same for every vendor. A leaf that is absent gives zero.
struct Cpuid {
  uint32_t leaf1_ecx = 0;
  uint32_t leaf7_ebx = 0;
  uint32_t leaf7_ecx = 0;
  uint32_t leaf7_edx = 0;
  uint32_t leaf7_1_eax = 0;
  uint32_t xcr0 = 0;  // The registers that the operating system saves.
};

struct Feature {
  char name[16];  // On x86, the compiler's flag without its -m.
  uint32_t Cpuid::* word = nullptr;
  uint8_t bit = 0;
  uint32_t xcr0 = 0;  // The registers that it needs saved.
};

inline constexpr uint32_t kYmm = 0x06, kZmm = 0xE6, kTiles = 0x60000;

inline constexpr Feature kFeatures[] = {
    {"avx", &Cpuid::leaf1_ecx, 28, kYmm},
    {"fma", &Cpuid::leaf1_ecx, 12, kYmm},
    {"f16c", &Cpuid::leaf1_ecx, 29, kYmm},
    {"avx2", &Cpuid::leaf7_ebx, 5, kYmm},
    {"bmi", &Cpuid::leaf7_ebx, 3},
    {"bmi2", &Cpuid::leaf7_ebx, 8},
    {"avxvnni", &Cpuid::leaf7_1_eax, 4, kYmm},
    {"avx512f", &Cpuid::leaf7_ebx, 16, kZmm},
    {"avx512dq", &Cpuid::leaf7_ebx, 17, kZmm},
    {"avx512cd", &Cpuid::leaf7_ebx, 28, kZmm},
    {"avx512bw", &Cpuid::leaf7_ebx, 30, kZmm},
    {"avx512vl", &Cpuid::leaf7_ebx, 31, kZmm},
    {"avx512vbmi", &Cpuid::leaf7_ecx, 1, kZmm},
    {"avx512vbmi2", &Cpuid::leaf7_ecx, 6, kZmm},
    {"gfni", &Cpuid::leaf7_ecx, 8},
    {"vaes", &Cpuid::leaf7_ecx, 9, kYmm},
    {"vpclmulqdq", &Cpuid::leaf7_ecx, 10, kYmm},
    {"avx512vnni", &Cpuid::leaf7_ecx, 11, kZmm},
    {"avx512bitalg", &Cpuid::leaf7_ecx, 12, kZmm},
    {"avx512vpopcntdq", &Cpuid::leaf7_ecx, 14, kZmm},
    {"avx512bf16", &Cpuid::leaf7_1_eax, 5, kZmm},
    {"amx-bf16", &Cpuid::leaf7_edx, 22, kTiles},
    {"amx-tile", &Cpuid::leaf7_edx, 24, kTiles},
    {"amx-int8", &Cpuid::leaf7_edx, 25, kTiles},
    // `cpu.cc` asks the operating system about these.
    {"neon"},
    {"dotprod"},
    {"i8mm"},
    {"bf16"},
    {"fhm"},
    {"sve"},
    {"sve2"},
    {"sme"},
    {"sme2"},
    {"sme-f64f64"},
    {"rvv"},
    {"zvfhmin"},
    {"fused-madd"},  // WebAssembly's relaxed multiply-add rounds once.
};

/// A bit for each of `kFeatures`.
using Features = uint64_t;

/// From names with a space between them. An unknown name does not compile.
consteval Features FeaturesNamed(std::string_view names) {
  if (names.empty()) return 0;
  const std::string_view first = names.substr(0, names.find(' '));
  size_t index = 0;
  while (kFeatures[index].name != first) ++index;
  return Features{1} << index |
         (first == names ? 0 : FeaturesNamed(names.substr(first.size() + 1)));
}

constexpr Features FeaturesOf(const Cpuid& cpu) {
  Features found = 0;
  for (size_t i = 0; i < std::size(kFeatures); ++i) {
    const Feature& f = kFeatures[i];
    if (f.word != nullptr && (cpu.*f.word >> f.bit & 1) != 0 && (cpu.xcr0 & f.xcr0) == f.xcr0)
      found |= Features{1} << i;
  }
  return found;
}

}  // namespace lw_internal
