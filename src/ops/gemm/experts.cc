// The rows are sorted by expert. Each expert's are then gathered, multiplied as any product is, and
// put back, so its weights are read once for up to `kMostRows`.
#include "ops/gemm/experts.h"

#include <algorithm>
#include <cinttypes>
#include <numeric>

#include "core/strided.h"
#include "tile/partition.h"

namespace lw_internal::gemm {
namespace {

constexpr int64_t kMostRows = 128;

class ExpertProducts {
 public:
  ExpertProducts(const Device& device, const Experts& e)
      : device_(device), p_(e.each), picks_(e.picks), rows_(p_.batches.count() * p_.m) {}

  lw_status Run() {
    const int64_t most = Min(rows_, kMostRows);
    int64_t inner_bytes = 0;
    LW_TRY(MeasureProducts(most, inner_bytes));
    ScratchLayout layout;
    layout.Take(inner_bytes);
    const int64_t a = layout.Take(most * p_.k * p_.of[kA].element()),
                  c = layout.Take(Min(SaturatingProduct(most, p_.n), kMaxSpan) *
                                  p_.of[kC].element()),
                  order = layout.Take(Min(rows_, kMaxSpan / 8) * 8);
    Scratch scratch("gemm_experts", device_);
    LW_TRY(scratch.Reserve(static_cast<uint64_t>(layout.bytes())));
    if (device_.dry_run) return LW_OK;
    char* const all = static_cast<char*>(scratch.data());
    a_ = all + a;
    c_ = all + c;
    Device inner = device_;
    inner.workspace = all;
    inner.workspace_bytes = static_cast<size_t>(inner_bytes);

    auto* const rows = reinterpret_cast<int64_t*>(all + order);
    LW_TRY(Sort(rows));
    for (const int64_t *first = rows, *end = rows; first != rows + rows_; first = end) {
      const int32_t id = IdOf(*first);
      end = std::find_if(first, first + Min(most, rows + rows_ - first),
                         [&](int64_t row) { return IdOf(row) != id; });
      LW_TRY(Multiply(inner, id, first, end - first));
    }
    return LW_OK;
  }

 private:
  int32_t IdOf(int64_t row) const { return picks_.At(row / p_.m, row % p_.m); }
  Matrix RowOf(Role role, int64_t row) const {
    return p_.Of(role, p_.BatchAt(row / p_.m)).From(row % p_.m, 0);
  }

  /// Of that many gathered rows, by the first expert.
  Problem Product(int64_t rows) const {
    Problem product = p_;
    const auto dense = [&](char* data, Role role, int64_t cols) {
      return Matrix{data, cols * p_.of[role].element(), p_.of[role].element(), p_.of[role].dtype};
    };
    product.m = rows;
    product.batches = {};
    product.of[kA] = dense(a_, kA, p_.k);
    product.of[kC] = dense(c_, kC, p_.n);
    return product;
  }

  /// The ids decide each product's rows, so the scratch must suit any number.
  lw_status MeasureProducts(int64_t most, int64_t& bytes) const {
    lw_report report;
    Device dry = device_;
    dry.dry_run = true;
    dry.report = &report;
    for (int64_t rows = 1; rows <= most; ++rows) {
      Problem product = Product(rows);
      LW_TRY(RunOnCpu(dry, product));
    }
    bytes = static_cast<int64_t>(report.workspace_bytes);
    if (device_.report != nullptr) device_.report->isa = report.isa;
    return LW_OK;
  }

  lw_status Sort(int64_t* rows) const {
    for (int64_t row = 0; row < rows_; ++row) {
      if (picks_.IsValid(IdOf(row))) continue;
      return LW_FAIL(LW_INVALID_DATA, "gemm_experts",
                     "ids[%" PRId64 ", %" PRId64 "] is %d, but there are %" PRId64 " experts",
                     row / p_.m, row % p_.m, IdOf(row), picks_.experts);
    }
    std::iota(rows, rows + rows_, 0);
    std::sort(rows, rows + rows_,
              [&](int64_t x, int64_t y) { return std::pair(IdOf(x), x) < std::pair(IdOf(y), y); });
    return LW_OK;
  }

  lw_status Multiply(const Device& inner, int32_t id, const int64_t* rows, int64_t count) const {
    Problem product = Product(count);
    const Matrix a = product.of[kA], c = product.of[kC];
    const auto each_row = [&](int64_t work, const auto& body) {
      ForEachRange(device_, count, work / 4 + 2, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) body(i);
      });
    };
    if (id < 0) {
      std::fill_n(c.data, count * c.row_stride, 0);
    } else {
      each_row(p_.k, [&](int64_t i) {
        const Matrix from = RowOf(kA, rows[i]);
        if (p_.k != 0) CopyStrided(from.data, from.step(), a.At(i, 0), 1, p_.k, a.element());
      });
      product.of[kB].data += id * picks_.expert_bytes;
      LW_TRY(RunOnCpu(inner, product));
    }
    each_row(p_.n, [&](int64_t i) {
      const Matrix to = RowOf(kC, rows[i]);
      CopyStrided(c.At(i, 0), 1, to.data, to.step(), p_.n, c.element());
    });
    return LW_OK;
  }

  const Device& device_;
  const Problem& p_;
  const Picks& picks_;
  int64_t rows_;
  char *a_ = nullptr, *c_ = nullptr;
};

}  // namespace

lw_status RunExpertsOnCpu(const Device& device, const Experts& experts) {
  return ExpertProducts(device, experts).Run();
}

}  // namespace lw_internal::gemm
