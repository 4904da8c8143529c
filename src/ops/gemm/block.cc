// The loops around the micro-kernel within one block of c: blocks of k, each with its part of b in
// L2; and tiles of rows, each with its part of a in L1.
#include "ops/gemm/block.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/scalars.h"

namespace lw_internal::gemm {
namespace {

class Unit {
 public:
  Unit(const Helpers& helpers, const Problem& p, const Plan& plan, int64_t unit, char* scratch,
       char* shared)
      : helpers_(helpers),
        p_(p),
        plan_(plan),
        kernel_(*plan.b.kernel),
        scratch_(scratch),
        shared_(shared),
        block_(plan.partition.At(unit, false)),
        batch_(p.BatchAt(block_.batch)),
        weights_{p.Of(kB, batch_), p.packed_k, p.packed_width},
        sums_(plan.sums_in_c ? p.Of(kC, batch_).From(block_.row, block_.col)
                             : Matrix{scratch + plan.sums, plan.partition.nc * plan.sum_bytes,
                                      plan.sum_bytes, 0}) {
    sums_.dtype = p.sum_type();
    if (p.is_quantized()) {
      weights_.codes = &p.quantized;
      weights_.dequantize = helpers.quantized->dequantize;
    }
  }

  void Run() {
    if (p_.k == 0) return RunWithoutProducts();
    if (p_.needs_i64()) std::fill_n(WideSumsOf(0), (block_.rows + 1) * block_.cols, 0);
    for (int64_t k = 0; k < p_.k; k += plan_.kc) {
      const int64_t depth = Min(plan_.kc, p_.k - k);
      plan_.rows_of_b != 0 ? RunByRowsOfB(k, depth) : RunDepth(k, depth);
      if (p_.needs_i64() && k % kProductsInI32 < plan_.kc) CarryIntoWideSums(0, block_.rows);
    }
  }

  /// These fill the shared copies with one block of k, of the unit's rows or of its columns.
  void ShareA(int64_t k) const {
    for (int64_t row = 0; row < block_.rows; row = EndOfCopy(row))
      CopyA(row, EndOfCopy(row) - row, k, Min(plan_.kc, p_.k - k), SharedA(row, k));
  }
  void ShareB(int64_t k) const {
    plan_.b.Prepare(weights_, BlockOfB(k, Min(plan_.kc, p_.k - k)), SharedB(k));
  }

 private:
  void RunDepth(int64_t k, int64_t depth) {
    b_ = plan_.shared_b != 0
             ? plan_.b.InBuffer(BlockOfB(k, depth), SharedB(k))
             : plan_.b.Prepare(weights_, BlockOfB(k, depth), scratch_ + plan_.panels);
    if (plan_.sums_b) SumColumns(k, depth);
    // The last rows prefetch the next block of b. Those before them prefetch their successors' a.
    const int64_t rows = block_.rows, last_rows = 16 * plan_.b.tile.mr;
    bool prefetches_b = false;
    Product product;
    product.steps = plan_.b.Steps(depth);
    product.sums_stride = sums_.row_stride;
    product.accumulate = k > 0;
    for (int64_t first = 0; first < rows; first = EndOfCopy(first)) {
      const int64_t last = EndOfCopy(first);
      const Matrix a = PrepareA(first, last - first, k, depth);
      product.a_stride = p_.is_dots ? p_.a_skew : a.row_stride;
      for (int64_t row = first; row < last; row += product.rows) {
        product.rows = NextRows(plan_.b.tile, last - row);
        if (rows - row > last_rows) {
          PrefetchA(row + (plan_.converts_a ? plan_.a_rows : product.rows), k, depth);
        } else if (!std::exchange(prefetches_b, true)) {
          PrefetchB(k + depth, plan_.kc, depth, rows - row);
        }
        Multiply(product, a.At(row - first, 0), nullptr, SumsOf(row));
        if (k + depth == p_.k) FinishSoon(row + product.rows);
      }
    }
  }

