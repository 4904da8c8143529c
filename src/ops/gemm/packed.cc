#include "ops/gemm/packed.h"

#include <bit>
#include <cinttypes>
#include <cstddef>
#include <cstring>

#include "core/crc32.h"
#include "core/files.h"
#include "core/integers.h"
#include "lanewise/packed.h"
#include "ops/gemm/problem.h"

namespace lw_internal::gemm {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr uint64_t kMagic = 0x0A44454B4341504C;  // "LPACKED\n"
constexpr uint32_t kVersion = 1;
constexpr int64_t kMaxWidth = 1024;

struct Header {
  uint64_t magic;
  uint32_t version;
  lw_dtype dtype;
  int64_t k;
  int64_t n;
  uint32_t width;
  uint32_t interleave;
  uint64_t bytes;
  uint64_t reserved;
  uint32_t body_crc;
  uint32_t header_crc;

  PackedLayout layout() const { return {k, n, width, dtype}; }
  uint32_t Checksum() const { return Crc32(this, offsetof(Header, header_crc)); }
};
static_assert(sizeof(Header) == kAlignment, "panels are aligned if the buffer is");

bool CanPack(int64_t dtype) { return dtype >= LW_F32 && dtype <= LW_U8; }

struct Sizes {
  int64_t sums_offset;
  size_t bytes;
};

/// False if the layout is none that could exist.
bool Measure(const PackedLayout& layout, Sizes& sizes) {
  if (!CanPack(layout.dtype) || layout.width < 1 || layout.width > kMaxWidth || layout.k < 0 ||
      layout.n < 0 || layout.k > kMaxSpan || layout.n > kMaxSpan / 16) {
    return false;
  }
  const int64_t element = ElementBytes(layout.dtype), cols = RoundUp(layout.n, layout.width);
  int64_t panels = 0;
  if (__builtin_mul_overflow(RoundUp(layout.k, Interleave(layout.dtype)) * element, cols,
                             &panels) ||
      panels > kMaxSpan / 2) {
    return false;
  }
  sizes.sums_offset = int64_t{sizeof(Header)} + panels;
  sizes.bytes = static_cast<size_t>(sizes.sums_offset + (element == 1 ? 4 * cols : 0));
  return true;
}

lw_tensor Describe(const void* data, lw_location location, const PackedLayout& layout) {
  return {const_cast<void*>(data),     location, LW_PACKED, 2, {layout.k, layout.n},
          {layout.width, layout.dtype}};
}

/// The layout that `b` has if it is packed, or else would get.
lw_status LayoutOf(const Call& call, const Operand& b, PackedLayout& layout, Sizes& sizes) {
  if (b->rank != 2)
    return LW_INVALID(call.op(), "%s has rank %d but must have rank 2", b.name, b->rank);
  if (b->dtype == LW_PACKED) {
    const auto dtype = static_cast<lw_dtype>(CanPack(b->strides[1]) ? b->strides[1] : 0);
    layout = {b->shape[0], b->shape[1], b->strides[0], dtype};
    if (Measure(layout, sizes)) return LW_OK;
    return LW_INVALID(call.op(), "%s is not as lw_pack or lw_open_packed described it", b.name);
  }
  layout = {b->shape[0], b->shape[1], PackedWidthOnCpu(call.device(), b->dtype), b->dtype};
  if (Measure(layout, sizes)) return LW_OK;
  return LW_INVALID(call.op(), "b is %s, whose packed size overflows",
                    ShapeText(*b.tensor).c_str());
}

lw_status PlainType(const Call& call, const lw_tensor* b, lw_dtype& dtype) {
  dtype = b == nullptr ? LW_F32 : b->dtype;
  return CanPack(dtype) ? LW_OK : call.RefuseType("b", dtype, "f32, f64, f16, bf16, u8 or i8");
}

lw_status CheckBuffer(const Call& call, const char* name, const void* buffer) {
  if (buffer == nullptr) return LW_INVALID(call.op(), "%s is null", name);
  if (reinterpret_cast<uintptr_t>(buffer) % 8 != 0) {
    return LW_INVALID(call.op(), "%s is not aligned to 8 bytes", name);
  }
  return LW_OK;
}

lw_status MatchHeader(const Call& call, const Operand& b, const PackedLayout& layout) {
  LW_TRY(CheckBuffer(call, "the data of the packed weights", b->data));
  Header header;
  std::memcpy(&header, b->data, sizeof header);
  if (header.magic != kMagic) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "%s does not point to packed weights", b.name);
  }
  if (layout.k != header.k || layout.n != header.n) {
    const int64_t shape[] = {header.k, header.n};
    return LW_INVALID(call.op(), "%s is %s but was packed as %s", b.name,
                      ShapeText(*b.tensor).c_str(), ShapeText(shape, 2).c_str());
  }
  if (header.version != kVersion || header.dtype != layout.dtype || header.width != layout.width) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "the header of packed %s is damaged", b.name);
  }
  return LW_OK;
}

