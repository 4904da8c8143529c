// The back end's memory. It is the host's, but ggml must not read it directly, since weights in it
// are packed.
#pragma once

#include <memory>
#include <unordered_map>

#include "cells.h"
#include "host.h"

namespace lanewise::ggml {

/// The one type of buffer, which belongs to `device`.
ggml_backend_buffer_type MakeBufferType(ggml_backend_dev_t device);

class Buffer {
 public:
  /// Throws `std::bad_alloc`.
  explicit Buffer(size_t bytes);

  /// Null if the tensor is in a buffer of another type.
  static Buffer* Of(const ggml_tensor* tensor);

  void* base() const { return memory_.get(); }

  // Each of these is about the whole tensor that `tensor` is a view of.
  /// Null unless it is packed.
  const Tensor* Packed(const ggml_tensor* tensor) const;
  /// Its bytes as ggml lays them out. It must be packed.
  std::vector<char> Unpacked(const ggml_tensor* tensor) const;
  /// The stamps of its rows, which are kept from now on; or null if they are not.
  Cells& Track(const ggml_tensor* tensor) { return cells_[RootOf(tensor)->data]; }
  Cells* Tracked(const ggml_tensor* tensor);

  void Set(const ggml_tensor* tensor, std::span<const char> bytes, size_t offset);
  void Get(const ggml_tensor* tensor, std::span<char> bytes, size_t offset);
  void Clear(uint8_t value);

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Unmap> memory_;
  std::unordered_map<const void*, Tensor> packed_;
  std::unordered_map<const void*, Cells> cells_;
};

}  // namespace lanewise::ggml
