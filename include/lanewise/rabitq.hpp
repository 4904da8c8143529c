// RaBitQ's codes. Their contracts are in `rabitq.h`.
#ifndef LANEWISE_RABITQ_HPP_
#define LANEWISE_RABITQ_HPP_

#include "lanewise/device.hpp"
#include "lanewise/rabitq.h"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

namespace lanewise::inline lw_abi::rabitq {

using EncodeOptions = lw_rabitq_encode_options;
using Options = lw_rabitq_options;

inline Status encode(DeviceRef device, const Tensor& vectors, void* buffer, size_t& bytes,
                     Tensor& codes, const EncodeOptions& options = {}) {
  return Status(lw_rabitq_encode(device.handle(), &vectors, buffer, &bytes, &codes, &options));
}

inline Status distances(DeviceRef device, const Tensor& codes, const Tensor& queries,
                        const Tensor& y, const Tensor* bounds = nullptr,
                        const Options& options = {}) {
  return Status(lw_rabitq_distances(device.handle(), &codes, &queries, &y, bounds, &options));
}

inline Status search(DeviceRef device, const Tensor& codes, const Tensor& queries,
                     const Tensor* values, const Tensor& indices, const Options& options = {}) {
  return Status(lw_rabitq_search(device.handle(), &codes, &queries, values, &indices, &options));
}

}  // namespace lanewise::inline lw_abi::rabitq

#endif  // LANEWISE_RABITQ_HPP_
