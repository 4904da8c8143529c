// Elements that beat the k-th best so far are collected, and cut back to k whenever they are twice
// that many. So most of a long row is only compared.
#include <algorithm>
#include <cmath>
#include <functional>

#include "core/parallel.h"
#include "core/scalars.h"
#include "core/scratch.h"
#include "ops/top_k/kernel.h"

namespace lw_internal::top_k {
namespace {

void ChooseInRow(const Problem& p, const Kernels& kernels, const Nest<3>::Steps& at,
                 uint64_t* keys) {
  const tile::Matrix row = p.x.Moved(at[0]);
  float bound = NAN;
  int64_t held = 0;
  for (int64_t first = 0, count = 0; first < p.length; first += count) {
    // Pieces start short, since the bound rises fastest then.
    count = Min(std::clamp(Max(first, 2 * p.k), int64_t{16}, kPiece), p.length - first);
    held += kernels.collect(p, row, first, count, bound, keys + held);
    if (held < 2 * p.k && first + count < p.length) continue;
    std::nth_element(keys, keys + p.k - 1, keys + held, std::greater());
    held = p.k;
    bound = ReadFloat(row.At(0, Problem::IndexOf(keys[p.k - 1])), row.dtype, 0);
  }
  std::sort(keys, keys + p.k, std::greater());
  for (int64_t i = 0; i < p.k; ++i) p.Write(at, i, keys[i]);
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& p) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Split split = SplitItems(device, p.rows.count(), p.length + 64 * p.k);
  const int64_t room = RoundUp(Min(2 * p.k + kPiece, p.length), 8);
  Scratch scratch("top_k", device);
  LW_TRY(scratch.Reserve(static_cast<size_t>(split.tasks * room) * sizeof(uint64_t)));
  if (device.dry_run) return LW_OK;
  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      ChooseInRow(p, kernels, p.rows.At(row), static_cast<uint64_t*>(scratch.data()) + task * room);
  });
  return LW_OK;
}

}  // namespace lw_internal::top_k
