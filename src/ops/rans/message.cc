#include "ops/rans/message.h"

#include <atomic>
#include <bit>
#include <cinttypes>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/rans/stream.h"
#include "ops/rans/tables.h"

namespace lw_internal::rans {
namespace {

constexpr int64_t kUsualStates = 16, kUsualChunk = 1 << 16;

/// The encoder's choice of states and chunks, for a stream of about `bytes`. A state wastes at most
/// five, and so does a chunk's length; the first two states fit within a fixed allowance.
Header ChooseLayout(int64_t count, int64_t bytes, const lw_rans_options& options) {
  const int64_t affordable = count <= 64 ? 1 : 2 + bytes / 1250;
  const auto floor = [](int64_t x) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(x)));
  };
  Header header = {count, options.states, options.chunk};
  if (header.states == 0) {
    const int64_t chunks = options.chunk == 0 ? 1 : Most(CeilDiv(count, options.chunk), 1);
    header.states = floor(std::clamp<int64_t>(affordable / chunks, 1, kUsualStates));
  }
  header.states = Least(header.states, floor(Most(2 * count - 1, 1)));
  if (header.chunk == 0) {
    header.chunk = kUsualChunk;
    while (header.chunk < count && CeilDiv(count, header.chunk) * (header.states + 1) > affordable)
      header.chunk *= 2;
    if (header.chunk > kMaxChunk) header.chunk = count;
  }
  header.chunk = Least(header.chunk, count);
  return header;
}

class StreamWriter {
 public:
  StreamWriter(const Call& call, const Message& message)
      : call_(call),
        message_(message),
        kernels_(SelectKernels(call.device(), kBuilds)),
        scratch_(call.op(), call.device()) {}

  lw_status Reserve(const lw_rans_options& options) {
    chunks_ = Most(CeilDiv(message_.count, options.chunk == 0 ? kUsualChunk : options.chunk), 1);
    tasks_ = Least(chunks_, MostTasks(call_.device(), 4 * message_.count));
    components_ = message_.model == nullptr ? 0 : message_.model->components;
    return scratch_.Reserve(static_cast<size_t>(
        WordsOffset() + 2 * (kMaxSymbolWords * message_.count + chunks_ * kSlack)));
  }

  /// From one block in 17, which no usual layout of latents keeps in step with.
  bool EstimateBytes(int64_t& bytes) const {
    const DefaultFloatMode mode;
    const int64_t blocks = CeilDiv(message_.count, kBlock),
                  stride = std::clamp<int64_t>(blocks / 16 | 1, 1, 17);
    int64_t sum = 0;
    for (int64_t index = stride / 2; index < blocks; index += stride) {
      Block block = {};
      if (!Fetch(0, index, stride, block)) return false;
      sum += kernels_.cost(block.runs, block.components, SymbolsIn(index)) >> 20;
    }
    bytes = sum * stride >> 7;
    return true;
  }

  /// Sets the checksum.
  bool Encode(Header& header) const {
    std::atomic<uint32_t> checksum = message_.checksum;
    std::atomic<bool> valid = true;
    ForEachUnit(call_.device(), std::clamp<int64_t>(header.chunks(), 1, tasks_), header.chunks(),
                [&](int64_t task, int64_t chunk) {
                  Writer writer = {{}, header.states, Words(header, chunk)};
                  for (int64_t i = 0; i < header.states; ++i) writer.states.Set(i, kLowestState);
                  const int64_t first = chunk * header.chunk / kBlock;
                  uint32_t sum = 0;
                  for (int64_t index = first + CeilDiv(header.SymbolsIn(chunk), kBlock) - 1;
                       index >= first; --index) {
                    Block block = {};
                    if (!Fetch(task, index, -1, block)) return valid.store(false);
                    kernels_.encode(block.runs, block.components, SymbolsIn(index), writer);
                    if (const Model* model = message_.model)
                      sum += kernels_.checksum(model->symbols, index * kBlock, SymbolsIn(index),
                                               index * kBlock);
                  }
                  Writers()[chunk] = writer;
                  checksum += sum;
                });
    header.checksum = checksum;
    return valid;
  }

  /// Only counts the bytes if `stream` is null.
  size_t Write(const Header& header, void* stream) const {
    Output out(stream);
    out.PutHeader(header);
    for (int64_t chunk = 0; chunk < header.chunks(); ++chunk) {
      const uint16_t* words = Words(header, chunk);
      out.PutChunk(Writers()[chunk].states, header.StatesIn(chunk), words,
                   Writers()[chunk].next - words);
    }
    return out.size();
  }

 private:
  static constexpr int64_t kSlack = 32;  // Words, for a vector's store.

  // The scratch holds each task's runs, each chunk's writer, and room for each chunk's words.
  Runs* RunsOf(int64_t task) const {
    return static_cast<Runs*>(scratch_.data()) + task * components_;
  }
  Writer* Writers() const { return reinterpret_cast<Writer*>(RunsOf(tasks_)); }
  int64_t WordsOffset() const {
    return tasks_ * components_ * int64_t{sizeof(Runs)} + chunks_ * int64_t{sizeof(Writer)};
  }
  uint16_t* Words(const Header& header, int64_t chunk) const {
    return static_cast<uint16_t*>(Advance(scratch_.data(), WordsOffset())) +
           chunk * (kMaxSymbolWords * header.chunk + kSlack);
  }

