// A thread finds one pair's angle, and turns that pair of each row that shares the position.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/rope/problem.h"
#include "ops/rope/turn.h"

namespace lw_internal::rope {

lw_status RunOnCuda(const Call& call, const Problem& p) {
  constexpr int64_t kMostRows = 8;
  const int64_t run = p.rows.innermost().extent,
                each = p.rows.innermost().strides[2] == 0 ? kMostRows : 1,
                parts = CeilDiv(run, each), items = p.width - p.pairs;
  return ForEachOnGpu(call, p.rows.count() / run * parts * items, [=] __device__(int64_t index) {
    const int64_t item = index % items, part = index / items % parts,
                  first = index / items / parts * run + part * each;
    One<double> sine = {}, cosine = {};
    if (item < p.pairs) {
      FindAngle(Frequency(p.base, One<double>{p.Exponent(item)}, One<double>{p.Factor(item)}),
                p.positions[p.rows.At(first)[2]], p.early_scale(), sine, cosine);
    }
    const F32 s = {static_cast<float>(sine.value)}, c = {static_cast<float>(cosine.value)};
    for (int64_t row = first; row < first + Min(each, run - part * each); ++row) {
      const auto at = p.rows.At(row);
      const auto load = [&](int64_t i) {
        return F32{LoadFloat(p.x.Moved(at[0]).At(0, i), p.x.dtype)};
      };
      const auto store = [&](int64_t i, F32 v) {
        StoreFloat(v.value, p.y.Moved(at[1]).At(0, i), p.y.dtype);
      };
      if (item >= p.pairs) {
        store(item + p.pairs, load(item + p.pairs));
        continue;
      }
      const int64_t i = p.interleaved ? 2 * item : item, j = i + (p.interleaved ? 1 : p.pairs);
      const F32 x0 = load(i), x1 = load(j);
      store(i, Turned(x0, x1, Neg(s), c, p.late_scale()));
      store(j, Turned(x1, x0, s, c, p.late_scale()));
    }
  });
}

}  // namespace lw_internal::rope
