// Entropy coding of integer symbols with interleaved rANS. docs/formats.md specifies the stream.
//
// Any i32 can be coded; one that the model finds impossible costs 2 to 7 bytes. The same symbols,
// models and options give the same bytes on every ISA and thread count, and however they are cut
// into steps. The decoder needs the encoder's parameters bit for bit. With others, or a damaged
// stream, it gives `LW_INVALID_DATA`, by the last symbol at the latest, or else the right symbols;
// a 32-bit checksum and the final states stand behind that.
//
// Symbols are an i32, i8 or u8 tensor of any shape, coded in row-major order. A stream records only
// their values and their number, so they may be decoded into another type or shape.
//
// Streams, `bits` and an encoder's `bytes` are in the device's memory. A step that fails leaves its
// encoder or decoder as it was; but on a GPU, a fault in an encoder's data spoils its message.
#ifndef LANEWISE_RANS_H_
#define LANEWISE_RANS_H_

#include "lanewise/device.h"

LW_BEGIN_C

#define LW_RANS_MAX_COMPONENTS 8

typedef int32_t lw_rans_family;
enum { LW_GAUSSIAN = 0, LW_LOGISTIC = 1, LW_TABLES = 2 };

/// A distribution for each symbol of one call. A fault in it gives `LW_INVALID_DATA`, and the
/// message names its index: in the broadcast shape, or on a GPU in row-major order.
typedef struct lw_rans_model {
  size_t size LW_DEFAULT(sizeof(lw_rans_model));
  lw_rans_family family LW_DEFAULT(LW_GAUSSIAN);
  int32_t precision LW_DEFAULT(16);  ///< For tables, which end at 2^precision: from 1 to 20.

  /// For mixtures: f32, f64, f16 or bf16 tensors that broadcast to [K, the symbols' shape], with K
  /// from 1 to 8. So only a tensor with one axis more than the symbols has an axis of components.
  /// An f64 is first rounded to the nearest f32. Symbol s has the mass from s - 1/2 to s + 1/2.
  /// Scales count as at least 2^-8 and weights as at most 2^100, and the weights are then
  /// normalised. If they are null, or their sum is below 2^-100, they are equal. NaN, a negative
  /// scale and a negative weight are faults.
  ///
  /// To encoding and `lw_rans_cost`, so is a mixture too large to code well: a mean beyond +-2^22,
  /// or scales that add up to more than 2^16 for a Gaussian or 2^15 for a logistic. A component of
  /// little or no weight counts for less; docs/rans.md has the rule. Decoding takes any size.
  const lw_tensor* means LW_DEFAULT(nullptr);  ///< Null is zero.
  const lw_tensor* scales LW_DEFAULT(nullptr);
  const lw_tensor* weights LW_DEFAULT(nullptr);

  /// For tables, as CompressAI lays them out; each is i32, i8 or u8. Symbol i uses row `indexes[i]`
  /// of `cdfs`, whose first `sizes[row]` entries rise from 0 to 2^precision. Bin j is symbol
  /// `offsets[row] + j`, except for the last. That one must not be empty, and stands for every
  /// symbol without a bin.
  const lw_tensor* indexes LW_DEFAULT(nullptr);  ///< Broadcasts to the symbols' shape.
  const lw_tensor* cdfs LW_DEFAULT(nullptr);     ///< [rows, length].
  const lw_tensor* sizes LW_DEFAULT(nullptr);    ///< Broadcasts to [rows]. Null is `length`.
  const lw_tensor* offsets LW_DEFAULT(nullptr);  ///< Broadcasts to [rows]. Null is zero.

  /// Decoding gives `LW_INVALID_DATA`, and the index, for a symbol that does not fit in the
  /// output's type, or lies outside this range. Two zeros are no range. Encoding ignores them.
  int32_t min_symbol LW_DEFAULT(0);
  int32_t max_symbol LW_DEFAULT(0);
} lw_rans_model;
#define LW_RANS_MODEL_INIT \
  {sizeof(lw_rans_model), LW_GAUSSIAN, 16, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0}