  int64_t SymbolsIn(int64_t block) const { return Least(kBlock, message_.count - block * kBlock); }

  bool Fetch(int64_t task, int64_t index, int64_t next, Block& block) const {
    if (message_.model == nullptr) {
      block = message_.blocks[index];
      return true;
    }
    block = {RunsOf(task), components_};
    return FindRuns(kernels_, *message_.model, index * kBlock, SymbolsIn(index), next * kBlock,
                    block.runs, 0);
  }

  const Call& call_;
  const Message& message_;
  const Kernels& kernels_;
  Scratch scratch_;
  int64_t chunks_ = 0, tasks_ = 0, components_ = 0;  // The first two are upper limits.
};

bool IsZeroOrPower(int64_t value, int64_t low, int64_t high) {
  return value == 0 ||
         (value >= low && value <= high && std::has_single_bit(static_cast<uint64_t>(value)));
}

}  // namespace

bool FindRuns(const Kernels& kernels, const Model& model, int64_t first, int64_t count,
              int64_t ahead, Runs* runs, int64_t at) {
  if (model.family != LW_TABLES) return kernels.find_runs(model, first, count, ahead, runs, at);
  FindTableRuns(model, first, count, *runs, at);
  return true;
}

lw_status RefuseModel(const char* op, const Model& model) {
  LW_TRY(FindFault(op, model));
  return LW_FAIL(LW_INVALID_DATA, op, "the model changed during the call");
}

lw_status ReadLayoutOptions(const char* op, const lw_rans_options* given,
                            lw_rans_options& options) {
  LW_TRY(ReadOptions(op, given, options));
  if (!IsZeroOrPower(options.states, 1, kMaxStates))
    return LW_INVALID(op, "states is %" PRId64 " but must be 1, 2, 4, 8, 16 or 32", options.states);
  if (!IsZeroOrPower(options.chunk, kMinChunk, kMaxChunk))
    return LW_INVALID(op, "chunk is %" PRId64 " but must be a power of two from 2^8 to 2^31",
                      options.chunk);
  return LW_OK;
}

lw_status WriteStream(const Call& call, const Message& message, const lw_rans_options& options,
                      void* stream, size_t& bytes) {
  if (message.count > kMaxSymbols)
    return LW_INVALID(call.op(), "a stream holds at most 2^48 symbols");
  StreamWriter writer(call, message);
  LW_TRY(writer.Reserve(options));
  if (call.device().dry_run) return LW_OK;
  const Model* model = message.model;
  if (model != nullptr && model->family == LW_TABLES) LW_TRY(FindTableFault(call.op(), *model));

  const auto layout = [&](int64_t size) { return ChooseLayout(message.count, size, options); };
  const auto states = [](const Header& header) { return header.states * header.chunks(); };
  int64_t estimate = 0;
  bool valid = states(layout(0)) == states(layout(2 * kMaxSymbolWords * message.count)) ||
               writer.EstimateBytes(estimate);
  Header header = layout(estimate * 7 / 8);
  valid = valid && writer.Encode(header);
  // A sample that was far too high must not break the promise on size.
  while (valid) {
    const Header fitting = layout(static_cast<int64_t>(writer.Write(header, nullptr)));
    if (states(fitting) >= states(header)) break;
    valid = writer.Encode(header = fitting);
  }
  if (!valid) return RefuseModel(call.op(), *model);

  const size_t room = bytes;
  bytes = writer.Write(header, nullptr);
  if (bytes > room)
    return LW_INVALID(call.op(), "stream has room for %zu bytes but needs %zu", room, bytes);
  writer.Write(header, stream);
  return LW_OK;
}

}  // namespace lw_internal::rans

using namespace lw_internal;
using namespace lw_internal::rans;

lw_status lw_rans_bound(int64_t count, size_t* bytes, const lw_rans_options* given) {
  const char* op = "rans_bound";
  lw_rans_options options;
  LW_TRY(ReadLayoutOptions(op, given, options));
  if (bytes == nullptr) return LW_INVALID(op, "bytes is null");
  if (count < 0 || count > kMaxSymbols)
    return LW_INVALID(op, "count is %" PRId64 ", outside 0 to 2^48", count);
  constexpr int64_t kHeaderBytes = 13, kLengthBytes = 8;
  const int64_t chunks = CeilDiv(count, options.chunk == 0 ? kUsualChunk : options.chunk);
  const int64_t states = options.states == 0 ? kUsualStates : options.states;
  *bytes = static_cast<size_t>(kHeaderBytes + chunks * (kLengthBytes + states * kStateBytes) +
                               2 * kMaxSymbolWords * count);
  return LW_OK;
}

lw_status lw_rans_encode(const lw_device* device, const lw_tensor* symbols,
                         const lw_rans_model* given, void* stream, size_t* bytes,
                         const lw_rans_options* given_options) {
  Call call("rans_encode");
  lw_rans_options options;
  LW_TRY(call.Begin(device));
  LW_TRY(ReadLayoutOptions(call.op(), given_options, options));
  if (bytes == nullptr) return LW_INVALID(call.op(), "bytes is null");
  StreamMemory region;
  Model model;
  LW_TRY(region.Check(call, stream, *bytes));
  LW_TRY(ReadModel(call, symbols, false, given, region.operand(), model));
  return WriteStream(call, {model.count, &model, nullptr, 0}, options, stream, *bytes);
}
