// Ops that move rows, and perhaps change their type.
#include <algorithm>

#include "buffer.h"
#include "ops.h"
#include "views.h"
#include "weights.h"

namespace lanewise::ggml {
namespace {

/// Whether `Convert` takes these.
bool Converts(const ggml_tensor* from, const ggml_tensor* to) {
  if (to->type == GGML_TYPE_Q8_0) return from->type == GGML_TYPE_F32 && ggml_is_contiguous_rows(to);
  if (HasFormat(from->type)) return IsFloat(to) && ggml_is_contiguous_rows(from);
  return IsFloat(from) && IsFloat(to);
}

/// `from` is a view of a tensor of that type.
void Convert(Run& run, ggml_type type, const Tensor& from, const Tensor& to) {
  if (to.dtype == LW_U8) return Check(lw_quantize_q8_0(run.device(), &from, &to, nullptr));
  if (from.dtype != LW_U8) return Check(lw_convert(run.device(), &from, &to, nullptr));
  if (from.rank > 2) {
    for (int64_t i = 0; i < from.shape[0]; ++i)
      Convert(run, type, Pick(from, 0, i), Pick(to, 0, i));
    return;
  }
  size_t bytes = 0;
  Pack(run.device(), type, from, nullptr, bytes);
  std::vector<char> memory(bytes);
  const Tensor packed = Pack(run.device(), type, from, memory.data(), bytes),
               columns = to.transposed();
  Check(lw_dequantize(run.device(), &packed, &columns, nullptr));
}

/// A copy may change the shape, if one side can take the other's.
bool ServesCopy(const ggml_tensor* node) {
  const ggml_tensor* from = node->src[0];
  const auto can_change = [](const ggml_tensor* x, const ggml_tensor* like) {
    return ggml_is_contiguous(x) && like->ne[0] % ggml_blck_size(x->type) == 0;
  };
  return Converts(from, node) &&
         (ggml_are_same_shape(from, node) || can_change(node, from) || can_change(from, node));
}

void Copy(Run& run, const ggml_tensor* node) {
  const ggml_tensor* source = node->src[0];
  Tensor from = run.Input(source), to = Run::Output(node);
  const auto reshape = [](const Tensor& x, ggml_type type, const ggml_tensor* like) {
    const int64_t shape[] = {
        like->ne[3], like->ne[2], like->ne[1],
        static_cast<int64_t>(ggml_row_size(type, like->ne[0])) / ElementBytes(x.dtype)};
    return lw_dense_tensor(x.data, x.dtype, 4, shape);
  };
  if (ggml_is_contiguous(node) && source->ne[0] % ggml_blck_size(node->type) == 0) {
    to = reshape(to, node->type, source);
  } else if (!ggml_are_same_shape(source, node)) {
    from = reshape(from, source->type, node);
  }
  Convert(run, source->type, from, to);
}

/// Row `i1` of `indices`, each of which must be below `limit`.
std::vector<int64_t> ReadIndices(const ggml_tensor* indices, int64_t i1, int64_t i2,
                                 int64_t limit) {
  std::vector<int64_t> all(static_cast<size_t>(indices->ne[0]));
  const char* at = static_cast<const char*>(indices->data) + RowOffset(indices, i1, i2);
  for (int64_t& index : all) {
    index = indices->type == GGML_TYPE_I64 ? *reinterpret_cast<const int64_t*>(at)
                                           : *reinterpret_cast<const int32_t*>(at);
    if (index < 0 || index >= limit)
      throw std::runtime_error("row " + std::to_string(index) + " is outside the " +
                               std::to_string(limit) + " that there are");
    at += indices->nb[0];
  }
  return all;
}

/// Calls `body(i, index, count)` for each run of consecutive indices.
void ForEachRun(const std::vector<int64_t>& indices, const auto& body) {
  for (auto first = indices.begin(), end = first; first != indices.end(); first = end) {
    end = std::adjacent_find(first, indices.end(), [](int64_t a, int64_t b) { return b != a + 1; });
    if (end != indices.end()) ++end;
    body(first - indices.begin(), *first, end - first);
  }
}

bool ServesRows(const ggml_tensor* node) { return Converts(node->src[0], node); }

void GetRows(Run& run, const ggml_tensor* node) {
  const ggml_tensor *table = node->src[0], *indices = node->src[1];
  const Tensor y = Run::Output(node);
  const Tensor* packed = ggml_is_matrix(table) ? Run::Packed(table) : nullptr;
  const Tensor x = packed != nullptr ? Tensor() : run.Input(table);
  for (int64_t i = 0; i < y.shape[0]; ++i) {
    for (int64_t j = 0; j < y.shape[1]; ++j) {
      if (packed != nullptr) {
        const Tensor columns = Pick(MatrixAt(run.Input(indices), 0, i), 0, j),
                     to = MatrixAt(y, i, j).transposed();
        const DequantizeOptions options = {.columns = &columns};
        Check(lw_dequantize(run.device(), packed, &to, &options));
        continue;
      }
      ForEachRun(ReadIndices(indices, j, i, table->ne[1]),
                 [&](int64_t at, int64_t row, int64_t count) {
                   Convert(run, table->type, Slice(MatrixAt(x, i, j), 0, row, count),
                           Slice(MatrixAt(y, i, j), 0, at, count));
                 });
    }
  }
}

void SetRows(Run& run, const ggml_tensor* node) {
  const ggml_tensor* indices = node->src[1];
  const Tensor x = run.Input(node->src[0]), y = Run::Output(node);
  Buffer* const cache =
      run.Orders(node) && ggml_is_matrix(node) && node->view_offs == 0 ? Buffer::Of(node) : nullptr;
  for (int64_t i = 0; i < y.shape[0]; ++i) {
    for (int64_t j = 0; j < y.shape[1]; ++j) {
      const std::vector<int64_t> rows =
          ReadIndices(indices, j % indices->ne[1], i % indices->ne[2], node->ne[1]);
      ForEachRun(rows, [&](int64_t at, int64_t row, int64_t count) {
        Convert(run, node->src[0]->type, Slice(MatrixAt(x, i, j), 0, at, count),
                Slice(MatrixAt(y, i, j), 0, row, count));
      });
      if (cache != nullptr) cache->Track(node).Write(rows, run.positions());
    }
  }
}

bool MovesFloats(const ggml_tensor* node) { return IsFloat(node); }

void Repeat(Run& run, const ggml_tensor* node) {
  const Tensor tile = run.Input(node->src[0]), y = InTiles(Run::Output(node), tile);
  Convert(run, node->type, Broadcast(InTiles(tile, tile), y), y);
}

void Concatenate(Run& run, const ggml_tensor* node) {
  const int axis = 3 - node->op_params[0];
  const Tensor a = run.Input(node->src[0]), b = run.Input(node->src[1]), y = Run::Output(node);
  Convert(run, node->type, a, Slice(y, axis, 0, a.shape[axis]));
  Convert(run, node->type, b, Slice(y, axis, a.shape[axis], b.shape[axis]));
}

void Fill(Run& run, const ggml_tensor* node) {
  const float value = FloatParameter(node, 0);
  const Tensor y = Run::Output(node);
  Convert(run, GGML_TYPE_F32, Broadcast(Tensor(&value, {1, 1, 1, 1}), y), y);
}

constexpr Op kOps[] = {{GGML_OP_CPY, ServesCopy, Copy},
                       {GGML_OP_CONT, ServesCopy, Copy},
                       {GGML_OP_DUP, ServesCopy, Copy},
                       {GGML_OP_GET_ROWS, ServesRows, GetRows},
                       {GGML_OP_SET_ROWS, ServesRows, SetRows},
                       {GGML_OP_REPEAT, MovesFloats, Repeat},
                       {GGML_OP_CONCAT, MovesFloats, Concatenate},
                       {GGML_OP_FILL, MovesFloats, Fill}};

}  // namespace

std::span<const Op> CopyingOps() { return kOps; }

}  // namespace lanewise::ggml
