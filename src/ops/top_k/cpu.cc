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

void WriteBest(const Problem& p, const Nest<3>::Steps& at, uint64_t* keys, int64_t held) {
  if (held > 24) {
    std::nth_element(keys, keys + p.k - 1, keys + held, std::greater());
    std::sort(keys, keys + p.k, std::greater());
    for (int64_t i = 0; i < p.k; ++i) p.Write(at, i, keys[i]);
    return;
  }
  // Counting mispredicts fewer branches than sorting does.
  for (int64_t i = 0; i < held; ++i) {
    int64_t rank = 0;
    for (int64_t other = 0; other < held; ++other) rank += keys[other] > keys[i] ? 1 : 0;
    if (rank < p.k) p.Write(at, rank, keys[i]);
  }
}

void ChooseInRow(const Problem& p, const Kernels& kernels, const Nest<3>::Steps& at,
                 uint64_t* keys) {
  const tile::Matrix row = p.x.Moved(at[0]);
  float bound = kernels.guess_bound(p, row, Min(p.length, kPiece));
  // Without a guess, pieces start short, since the bound rises fastest then.
  const int64_t shortest = std::isnan(bound) ? Max(2 * p.k, 16) : kPiece;
  int64_t held = 0;
  for (int64_t first = 0, count = 0; first < p.length; first += count) {
    if (held >= 2 * p.k) {
      std::nth_element(keys, keys + p.k - 1, keys + held, std::greater());
      held = p.k;
      bound = ReadFloat(row.At(0, Problem::IndexOf(keys[p.k - 1])), row.dtype, 0);
    }
    count = Min(Min(Max(first, shortest), kPiece), p.length - first);
    held += kernels.collect(p, row, first, count, bound, keys + held);
  }
  WriteBest(p, at, keys, held);
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& p) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Split split = SplitItems(device, p.rows.count(), p.length + 64 * p.k);
  const int64_t room = RoundUp(Min(2 * p.k + kPiece, p.length), 8);
  Scratch scratch("top_k", device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * room) * sizeof(uint64_t)));
  if (device.dry_run) return LW_OK;
  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      ChooseInRow(p, kernels, p.rows.At(row), static_cast<uint64_t*>(scratch.data()) + task * room);
  });
  return LW_OK;
}

}  // namespace lw_internal::top_k
