// Convolution as an implicit product of pixels by outputs. Codes become signed bytes on their way
// to shared memory, since dp4a does four products for less than one table look-up costs.
#include "cuda/entries.h"
#include "ops/conv/direct.h"
#include "ops/conv/element.h"
#include "tile/cuda/epilogue.h"
#include "tile/cuda/tiles.h"

namespace lw_internal::conv {
namespace {

LW_INLINE void FinishOutput(const Problem& p, const Pixel& pixel, int64_t output, int64_t sum) {
  Finish(p.epilogue, [&](Role role) { return p.of[role].At(pixel, output); }, sum);
}

/// The first `count` bytes of a word.
LW_INLINE uint32_t FirstBytes(uint32_t word, int64_t count) {
  return count >= 4 ? word : count <= 0 ? 0 : word & ((1U << 8 * count) - 1);
}

/// A batch is a group, a row is a pixel, and a step is four inputs of a tap.
struct Product {
  using Arithmetic = Bytes;
  static const bool a_along_steps = true, b_along_steps = false;

  Problem p;
  int64_t batches = p.groups, m = p.pixels(), n = p.filter.outputs / p.groups;
  int64_t tap_steps = RoundUp(p.filter.inputs, 16) / 4;  // Padded, so a quad lies within one tap.
  int64_t steps = p.filter.taps() * tap_steps;
  int shift = p.is_signed ? 0 : 128;  // What activations lose to become signed.
  /// Whether a quad of x is one access.
  bool vectors = p.x.strides[3] == 1 && IsAligned(p.x.data, 16) &&
                 (p.x.strides[0] | p.x.strides[1] | p.x.strides[2] | p.filter.inputs) % 16 == 0;
  ByteTable activations = {}, weights = {};

  explicit Product(const Problem& problem) : p(problem) {
    const FilterLayout& f = p.filter;
    for (int code = 0; code < 4; ++code) activations.Set(code, f.activation_levels[code] - shift);
    for (int code = 0; f.weight_bits != 8 && code < 1 << StoredBits(f.weight_bits); ++code)
      weights.Set(code, WeightValue(f, code));
  }

  /// Four codes of x, as signed bytes.
  LW_INLINE uint32_t Activations(uint32_t codes) const {
    return HasActivationLevels(p.filter) ? activations(codes & 0x03030303)
                                         : codes ^ static_cast<uint32_t>(shift) * 0x01010101;
  }

  /// One output's weights for inputs `first` to `first + 3` of a tap.
  LW_INLINE uint32_t Weights(int64_t output, int64_t tap, int64_t first) const {
    const FilterLayout& f = p.filter;
    const auto bits = static_cast<int>(StoredBits(f.weight_bits));
    const auto* line = reinterpret_cast<const uint8_t*>(p.body) + CodesOffset(f, output, tap) +
                       first * bits / 8 * kPanelWidth;
    const auto count = static_cast<int>(Min(f.inputs - first, 4));
    uint32_t codes = 0;
    for (int i = 0; 8 * i < count * bits; ++i) codes |= uint32_t{line[i * kPanelWidth]} << 8 * i;
    if (bits == 8) return FirstBytes(codes ^ 0x80808080, count);
    codes >>= first * bits % 8;
    // Each code moves to a byte of its own.
    const uint32_t pairs =
        (codes & ((1U << 2 * bits) - 1)) | (codes >> 2 * bits & ((1U << 2 * bits) - 1)) << 16;
    const uint32_t mask = ((1U << bits) - 1) * 0x00010001;
    return FirstBytes(weights((pairs & mask) | (pairs >> bits & mask) << 8), count);
  }

  /// Inputs `first` to `first + 3` of a pixel's `codes`, which are null in the padding.
  LW_INLINE uint32_t WordAt(const char* codes, int64_t first) const {
    const int64_t count = p.filter.inputs - first;
    uint32_t word = 0;
    for (int i = 0; codes != nullptr && i < Min(count, 4); ++i)
      word |= uint32_t{static_cast<uint8_t>(codes[(first + i) * p.x.strides[3]])} << 8 * i;
    const uint32_t padding = static_cast<uint8_t>(p.zero_point - shift) * 0x01010101U;
    return FirstBytes(codes == nullptr ? padding : Activations(word), count);
  }

