// Convolution of codes, as an implicit product of pixels by outputs on the tensor cores. Those take
// only whole bytes, so one pass first makes signed bytes of x and of the filter.
#include "cuda/entries.h"
#include "ops/conv/direct.h"
#include "ops/conv/element.h"
#include "tile/cuda/arithmetic/bytes.h"
#include "tile/cuda/epilogue.h"
#include "tile/cuda/lines.h"
#include "tile/cuda/tiles.h"
#include "tile/cuda/windows.h"

namespace lw_internal::conv {
namespace {

template <int kCount>
LW_INLINE void FinishOutputs(const Problem& p, const Pixel& pixel, int64_t output,
                             const Packet<int64_t, kCount>& sums, int count = kCount) {
  Finish(p.epilogue, [&](Role role) { return p.of[role].At(pixel, output); }, sums, count);
}

/// A batch is a group, a row is a pixel, and a step is four inputs of a tap. A tap is padded to
/// whole packets, whose extra weights are their zero point, and so add nothing.
struct Product {
  using Arithmetic = Bytes;

  Problem p;
  Windows windows = {p.rows, p.cols, p.batch, RoundUp(p.filter.inputs, 16) / 4};
  int64_t batches = p.groups, m = windows.pixels, n = p.filter.outputs / p.groups;
  int64_t steps = windows.steps, k = 4 * steps, pitch = RoundUp(n, 4);
  int shift = p.is_signed ? 0 : 128;  // What activations lose to become signed.
  int32_t zero = p.zero_point - shift;
  ByteOffsets offsets = {0, zero != 0, HasZeroPoints(p.filter)};
  Image x = {};        // [batch, height, width, groups, words]
  Lines weights = {};  // [groups, steps, pitch]

  int64_t packets() const {
    const int64_t pixels = SaturatingProduct(p.batch, p.rows.inputs * p.cols.inputs);
    return Min(SaturatingProduct(pixels, batches * windows.words / 4), kMaxSpan / 32);
  }
  int64_t weight_words() const {
    return Min(SaturatingProduct(batches * pitch, steps), kMaxSpan / 8);
  }

  template <class Stage>
  struct Feeder {
    LW_INLINE Feeder(const Product& p, const Corner& corner)
        : padding(static_cast<uint8_t>(p.zero) * 0x01010101U),
          a(p.windows, p.x, 4 * corner.batch * p.windows.words, corner.row),
          b(p.weights, corner.batch * p.k * p.pitch, corner.col) {}

    LW_INLINE void Fill(Stage& stage, int64_t step) {
      a.Fill(stage.a, step, padding, 0);
      b.Fill(stage.b, step);
    }

    uint32_t padding;
    WindowsFeeder<decltype(Stage::a)> a;
    LinesFeeder<decltype(Stage::b)> b;
  };

  struct Outputs {
    const Product& product;
    int64_t first;

    LW_INLINE int32_t AZero(int64_t) const { return product.zero; }
    LW_INLINE int32_t BZero(int64_t col) const {
      return product.p.WeightZero(first + Min(col, product.n - 1));
    }
    LW_INLINE void Finish(int64_t row, int64_t col, const Quad<int64_t>& sums, int count) const {
      FinishOutputs(product.p, product.windows.OutputAt(row), first + col, sums, count);
    }
  };
  LW_INLINE Outputs OutputsOf(int64_t group) const { return {*this, group * n}; }
};

/// Word `index` of `Product::weights`.
LW_INLINE uint32_t WeightsAt(const Product& product, int64_t index) {
  const Problem& p = product.p;
  const int64_t line = index / product.pitch, step = line % product.steps;
  const int64_t output =
      line / product.steps * product.n + Min(index % product.pitch, product.n - 1);
  const char* lines = p.body + CodesOffset(p.filter, output, step / product.windows.words);
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i) {
    const int64_t input = step % product.windows.words * 4 + i;
    const int weight =
        input < p.filter.inputs ? WeightAt(p.filter, lines, input) : p.WeightZero(output);
    word |= static_cast<uint32_t>(weight & 0xFF) << 8 * i;
  }
  return word;
}

/// Fills the product's `x` and `weights`, in scratch.
lw_status Expand(const Call& call, Product& to, char* scratch) {
  const Problem& given = to.p;
  const int64_t pixel = 4 * to.batches * to.windows.words, row = given.cols.inputs * pixel;
  const int64_t packets = to.packets();
  to.x = {scratch, LW_I8, {given.rows.inputs * row, row, pixel, 1}};
  to.weights =
      Lines::Packed(scratch + 16 * packets, LW_I8, to.pitch, to.n, to.k).For(Along::kLines);

  ByteTable levels = {};
  for (int code = 0; code < 4; ++code)
    levels.Set(code, given.filter.activation_levels[code] - to.shift);
  const bool dense =
      given.x.strides[3] == 1 && IsAligned(given.x.data, 16) &&
      (given.x.strides[0] | given.x.strides[1] | given.x.strides[2] | given.filter.inputs) % 16 ==
          0;
  const Divisor by_packets(to.windows.words / 4), by_groups(to.batches), by_cols(given.cols.inputs),
      by_rows(given.rows.inputs);
  const Product product = to;
  return ForEachOnGpu(call, packets + to.weight_words(), [=] __device__(int64_t index) {
    const Problem& p = product.p;
    if (index >= packets)
      return StoreAt(product.weights.matrix.data + 4 * (index - packets),
                     WeightsAt(product, index - packets));
    int64_t rest = index;
    const int64_t first = 16 * by_packets.Divide(rest), group = by_groups.Divide(rest);
    const int64_t col = by_cols.Divide(rest), line = by_rows.Divide(rest);
    const Matrix codes = p.x.At({rest, line, col}, group * p.filter.inputs + first);
    Packet<uint8_t, 16> bytes = {};
    if (dense) {
      bytes = LoadAs<decltype(bytes)>(codes.data);
    } else {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        if (first + i < p.filter.inputs) bytes.of[i] = LoadAs<uint8_t>(codes.At(0, i));
      }
    }
    auto quad = single::BitCast<Quad<uint32_t>>(bytes);
    for (uint32_t& word : quad.of) {
      word = HasActivationLevels(p.filter)
                 ? levels(word & 0x03030303)
                 : word ^ static_cast<uint32_t>(product.shift) * 0x01010101;
    }
    StoreAt(product.x.data + 16 * index, quad);
  });
}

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
      const auto quad = LoadAs<Quad<uint32_t>>(x + first);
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
  const Product product = {p};
  LW_TRY(CheckCodes(call, p));
  if (product.n >= 8 || product.steps > Bytes::kMostSteps) {
    return MultiplyInTiles(call, product, 16 * product.packets() + 4 * product.weight_words(),
                           [&](Product& to, char* scratch) { return Expand(call, to, scratch); });
  }
  // These groups are too narrow to fill tiles, so each output gets a thread.
  const Windows windows = product.windows;
  const Divisor by_outputs(p.filter.outputs);
  return ForEachOnGpu(call, product.m * p.filter.outputs, [=] __device__(int64_t index) {
    const int64_t output = by_outputs.Divide(index);
    const Pixel pixel = windows.OutputAt(index);
    FinishOutputs(p, pixel, output, Packet<int64_t, 1>{{SumDirectly(p, pixel, output)}});
  });
}

}  // namespace lw_internal::conv
