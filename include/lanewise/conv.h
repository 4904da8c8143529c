// 2-D convolution of floats, and of low-bit and 8-bit codes. A 1-D signal has a height of 1.
//
// Floats are any mix of f32, f16 and bf16, and are computed in f32. Codes take one byte each:
//
//     bits      weights (i8)            activations (u8)
//     1         -1 or 1                 0 or 1
//     ternary   -1 to 1
//     2         -2 to 1                 0 to 3
//     4         -8 to 7                 0 to 15
//     8         any i8, or any u8       any u8, or any i8
//
// A code is its own value, unless the filter has levels. Any width of weights goes with any width
// of activations.
#ifndef LANEWISE_CONV_H_
#define LANEWISE_CONV_H_

#include "lanewise/gemm.h"
#include "lanewise/packed.h"

LW_BEGIN_C

/// Levels are in host memory, and are copied.
typedef struct lw_filter_options {
  size_t size LW_DEFAULT(sizeof(lw_filter_options));
  lw_bits weight_bits LW_DEFAULT(2);
  lw_bits activation_bits LW_DEFAULT(2);
  /// For 2 bits: the values of codes -2, -1, 0 and 1, each from -128 to 127.
  const int32_t* weight_levels LW_DEFAULT(nullptr);
  /// For 1 or 2 bits: the value of each code. All are from 0 to 255, or all from -128 to 127.
  const int32_t* activation_levels LW_DEFAULT(nullptr);
  /// Subtracted from the weights' values. One, or one for each output, of the type of the codes.
  const lw_tensor* zero_point LW_DEFAULT(nullptr);
  /// For floats, which take none of the options above.
  lw_conv_algorithm algorithm LW_DEFAULT(LW_DIRECT);
} lw_filter_options;
#define LW_FILTER_OPTIONS_INIT {sizeof(lw_filter_options), 2, 2, NULL, NULL, NULL, LW_DIRECT}

/// Turns `weights`, [outputs, height, width, inputs] in f32, f16 or bf16, into i8 `codes` of that
/// shape and f32 `scales`, [outputs], so that a weight is about its code's value times its scale.
/// Each scale is fitted to lower its output's squared error. It reads `weight_bits` and
/// `weight_levels`. A weight that is not finite gives `LW_INVALID_DATA`.
LW_API lw_status lw_quantize_filter(const lw_device* device, const lw_tensor* weights,
                                    const lw_tensor* codes, const lw_tensor* scales,
                                    const lw_filter_options* options);

/// Packs `codes`, [outputs, height, width, inputs in a group], as lanewise/packed.h describes. The
/// bytes are the same on every device. A code outside its width gives `LW_INVALID_DATA`.
///
/// Floats give a float filter, which is held in f32. `LW_DIRECT` gives a plain filter's bits.
///
/// `LW_WINOGRAD` is for 3x3 filters with a stride, a dilation and groups of 1. It computes tiles of
/// 4x4 outputs with a quarter of the multiplications, and takes five times the memory. Its bits too
/// are the same on every device, thread count and batch, but depend on a pixel's place in its tile.
/// Its error is typically 3 to 6 times `LW_DIRECT`'s. Barring underflow, that is at most
/// 600 (min(k, 256) + k / 256 + 24) 2^-24 times the sum, over the k input channels, of the largest
/// weight times the largest of the tile's 6x6 inputs, in magnitude. A sum that is not finite is
/// taken again directly.
///
/// `LW_WINOGRAD_2X2` is the same with tiles of 2x2, 4/9 of the multiplications and 25/9 of the
/// memory. Its error is typically within 1.5 times `LW_DIRECT`'s, and the bound's factor is
/// 65 (min(k, 64) + k / 64 + 8) 2^-24.
LW_API lw_status lw_pack_filter(const lw_device* device, const lw_tensor* codes, void* buffer,
                                size_t* bytes, lw_tensor* packed, const lw_filter_options* options);

