#include "core/packed.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <utility>

#include "core/crc32.h"
#include "core/packed_header.h"

namespace lw_internal {
namespace {

constexpr uint64_t kMagic = 0x0A44454B4341504C;  // "LPACKED\n"
constexpr uint32_t kVersion = 1;

using Header = PackedHeader;

uint32_t Checksum(const Header& header) { return Crc32(&header, offsetof(Header, header_crc)); }

/// With the header; or zero if the layout is none that could exist.
size_t TotalBytes(const AnyLayout& layout) {
  int64_t body = -1;
  if (layout.kind == LW_PACKED_MATRIX) body = BodyBytes(layout.As<MatrixLayout>());
  if (layout.kind == LW_PACKED_QUANTIZED) body = BodyBytes(layout.As<QuantizedLayout>());
  if (layout.kind == LW_PACKED_FILTER) body = BodyBytes(layout.As<FilterLayout>());
  if (layout.kind == LW_PACKED_FLOAT_FILTER) body = BodyBytes(layout.As<FloatFilterLayout>());
  if (layout.kind == LW_PACKED_RABITQ) body = BodyBytes(layout.As<RabitqLayout>());
  if (body < 0 || static_cast<uint64_t>(body) > kMostBytes) return 0;
  return sizeof(Header) + static_cast<size_t>(body);
}

lw_tensor Describe(const void* data, lw_location location, const AnyLayout& layout) {
  const auto& [a, b, c, d] = layout.words;
  lw_tensor tensor = {const_cast<void*>(data),  location, LW_PACKED, 2, {a, b},
                      {layout.kind, a, b, c, d}};
  if (layout.kind == LW_PACKED_FILTER || layout.kind == LW_PACKED_FLOAT_FILTER) {
    const auto f = layout.As<FilterLayout>();  // Both start with the extents.
    tensor.rank = 4;
    std::ranges::copy(std::array{f.outputs, f.height, f.width, f.inputs}, tensor.shape);
  }
  return tensor;
}

lw_status LayoutOf(const char* op, const char* name, const lw_tensor& tensor, AnyLayout& layout,
                   size_t& bytes) {
  layout.kind = static_cast<lw_packed_kind>(std::clamp<int64_t>(tensor.strides[0], 0, INT32_MAX));
  std::copy_n(tensor.strides + 1, 4, layout.words.begin());
  bytes = tensor.dtype == LW_PACKED ? TotalBytes(layout) : 0;
  if (bytes == 0) return LW_INVALID(op, "%s is not as packing or opening described it", name);
  const lw_tensor own = Describe(nullptr, {}, layout);
  if (tensor.rank == own.rank && std::equal(own.shape, own.shape + own.rank, tensor.shape))
    return LW_OK;
  return LW_INVALID(op, "%s is %s but was packed as %s", name,
                    ShapeText(tensor.shape, std::clamp(tensor.rank, 0, LW_MAX_RANK)).c_str(),
                    ShapeText(own).c_str());
}

lw_status CheckBuffer(const Call& call, const char* name, const void* buffer) {
  if (buffer == nullptr) return LW_INVALID(call.op(), "%s is null", name);
  if (reinterpret_cast<uintptr_t>(buffer) % 8 != 0) {
    return LW_INVALID(call.op(), "%s is not aligned to 8 bytes", name);
  }
  return LW_OK;
}

lw_status MatchHeader(const Call& call, const Operand& operand, const AnyLayout& layout) {
  LW_TRY(CheckBuffer(call, "the data of the packed weights", operand->data));
  if (call.backend() != nullptr) return LW_OK;  // Reading a GPU's header would wait.
  Header header;
  std::memcpy(&header, operand->data, sizeof header);
  if (header.magic != kMagic) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "%s does not point to packed weights", operand.name);
  }
  if (header.version != kVersion || header.kind != layout.kind || header.layout != layout.words) {
    return LW_FAIL(LW_INVALID_DATA, call.op(),
                   "the header of packed %s is damaged, or is that of other weights", operand.name);
  }
  return LW_OK;
}

