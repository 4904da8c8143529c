// Into and out of the packed form.
#include <algorithm>
#include <cinttypes>

#include "core/packed.h"
#include "core/parallel.h"
#include "ops/gguf/blocks.h"

using namespace lw_internal;
using namespace lw_internal::gguf;

namespace {

/// Blocks [first, end) of the panel that starts at column `col`. With the format as a constant, a
/// block is a few loads and stores.
template <bool kPacks, lw_bits kName>
void MoveBlocks(const Transfer& t, int64_t col, int64_t first, int64_t end, FirstFault& fault) {
  static constexpr Format kFormat = Describe(kName);
  constexpr int64_t kBytes = Column::kWidth * kFormat.bytes;
  const int64_t cols = Min(Column::kWidth, t.layout.n - col);
  Column column(kFormat, t.layout, t.body, first * kFormat.length, col);
  char* const start = column.block;
  if (kPacks && cols < Column::kWidth) std::fill_n(start, (end - first) * kBytes, 0);
  for (; column.col < cols; ++column.col) {
    const tile::Matrix row = t.data.From(col + column.col, 0);
    for (int64_t i = first; i < end; ++i) {
      column.block = start + (i - first) * kBytes;
      if (!MoveBlock<kPacks>(column, row, i) && kPacks)
        fault.Report((col + column.col) * t.layout.groups() + i);
    }
  }
}

template <bool kPacks>
auto MoverFor(lw_bits name) {
  decltype(&MoveBlocks<kPacks, LW_Q4_0>) mover = nullptr;
#define LW_CASE(format) \
  if (name == LW_##format) mover = MoveBlocks<kPacks, LW_##format>;
  LW_GGUF_FORMATS(LW_CASE)
#undef LW_CASE
  return mover;
}

template <bool kPacks>
lw_status Move(const Call& call, const QuantizedLayout& q, const lw_tensor& data, char* body) {
  const Format& f = FormatOf(q.bits);
  const Transfer transfer = {kPacks, q, f, tile::AsMatrix(data, 2), body};
  if (const Backend* backend = call.backend()) return backend->transfer_gguf(call, transfer);
  const auto move = MoverFor<kPacks>(q.bits);
  // An item is a few KiB of one panel.
  const int64_t blocks = q.k / f.length, run = 2048 / f.length, runs = CeilDiv(blocks, run);
  FirstFault fault;
  ForEachRange(call.device(), CeilDiv(q.n, q.width) * runs, run * q.width * f.bytes,
               [&](int64_t begin, int64_t end) {
                 for (int64_t item = begin; item < end; ++item) {
                   const int64_t first = item % runs * run;
                   move(transfer, item / runs * q.width, first, Min(first + run, blocks), fault);
                 }
               });
  if (!fault) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, call.op(),
                 "in block %" PRId64 " of row %" PRId64 ", a scale is not finite",
                 fault.index() % blocks, fault.index() / blocks);
}

}  // namespace

lw_status lw_from_gguf(const lw_device* device, const lw_tensor* data_tensor, lw_bits format,
                       void* buffer, size_t* bytes, lw_tensor* packed,
                       const lw_gguf_options* given) {
  Call call("from_gguf");
  lw_gguf_options options;
  LW_TRY(call.Begin(device, given, options));
  const Format& f = FormatOf(format);
  if (f.length == 0)
    return LW_INVALID(call.op(), "format is %d, which names none in lanewise/gguf.h", format);
  LinkQuantizedKernels();
  Packer packer(call, buffer, bytes, packed);
  Operand data;
  LW_TRY(packer.Input("data", data_tensor, LW_U8, data));
  LW_TRY(call.Rank(data, 2));
  if (data->shape[1] % f.bytes != 0) {
    return LW_INVALID(call.op(),
                      "the rows of data have %" PRId64 " bytes, but %s's blocks have %d each",
                      data->shape[1], NameOf(format), f.bytes);
  }
  const QuantizedLayout layout = {data->shape[1] / f.bytes * f.length,
                                  data->shape[0],
                                  format,
                                  f.length,
                                  0,
                                  0,
                                  QuantizedLayout::kWidth};
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&data}));
  if (!packer.measures() && data.count != 0)
    LW_TRY(Move<true>(call, layout, *data_tensor, packer.body()));
  return packer.End(AnyLayout::Of(layout));
}

lw_status lw_to_gguf(const lw_device* device, const lw_tensor* tensor, const lw_tensor* data_tensor,
                     const lw_gguf_options* given) {
  Call call("to_gguf");
  lw_gguf_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand weights, data;
  Packed packed;
  LW_TRY(OpenPacked(call, "packed", tensor, weights, packed));
  const auto layout = packed.layout.As<QuantizedLayout>();
  if (packed.layout.kind != LW_PACKED_QUANTIZED || !IsGguf(layout.bits))
    return LW_INVALID(call.op(), "this is %s that from_gguf did not make",
                      KindText(packed.layout.kind));
  const Format& f = FormatOf(layout.bits);
  LW_TRY(call.Output("data", data_tensor, LW_U8, data));
  LW_TRY(call.Shape(data, {layout.n, layout.k / f.length * f.bytes}));
  LW_TRY(call.Disjoint(data, packed.memory));
  if (call.device().dry_run || data.count == 0) return LW_OK;
  return Move<false>(call, layout, *data_tensor, const_cast<char*>(packed.body));
}
