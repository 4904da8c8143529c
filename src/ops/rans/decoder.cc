#include <atomic>
#include <cinttypes>
#include <new>

#include "core/parallel.h"
#include "ops/rans/faults.h"
#include "ops/rans/stream.h"
#include "ops/rans/tables.h"

using namespace lw_internal;
using namespace lw_internal::rans;

namespace {

/// How far a stream has been read.
struct Cursor {
  int64_t done = 0;
  uint32_t checksum = 0;
  Reader reader = {};  // Between chunks, its `end` is where the next lies.
};

/// One step, which reads the message's symbols from `start` on.
class Step {
 public:
  Step(const Device& device, const Stream& stream, const Model& model, int64_t start)
      : device_(device),
        kernels_(SelectKernels(device, kBuilds)),
        stream_(stream),
        model_(model),
        start_(start) {}

  /// Returns false for a bad parameter or a damaged stream.
  bool Run(Cursor& cursor) {
    const Header& header = stream_.header;
    const int64_t end = start_ + model_.count;
    while (cursor.done < end) {
      const int64_t index = cursor.done < header.chunk ? 0 : cursor.done / header.chunk,
                    first = index * header.chunk;
      const int64_t whole = cursor.done != first  ? 0
                            : end == header.count ? header.chunks() - index
                                                  : (end - first) / header.chunk;
      const int64_t wave = Min(whole, kWave),
                    tasks = Min(wave,
                                MostTasks(device_, SymbolWork(model_.components) * (end - first)));
      if (tasks > 1) {
        if (!RunChunks(index, wave, tasks, cursor)) return false;
        continue;
      }
      const DefaultFloatMode mode;
      if (!RunWithinChunk(index, Min(end, first + header.SymbolsIn(index)), cursor)) return false;
    }
    return cursor.done < header.count || cursor.checksum == header.checksum;
  }

  /// The first symbol that was outside the model's range. It does not stop `Run`, so that damage to
  /// the stream is found as such.
  const FirstFault& misfit() const { return misfit_; }

 private:
  /// Threads take this many chunks between waits, which keeps their list on the stack.
  static constexpr int64_t kWave = 256;

  bool RunWithinChunk(int64_t index, int64_t end, Cursor& cursor) {
    const Header& header = stream_.header;
    if (cursor.done == index * header.chunk && !OpenChunk(stream_, index, cursor.reader))
      return false;
    for (int64_t count = 0; cursor.done < end; cursor.done += count) {
      const int64_t first = cursor.done - start_;
      count = Min(end - cursor.done, kBlock - cursor.reader.state);
      const auto decode = model_.family == LW_TABLES ? DecodeByTables : kernels_.decode;
      const bool in_place = model_.symbols.IsArrayOf(LW_I32);
      int32_t buffer[kBlock];
      int32_t* symbols = in_place ? static_cast<int32_t*>(model_.symbols.data) + first : buffer;
      if (!decode(model_, first, count, cursor.reader, symbols)) return false;
      cursor.checksum += kernels_.checksum(symbols, count, cursor.done);
      CheckRange(symbols, first, count);
      if (!in_place) ScatterIntegers(symbols, model_.symbols, first, count);
    }
    return end < index * header.chunk + header.SymbolsIn(index) ||
           IsSpent(header, index, cursor.reader);
  }

  void CheckRange(const int32_t* symbols, int64_t first, int64_t count) {
    const int32_t least = model_.min_symbol, most = model_.max_symbol;
    if (least == INT32_MIN && most == INT32_MAX) return;
    for (int64_t i = 0; i < count; ++i) {
      if (symbols[i] < least || symbols[i] > most) return misfit_.Report(first + i);
    }
  }

  bool RunChunks(int64_t first, int64_t count, int64_t tasks, Cursor& cursor) {
    const Header& header = stream_.header;
    const uint8_t* starts[kWave];
    for (int64_t i = 0; i < count; ++i) {
      starts[i] = cursor.reader.end;
      if (!OpenChunk(stream_, first + i, cursor.reader)) return false;
    }
    std::atomic<uint32_t> checksum = cursor.checksum;
    std::atomic<bool> valid = true;
    ForEachUnit(device_, tasks, count, [&](int64_t, int64_t i) {
      Cursor own = {(first + i) * header.chunk};
      own.reader.end = starts[i];
      if (!RunWithinChunk(first + i, own.done + header.SymbolsIn(first + i), own)) valid = false;
      checksum += own.checksum;
    });
    cursor.done = Min(header.count, (first + count) * header.chunk);
    cursor.checksum = checksum;
    return valid;
  }

