#ifndef LANEWISE_ATTENTION_H_
#define LANEWISE_ATTENTION_H_

#include <math.h>

#include "lanewise/softmax.h"

LW_BEGIN_C

/// A query sees the keys that none of these hides.
typedef struct lw_attention_options {
  size_t size LW_DEFAULT(sizeof(lw_attention_options));
  /// Broadcasts to [batch, heads, queries, keys]. An f32, f16 or bf16 mask is added to the logits,
  /// and hides where it is -inf. A bool one hides where it is false.
  const lw_tensor* mask LW_DEFAULT(nullptr);
  /// i32, [batch, 2] or [2]: each sequence's first key, and the one after its last. A range outside
  /// the keys gives `LW_INVALID_DATA`.
  const lw_tensor* key_ranges LW_DEFAULT(nullptr);
  float scale LW_DEFAULT(NAN);  ///< Finite; or NaN, for 1 / sqrt(width).
  /// If not zero, query i sees keys up to i + `causal_offset`. By default a sequence's last query
  /// sees its last key.
  int32_t causal LW_DEFAULT(0);
  int64_t causal_offset LW_DEFAULT(LW_ALIGN_ENDS);
  /// With `causal`, and if not zero: a query sees only the last this many of those.
  int64_t window LW_DEFAULT(0);
  /// Each sequence's queries, given as `key_ranges` is. The others are padding, and give zeros.
  ///
  /// If there are as many queries as keys, and a key range ends early, its queries could be padded
  /// on either side. So a causal call then needs these, or a `causal_offset`; without them it gives
  /// `LW_INVALID_DATA`. For a batch that is padded on the right, pass `key_ranges` here too.
  const lw_tensor* query_ranges LW_DEFAULT(nullptr);
  /// If not zero, a value counts even where the mask or underflow makes its weight zero. NaN or an
  /// infinity there then gives NaN, as the formula does when it is written out. Finite values give
  /// the same bits either way, and those that the other options hide stay hidden.
  int64_t propagate_nan LW_DEFAULT(0);
  /// i32, [batch, count] or [count]. Each sequence then has count `page_size` keys, and `k` and `v`
  /// are a cache of slots: key j is in slot pages[j / page_size] page_size + j % page_size. With a
  /// page size of 1, this lists each key's slot. Masks, ranges and bits all follow j, not the slot.
  /// A page that `key_ranges` leaves out may be anything. Any other that is not wholly within the
  /// cache gives `LW_INVALID_DATA`.
  const lw_tensor* pages LW_DEFAULT(nullptr);
  int64_t page_size LW_DEFAULT(1);
  /// f32, f16 or bf16, [heads]: the logit of one more key for each head, whose value is zero.
  const lw_tensor* sinks LW_DEFAULT(nullptr);
  /// If not zero, s = scale q k' becomes cap tanh(s / cap), before any mask. It is rounded to f32.
  double soft_cap LW_DEFAULT(0.0);
} lw_attention_options;
#define LW_ATTENTION_OPTIONS_INIT \
  {sizeof(lw_attention_options), NULL, NULL, NAN, 0, LW_ALIGN_ENDS, 0, NULL, 0, NULL, 1, NULL, 0.0}

/// y = softmax(scale q k' + mask) v, without storing the scores. Each tensor is f32, f16 or bf16:
///
///     q  [batch, heads, queries, width]        k  [batch, key heads, keys, width]
///     y  [batch, heads, queries, value width]  v  [batch, key heads, keys, value width]
///
/// All four may leave out the first axis, or the first two. The batch of `k` and `v` may be 1. Key
/// heads must divide heads; each serves that many consecutive ones.
///
/// `k` and `v` may each be u8 instead, with rows in Q8_0: 34 bytes for each 32 of the width, as
/// `lw_quantize_q8_0` writes them. The bits are those that their values would give in f32.
///
/// A query's bits depend only on the keys that it sees, and on their places counted from its
/// sequence's first key. So they are the same in a prefill as when it is decoded alone, and nothing
/// that is hidden reaches them, NaN included. A query that sees no key gives zeros. One with a
/// logit of NaN or +inf gives NaN. A value whose weight underflows to zero is skipped too.
///
/// It computes in f32. If d bounds the rounding in the logits, which is as in `lw_gemm`, the error
/// is below 2 d + 2e-5 + 1e-8 keys, times the largest magnitude among the values, barring subnormal
/// ones. A row that overflows on the way to a finite result takes a slower path in f64. Only a
/// logit that is truly beyond the range of f32 is infinite.
LW_API lw_status lw_attention(const lw_device* device, const lw_tensor* q, const lw_tensor* k,
                              const lw_tensor* v, const lw_tensor* y,
                              const lw_attention_options* options);

LW_END_C

#endif  // LANEWISE_ATTENTION_H_