/// Each state of each chunk costs 3.5 bytes. Zero takes as many as 0.3% of the stream pays for.
typedef struct lw_rans_options {
  size_t size LW_DEFAULT(sizeof(lw_rans_options));
  int64_t states LW_DEFAULT(0);  ///< 1, 2, 4, 8, 16 or 32. Vectors work across them.
  /// In symbols: a power of two from 2^8 to 2^31. Threads take one chunk each.
  int64_t chunk LW_DEFAULT(0);
  /// From 0 to 255, for the caller's own use, such as to say how the model was computed.
  /// `lw_rans_describe` gives it back, and the checksum covers it.
  int64_t tag LW_DEFAULT(0);
} lw_rans_options;
#define LW_RANS_OPTIONS_INIT {sizeof(lw_rans_options), 0, 0, 0}

/// The most bytes that `count` symbols can take, under any model.
LW_API lw_status lw_rans_bound(int64_t count, size_t* bytes, const lw_rans_options* options);

/// What the symbols would add to a stream, from the coder's own probabilities, without encoding.
LW_API lw_status lw_rans_cost(const lw_device* device, const lw_tensor* symbols,
                              const lw_rans_model* model, double* bits);

/// Sets `*bytes` to the stream's size. If that is more than `capacity`, the
/// call gives `LW_INVALID_ARGUMENT` and writes nothing else.
LW_API lw_status lw_rans_encode(const lw_device* device, const lw_tensor* symbols,
                                const lw_rans_model* model, void* stream, size_t capacity,
                                size_t* bytes, const lw_rans_options* options);

/// `bytes` must be the stream's exact size, and `symbols` hold all its symbols. It needs no
/// scratch.
LW_API lw_status lw_rans_decode(const lw_device* device, const void* stream, size_t bytes,
                                const lw_rans_model* model, const lw_tensor* symbols);

typedef struct lw_rans_info {
  size_t size LW_DEFAULT(sizeof(lw_rans_info));
  size_t bytes LW_DEFAULT(0);
  int64_t symbols LW_DEFAULT(0);  ///< What the header claims. A few bytes can claim any number.
  int64_t states LW_DEFAULT(0);
  int64_t chunks LW_DEFAULT(0);
  int64_t version LW_DEFAULT(0);  ///< Of the format.
  int64_t tag LW_DEFAULT(0);      ///< Zero in version 1.
} lw_rans_info;
#define LW_RANS_INFO_INIT {sizeof(lw_rans_info), 0, 0, 0, 0, 0, 0}

/// Describes the stream at the start of `memory`, which is the host's and may be followed by
/// anything.
LW_API lw_status lw_rans_describe(const void* memory, size_t bytes, lw_rans_info* info);

// Coding in steps, each with a model of its own. One thread at a time may use an encoder or
// decoder. Its memory comes from the device that creates it, which must outlive it if it is a GPU.
// Any device at that location may then run it.

/// rANS encodes backwards, so this keeps 8 bytes for each component of each symbol until the end.
typedef struct lw_rans_encoder lw_rans_encoder;
LW_API lw_status lw_rans_encoder_create(const lw_device* device, lw_rans_encoder** encoder);
LW_API lw_status lw_rans_encoder_add(const lw_device* device, lw_rans_encoder* encoder,
                                     const lw_tensor* symbols, const lw_rans_model* model);
/// As `lw_rans_encode`. Success empties the encoder, which keeps its memory for the next message.
/// A dry run of `add` adds nothing, so plan this call's workspace after the real steps.
/// A GPU cannot wait to learn the size, so there `capacity` must be at least `lw_rans_bound`.
LW_API lw_status lw_rans_encoder_finish(const lw_device* device, lw_rans_encoder* encoder,
                                        void* stream, size_t capacity, size_t* bytes,
                                        const lw_rans_options* options);
LW_API void lw_rans_encoder_destroy(lw_rans_encoder* encoder);

/// It borrows the stream, which must outlive it.
typedef struct lw_rans_decoder lw_rans_decoder;
LW_API lw_status lw_rans_decoder_create(const lw_device* device, const void* stream, size_t bytes,
                                        lw_rans_decoder** decoder);
/// The step that takes the last symbol verifies them all. Until then they may be wrong.
LW_API lw_status lw_rans_decoder_decode(const lw_device* device, lw_rans_decoder* decoder,
                                        const lw_rans_model* model, const lw_tensor* symbols);
/// Gives `LW_INVALID_DATA` if symbols are left, and so nothing has been verified.
LW_API lw_status lw_rans_decoder_finish(const lw_device* device, const lw_rans_decoder* decoder);
LW_API void lw_rans_decoder_destroy(lw_rans_decoder* decoder);

LW_END_C

#endif  // LANEWISE_RANS_H_
