#include "weights.h"

#include "views.h"

namespace lanewise::ggml {
namespace {

lw_status TryToPack(DeviceRef device, ggml_type type, const Tensor& rows, void* buffer,
                    size_t& bytes, Tensor& packed) {
  if (ggml_is_quantized(type))
    return lw_from_gguf(device.handle(), &rows, LW_GGUF + static_cast<int>(type), buffer, &bytes,
                        &packed, nullptr);
  const Tensor b = rows.transposed();
  return lw_pack(device.handle(), &b, buffer, &bytes, &packed, nullptr);
}

/// Zero if it is refused.
size_t Measure(ggml_type type, const Tensor& rows) {
  size_t bytes = 0;
  Tensor packed;
  return TryToPack({}, type, rows, nullptr, bytes, packed) == LW_OK ? bytes : 0;
}

}  // namespace

bool HasFormat(ggml_type type) {
  return lw_gguf_block_of(LW_GGUF + static_cast<int>(type)).bytes != 0;
}

size_t PackedBytes(const ggml_tensor* tensor) {
  const bool is_half = tensor->type == GGML_TYPE_F16 || tensor->type == GGML_TYPE_BF16;
  // Small matrices are seldom multiplied, and stay in cache if they are.
  const bool is_worth_it =
      ggml_is_quantized(tensor->type) || (is_half && ggml_is_matrix(tensor) && tensor->ne[1] >= 64);
  if (!is_worth_it || tensor->op != GGML_OP_NONE || !ggml_is_contiguous(tensor)) return 0;
  return Measure(tensor->type, AllRows(tensor, nullptr));
}

Tensor Pack(DeviceRef device, ggml_type type, const Tensor& rows, void* buffer, size_t& bytes) {
  Tensor packed;
  Check(TryToPack(device, type, rows, buffer, bytes, packed));
  return packed;
}

void Unpack(DeviceRef device, const Tensor& packed, const Tensor& rows) {
  const Tensor columns = rows.transposed();
  Check(rows.dtype == LW_U8 ? lw_to_gguf(device.handle(), &packed, &rows, nullptr)
                            : lw_dequantize(device.handle(), &packed, &columns, nullptr));
}

Tensor AllRows(const ggml_tensor* tensor, const void* data) {
  const Tensor view = ViewAt(tensor, data);
  const int64_t shape[] = {ggml_nrows(tensor), view.shape[3]};
  return lw_dense_tensor(data, view.dtype, 2, shape);
}

}  // namespace lanewise::ggml