/// Each tensor here may be null. `scale`, `bias` and `residual_scale` hold one value, or one for
/// each output channel.
typedef struct lw_conv2d_options {
  size_t size LW_DEFAULT(sizeof(lw_conv2d_options));
  int64_t stride[2] LW_DEFAULT({1, 1});  ///< Down, then across.
  int64_t dilation[2] LW_DEFAULT({1, 1});
  int64_t padding[4] LW_DEFAULT({0, 0, 0, 0});  ///< Top, left, bottom, right.
  int64_t groups LW_DEFAULT(1);
  /// Subtracted from the values of `x`. It is within the range of its codes; with levels, within
  /// the range that they are drawn from. Padding counts as the zero point, so it adds nothing.
  int32_t zero_point LW_DEFAULT(0);

  lw_activation activation LW_DEFAULT(LW_NO_ACTIVATION);  ///< With codes, only `LW_RELU`.
  const lw_tensor* scale LW_DEFAULT(nullptr);             ///< f32, f16 or bf16.
  const lw_tensor* bias LW_DEFAULT(nullptr);              ///< Those, or i32 to join the sum.
  /// Floats, codes or i32 sums that broadcast to the output. It may be `y` or `codes`.
  const lw_tensor* residual LW_DEFAULT(nullptr);
  const lw_tensor* residual_scale LW_DEFAULT(nullptr);
  int32_t residual_zero_point LW_DEFAULT(0);

  // The next layer's input: what `lw_quantize_linear` would make of the f32 result.
  lw_bits code_bits LW_DEFAULT(8);
  const lw_tensor* codes LW_DEFAULT(nullptr);  ///< An output, u8 or i8.
  const int32_t* code_levels LW_DEFAULT(nullptr);
  float code_scale LW_DEFAULT(1.0f);
  int32_t code_zero_point LW_DEFAULT(0);

  double min LW_DEFAULT(-HUGE_VAL);  ///< For `LW_CLAMP`. These three are rounded to f32.
  double max LW_DEFAULT(HUGE_VAL);
  double slope LW_DEFAULT(0.01);  ///< For `LW_LEAKY_RELU`.
  /// For `lw_conv_transpose2d`: more rows at the bottom, and columns at the right. Each is less
  /// than the stride or the dilation.
  int64_t output_padding[2] LW_DEFAULT({0, 0});
} lw_conv2d_options;
// clang-format off
#define LW_CONV2D_OPTIONS_INIT \
  {sizeof(lw_conv2d_options), {1, 1}, {1, 1}, {0, 0, 0, 0}, 1, 0, LW_NO_ACTIVATION, \
   NULL, NULL, NULL, NULL, 0, 8, NULL, NULL, 1.0f, 0, -HUGE_VAL, HUGE_VAL, 0.01, {0, 0}}
// clang-format on

/// `x` is [batch, height, width, channels], and so are the outputs. Each of their two middle
/// extents is (extent + padding - dilation (kernel - 1) - 1) / stride + 1, as in ONNX.
///
/// Codes. The sum of (x - zero_point) (w - its zero point), plus `bias` if that is i32, is exact.
/// If `y` is i32, that is the result, modulo 2^32 if it does not fit, and `LW_RELU` is the only
/// other step allowed. Otherwise these follow in f32, each rounded once, and the result goes to `y`
/// (f32, f16 or bf16), to `codes`, or to both:
///
///     v = fma(f32(sum), scale, bias)
///     v = fma(f32(residual) - residual_zero_point, residual_scale, v)
///     v = activation(v)
///
/// `y` may be null if `codes` is not. A code of `x` outside its width gives `LW_INVALID_DATA`.
///
/// Floats. `filter` is packed, or plain as [outputs, height, width, inputs in a group]. A sum has
/// the bits, and so the error bound, of `lw_gemm` on the pixel's window in that order, with padding
/// as zeros. So a pixel has the same bits alone as in any image or batch. The three steps above
/// follow, with any activation. Every tensor holds floats, so there are no zero points or codes.
LW_API lw_status lw_conv2d(const lw_device* device, const lw_tensor* x, const lw_tensor* filter,
                           const lw_tensor* y, const lw_conv2d_options* options);

/// Transposed convolution of floats, with the filter and options of `lw_conv2d`. Through tap t,
/// input i adds to output i stride + t dilation - padding. So each of `y`'s middle extents is
/// (extent - 1) stride + dilation (kernel - 1) + 1 - padding + output_padding, as in ONNX.
///
/// A pixel's window is the taps that land on it, in the filter's order. Inputs beyond `x` count as
/// zeros. The filter is `LW_DIRECT`'s, if it is packed.
LW_API lw_status lw_conv_transpose2d(const lw_device* device, const lw_tensor* x,
                                     const lw_tensor* filter, const lw_tensor* y,
                                     const lw_conv2d_options* options);

LW_END_C

#endif  // LANEWISE_CONV_H_