  void RunByRowsOfB(int64_t k, int64_t depth) {
    const Matrix a = PrepareA(0, block_.rows, k, depth);
    Product product;
    product.a_stride = a.row_stride;
    product.start_stride = plan_.partition.nc * plan_.sum_bytes + 64;
    for (int64_t done = 0; done < depth; done += plan_.rows_of_b) {
      product.steps = Min(plan_.rows_of_b, depth - done);
      const bool ends = done + product.steps == depth;
      b_ = plan_.b.Prepare(weights_, BlockOfB(k + done, product.steps), nullptr);
      PrefetchB(k + done + product.steps, plan_.rows_of_b, plan_.rows_of_b, block_.rows);
      product.sums_stride = ends ? sums_.row_stride : product.start_stride;
      product.accumulate = ends && k > 0;
      for (int64_t row = 0; row < block_.rows; row += product.rows) {
        char* chains = scratch_ + plan_.chains + row * product.start_stride;
        product.rows = NextRows(plan_.b.tile, block_.rows - row);
        Multiply(product, a.At(row, 0) + done * kernel_.a_bytes, done > 0 ? chains : nullptr,
                 ends ? SumsOf(row) : chains);
        if (ends && k + depth == p_.k) FinishSoon(row + product.rows);
      }
    }
  }

  void Multiply(Product& product, const char* a, const char* start, char* sums) {
    product.a = a;
    product.start = start;
    product.sums = sums;
    product.prefetcher = &prefetcher_;
    product.is_far = plan_.prefetches && plan_.is_thin;
    product.b = b_;
    product.period = kChainLength;
    product.chains = scratch_ + plan_.chains;
    product.room = scratch_ + plan_.room;
    kernel_.multiply(product);
  }

  void RunWithoutProducts() {
    const auto bytes = static_cast<size_t>(block_.cols * plan_.sum_bytes);
    if (plan_.sums_b) std::memset(scratch_ + plan_.b_sums, 0, bytes);
    for (int64_t row = 0; row < block_.rows; ++row) {
      std::memset(SumsOf(row), 0, bytes);
      FinishSoon(row + 1);
    }
  }

  WeightBlock BlockOfB(int64_t k, int64_t depth) const {
    return {k, depth, block_.col, block_.cols};
  }

  char* SharedA(int64_t row, int64_t k) const {
    return shared_ + plan_.shared_b + (k / plan_.kc * p_.m + block_.row + row) * plan_.a_stride;
  }
  char* SharedB(int64_t k) const {
    const int64_t before = block_.col / plan_.partition.nc * CeilDiv(p_.k, plan_.kc) + k / plan_.kc;
    return shared_ + before * plan_.panel_bytes;
  }

  Matrix RowsOfA(int64_t row) const {
    Matrix a = p_.Of(kA, batch_).From(block_.row + row, 0);
    a.data += block_.col * p_.a_skew;
    return a;
  }

  /// Of the rows of a that are copied with `first`. It leaves the last copy more than a tile, so
  /// that no tile is very short.
  int64_t EndOfCopy(int64_t first) const {
    const int64_t left = block_.rows - first - plan_.a_rows;
    return left <= 0 ? block_.rows
                     : first + plan_.a_rows - (left < plan_.b.tile.mr ? plan_.b.tile.mr : 0);
  }

  void CopyA(int64_t row, int64_t rows, int64_t k, int64_t depth, char* to) const {
    const floats::Kernels& copies = *plan_.b.copies;
    Matrix a = RowsOfA(row).From(0, k);
    if (plan_.gathers_a) {
      char* dense = plan_.converts_a ? scratch_ + plan_.gathered_a : to;
      copies.pack(a, rows, depth, depth, 1, false, dense);
      a = {dense, depth * a.element(), a.element(), a.dtype};
    }
    if (plan_.converts_a) {
      copies.convert(a, rows, depth, plan_.b.Steps(depth) * kernel_.interleave, kernel_.form, to,
                     plan_.a_stride);
    }
  }

  Matrix PrepareA(int64_t row, int64_t rows, int64_t k, int64_t depth) const {
    if (!plan_.gathers_a && !plan_.converts_a) return RowsOfA(row).From(0, k);
    char* const own = scratch_ + (plan_.converts_a ? plan_.converted_a : plan_.gathered_a);
    if (plan_.shared_a == 0) CopyA(row, rows, k, depth, own);
    return {plan_.shared_a != 0 ? SharedA(row, k) : own,
            plan_.converts_a ? plan_.a_stride : depth * p_.of[kA].element(), 0, 0};
  }

