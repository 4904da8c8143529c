// The container that all packed weights share: a header with a layout, then a body.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/call.h"
#include "core/packed_layout.h"

namespace lw_internal {

/// A layout of any kind. A packed tensor's descriptor carries it too, in its strides, so that a dry
/// run can plan without the bytes.
struct AnyLayout {
  lw_packed_kind kind = 0;
  std::array<int64_t, 4> words = {};

  template <class Layout>
  static AnyLayout Of(const Layout& layout) {
    return {Layout::kKind, std::bit_cast<std::array<int64_t, 4>>(layout)};
  }
  template <class Layout>
  Layout As() const {
    return std::bit_cast<Layout>(words);
  }
};

/// Packed weights that have passed their checks.
struct Packed {
  AnyLayout layout;
  const char* body = nullptr;
  lw_tensor bytes;
  Operand memory;  // Describes `bytes`, for overlap checks.
};

/// From the device's memory to the host's. It waits.
lw_status Fetch(const Call& call, const void* from, void* to, size_t bytes);

/// Checks a packed tensor against its header. A dry run reads nothing.
lw_status OpenPacked(const Call& call, const char* name, const lw_tensor* tensor, Operand& operand,
                     Packed& packed);

/// Describes the weights at `memory`. With `verifies`, it checks their body as well as their
/// header.
lw_status OpenBytes(const Call& call, const void* memory, size_t bytes, bool verifies,
                    lw_tensor& packed);

/// Does nothing, but brings the kernels for quantised weights into a static link. Whatever can hand
/// out such weights calls it, so that programs without any do not pay for them. `tile/` defines it.
void LinkQuantizedKernels();

/// For a message, such as "a filter".
const char* KindText(lw_packed_kind kind);

/// The part that every function that packs shares.
class Packer {
 public:
  Packer(const Call& call, void* buffer, size_t* bytes, lw_tensor* packed)
      : call_(call), buffer_(static_cast<char*>(buffer)), bytes_(bytes), packed_(packed) {}

  /// Whether the caller only wants the size and the descriptor.
  bool measures() const { return buffer_ == nullptr || call_.device().dry_run; }

  /// Checks an input, which needs no data if it is only measured.
  lw_status Input(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                  Operand& operand) const {
    return measures() ? call_.Describe(name, tensor, dtype, operand)
                      : call_.Input(name, tensor, dtype, operand);
  }

  /// Reports the size and checks the buffer. The first input is the one that gives the shape.
  lw_status Begin(const AnyLayout& layout, std::initializer_list<const Operand*> inputs);

  char* body() const;
  size_t body_bytes() const;

  /// Writes the header and the descriptor.
  lw_status End(const AnyLayout& layout) const;

 private:
  const Call& call_;
  char* buffer_;
  size_t* bytes_;
  lw_tensor* packed_;
};

}  // namespace lw_internal
