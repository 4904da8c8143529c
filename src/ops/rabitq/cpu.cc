#include <algorithm>
#include <cinttypes>

#include "core/call.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/rabitq/best.h"
#include "ops/rabitq/kernel.h"

namespace lw_internal::rabitq {
namespace {

/// For vectors side by side, and then one dense one.
int64_t ColumnFloats(const Codes& codes) { return kSideBySide * (codes.depth + kExtraRows); }

lw_status Refuse(const Call& call, const char* name, const Codes& codes, const tile::Matrix& rows,
                 int64_t row) {
  for (int64_t i = 0; i < codes.dimensions; ++i) {
    if (!IsFinite(ReadFloat(rows.At(row, i), rows.dtype, 0)))
      return LW_FAIL(LW_INVALID_DATA, call.op(), "%s[%" PRId64 ", %" PRId64 "] is NaN or infinite",
                     name, row, i);
    if (!IsFinite(codes.centre()[i]))
      return LW_FAIL(LW_INVALID_DATA, call.op(), "centre[%" PRId64 "] is NaN or infinite", i);
  }
  return LW_FAIL(LW_INVALID_DATA, call.op(),
                 "%s[%" PRId64 "] lies more than 2^60 from the centre or the origin", name, row);
}

/// Queries go in waves, so that scratch does not grow with their number.
class Waves {
 public:
  Waves(const Device& device, const Problem& p)
      : device_(device),
        kernels_(SelectKernels(device, kBuilds)),
        p_(p),
        heap_bytes_(8 * p.segments() * p.k),
        tasks_(MostTasks(device,
                         SaturatingProduct(p.rows, SaturatingProduct(p.codes.count / 16 + 64,
                                                                     p.codes.plane_bytes())))) {
    constexpr int64_t kWaveBytes = 4 << 20;
    size_ =
        std::clamp<int64_t>(tasks_ * kWaveBytes / (Query::Bytes(p.codes) + heap_bytes_), 1, p.rows);
  }

  int64_t bytes() const {
    return tasks_ * TaskBytes() + size_ * (Query::Bytes(p_.codes) + heap_bytes_);
  }

  /// Stops at an unusable query, and reports it.
  void Run(char* scratch, FirstFault& fault) {
    scratch_ = scratch;
    queries_ = scratch + tasks_ * TaskBytes();
    keys_ = reinterpret_cast<uint64_t*>(queries_ + size_ * Query::Bytes(p_.codes));
    for (int64_t first = 0; first < p_.rows; first += size_) {
      const int64_t rows = Min(size_, p_.rows - first);
      Prepare(first, rows, fault);
      if (fault) return;
      ScanVectors(first, rows);
      if (p_.k == 0) continue;
      ForEachRange(device_, rows, 8 * p_.segments() * p_.k, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row)
          Best(HeapOf(row, 0), p_.k).Finish(p_, first + row);
      });
    }
  }

 private:
  static constexpr int64_t kSumsBytes = 4 * kMostTileRows * kChunk;

  int64_t TaskBytes() const { return kSumsBytes + (kBlock / 8 + 2) * p_.codes.depth; }
  uint64_t* HeapOf(int64_t row, int64_t segment) const {
    return keys_ + (row * p_.segments() + segment) * p_.k;
  }
  char* QueryAt(int64_t row) const { return queries_ + row * Query::Bytes(p_.codes); }

  void Prepare(int64_t first, int64_t rows, FirstFault& fault) const {
    ForEachUnit(device_, Min(tasks_, rows), rows, [&](int64_t task, int64_t row) {
      auto* unit = reinterpret_cast<float*>(scratch_ + task * TaskBytes());
      const Measures measures = kernels_.turn(p_.codes, p_.queries.From(first + row, 0), unit);
      if (!measures.is_usable()) return fault.Report(first + row);
      kernels_.round_query(p_, measures, unit, *reinterpret_cast<Query*>(QueryAt(row)));
    });
  }