  /// Has the block of b from `k` on prefetched while `rows` rows take their next `during` k.
  void PrefetchB(int64_t k, int64_t depth, int64_t during, int64_t rows) {
    prefetcher_.runs = 0;
    if (!plan_.prefetches || plan_.is_thin || plan_.shared_b != 0) return;
    int64_t col = block_.col, cols = block_.cols;
    Weights b = weights_;
    if (k == p_.k) {
      // The next unit is usually the next block of columns, or else the next batch.
      const bool ends_batch = plan_.batches_first || col + cols == p_.n;
      if (plan_.partition.row_blocks > 1 ||
          (ends_batch && block_.batch + 1 == plan_.partition.batches))
        return;
      if (ends_batch) b.matrix = p_.Of(kB, p_.batches.At(block_.batch + 1));
      k = 0;
      col = plan_.batches_first ? col : ends_batch ? 0 : col + cols;
      cols = Min(plan_.partition.nc, p_.n - col);
    }
    prefetcher_ = plan_.b.Runs(b, {k, Min(depth, p_.k - k), col, cols});
    // One or two rows take wider tiles.
    const TileShape& tile = plan_.b.tile;
    const int64_t tiles =
        CeilDiv(rows, tile.mr) * (block_.cols / Max(tile.nr, 8 / block_.rows * tile.lanes));
    const int64_t turns = tiles * (plan_.b.Steps(during) / kPrefetchSteps),
                  lines = CeilDiv(prefetcher_.run_bytes, 64);
    prefetcher_.rate = Min(CeilDiv(prefetcher_.runs * lines, Max(turns, 1)), lines);
  }

  void PrefetchA(int64_t row, int64_t k, int64_t depth) {
    if (plan_.gathers_a || plan_.shared_a != 0 || row >= block_.rows) return;
    const Matrix a = RowsOfA(row);
    prefetcher_ = {
        reinterpret_cast<uintptr_t>(a.At(0, k)), 0, depth * a.element() + 64, a.row_stride,
        Min(plan_.b.tile.mr, block_.rows - row), 2};
  }

  /// A row of ones, in the micro-kernel's form, times b.
  void SumColumns(int64_t k, int64_t depth) {
    char* ones = scratch_ + plan_.ones;
    const bool is_wide = kernel_.a_bytes > kernel_.interleave;
    for (int64_t i = 0; k == 0 && i < plan_.a_stride; ++i) ones[i] = is_wide && i % 2 != 0 ? 0 : 1;
    Product product = {};
    product.rows = 1;
    product.steps = plan_.b.Steps(depth);
    product.accumulate = k > 0;
    Multiply(product, ones, nullptr, scratch_ + plan_.b_sums);
  }

  char* SumsOf(int64_t row) const {
    const bool reused = plan_.sum_rows != 0 && plan_.sum_rows < block_.rows;
    return sums_.At(reused ? row - finished_ : row, 0);
  }

  const int32_t* ColumnSums() const {
    if (plan_.sums_b) return reinterpret_cast<const int32_t*>(scratch_ + plan_.b_sums);
    return plan_.needs_b_sums ? p_.packed_sums + block_.col : nullptr;
  }

  int64_t ZeroPoint(Role role, int64_t row, int64_t col) const {
    const Matrix zeros = p_.Of(role, batch_);
    return zeros.present() ? ReadByte(zeros.At(block_.row + row, block_.col + col), zeros.dtype, 0)
                           : 0;
  }

  /// Of a row of a, less its zero point.
  int64_t RowSum(int64_t row) const {
    const Matrix a = RowsOfA(row);
    const uint8_t flip = a.dtype == LW_U8 ? 0 : 0x80;
    int64_t sum = -p_.k * ZeroPoint(kAZero, row, 0);
    if (a.has_dense_rows())
      return sum + helpers_.epilogue.sum_bytes(a.data, p_.k, flip) - p_.k * flip;
    for (int64_t k = 0; k < p_.k; ++k) sum += ReadByte(a.At(0, k), a.dtype, 0);
    return sum;
  }

  /// The row after the block's last has the sums of b's columns.
  int64_t* WideSumsOf(int64_t row) const {
    return reinterpret_cast<int64_t*>(scratch_ + plan_.wide_sums) + row * block_.cols;
  }

  /// The micro-kernel's sums wrap. So long as each has moved by less than 2^31 since this last ran,
  /// its low bits tell by how much. That allows twice `kProductsInI32`, since b's bytes are signed.
  void CarryIntoWideSums(int64_t first, int64_t rows) const {
    const auto carry = [&](const void* narrow, int64_t* wide) {
      for (int64_t i = 0; i < block_.cols; ++i)
        wide[i] += static_cast<int32_t>(static_cast<const int32_t*>(narrow)[i] - wide[i]);
    };
    for (int64_t row = first; row < first + rows; ++row) carry(SumsOf(row), WideSumsOf(row));
    if (plan_.needs_b_sums) carry(ColumnSums(), WideSumsOf(block_.rows));
  }