lw_status CheckBody(const Call& call, const Header& header, const void* memory) {
  const char* body = static_cast<const char*>(memory) + sizeof header;
  const size_t bytes = static_cast<size_t>(header.bytes) - sizeof header;
  uint32_t crc = 0;
  if (const Backend* backend = call.backend()) {
    LW_TRY(backend->crc32(call, body, bytes, crc));
  } else {
    crc = Crc32(call.device(), body, bytes);
  }
  if (crc == header.body_crc) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "the weights are damaged: their checksum differs");
}

lw_status ReadHeader(const Call& call, const void* memory, size_t bytes, Header& header) {
  const char* op = call.op();
  header = {};
  header.magic = kMagic;  // So that a start of it counts as truncated.
  if (bytes != 0) LW_TRY(Fetch(call, memory, &header, std::min(bytes, sizeof header)));
  if (header.magic != kMagic) return LW_FAIL(LW_INVALID_DATA, op, "these are not packed weights");
  if (bytes < sizeof header) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights are truncated: %zu bytes hold no header",
                   bytes);
  }
  if (header.version > kVersion) {
    return LW_FAIL(
        LW_UNSUPPORTED, op,
        "the weights have format version %u, which is newer than the %u of lanewise " LW_VERSION,
        header.version, kVersion);
  }
  if (header.header_crc != Checksum(header)) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights' header is damaged: its checksum differs");
  }
  if (header.version == 0 || header.bytes == 0 ||
      header.bytes != TotalBytes({header.kind, header.layout})) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights' header describes no valid layout");
  }
  if (bytes < header.bytes) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights are truncated: %zu bytes of %" PRIu64, bytes,
                   header.bytes);
  }
  return LW_OK;
}

}  // namespace

lw_status Fetch(const Call& call, const void* from, void* to, size_t bytes) {
  const Backend* backend = call.backend();
  if (backend == nullptr) {
    std::memcpy(to, from, bytes);
    return LW_OK;
  }
  LW_TRY(backend->check_memory(call.op(), call.device(), "memory", from));
  LW_TRY(backend->synchronize(call.op(),
                              call.device()));  // Refuses a capture before it can hold the copy.
  LW_TRY(backend->copy(call.op(), call.device(), from, to, bytes));
  return backend->synchronize(call.op(), call.device());
}

lw_status OpenPacked(const Call& call, const char* name, const lw_tensor* tensor, Operand& operand,
                     Packed& packed) {
  LW_TRY(call.Describe(name, tensor, LW_PACKED, operand));
  size_t bytes = 0;
  LW_TRY(LayoutOf(call.op(), name, *tensor, packed.layout, bytes));
  if (!call.device().dry_run) {
    LW_TRY(MatchHeader(call, operand, packed.layout));
    packed.body = static_cast<const char*>(tensor->data) + sizeof(Header);
  }
  packed.bytes = ByteTensor(tensor->data, tensor->location, bytes);
  return call.Input(name, &packed.bytes, LW_U8, packed.memory);
}

lw_status OpenBytes(const Call& call, const void* memory, size_t bytes, bool verifies,
                    lw_tensor& packed) {
  if (bytes != 0) LW_TRY(CheckBuffer(call, "memory", memory));
  Header header;
  LW_TRY(ReadHeader(call, memory, bytes, header));
  if (verifies) LW_TRY(CheckBody(call, header, memory));
  packed = Describe(memory, call.device().location, {header.kind, header.layout});
  return LW_OK;
}

const char* KindText(lw_packed_kind kind) {
  return kind == LW_PACKED_MATRIX      ? "a packed matrix"
         : kind == LW_PACKED_QUANTIZED ? "a quantised matrix"
         : kind == LW_PACKED_RABITQ    ? "a set of RaBitQ codes"
                                       : "a filter";
}