void SumColumns(const PackedLayout& layout, const char* panels, char* sums) {
  const int64_t steps = CeilDiv(layout.k, 4);
  for (int64_t panel = 0; panel < layout.n; panel += layout.width) {
    uint32_t totals[kMaxWidth];
    std::fill_n(totals, layout.width, 0);
    const auto* word = reinterpret_cast<const int8_t*>(panels + panel * steps * 4);
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t col = 0; col < layout.width; ++col, word += 4) {
        totals[col] += static_cast<uint32_t>(word[0] + word[1] + word[2] + word[3]);
      }
    }
    std::memcpy(sums + 4 * panel, totals, static_cast<size_t>(4 * layout.width));
  }
}

void Fill(const Device& device, const Operand& b, const PackedLayout& layout, const Sizes& sizes,
          char* buffer) {
  char* panels = buffer + sizeof(Header);
  if (b.count != 0)
    PackOnCpu(device, AsMatrix(*b.tensor, 2), layout.k, layout.n, layout.width, panels);
  if (ElementBytes(layout.dtype) == 1) SumColumns(layout, panels, buffer + sizes.sums_offset);
  Header header = {kMagic,
                   kVersion,
                   layout.dtype,
                   layout.k,
                   layout.n,
                   static_cast<uint32_t>(layout.width),
                   static_cast<uint32_t>(Interleave(layout.dtype)),
                   sizes.bytes,
                   0,
                   Crc32(panels, sizes.bytes - sizeof(Header)),
                   0};
  header.header_crc = header.Checksum();
  std::memcpy(buffer, &header, sizeof header);
}

lw_status ReadHeader(const char* op, const void* memory, size_t bytes, Header& header) {
  header = {};
  header.magic = kMagic;  // So that a start of it counts as truncated.
  if (bytes != 0) std::memcpy(&header, memory, std::min(bytes, sizeof header));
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
  if (header.header_crc != header.Checksum()) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights' header is damaged: its checksum differs");
  }
  if (Sizes sizes; header.version == 0 || !Measure(header.layout(), sizes) ||
                   header.bytes != sizes.bytes || header.interleave != Interleave(header.dtype) ||
                   header.reserved != 0) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights' header describes no valid layout");
  }
  if (bytes < header.bytes) {
    return LW_FAIL(LW_INVALID_DATA, op, "the weights are truncated: %zu bytes of %" PRIu64, bytes,
                   header.bytes);
  }
  return LW_OK;
}

}  // namespace

