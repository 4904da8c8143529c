#include "buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "weights.h"

namespace lanewise::ggml {
namespace {

Buffer& Own(ggml_backend_buffer_t buffer) { return *static_cast<Buffer*>(buffer->context); }

void* BaseOf(ggml_backend_buffer_t buffer) { return Own(buffer).base(); }

/// Counted from the start of its root.
size_t OffsetOf(const ggml_tensor* tensor, size_t offset) {
  return static_cast<size_t>(static_cast<char*>(tensor->data) -
                             static_cast<char*>(RootOf(tensor)->data)) +
         offset;
}

/// The first of them; or -1 if these bytes are not whole rows of a cache.
int64_t FirstRow(const ggml_tensor* root, size_t offset, size_t bytes) {
  const size_t row = root->nb[1];
  const bool are_rows = root->buffer->usage == GGML_BACKEND_BUFFER_USAGE_ANY && bytes != 0 &&
                        offset % row == 0 && bytes % row == 0;
  return are_rows ? static_cast<int64_t>(offset / row) : -1;
}

ggml_backend_buffer_t Allocate(ggml_backend_buffer_type_t type, size_t bytes) {
  ggml_backend_buffer_i calls = {};
  calls.free_buffer = [](ggml_backend_buffer_t buffer) { delete &Own(buffer); };
  calls.get_base = BaseOf;
  calls.memset_tensor = [](ggml_backend_buffer_t buffer, ggml_tensor* tensor, uint8_t value,
                           size_t offset, size_t size) {
    Guarded(tensor,
            [&] { Own(buffer).Set(tensor, std::vector(size, static_cast<char>(value)), offset); });
  };
  calls.set_tensor = [](ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* data,
                        size_t offset, size_t size) {
    Guarded(tensor,
            [&] { Own(buffer).Set(tensor, {static_cast<const char*>(data), size}, offset); });
  };
  calls.get_tensor = [](ggml_backend_buffer_t buffer, const ggml_tensor* tensor, void* data,
                        size_t offset, size_t size) {
    Guarded(tensor, [&] { Own(buffer).Get(tensor, {static_cast<char*>(data), size}, offset); });
  };
  calls.clear = [](ggml_backend_buffer_t buffer, uint8_t value) { Own(buffer).Clear(value); };
  ggml_backend_buffer_t buffer = nullptr;
  Guarded(nullptr,
          [&] { buffer = ggml_backend_buffer_init(type, calls, new Buffer(bytes), bytes); });
  return buffer;
}

}  // namespace

ggml_backend_buffer_type MakeBufferType(ggml_backend_dev_t device) {
  ggml_backend_buffer_type type = {{}, device, nullptr};
  type.iface.get_name = [](ggml_backend_buffer_type_t) { return "LANEWISE"; };
  type.iface.alloc_buffer = Allocate;
  type.iface.get_alignment = [](ggml_backend_buffer_type_t) { return size_t{64}; };
  type.iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
    return std::max(ggml_nbytes(tensor), PackedBytes(tensor));
  };
  return type;
}

Buffer::Buffer(size_t bytes) : memory_(nullptr, {std::max<size_t>(bytes, 1)}) {
  void* const memory = mmap(nullptr, memory_.get_deleter().bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  memory_.reset(memory);
  madvise(memory, bytes, MADV_HUGEPAGE);  // Weights stream faster, if the kernel agrees.
}

void Buffer::Unmap::operator()(void* memory) const { munmap(memory, bytes); }

Buffer* Buffer::Of(const ggml_tensor* tensor) {
  ggml_backend_buffer_t buffer = RootOf(tensor)->buffer;
  return buffer != nullptr && buffer->iface.get_base == BaseOf ? &Own(buffer) : nullptr;
}

const Tensor* Buffer::Packed(const ggml_tensor* tensor) const {
  const auto found = packed_.find(RootOf(tensor)->data);
  return found == packed_.end() ? nullptr : &found->second;
}

std::vector<char> Buffer::Unpacked(const ggml_tensor* tensor) const {
  std::vector<char> bytes(ggml_nbytes(RootOf(tensor)));
  Unpack({}, *Packed(tensor), AllRows(RootOf(tensor), bytes.data()));
  return bytes;
}

Cells* Buffer::Tracked(const ggml_tensor* tensor) {
  const auto found = cells_.find(RootOf(tensor)->data);
  return found == cells_.end() ? nullptr : &found->second;
}

void Buffer::Set(const ggml_tensor* tensor, std::span<const char> bytes, size_t offset) {
  const ggml_tensor* root = RootOf(tensor);
  auto* const data = static_cast<char*>(root->data);
  const size_t size = ggml_nbytes(root);
  offset = OffsetOf(tensor, offset);
  const bool was_packed = Packed(root) != nullptr, is_whole = bytes.size() == size;
  if (was_packed && !is_whole) std::ranges::copy(Unpacked(root), data);
  packed_.erase(data);

  // Weights are packed once their last byte has come.
  const bool is_complete = was_packed || offset + bytes.size() == size;
  size_t packed_bytes = is_complete && root->buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS
                            ? PackedBytes(root)
                            : 0;
  if (packed_bytes == 0 || !is_whole) std::ranges::copy(bytes, data + offset);
  if (packed_bytes != 0) {
    const std::vector<char> copy(data, is_whole ? data : data + size);
    const char* const from = is_whole ? bytes.data() : copy.data();
    try {
      packed_.emplace(data, Pack({}, root->type, AllRows(root, from), data, packed_bytes));
    } catch (const std::exception&) {
      std::copy_n(from, size, data);  // Each graph that reads it then fails in the same way.
      throw;
    }
  } else if (const int64_t first = FirstRow(root, offset, bytes.size());
             first >= 0 && (Tracked(root) != nullptr || Cells::IsSaved(bytes.first(root->nb[1])))) {
    Track(root).Load(first, bytes, root->nb[1]);
  }
}

void Buffer::Get(const ggml_tensor* tensor, std::span<char> bytes, size_t offset) {
  const ggml_tensor* root = RootOf(tensor);
  offset = OffsetOf(tensor, offset);
  const std::vector<char> unpacked = Packed(root) != nullptr ? Unpacked(root) : std::vector<char>();
  std::copy_n((unpacked.empty() ? static_cast<const char*>(root->data) : unpacked.data()) + offset,
              bytes.size(), bytes.data());
  if (const Cells* cells = Tracked(root)) {
    if (const int64_t first = FirstRow(root, offset, bytes.size()); first >= 0)
      cells->Save(first, bytes, root->nb[1]);
  }
}

void Buffer::Clear(uint8_t value) {
  std::memset(base(), value, memory_.get_deleter().bytes);
  packed_.clear();
  cells_.clear();
}

}  // namespace lanewise::ggml