lw_status Packer::Begin(const AnyLayout& layout, std::initializer_list<const Operand*> inputs) {
  if (bytes_ == nullptr) return LW_INVALID(call_.op(), "bytes is null");
  if (packed_ == nullptr && buffer_ != nullptr) return LW_INVALID(call_.op(), "packed is null");
  const size_t needed = TotalBytes(layout);
  if (const Operand& first = **inputs.begin(); needed == 0) {
    return LW_INVALID(call_.op(), "%s is %s, whose packed size overflows", first.name,
                      ShapeText(*first.tensor).c_str());
  }
  if (measures()) {
    *bytes_ = needed;
    return LW_OK;
  }
  LW_TRY(CheckBuffer(call_, "buffer", buffer_));
  if (const size_t given = std::exchange(*bytes_, needed); given < needed) {
    return LW_INVALID(call_.op(), "buffer has %zu bytes but needs %zu", given, needed);
  }
  const lw_tensor used = ByteTensor(buffer_, call_.device().location, needed);
  Operand memory;
  LW_TRY(call_.Output("buffer", &used, LW_U8, memory));
  for (const Operand* input : inputs) LW_TRY(call_.Disjoint(memory, *input));
  if (const Backend* backend = call_.backend())
    return backend->clear(call_.op(), call_.device(), buffer_, needed);
  std::memset(buffer_, 0, sizeof(Header));  // A failure must not leave an old header on a new body.
  return LW_OK;
}

char* Packer::body() const { return buffer_ + sizeof(Header); }
size_t Packer::body_bytes() const { return *bytes_ - sizeof(Header); }

lw_status Packer::End(const AnyLayout& layout) const {
  if (!measures()) {
    Header header = {kMagic, kVersion, layout.kind, layout.words, *bytes_, 0, 0};
    if (const Backend* backend = call_.backend()) {
      LW_TRY(backend->seal(call_, header, buffer_));
    } else {
      header.body_crc = Crc32(call_.device(), body(), body_bytes());
      header.header_crc = Checksum(header);
      std::memcpy(buffer_, &header, sizeof header);
    }
  }
  if (packed_ != nullptr) *packed_ = Describe(buffer_, call_.device().location, layout);
  return LW_OK;
}

}  // namespace lw_internal

using namespace lw_internal;

lw_status lw_describe_packed(const lw_tensor* packed, lw_packed_info* info) {
  const char* op = "describe_packed";
  if (packed == nullptr || info == nullptr)
    return LW_INVALID(op, "%s is null", packed == nullptr ? "packed" : "info");
  LW_TRY(CheckStructSize(op, "info", info->size, sizeof *info));
  AnyLayout layout;
  lw_packed_info all = {.size = info->size};
  LW_TRY(LayoutOf(op, "packed", *packed, layout, all.bytes));
  all.kind = layout.kind;
  if (layout.kind == LW_PACKED_MATRIX) {
    all.dtype = layout.As<MatrixLayout>().dtype;
  } else if (layout.kind == LW_PACKED_QUANTIZED) {
    all.dtype = LW_F32;
    all.bits = layout.As<QuantizedLayout>().bits;
    all.group = layout.As<QuantizedLayout>().group;
  } else if (layout.kind == LW_PACKED_FLOAT_FILTER) {
    all.dtype = layout.As<FloatFilterLayout>().dtype;
    all.algorithm = layout.As<FloatFilterLayout>().algorithm;
  } else if (layout.kind == LW_PACKED_RABITQ) {
    all.bits = layout.As<RabitqLayout>().bits;
  } else {
    all.bits = layout.As<FilterLayout>().weight_bits;
    all.activation_bits = layout.As<FilterLayout>().activation_bits;
  }
  std::memcpy(static_cast<void*>(info), &all, all.size);
  return LW_OK;
}