  /// Does the epilogue's integer steps in i64, and leaves floats. Beside so many products, scalar
  /// code costs nothing.
  void FinishWideSums(int64_t row, int64_t b_shift) const {
    CarryIntoWideSums(row, 1);
    const Matrix bias = p_.Of(kBias, batch_);
    const int64_t a_sum = RowSum(row), a_zero = ZeroPoint(kAZero, row, 0) + plan_.a_shift;
    for (int64_t col = 0; col < block_.cols; ++col) {
      int64_t sum = WideSumsOf(row)[col] - a_zero * WideSumsOf(block_.rows)[col] -
                    (ZeroPoint(kBZero, row, col) + b_shift) * a_sum;
      if (bias.dtype == LW_I32)
        sum += *reinterpret_cast<const int32_t*>(bias.At(block_.row + row, block_.col + col));
      const auto value = static_cast<float>(sum);
      std::memcpy(SumsOf(row) + 4 * col, &value, sizeof value);
    }
  }

  /// The rows up to `end` have their sums.
  void FinishSoon(int64_t end) {
    if (!plan_.has_epilogue ||
        (end < block_.rows && end - finished_ + plan_.b.tile.mr <= plan_.finish_rows))
      return;
    Finish(finished_, end - finished_);
    finished_ = end;
  }

  void Finish(int64_t row, int64_t rows) const {
    epilogue::Sums sums = {&p_.epilogue,
                           p_.of,
                           batch_.data(),
                           nullptr,
                           block_.row + row,
                           block_.col,
                           rows,
                           block_.cols,
                           {SumsOf(row), sums_.row_stride, sums_.col_stride, sums_.dtype},
                           plan_.a_shift,
                           p_.of[kB].dtype == LW_U8 ? -128 : 0,
                           ColumnSums()};
    int32_t a_sums[kMostFinishRows];
    if (p_.needs_i64()) {
      for (int64_t i = 0; i < rows; ++i) FinishWideSums(row + i, sums.b_shift);
      sums.values.dtype = LW_F32;
    } else if (sums.b_shift != 0 || p_.of[kBZero].present()) {
      for (int64_t i = 0; i < rows; ++i) a_sums[i] = static_cast<int32_t>(RowSum(row + i));
      sums.a_sums = a_sums;
    }
    helpers_.epilogue.finish(sums);
  }

  const Helpers& helpers_;
  const Problem& p_;
  const Plan& plan_;
  const MicroKernel& kernel_;
  char *scratch_, *shared_;
  Block block_;
  Batches::Steps batch_;
  Weights weights_;
  Panels b_;
  Matrix sums_;
  Prefetcher prefetcher_;
  int64_t finished_ = 0;  // Rows.
};

}  // namespace

void RunBlocks(const Device& device, const Helpers& helpers, const Problem& problem,
               const Plan& plan, char* scratch) {
  const Partition& cut = plan.partition;
  const int64_t tasks = Min(cut.tasks, cut.units());
  const auto unit_of = [&](int64_t task, int64_t unit) {
    return Unit(helpers, problem, plan, unit, scratch + task * plan.scratch.bytes(),
                scratch + plan.scratch.BytesFor(cut));
  };
  if (plan.shared_a != 0 || plan.shared_b != 0) {
    // The first column of blocks stands for a, and the first row for b.
    const int64_t depths = CeilDiv(problem.k, plan.kc),
                  of_a = plan.shared_a != 0 ? cut.row_blocks : 0;
    const int64_t pieces = depths * (of_a + (plan.shared_b != 0 ? cut.col_blocks : 0));
    ForEachUnit(device, Min(tasks, pieces), pieces, [&](int64_t task, int64_t piece) {
      const int64_t index = piece / depths, k = piece % depths * plan.kc;
      index < of_a ? unit_of(task, index).ShareA(k)
                   : unit_of(task, (index - of_a) * cut.row_blocks).ShareB(k);
    });
  }
  ForEachUnit(device, tasks, cut.units(), [&](int64_t task, int64_t unit) {
    if (plan.batches_first)
      unit = unit % cut.batches * (cut.units() / cut.batches) + unit / cut.batches;
    unit_of(task, unit).Run();
  });
}

}  // namespace lw_internal::gemm
