// The loops for quantised weights. Each tile of them is read once from memory and then from cache,
// while the rows stream past it; at a few bytes a cycle, any cache will do.
#include "ops/gemm/quantized.h"

#include <algorithm>
#include <bit>

#include "core/packed.h"
#include "ops/gemm/slabs.h"
#include "tile/gguf.h"

namespace lw_internal::gemm {
namespace {

/// A task's rounded activations take at most this much, unless one row exceeds it.
constexpr int64_t kMostActivationBytes = int64_t{4} << 20;

int64_t PowerOfTwoUpTo(int64_t x) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(x)));
}

class QuantizedProduct {
 public:
  QuantizedProduct(const Device& device, const Helpers& helpers, const Problem& p)
      : p_(p),
        helpers_(helpers),
        kernels_(*helpers.quantized),
        slabs_(ChooseSlabs(device, p, kernels_)),
        tile_(kernels_.tiling(p.quantized)),
        reading_(device.tuning->gguf_row),
        blocks_(p.quantized.blocks()) {
    if (slabs_ != nullptr) {
      tile_.mr = 1;
      tile_.nr = tile_.wide_nr = 2 * quantized::kPanelWidth;
    }
    const int64_t row_bytes = blocks_ * tile_.block_bytes;
    partition_ = ChooseBlocks(device, row_bytes);
    own_.Take(4 * partition_.mc * partition_.nc);
    if (p.float_activations) return;
    buffer_ = own_.Take(slabs_ != nullptr ? SlabBytes(partition_.mc)
                        : p.m > 1         ? tile_.buffer_bytes
                                          : 0);
    rounded_.Take(partition_.mc * row_bytes);
    outliers_ = rounded_.Take(2 * partition_.mc * OutlierWords());
    has_outliers_ = rounded_.Take(partition_.mc);
  }

  /// A strip is a block of rows. Each turn rounds one for each task, and then all tasks share
  /// those.
  lw_status Run(const Device& device) {
    const int64_t strips = partition_.batches * partition_.row_blocks,
                  across = partition_.col_blocks;
    const int64_t tasks = Min(partition_.tasks, partition_.units()), at_once = Min(tasks, strips);
    Scratch scratch("gemm", device);
    LW_TRY(
        scratch.Reserve(static_cast<uint64_t>(tasks * own_.bytes() + at_once * rounded_.bytes())));
    if (device.dry_run) return LW_OK;
    char* const own = static_cast<char*>(scratch.data());
    char* const shared = own + tasks * own_.bytes();
    for (int64_t first = 0; first < strips; first += at_once) {
      const int64_t count = Min(at_once, strips - first), mc = partition_.mc;
      if (!p_.float_activations) {
        ForEachRange(device, count * mc, 2 * p_.k + 2, [&](int64_t begin, int64_t end) {
          for (int64_t strip = count == 1 ? 0 : begin / mc; strip * mc < end; ++strip) {
            Round(partition_.At((first + strip) * across, true), Max(begin - strip * mc, 0),
                  end - strip * mc, shared + strip * rounded_.bytes());
          }
        });
      }
      ForEachUnit(device, Min(tasks, count * across), count * across,
                  [&](int64_t task, int64_t unit) {
                    RunUnit(partition_.At(first * across + unit, true),
                            shared + (count == 1 ? 0 : unit / across) * rounded_.bytes(),
                            own + task * own_.bytes());
                  });
    }
    return LW_OK;
  }

 private:
  Partition ChooseBlocks(const Device& device, int64_t row_bytes) const {
    const Tuning& tuning = *device.tuning;
    const int64_t batches = p_.batches.count(), m = p_.m, n = p_.n;
    const int64_t cost = p_.float_activations ? 4 * m : (m + 2) / 2;  // In f32 multiply-adds.
    const int64_t tasks =
        TaskCount(device, SaturatingProduct(batches * n * cost, p_.k), tuning.task_work);
    const bool is_wide = (m == 1 || p_.float_activations) && n >= Min(tasks, 16) * tile_.wide_nr;
    const int64_t nr = is_wide ? tile_.wide_nr : tile_.nr;
    const int64_t nc = m == 1 ? tuning.quantized_row_nc : tuning.quantized_nc;
    if (tasks == 1 && m == 1 && n <= nc) return {batches, 1, n, 1, (n + nr - 1) & -nr, 1, 1, 1};

    const int64_t mc = PowerOfTwoUpTo(
        std::clamp<int64_t>(kMostActivationBytes / Max(row_bytes, 1), 1, tuning.quantized_mc));
    // Each task should get several units, so that they finish together. One row gains more from
    // long runs.
    const int64_t units = tasks == 1 || m == 1 ? tasks : 4 * tasks, strips = Min(m / mc, tasks);
    Side across = {n, nr};
    across.fewest = Min(Max(CeilDiv(n, nc), CeilDiv(units, Max(strips, 1))), across.most);
    return Divide(batches, {m, Min(tile_.mr, mc), CeilDiv(m, mc)}, across, tasks, Prefer::kColumns);
  }