  void ScanVectors(int64_t first, int64_t rows) const {
    // A group's tables stay in L2, and share each reading of the codes.
    constexpr int64_t kGroupBytes = 192 << 10;
    const int64_t span = p_.k != 0 ? kSegment : 8 * kChunk, spans = CeilDiv(p_.codes.count, span);
    const int64_t fewest = CeilDiv(rows * Query::Bytes(p_.codes), kGroupBytes);
    const int64_t group = CeilDiv(rows, spans >= 8 * tasks_ ? fewest : RoundUp(fewest, tasks_)),
                  groups = CeilDiv(rows, group);
    ForEachUnit(
        device_, Min(tasks_, groups * spans), groups * spans, [&](int64_t task, int64_t unit) {
          const int64_t row = unit % groups * group, count = Min(group, rows - row),
                        index = unit / groups;
          for (int64_t i = 0; i < count; ++i) Best(HeapOf(row + i, index), p_.k).Clear();
          char* own = scratch_ + task * TaskBytes();
          kernels_.scan(
              {p_, QueryAt(row), first + row, count, index * span,
               Min(p_.codes.count, (index + 1) * span), HeapOf(row, index),
               reinterpret_cast<int32_t*>(own), reinterpret_cast<uint8_t*>(own + kSumsBytes),
               reinterpret_cast<int16_t*>(own + kSumsBytes + kBlock * p_.codes.plane_bytes())});
        });
  }

  const Device& device_;
  const Kernels& kernels_;
  const Problem& p_;
  int64_t heap_bytes_, tasks_, size_ = 0;
  char *scratch_ = nullptr, *queries_ = nullptr;
  uint64_t* keys_ = nullptr;
};

}  // namespace

lw_status EncodeOnCpu(const Call& call, const Encoding& e) {
  const Device& device = call.device();
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Codes& codes = e.codes;
  const int64_t units = CeilDiv(codes.count, kSideBySide),
                tasks = Max(Min(units, MostTasks(device, 16 * codes.count * codes.depth)), 1);
  Scratch scratch(call.op(), device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(4 * tasks * (ColumnFloats(codes) + codes.depth))));
  if (device.dry_run) return LW_OK;
  constexpr int kTogether = 64;
  ForEachUnit(device, Min(tasks, codes.depth / kTogether), codes.depth / kTogether,
              [&](int64_t, int64_t unit) { FindCentre<kTogether>(e, unit * kTogether); });
  FirstFault fault;
  ForEachUnit(device, tasks, units, [&](int64_t task, int64_t unit) {
    float* columns =
        static_cast<float*>(scratch.data()) + task * (ColumnFloats(codes) + codes.depth);
    float* dense = columns + ColumnFloats(codes);
    const int64_t first = unit * kSideBySide, count = Min(kSideBySide, codes.count - first);
    if (count < kSideBySide) std::fill(columns, dense, 0.0f);
    Measures measures[kSideBySide];
    for (int64_t i = 0; i < count; ++i) {
      measures[i] = kernels.turn(codes, e.vectors.From(first + i, 0), dense);
      if (!measures[i].is_usable()) return fault.Report(first + i);
      for (int64_t j = 0; j < codes.depth; ++j) columns[j * kSideBySide + i] = dense[j];
    }
    kernels.round(codes, columns, count);
    for (int64_t i = 0; i < count; ++i)
      StoreCodes(codes, first + i, measures[i], {columns + i, kSideBySide});
  });
  return fault ? Refuse(call, "vectors", codes, e.vectors, fault.index()) : LW_OK;
}

lw_status RunOnCpu(const Call& call, const Problem& p) {
  Waves waves(call.device(), p);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(waves.bytes())));
  if (call.device().dry_run) return LW_OK;
  FirstFault fault;
  waves.Run(static_cast<char*>(scratch.data()), fault);
  return fault ? Refuse(call, "queries", p.codes, p.queries, fault.index()) : LW_OK;
}

}  // namespace lw_internal::rabitq
