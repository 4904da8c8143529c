// Entropy coding. The contracts stand in lanewise/rans.h.
#ifndef LANEWISE_RANS_HPP_
#define LANEWISE_RANS_HPP_

#include <memory>

#include "lanewise/device.hpp"
#include "lanewise/rans.h"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

namespace lanewise::inline lw_abi::rans {

using Info = lw_rans_info;
using Model = lw_rans_model;
using Options = lw_rans_options;

inline Status bound(int64_t count, size_t& bytes, const Options& options = {}) {
  return Status(lw_rans_bound(count, &bytes, &options));
}

inline Status cost(DeviceRef device, const Tensor& symbols, const Model& model, double* bits) {
  return Status(lw_rans_cost(device.handle(), &symbols, &model, bits));
}

inline Status encode(DeviceRef device, const Tensor& symbols, const Model& model, void* stream,
                     size_t capacity, size_t* bytes, const Options& options = {}) {
  return Status(
      lw_rans_encode(device.handle(), &symbols, &model, stream, capacity, bytes, &options));
}

inline Status decode(DeviceRef device, const void* stream, size_t bytes, const Model& model,
                     const Tensor& symbols) {
  return Status(lw_rans_decode(device.handle(), stream, bytes, &model, &symbols));
}

inline Status describe(const void* memory, size_t bytes, Info& info) {
  return Status(lw_rans_describe(memory, bytes, &info));
}

/// Every call is refused until `create` succeeds.
class Encoder {
 public:
  Status create(DeviceRef device = {}) {
    lw_rans_encoder* created = nullptr;
    const lw_status code = lw_rans_encoder_create(device.handle(), &created);
    if (code == LW_OK) handle_.reset(created);
    return Status(code);
  }
  Status add(DeviceRef device, const Tensor& symbols, const Model& model) {
    return Status(lw_rans_encoder_add(device.handle(), handle_.get(), &symbols, &model));
  }
  Status finish(DeviceRef device, void* stream, size_t capacity, size_t* bytes,
                const Options& options = {}) {
    return Status(
        lw_rans_encoder_finish(device.handle(), handle_.get(), stream, capacity, bytes, &options));
  }

 private:
  struct Destroy {
    void operator()(lw_rans_encoder* encoder) const { lw_rans_encoder_destroy(encoder); }
  };
  std::unique_ptr<lw_rans_encoder, Destroy> handle_;
};

/// Every call is refused until `create` succeeds.
class Decoder {
 public:
  Status create(DeviceRef device, const void* stream, size_t bytes) {
    lw_rans_decoder* created = nullptr;
    const lw_status code = lw_rans_decoder_create(device.handle(), stream, bytes, &created);
    if (code == LW_OK) handle_.reset(created);
    return Status(code);
  }
  Status decode(DeviceRef device, const Model& model, const Tensor& symbols) {
    return Status(lw_rans_decoder_decode(device.handle(), handle_.get(), &model, &symbols));
  }
  Status finish(DeviceRef device) const {
    return Status(lw_rans_decoder_finish(device.handle(), handle_.get()));
  }

 private:
  struct Destroy {
    void operator()(lw_rans_decoder* decoder) const { lw_rans_decoder_destroy(decoder); }
  };
  std::unique_ptr<lw_rans_decoder, Destroy> handle_;
};

}  // namespace lanewise::inline lw_abi::rans

#endif  // LANEWISE_RANS_HPP_
