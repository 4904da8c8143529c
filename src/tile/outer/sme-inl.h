// SME and SME2. Only the products stream. Widening halves and scaling slabs' sums stay on NEON,
// since a streaming vector instruction is no quicker than four of those, and cores share the unit.
#pragma once

#include "tile/arithmetic/floats-inl.h"
#include "tile/outer/za-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA {

template <Form kForm>
void Multiply(const Product& p) {
  Stream(streaming::Multiply<kForm>, p);
}

/// Each step of bf16 has been widened to two lines.
inline void MultiplyPairs(const Product& pairs) {
  Product p = pairs;
  p.steps *= 2;
  p.b.step_stride /= 2;
  Multiply<Form::kF32>(p);
}

inline void CopyBlocks(const SlabChain& c) { Stream(streaming::CopyBlocks, c); }

inline void MultiplySlabs(const SlabChain& c) {
  int32_t levels[16];
  for (int i = 0; i < 16; ++i) levels[i] = int32_t{c.format.levels[i]};
  for (int64_t row = 0; row < c.rows; row += kMostRows) {
    const streaming::SomeRows some = {
        c, row, Least(kMostRows, c.rows - row),
        row == 0 && c.slabs[0][0].codes != nullptr ? levels : nullptr};
    Stream(streaming::SumGroups, some);
    JoinRows(c, row, some.rows);
  }
}

#ifdef __ARM_FEATURE_SME2
inline constexpr bool kLooksUp = true;
#else
inline constexpr bool kLooksUp = false;
#endif

inline constexpr Kernels kKernels = {
    .f32 = {Shape<kMostRows>, Multiply<Form::kF32>, Form::kF32, 4, 1, kChainLength},
    .f16 = {Shape<kMostRows>, Multiply<Form::kF32>, Form::kF32, 4, 1, kChainLength,
            WidenHalves<F16>},
    .bf16 = {Shape<kMostRows>, MultiplyPairs, Form::kF32, 8, 2, kChainLength, WidenHalves<Bf16>},
    .f64 = {Shape<kMostRows>, Multiply<Form::kF64>, Form::kF64, 8, 1, kChainLength},
    .fast_bf16 = {Shape<kMostRows>, Multiply<Form::kHalves>, Form::kHalves, 4, 2, 512},
    .unsigned_bytes = {Shape<kMostRows>, Multiply<Form::kUnsigned>, Form::kUnsigned, 4, 4, 1024},
    .signed_bytes = {Shape<kMostRows>, Multiply<Form::kSigned>, Form::kSigned, 4, 4, 1024},
    .byte_gain = 8,
    .slabs = {CopyBlocks, MultiplySlabs, 128, kLooksUp}};

}  // namespace lw_internal::tile::outer::inline LW_ISA
