#include "ops/gemm/packed.h"

#include <cstring>

#include "core/integers.h"
#include "lanewise/gemm.h"
#include "ops/gemm/problem.h"

namespace lw_internal::gemm {
namespace {

constexpr int64_t kMaxWidth = 1024;

lw_status PackedBytes(const Call& call, const Operand& b, int64_t width, size_t& bytes) {
  if (b->rank != 2) return LW_INVALID(call.op(), "b has rank %d but must have rank 2", b->rank);
  int64_t floats = 0;
  if (__builtin_mul_overflow(b->shape[0], RoundUp(b->shape[1], width), &floats) ||
      floats > kMaxSpan / 8) {
    return LW_INVALID(call.op(), "b is %s, whose packed size overflows",
                      ShapeText(*b.tensor).c_str());
  }
  bytes = sizeof(PackedHeader) + static_cast<size_t>(floats) * sizeof(float);
  return LW_OK;
}

lw_status CheckBuffer(const Call& call, const char* name, const void* buffer) {
  if (buffer == nullptr) return LW_INVALID(call.op(), "%s is null", name);
  if (reinterpret_cast<uintptr_t>(buffer) % alignof(float) != 0) {
    return LW_INVALID(call.op(), "%s is not aligned to 4 bytes", name);
  }
  return LW_OK;
}

lw_status ReadWidth(const Call& call, const Operand& b, int64_t& width) {
  LW_TRY(CheckBuffer(call, "the data of b", b->data));
  PackedHeader header;
  std::memcpy(&header, b->data, sizeof header);
  if (header.magic != PackedHeader::kMagic) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "b does not point to packed weights");
  }
  if (header.version != PackedHeader::kVersion || header.dtype != LW_F32 || header.width < 1 ||
      header.width > kMaxWidth) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "the header of packed b is damaged");
  }
  const int64_t shape[] = {header.k, header.n};
  if (b->rank != 2 || b->shape[0] != header.k || b->shape[1] != header.n) {
    return LW_INVALID(call.op(), "b is %s but was packed as %s", ShapeText(*b.tensor).c_str(),
                      ShapeText(shape, 2).c_str());
  }
  width = header.width;
  return LW_OK;
}

}  // namespace

lw_status OpenPacked(const Call& call, const Operand& b, PackedWeights& weights) {
  if (call.device().dry_run) {
    weights.width = PackedWidthOnCpu(call.device());
  } else {
    LW_TRY(ReadWidth(call, b, weights.width));
    weights.panels = static_cast<const float*>(b->data) + sizeof(PackedHeader) / sizeof(float);
  }
  size_t bytes = 0;
  LW_TRY(PackedBytes(call, b, weights.width, bytes));
  weights.bytes = ByteTensor(b->data, b->location, bytes);
  return call.Input("b", &weights.bytes, LW_U8, weights.memory);
}

}  // namespace lw_internal::gemm

using namespace lw_internal;
using namespace lw_internal::gemm;

lw_status lw_packed_size(const lw_device* device, const lw_tensor* b_tensor, size_t* bytes) {
  Call call("packed_size");
  LW_TRY(call.Begin(device));
  Operand b;
  LW_TRY(call.Describe("b", b_tensor, LW_F32, b));
  if (bytes == nullptr) return LW_INVALID(call.op(), "bytes is null");
  return PackedBytes(call, b, PackedWidthOnCpu(call.device()), *bytes);
}

lw_status lw_pack(const lw_device* device, const lw_tensor* b_tensor, void* buffer, size_t bytes,
                  lw_tensor* packed) {
  Call call("pack");
  LW_TRY(call.Begin(device));
  Operand b, memory;
  LW_TRY(call.Input("b", b_tensor, LW_F32, b));
  if (packed == nullptr) return LW_INVALID(call.op(), "packed is null");
  const int64_t width = PackedWidthOnCpu(call.device());
  size_t needed = 0;
  LW_TRY(PackedBytes(call, b, width, needed));
  const PackedHeader header = {.k = b->shape[0], .n = b->shape[1], .width = width};

  if (!call.device().dry_run) {
    LW_TRY(CheckBuffer(call, "buffer", buffer));
    if (bytes < needed) {
      return LW_INVALID(call.op(), "buffer has %zu bytes but needs %zu", bytes, needed);
    }
    const lw_tensor used = ByteTensor(buffer, b->location, needed);
    LW_TRY(call.Output("buffer", &used, LW_U8, memory));
    LW_TRY(call.Disjoint(memory, b));
    std::memcpy(buffer, &header, sizeof header);
    if (b.count != 0) {
      PackOnCpu(call.device(), AsMatrix<const float>(b, 2), header.k, header.n, width,
                static_cast<float*>(buffer) + sizeof header / sizeof(float));
    }
  }
  *packed = {buffer, b->location, LW_PACKED, 2, {header.k, header.n}, {}};
  return LW_OK;
}