  int64_t OutlierWords() const { return blocks_ * p_.quantized.block() / 16; }
  uint16_t* Outliers(char* strip, int64_t row) const {
    return reinterpret_cast<uint16_t*>(strip + outliers_) + row * OutlierWords();
  }

  /// Rounds the block's rows from `begin`, up to `end` at most.
  void Round(const Block& block, int64_t begin, int64_t end, char* strip) const {
    const Matrix a = p_.Of(kA, p_.BatchAt(block.batch)).From(block.row, 0);
    quantized::ForEachTile(block.rows, tile_.mr, [&](int64_t first, int64_t count) {
      for (int64_t row = Max(first, begin); row < Min(first + count, end); ++row) {
        strip[has_outliers_ + row] = static_cast<char>(
            kernels_.quantize_row(p_.quantized, a.From(row, 0),
                                  strip + (first * blocks_ + row - first) * tile_.block_bytes,
                                  count, p_.int8_activations ? nullptr : Outliers(strip, row)));
      }
    });
  }

  void RunUnit(const Block& block, char* strip, char* own) const {
    const Batches::Steps batch = p_.BatchAt(block.batch);
    const Matrix a = p_.Of(kA, batch).From(block.row, 0),
                 c = p_.Of(kC, batch).From(block.row, block.col);
    // Kernels write whole tiles.
    const bool sums_in_c =
        c.dtype == LW_F32 && c.has_dense_rows() && block.cols % tile_.nr == 0 && !p_.may_read_c();
    const Matrix sums = sums_in_c ? c : Matrix{own, 4 * partition_.nc, 4, LW_F32};
    const bool only_stores = !p_.has_steps && !p_.epilogue.reads_c;
    if (!p_.float_activations) {
      const quantized::Strip all = {&p_.quantized, p_.of[kB].data, strip,
                                    block.rows,    block.col,      block.cols,
                                    sums,          own + buffer_,  reading_};
      slabs_ != nullptr ? MultiplyBySlabs(*slabs_, kernels_, all) : kernels_.multiply(all);
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      const quantized::RowSums each = {&p_.quantized,  p_.of[kB].data,
                                       a.From(row, 0), block.col,
                                       block.cols,     reinterpret_cast<float*>(sums.At(row, 0))};
      if (p_.float_activations) {
        kernels_.multiply_row(each);
      } else {
        if (strip[has_outliers_ + row] != 0) kernels_.add_outliers(each, Outliers(strip, row));
        kernels_.mend_overflows(each);
      }
      for (int64_t col = 0; only_stores && !sums_in_c && col < block.cols; col += 256)
        kernels_.store_row(each.sums + col, c.From(row, col), Min(256, block.cols - col));
    }
    if (only_stores) return;
    helpers_.epilogue.finish({&p_.epilogue, p_.of, batch.data(), nullptr, block.row, block.col,
                              block.rows, block.cols, sums});
  }

  const Problem& p_;
  const Helpers& helpers_;
  const quantized::Kernels& kernels_;
  const SlabKernels* slabs_;
  quantized::Tiling tile_;
  RowReading reading_;
  int64_t blocks_;  // In each row.
  Partition partition_;
  ScratchLayout own_, rounded_;              // A task's sums, and a strip's activations.
  int64_t buffer_ = 0;                       // An offset in the first.
  int64_t outliers_ = 0, has_outliers_ = 0;  // Offsets in the second.
};

lw_status RunQuantized(const Device& device, const Helpers& helpers, const Problem& problem) {
  return QuantizedProduct(device, helpers, problem).Run(device);
}

constexpr QuantizedRoute kRoute = {tile::gguf::BuildsFor, RunQuantized};

}  // namespace

const QuantizedRoute* LinkedQuantizedRoute() { return &kRoute; }

}  // namespace lw_internal::gemm

void lw_internal::LinkQuantizedKernels() {}
