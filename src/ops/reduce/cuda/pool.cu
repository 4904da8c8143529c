// A small window gets a thread, and each piece of a larger one a warp.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "ops/reduce/cuda/totals.h"
#include "ops/reduce/pooling.h"

namespace lw_internal::reduce {
namespace {

class Window {
 public:
  LW_INLINE Window(const Pooling& p, int64_t output)
      : p_(p),
        pixel_(PixelAt(p.rows, p.cols, output / p.channels)),
        channel_(output % p.channels),
        down_(p.rows.TapsOf(pixel_.row)),
        across_(p.cols.TapsOf(pixel_.col)),
        x_(p.x.At({pixel_.image, down_.input, across_.input}, channel_).data) {}

  LW_INLINE int64_t count() const { return down_.count * across_.count; }
  LW_INLINE bool is_short() const { return count() <= kShortSum; }

  /// Reads the elements from `first` on.
  LW_INLINE auto From(int64_t first) const {
    return [this, first](int64_t i) {
      const int64_t row = (first + i) / across_.count, col = (first + i) % across_.count;
      return LoadFloat(x_ + p_.x.Offset({0, row * p_.rows.dilation, col * p_.cols.dilation}),
                       p_.x.dtype);
    };
  }
  LW_INLINE Total ShortTotal() const {
    return TotalOfShort(p_.kind, From(0), static_cast<int>(count()));
  }

  LW_INLINE void Write(const Total& total) const {
    WriteTotal(total, p_.kind == Kind::kSum ? down_.counted * across_.counted : 1,
               p_.y.At(pixel_, channel_).data, p_.y.dtype, 0);
  }

 private:
  const Pooling& p_;
  tile::Pixel pixel_;
  int64_t channel_;
  Taps down_, across_;
  const char* x_;
};

struct Results {
  Pooling p;

  LW_INLINE void operator()(int64_t output, const Total& total) const {
    Window(p, output).Write(total);
  }
};

}  // namespace

lw_status PoolOnCuda(const Call& call, const Pooling& p) {
  if (p.longest() <= kShortSum) {
    return ForEachOnGpu(call, p.outputs(), [=] __device__(int64_t output) {
      const Window window(p, output);
      window.Write(window.ShortTotal());
    });
  }
  const int64_t pieces = CeilDiv(p.longest(), kPiece);
  const int64_t units = Min(SaturatingProduct(p.outputs(), pieces), kMaxSpan / kWarp);
  Scratch scratch(call.op(), call.device());
  if (pieces > 1) LW_TRY(scratch.Reserve(static_cast<size_t>(units) * sizeof(Total)));
  auto* totals = static_cast<Total*>(scratch.data());
  LW_TRY(ForEachOnGpu(call, units * kWarp, [=] __device__(int64_t thread) {
    const int64_t unit = thread / kWarp, begin = unit % pieces * kPiece;
    const Window window(p, unit / pieces);
    const int64_t end = window.is_short() ? 0 : Min(begin + kPiece, window.count());
    Total total = window.is_short() && begin == 0 ? window.ShortTotal() : TotalOfNone(p.kind);
    for (int64_t first = begin; first < end; first += kSumBlock) {
      const auto count = static_cast<int>(Min(kSumBlock, end - first));
      total = Combine(p.kind, total, TotalOfBlock(p.kind, window.From(first), count, first));
    }
    if (LaneIndex() != 0) return;
    if (pieces == 1) return window.Write(total);
    totals[unit] = total;
  }));
  return CombinePieces(call, p.kind, totals, p.outputs(), pieces, Results{p});
}

}  // namespace lw_internal::reduce
