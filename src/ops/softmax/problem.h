#pragma once

#include <cstdint>

#include "core/device.h"
#include "core/nest.h"
#include "core/sum_order.h"

namespace lw_internal::softmax {

/// Part of the numerics version. A row is cut into pieces of this length, and each piece's
/// exponentials are taken from its own maximum. So they can be found in one visit to the piece, in
/// any order, and either stored or found again.
inline constexpr int64_t kPiece = 4 * kSumBlock;

enum class Result { kSoftmax, kLogSoftmax, kLogSumExp };

/// The tensors. `kQuery` is not one: its "offset" is a row's index on the query axis.
enum Role : size_t { kX, kY, kMask, kQuery };
using Rows = Nest<4>;

struct Problem {
  const char* op;
  Result result;
  const void* data[3];  // The mask's means nothing if its type is zero.
  lw_dtype dtypes[3];
  Rows rows;
  int64_t length;
  int64_t steps[3];  // Along a row.
  float scale;
  bool zero_masked_rows;
  bool causal;
  int64_t first_seen;  // How many keys query 0 sees; each later query sees one more.
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// Plain softmax of so few dense f32 elements that describing and planning them would cost more.
inline constexpr int64_t kFewElements = 256;
lw_status RunFewOnCpu(const Device& device, const float* x, float* y, int64_t count, int64_t length,
                      float scale);

}  // namespace lw_internal::softmax