  LW_INLINE auto A(int64_t group, int64_t index) const {
    const Pixel pixel = PixelAt(p.rows, p.cols, Min(index, m - 1));
    const char* image = p.x.At({pixel.image, 0, 0}, group * p.filter.inputs).data;
    return [this, image, top = p.rows.Input(pixel.row, 0),
            left = p.cols.Input(pixel.col, 0)](int64_t step) {
      Quad<uint32_t> quad = {};
      if (step >= steps) return quad;
      const int64_t tap = step / tap_steps, first = step % tap_steps * 4;
      const int64_t row = top + tap / p.cols.taps * p.rows.dilation,
                    col = left + tap % p.cols.taps * p.cols.dilation;
      const char* codes =
          p.rows.Has(row) && p.cols.Has(col) ? image + p.x.Offset({0, row, col}) : nullptr;
      if (vectors && codes != nullptr) {
        quad = Quad<uint32_t>::At(codes + first);
        for (uint32_t& word : quad.of) word = Activations(word);
        return quad;
      }
#pragma unroll 1
      for (int i = 0; i < 4; ++i) quad.Push(WordAt(codes, first + 4 * i));
      return quad;
    };
  }

  /// Four neighbouring outputs.
  LW_INLINE auto B(int64_t group, int64_t col) const {
    return [this, group, col](int64_t step) {
      Quad<uint32_t> quad = {};
      if (step >= steps) return quad;
      const int64_t tap = step / tap_steps, first = step % tap_steps * 4;
#pragma unroll 1
      for (int i = 0; i < 4; ++i)
        quad.Push(col + i < n ? Weights(group * n + col + i, tap, first) : 0);
      return quad;
    };
  }

  struct Outputs {
    const Problem& p;
    int64_t first;
    int32_t a_zero;

    LW_INLINE int32_t AZero(int64_t) const { return a_zero; }
    LW_INLINE int32_t BZero(int64_t col) const { return p.WeightZero(first + col); }
    LW_INLINE void Finish(int64_t row, int64_t col, int64_t sum) const {
      FinishOutput(p, PixelAt(p.rows, p.cols, row), first + col,
                   sum + p.window() * a_zero * BZero(col));
    }
  };
  LW_INLINE Outputs OutputsOf(int64_t group) const { return {p, group * n, p.zero_point - shift}; }
};

lw_status CheckCodes(const Call& call, const Problem& p) {
  if (p.x_tensor == nullptr || p.filter.activation_bits == 8) return LW_OK;
  const int bits = p.filter.activation_bits;
  const Nest<2> elements = DistinctElementsOf(*p.x_tensor);
  const auto* x = reinterpret_cast<const uint8_t*>(p.x.data);
  const bool dense =
      elements.depth() == 1 && elements.innermost().strides[0] == 1 && IsAligned(x, 16);
  const Fault fault(call, "element %llu of x is outside its width");
  return ForEachOnGpu(call, CeilDiv(elements.count(), 16), [=] __device__(int64_t run) {
    const int64_t first = 16 * run, end = Min(first + 16, elements.count());
    if (dense && end == first + 16) {
      const auto quad = Quad<uint32_t>::At(x + first);
      if (((quad.of[0] | quad.of[1] | quad.of[2] | quad.of[3]) &
           (0xFFU << bits & 0xFF) * 0x01010101) == 0)
        return;
    }
    for (int64_t i = first; i < end; ++i) {
      const Nest<2>::Steps at = elements.At(i);
      if (x[at[0]] >> bits != 0) return fault.Report(at[1]);
    }
  });
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  const Product product(p);
  LW_TRY(CheckCodes(call, p));
  if (product.n >= 8 || product.steps > Bytes::kMostSteps) return MultiplyInTiles(call, product);
  // These groups are too narrow to fill tiles, so each output gets a thread.
  return ForEachOnGpu(call, product.m * p.filter.outputs, [=] __device__(int64_t index) {
    const Pixel pixel = PixelAt(p.rows, p.cols, index / p.filter.outputs);
    const int64_t output = index % p.filter.outputs;
    FinishOutput(p, pixel, output, SumDirectly(p, pixel, output));
  });
}

}  // namespace lw_internal::conv