  const Device& device_;
  const Kernels& kernels_;
  const Stream& stream_;
  const Model& model_;
  int64_t start_;
  FirstFault misfit_;
};

lw_status Open(const char* op, const void* memory, size_t bytes, Stream& stream, Cursor& cursor) {
  LW_TRY(OpenStream(op, memory, bytes, stream));
  cursor.reader.end = stream.chunks;
  const size_t stray = bytes - static_cast<size_t>(stream.end - stream.begin);
  return stray == 0 ? LW_OK
                    : LW_FAIL(LW_INVALID_DATA, op,
                              "the stream is damaged, or followed by %zu stray bytes", stray);
}

lw_status Decode(const Call& call, const Stream& stream, const Model& model, Cursor& cursor) {
  Cursor moved = cursor;
  Step step(call.device(), stream, model, cursor.done);
  if (!step.Run(moved)) {
    LW_TRY(FindFault(call.op(), model));
    return LW_FAIL(LW_INVALID_DATA, call.op(),
                   "the stream is damaged, or the model differs from the encoder's");
  }
  if (step.misfit()) {
    return LW_FAIL(
        LW_INVALID_DATA, call.op(), "symbols%s does not fit in the output, which holds %d to %d",
        IndexText(model, step.misfit().index()).c_str(), model.min_symbol, model.max_symbol);
  }
  cursor = moved;
  return LW_OK;
}

}  // namespace

struct lw_rans_decoder {
  Device home;
  Source source;  // A back end uses none of the rest.
  Stream stream;
  Cursor cursor;
};

lw_status lw_rans_decode(const lw_device* device, const void* memory, size_t bytes,
                         const lw_rans_model* given, const lw_tensor* symbols) {
  Call call("rans_decode");
  LW_TRY(call.Begin(device));
  Memory region;
  Model model;
  LW_TRY(region.Check(call, "stream", memory, bytes));
  LW_TRY(ReadModel(call, symbols, true, given, region.operand(), model));
  if (const Backend* backend = call.backend())
    return backend->rans_decode(call, {memory, bytes, nullptr}, model);
  if (call.device().dry_run) return LW_OK;
  Stream stream;
  Cursor cursor;
  LW_TRY(Open(call.op(), memory, bytes, stream, cursor));
  if (stream.header.count != model.count) {
    return LW_FAIL(LW_INVALID_DATA, call.op(), "the stream holds %" PRId64 " symbols, not %" PRId64,
                   stream.header.count, model.count);
  }
  return Decode(call, stream, model, cursor);
}

lw_status lw_rans_decoder_create(const lw_device* device, const void* stream, size_t bytes,
                                 lw_rans_decoder** decoder) {
  Call call("rans_decoder_create");
  LW_TRY(call.Begin(device));
  if (decoder == nullptr) return LW_INVALID(call.op(), "decoder is null");
  lw_rans_decoder opened = {call.device(), {stream, bytes, nullptr}, {}, {}};
  if (const Backend* backend = call.backend()) {
    LW_TRY(Memory().Check(call, "stream", stream, bytes));
    LW_TRY(backend->rans_open(call, opened.source));
  } else {
    LW_TRY(Open(call.op(), stream, bytes, opened.stream, opened.cursor));
  }
  void* memory = nullptr;
  if (const lw_status status = Allocate(call.op(), opened.home.allocator, sizeof opened, memory);
      status != LW_OK) {
    Release(opened.home, opened.source.cursor);
    return status;
  }
  *decoder = new (memory) lw_rans_decoder(opened);
  return LW_OK;
}

lw_status lw_rans_decoder_decode(const lw_device* device, lw_rans_decoder* decoder,
                                 const lw_rans_model* given, const lw_tensor* symbols) {
  Call call("rans_decoder_decode");
  LW_TRY(call.Begin(device));
  if (decoder == nullptr) return LW_INVALID(call.op(), "decoder is null");
  LW_TRY(CheckHome(call, "decoder", decoder->home));
  const Stream& stream = decoder->stream;
  Memory region;
  Model model;
  LW_TRY(region.Check(call, "stream", decoder->source.stream, decoder->source.bytes));
  LW_TRY(ReadModel(call, symbols, true, given, region.operand(), model));
  if (const Backend* backend = call.backend())
    return backend->rans_decode(call, decoder->source, model);
  if (call.device().dry_run) return LW_OK;
  if (const int64_t left = stream.header.count - decoder->cursor.done; model.count > left) {
    return LW_FAIL(LW_INVALID_DATA, call.op(),
                   "the stream has %" PRId64 " symbols left, not %" PRId64, left, model.count);
  }
  return Decode(call, stream, model, decoder->cursor);
}

lw_status lw_rans_decoder_finish(const lw_device* device, const lw_rans_decoder* decoder) {
  Call call("rans_decoder_finish");
  LW_TRY(call.Begin(device));
  if (decoder == nullptr) return LW_INVALID(call.op(), "decoder is null");
  LW_TRY(CheckHome(call, "decoder", decoder->home));
  if (const Backend* backend = call.backend())
    return backend->rans_check_end(call, decoder->source);
  const int64_t count = decoder->stream.header.count, left = count - decoder->cursor.done;
  if (left == 0 || call.device().dry_run) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, call.op(),
                 "%" PRId64 " of the stream's %" PRId64 " symbols are left, so none is verified",
                 left, count);
}

void lw_rans_decoder_destroy(lw_rans_decoder* decoder) {
  if (decoder == nullptr) return;
  Release(decoder->home, decoder->source.cursor);
  Release(lw_allocator(decoder->home.allocator), decoder);
}
