// Cutting a batch of m x n outputs into blocks, sharing those between tasks, and giving each task
// its scratch. A unit of work is one block, over all of k. Nothing here changes a result.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "core/parallel.h"
#include "core/scratch.h"

namespace lw_internal::tile {

/// How the rows, or the columns, may be cut.
struct Side {
  int64_t extent = 1;
  int64_t granule = 1;  // Blocks are multiples of this.
  int64_t fewest = 1;   // The blocks that caches and scratch call for.
  int64_t most = CeilDiv(extent, granule);
};

/// The side to cut further, where tasks need more blocks.
enum class Prefer { kRows, kColumns, kLongerSide };

struct Block {
  int64_t batch, row, col, rows, cols;
};

struct Partition {
  int64_t batches, m, n;
  int64_t mc, nc;  // `nc` is in whole granules, even if that exceeds n.
  int64_t row_blocks, col_blocks;
  int64_t tasks;

  int64_t units() const { return batches * row_blocks * col_blocks; }
  bool is_even() const { return SharesEvenly(units(), tasks); }

  /// Neighbouring units share their rows, or else their columns.
  Block At(int64_t unit, bool share_rows) const {
    if (unit == 0) return {0, 0, 0, mc, Min(nc, n)};  // Small products skip the divisions.
    const int64_t inner = share_rows ? col_blocks : row_blocks,
                  outer = share_rows ? row_blocks : col_blocks;
    const int64_t near = unit % inner, far = unit / inner % outer;
    const int64_t row = (share_rows ? far : near) * mc, col = (share_rows ? near : far) * nc;
    return {unit / inner / outer, row, col, Min(mc, m - row), Min(nc, n - col)};
  }
};

/// Cuts each side as it asks, and then further, until `tasks` get nearly equal shares.
Partition Divide(int64_t batches, const Side& rows, const Side& cols, int64_t tasks, Prefer prefer);

/// The parts of one task's scratch, each on a cache line of its own.
class ScratchLayout {
 public:
  /// The first `kept` bytes start as zeros, and tell a task's next unit what its last one prepared.
  explicit ScratchLayout(int64_t kept = 0) : kept_(kept) { Take(kept); }

  /// Returns the part's offset.
  int64_t Take(int64_t bytes) { return std::exchange(bytes_, bytes_ + RoundUp(bytes, kAlignment)); }

  int64_t bytes() const { return bytes_; }
  int64_t BytesFor(const Partition& partition) const {
    return Min(partition.tasks, partition.units()) * bytes_;
  }

  /// Reserves the scratch and, unless this is a dry run, calls `body(unit, scratch)` for each unit.
  template <class Body>
  lw_status Run(const char* op, const Device& device, const Partition& partition,
                const Body& body) const {
    const int64_t units = partition.units(), tasks = Min(partition.tasks, units);
    Scratch scratch(op, device);
    LW_TRY(scratch.Reserve(static_cast<uint64_t>(BytesFor(partition))));
    if (device.dry_run) return LW_OK;
    char* const all = static_cast<char*>(scratch.data());
    for (int64_t task = 0; kept_ != 0 && task < tasks; ++task)
      std::memset(all + task * bytes_, 0, static_cast<size_t>(kept_));
    ForEachUnit(device, tasks, units,
                [&](int64_t task, int64_t unit) { body(unit, all + task * bytes_); });
    return LW_OK;
  }

 private:
  int64_t kept_, bytes_ = 0;
};

}  // namespace lw_internal::tile
