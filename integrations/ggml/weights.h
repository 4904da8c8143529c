// Matrices of weights, which are packed where they lie, so that they are held once.
#pragma once

#include <cstddef>

#include "host.h"

namespace lanewise::ggml {

/// Whether lanewise multiplies by this quantised type.
bool HasFormat(ggml_type type);

/// The packed size of a tensor with all its matrices side by side; or zero if it is better left as
/// it is, or cannot be packed.
size_t PackedBytes(const ggml_tensor* tensor);

/// Packs `rows`, a matrix of that type with a row for each column of the result. With a null
/// `buffer`, it only sets `bytes`.
Tensor Pack(DeviceRef device, ggml_type type, const Tensor& rows, void* buffer, size_t& bytes);

/// The reverse.
void Unpack(DeviceRef device, const Tensor& packed, const Tensor& rows);

/// All the rows of a contiguous tensor, if its bytes were at `data`.
Tensor AllRows(const ggml_tensor* tensor, const void* data);

}  // namespace lanewise::ggml
