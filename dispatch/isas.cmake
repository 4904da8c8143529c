# Every ISA level, worst first within its architecture.
#
#   ARCH    where it can be built
#   ABOVE   the levels whose builds an op runs when it has none for this one, the nearest first
#   TARGET  the Highway target that the flags must select
#   NEEDS   the features of features.h that it is made of. On x86 they are also its compiler flags
#   USES    those among them that its own code is built with, if that is not all
#   FLAGS   any other flags
#   CHECK   a statement that compiles only where the compiler and the assembler know the level

if(LANEWISE_ARCH STREQUAL "x86_64")
  lanewise_isa(portable ARCH x86_64 TARGET HWY_SSE2)
elseif(LANEWISE_ARCH STREQUAL "aarch64")
  lanewise_isa(portable ARCH aarch64 ABOVE neon TARGET HWY_NEON_WITHOUT_AES)
elseif(LANEWISE_ARCH STREQUAL "wasm")
  lanewise_isa(portable ARCH wasm TARGET HWY_WASM FLAGS -msimd128)
else()
  # Highway shuns its emulated vectors on GCC, whose auto-vectoriser miscompiles them. Each of their
  # operations is a loop, and thousands forced into one function take minutes to optimise.
  lanewise_isa(portable ARCH ${LANEWISE_ARCH} TARGET HWY_EMU128
    FLAGS -DHWY_BROKEN_EMU128=0 -fno-tree-vectorize -Dalways_inline=unused)
endif()

set(avx2 avx avx2 fma f16c bmi bmi2)
set(avx512 ${avx2} avx512f avx512cd avx512vl avx512dq avx512bw)
set(avx512_vnni ${avx512} avx512vnni avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq gfni vaes
  vpclmulqdq)
set(amx amx-tile amx-int8 amx-bf16)
# Virtual machines often hide AES, and no kernel needs it.
set(x86 ARCH x86_64 FLAGS -DHWY_DISABLE_PCLMUL_AES)
lanewise_isa(avx2 ${x86} ABOVE portable TARGET HWY_AVX2 NEEDS ${avx2})
lanewise_isa(avx2_vnni ${x86} ABOVE avx2 TARGET HWY_AVX2 NEEDS ${avx2} avxvnni)
lanewise_isa(avx512 ${x86} ABOVE avx2 TARGET HWY_AVX3 NEEDS ${avx512})
lanewise_isa(avx512_dot ${x86} ABOVE avx512 TARGET HWY_AVX3 NEEDS ${avx512} avx512vnni)
lanewise_isa(avx512_vnni ${x86} ABOVE avx512_dot TARGET HWY_AVX3_DL NEEDS ${avx512_vnni})
lanewise_isa(avx512_bf16 ${x86} ABOVE avx512_vnni TARGET HWY_AVX3_ZEN4
  NEEDS ${avx512_vnni} avx512bf16)
# The code around its tiles only copies. As AVX2, it can run on any CPU that the tests meet.
lanewise_isa(amx ${x86} ABOVE avx512_bf16 TARGET HWY_AVX2 NEEDS ${avx512_vnni} avx512bf16 ${amx}
  USES ${avx2} ${amx} CHECK [[asm("tilerelease")]])

# The Raspberry Pi 4 has no AES, and the A64FX has SVE but no NEON dot products.
lanewise_isa(neon ARCH aarch64 ABOVE portable TARGET HWY_NEON_WITHOUT_AES NEEDS neon)
lanewise_isa(neon_dot ARCH aarch64 ABOVE neon TARGET HWY_NEON_WITHOUT_AES NEEDS neon dotprod
  FLAGS -march=armv8.2-a+dotprod)
set(i8mm neon dotprod i8mm bf16 fhm)
set(i8mm_flags -march=armv8.2-a+dotprod+i8mm+bf16+fp16fml)
lanewise_isa(neon_i8mm ARCH aarch64 ABOVE neon_dot TARGET HWY_NEON_WITHOUT_AES NEEDS ${i8mm}
  FLAGS ${i8mm_flags} CHECK [[asm("smmla v0.4s, v1.16b, v2.16b")]])
lanewise_isa(sve ARCH aarch64 ABOVE neon TARGET HWY_SVE NEEDS neon sve FLAGS -march=armv8.2-a+sve)
lanewise_isa(sve2 ARCH aarch64 ABOVE sve TARGET HWY_SVE2 NEEDS neon sve sve2
  FLAGS -march=armv8.2-a+sve2)
lanewise_isa(sve_i8mm ARCH aarch64 ABOVE sve neon_i8mm TARGET HWY_SVE NEEDS ${i8mm} sve
  FLAGS ${i8mm_flags}+sve CHECK [[asm("smmla z0.s, z1.b, z2.b")]])
# Apple's CPUs have SME without SVE, which GCC cannot build for. So all else is NEON. The kernel for
# f64 asks for its own feature.
lanewise_isa(sme ARCH aarch64 ABOVE neon_i8mm TARGET HWY_NEON_WITHOUT_AES NEEDS ${i8mm} sme
  FLAGS ${i8mm_flags}+sme+sme-f64f64 CHECK [[static_assert(__clang_major__ >= 22)]])
lanewise_isa(sme2 ARCH aarch64 ABOVE sme TARGET HWY_NEON_WITHOUT_AES NEEDS ${i8mm} sme sme2
  FLAGS ${i8mm_flags}+sme2+sme-f64f64 CHECK [[static_assert(__clang_major__ >= 22)]])

lanewise_isa(rvv ARCH riscv64 ABOVE portable TARGET HWY_RVV NEEDS rvv FLAGS -march=rv64gcv)
lanewise_isa(rvv_zvfh ARCH riscv64 ABOVE rvv TARGET HWY_RVV NEEDS rvv zvfhmin
  FLAGS -march=rv64gcv_zvfhmin CHECK [[static_assert(__riscv_zvfhmin != 0)]])

lanewise_isa(wasm_relaxed ARCH wasm ABOVE portable TARGET HWY_WASM NEEDS fused-madd
  FLAGS -msimd128 -mrelaxed-simd)

# The levels that change floating-point code. The others add instructions for some products.
set(LANEWISE_FLOAT_ISAS portable avx2 avx512 neon sve rvv wasm_relaxed)
if(LANEWISE_ARCH STREQUAL "aarch64")
  list(REMOVE_ITEM LANEWISE_FLOAT_ISAS portable)  # Every CPU has NEON, so one build serves both.
endif()
# Those among them whose vectors have a fixed length, of up to 256 bits.
set(LANEWISE_NARROW_ISAS ${LANEWISE_FLOAT_ISAS})
list(REMOVE_ITEM LANEWISE_NARROW_ISAS avx512 sve rvv)
set(LANEWISE_BYTE_ISAS ${LANEWISE_FLOAT_ISAS} avx2_vnni avx512_dot neon_dot)
# VBMI shuffles larger tables.
set(LANEWISE_TABLE_ISAS ${LANEWISE_BYTE_ISAS} avx512_vnni)
# Most levels lack these two kinds of kernel, and the first two builds say so for them.
set(LANEWISE_TYPED_ISAS portable neon avx512_bf16 neon_i8mm)
set(LANEWISE_OUTER_ISAS portable neon amx neon_i8mm sve_i8mm sme sme2 rvv)