lw_status OpenPacked(const Call& call, const Operand& b, PackedWeights& weights) {
  Sizes sizes;
  LW_TRY(LayoutOf(call, b, weights.layout, sizes));
  if (!call.device().dry_run) {
    LW_TRY(MatchHeader(call, b, weights.layout));
    weights.panels = static_cast<char*>(b->data) + sizeof(Header);
    weights.sums =
        reinterpret_cast<const int32_t*>(static_cast<char*>(b->data) + sizes.sums_offset);
  }
  weights.bytes = ByteTensor(b->data, b->location, sizes.bytes);
  return call.Input(b.name, &weights.bytes, LW_U8, weights.memory);
}

}  // namespace lw_internal::gemm

using namespace lw_internal;
using namespace lw_internal::gemm;

lw_status lw_packed_size(const lw_device* device, const lw_tensor* b_tensor, size_t* bytes) {
  Call call("packed_size");
  LW_TRY(call.Begin(device));
  lw_dtype dtype = LW_PACKED;
  if (b_tensor == nullptr || b_tensor->dtype != LW_PACKED) LW_TRY(PlainType(call, b_tensor, dtype));
  Operand b;
  LW_TRY(call.Describe("b", b_tensor, dtype, b));
  if (bytes == nullptr) return LW_INVALID(call.op(), "bytes is null");
  PackedLayout layout;
  Sizes sizes;
  LW_TRY(LayoutOf(call, b, layout, sizes));
  *bytes = sizes.bytes;
  return LW_OK;
}

lw_status lw_pack(const lw_device* device, const lw_tensor* b_tensor, void* buffer, size_t bytes,
                  lw_tensor* packed) {
  Call call("pack");
  LW_TRY(call.Begin(device));
  lw_dtype dtype = 0;
  Operand b, memory;
  LW_TRY(PlainType(call, b_tensor, dtype));
  LW_TRY(call.Input("b", b_tensor, dtype, b));
  if (packed == nullptr) return LW_INVALID(call.op(), "packed is null");
  PackedLayout layout;
  Sizes sizes;
  LW_TRY(LayoutOf(call, b, layout, sizes));
  if (!call.device().dry_run) {
    LW_TRY(CheckBuffer(call, "buffer", buffer));
    if (bytes < sizes.bytes) {
      return LW_INVALID(call.op(), "buffer has %zu bytes but needs %zu", bytes, sizes.bytes);
    }
    const lw_tensor used = ByteTensor(buffer, b->location, sizes.bytes);
    LW_TRY(call.Output("buffer", &used, LW_U8, memory));
    LW_TRY(call.Disjoint(memory, b));
    Fill(call.device(), b, layout, sizes, static_cast<char*>(buffer));
  }
  *packed = Describe(buffer, b->location, layout);
  return LW_OK;
}

lw_status lw_open_packed(const lw_device* device, const void* memory, size_t bytes,
                         lw_tensor* packed, const lw_open_options* given) {
  Call call("open_packed");
  lw_open_options options;
  LW_TRY(call.Begin(device, given, options));
  if (packed == nullptr) return LW_INVALID(call.op(), "packed is null");
  if (bytes != 0) LW_TRY(CheckBuffer(call, "memory", memory));
  Header header;
  LW_TRY(ReadHeader(call.op(), memory, bytes, header));
  if (options.skip_checksum == 0 && Crc32(static_cast<const char*>(memory) + sizeof header,
                                          header.bytes - sizeof header) != header.body_crc) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "the weights are damaged: their checksum differs");
  }
  *packed = Describe(memory, call.device().location, header.layout());
  return LW_OK;
}

lw_status lw_save_packed(const lw_device* device, const lw_tensor* tensor, const char* path) {
  Call call("save_packed");
  LW_TRY(call.Begin(device));
  Operand packed;
  PackedWeights weights;
  LW_TRY(call.Describe("packed", tensor, LW_PACKED, packed));
  LW_TRY(OpenPacked(call, packed, weights));
  if (path == nullptr) return LW_INVALID(call.op(), "path is null");
  if (call.device().dry_run) return LW_OK;
  return ReplaceFile(call.op(), path, packed->data, static_cast<size_t>(weights.memory.count));
}
