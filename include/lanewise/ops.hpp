// The ops over rows, matrices and images. Each one's contract stands above its C declaration.
#ifndef LANEWISE_OPS_HPP_
#define LANEWISE_OPS_HPP_

#include "lanewise/device.hpp"
#include "lanewise/lanewise.h"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

namespace lanewise::inline lw_abi {

using AttentionOptions = lw_attention_options;
using Conv2dOptions = lw_conv2d_options;
using DequantizeOptions = lw_dequantize_options;
using FilterOptions = lw_filter_options;
using GemmExpertsOptions = lw_gemm_experts_options;
using GemmOptions = lw_gemm_options;
using GgufOptions = lw_gguf_options;
using LayerNormOptions = lw_layer_norm_options;
using OpenOptions = lw_open_options;
using PackOptions = lw_pack_options;
using PackedInfo = lw_packed_info;
using Pool2dOptions = lw_pool2d_options;
using QuantizeLinearOptions = lw_quantize_linear_options;
using ReduceOptions = lw_reduce_options;
using Resize2dOptions = lw_resize2d_options;
using RmsNormOptions = lw_rms_norm_options;
using RopeOptions = lw_rope_options;
using SoftmaxOptions = lw_softmax_options;
using TopKOptions = lw_top_k_options;
using WeightOptions = lw_weight_options;

inline Status softmax(DeviceRef device, const Tensor& x, const Tensor& y,
                      const SoftmaxOptions& options = {}) {
  return Status(lw_softmax(device.handle(), &x, &y, &options));
}

inline Status log_softmax(DeviceRef device, const Tensor& x, const Tensor& y,
                          const SoftmaxOptions& options = {}) {
  return Status(lw_log_softmax(device.handle(), &x, &y, &options));
}

inline Status logsumexp(DeviceRef device, const Tensor& x, const Tensor& y,
                        const SoftmaxOptions& options = {}) {
  return Status(lw_logsumexp(device.handle(), &x, &y, &options));
}

inline Status layer_norm(DeviceRef device, const Tensor& x, const Tensor& y,
                         const LayerNormOptions& options = {}) {
  return Status(lw_layer_norm(device.handle(), &x, &y, &options));
}

inline Status rms_norm(DeviceRef device, const Tensor& x, const Tensor& y,
                       const RmsNormOptions& options = {}) {
  return Status(lw_rms_norm(device.handle(), &x, &y, &options));
}

inline Status attention(DeviceRef device, const Tensor& q, const Tensor& k, const Tensor& v,
                        const Tensor& y, const AttentionOptions& options = {}) {
  return Status(lw_attention(device.handle(), &q, &k, &v, &y, &options));
}

inline Status rope(DeviceRef device, const Tensor& x, const Tensor& positions, const Tensor& y,
                   const RopeOptions& options = {}) {
  return Status(lw_rope(device.handle(), &x, &positions, &y, &options));
}

inline Status gemm(DeviceRef device, const Tensor& a, const Tensor& b, const Tensor& c,
                   const GemmOptions& options = {}) {
  return Status(lw_gemm(device.handle(), &a, &b, &c, &options));
}

inline Status gemm_experts(DeviceRef device, const Tensor& a, const Tensor& b, const Tensor& ids,
                           const Tensor& c, const GemmExpertsOptions& options = {}) {
  return Status(lw_gemm_experts(device.handle(), &a, &b, &ids, &c, &options));
}

inline Status pack(DeviceRef device, const Tensor& b, void* buffer, size_t& bytes, Tensor& packed,
                   const PackOptions& options = {}) {
  return Status(lw_pack(device.handle(), &b, buffer, &bytes, &packed, &options));
}

inline Status describe_packed(const Tensor& packed, PackedInfo& info) {
  return Status(lw_describe_packed(&packed, &info));
}

inline Status open_packed(DeviceRef device, const void* memory, size_t bytes, Tensor& packed,
                          const OpenOptions& options = {}) {
  return Status(lw_open_packed(device.handle(), memory, bytes, &packed, &options));
}

inline Status save_packed(DeviceRef device, const Tensor& packed, const char* path) {
  return Status(lw_save_packed(device.handle(), &packed, path));
}

inline Status save_file(const void* data, size_t bytes, const char* path) {
  return Status(lw_save_file(data, bytes, path));
}

inline Status quantize_linear(DeviceRef device, const Tensor& x, const Tensor& scale,
                              const Tensor& y, const QuantizeLinearOptions& options = {}) {
  return Status(lw_quantize_linear(device.handle(), &x, &scale, &y, &options));
}

inline Status dequantize_linear(DeviceRef device, const Tensor& x, const Tensor& scale,
                                const Tensor& y, const QuantizeLinearOptions& options = {}) {
  return Status(lw_dequantize_linear(device.handle(), &x, &scale, &y, &options));
}

inline Status quantize(DeviceRef device, const Tensor& b, void* buffer, size_t& bytes,
                       Tensor& packed, const WeightOptions& options = {}) {
  return Status(lw_quantize(device.handle(), &b, buffer, &bytes, &packed, &options));
}

inline Status pack_quantized(DeviceRef device, const Tensor& codes, const Tensor& scales,
                             const Tensor* zero_points, int64_t k, void* buffer, size_t& bytes,
                             Tensor& packed, const WeightOptions& options = {}) {
  return Status(lw_pack_quantized(device.handle(), &codes, &scales, zero_points, k, buffer, &bytes,
                                  &packed, &options));
}

inline Status dequantize(DeviceRef device, const Tensor& packed, const Tensor& y,
                         const DequantizeOptions& options = {}) {
  return Status(lw_dequantize(device.handle(), &packed, &y, &options));
}

inline Status from_gguf(DeviceRef device, const Tensor& data, lw_bits format, void* buffer,
                        size_t& bytes, Tensor& packed, const GgufOptions& options = {}) {
  return Status(lw_from_gguf(device.handle(), &data, format, buffer, &bytes, &packed, &options));
}

inline Status to_gguf(DeviceRef device, const Tensor& packed, const Tensor& data,
                      const GgufOptions& options = {}) {
  return Status(lw_to_gguf(device.handle(), &packed, &data, &options));
}

inline Status quantize_q8_0(DeviceRef device, const Tensor& x, const Tensor& y,
                            const GgufOptions& options = {}) {
  return Status(lw_quantize_q8_0(device.handle(), &x, &y, &options));
}

inline Status quantize_filter(DeviceRef device, const Tensor& weights, const Tensor& codes,
                              const Tensor& scales, const FilterOptions& options = {}) {
  return Status(lw_quantize_filter(device.handle(), &weights, &codes, &scales, &options));
}

inline Status pack_filter(DeviceRef device, const Tensor& codes, void* buffer, size_t& bytes,
                          Tensor& packed, const FilterOptions& options = {}) {
  return Status(lw_pack_filter(device.handle(), &codes, buffer, &bytes, &packed, &options));
}

inline Status conv2d(DeviceRef device, const Tensor& x, const Tensor& filter, const Tensor& y,
                     const Conv2dOptions& options = {}) {
  return Status(lw_conv2d(device.handle(), &x, &filter, &y, &options));
}

/// With `options.codes` as the only output.
inline Status conv2d(DeviceRef device, const Tensor& x, const Tensor& filter,
                     const Conv2dOptions& options) {
  return Status(lw_conv2d(device.handle(), &x, &filter, nullptr, &options));
}

inline Status conv_transpose2d(DeviceRef device, const Tensor& x, const Tensor& filter,
                               const Tensor& y, const Conv2dOptions& options = {}) {
  return Status(lw_conv_transpose2d(device.handle(), &x, &filter, &y, &options));
}

inline Status max_pool2d(DeviceRef device, const Tensor& x, const Tensor& y,
                         const Pool2dOptions& options = {}) {
  return Status(lw_max_pool2d(device.handle(), &x, &y, &options));
}

inline Status avg_pool2d(DeviceRef device, const Tensor& x, const Tensor& y,
                         const Pool2dOptions& options = {}) {
  return Status(lw_avg_pool2d(device.handle(), &x, &y, &options));
}

inline Status resize2d(DeviceRef device, const Tensor& x, const Tensor& y,
                       const Resize2dOptions& options = {}) {
  return Status(lw_resize2d(device.handle(), &x, &y, &options));
}

inline Status sum(DeviceRef device, const Tensor& x, const Tensor& y,
                  const ReduceOptions& options = {}) {
  return Status(lw_sum(device.handle(), &x, &y, &options));
}

inline Status mean(DeviceRef device, const Tensor& x, const Tensor& y,
                   const ReduceOptions& options = {}) {
  return Status(lw_mean(device.handle(), &x, &y, &options));
}

// The parentheses keep Windows's macros away.
inline Status(max)(DeviceRef device, const Tensor& x, const Tensor& y,
                   const ReduceOptions& options = {}) {
  return Status(lw_max(device.handle(), &x, &y, &options));
}

inline Status(min)(DeviceRef device, const Tensor& x, const Tensor& y,
                   const ReduceOptions& options = {}) {
  return Status(lw_min(device.handle(), &x, &y, &options));
}

inline Status argmax(DeviceRef device, const Tensor& x, const Tensor& y,
                     const ReduceOptions& options = {}) {
  return Status(lw_argmax(device.handle(), &x, &y, &options));
}

/// `values` may be null.
inline Status top_k(DeviceRef device, const Tensor& x, const Tensor* values, const Tensor& indices,
                    const TopKOptions& options = {}) {
  return Status(lw_top_k(device.handle(), &x, values, &indices, &options));
}

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_OPS_HPP_
