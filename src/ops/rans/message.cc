#include "ops/rans/message.h"

#include <atomic>
#include <bit>
#include <cinttypes>
#include <utility>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/rans/faults.h"
#include "ops/rans/stream.h"
#include "ops/rans/tables.h"

namespace lw_internal::rans {
namespace {

/// Copies the words from `end` back to `begin`, to any alignment.
void CopyReversed(const uint16_t* begin, const uint16_t* end, char* to) {
  // In blocks of a fixed size, which compilers vectorise.
  constexpr int64_t kWords = 8;
  for (; end - begin >= kWords; end -= kWords, to += 2 * kWords) {
    uint16_t words[kWords];
    for (int64_t i = 0; i < kWords; ++i) words[i] = end[-1 - i];
    std::memcpy(to, words, sizeof words);
  }
  for (; end != begin; to += 2) std::memcpy(to, --end, 2);
}

class StreamWriter {
 public:
  StreamWriter(const Call& call, const Message& message)
      : call_(call),
        message_(message),
        kernels_(SelectKernels(call.device(), kBuilds)),
        scratch_(call.op(), call.device()) {}

  lw_status Reserve(const lw_rans_options& options) {
    chunks_ = Max(MostChunks(message_.count, options), 1);
    components_ = message_.model == nullptr ? 0 : message_.model->components;
    work_ = SymbolWork(components_);
    tasks_ = Min(chunks_, MostTasks(call_.device(), work_ * message_.count));
    bytes_ = WordsOffset() + kMostSymbolBytes * message_.count + 2 * chunks_ * kSlack;
    return scratch_.Reserve(static_cast<uint64_t>(bytes_));
  }

  /// Its sum is of integers, so any order gives the same.
  bool Sample(int64_t& sum) const {
    const int64_t blocks = CeilDiv(message_.count, kBlock), stride = SampleStride(message_.count);
    Split split = SplitItems(call_.device(), CeilDiv(blocks - stride / 2, stride), work_ * kBlock);
    split.tasks = Min(split.tasks, tasks_);
    std::atomic<int64_t> total = 0;
    std::atomic<bool> valid = true;
    ForEachRange(call_.device(), split, [&](int64_t task, int64_t begin, int64_t end) {
      int64_t own = 0;
      for (int64_t index = begin * stride + stride / 2; index < end * stride; index += stride) {
        Block block = {};
        if (!Fetch(task, index, stride, block)) return valid.store(false);
        own += kernels_.cost(block.runs, block.components, SymbolsIn(index)) >> 20;
      }
      total += own;
    });
    sum = total;
    return valid;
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
                  int64_t end = first + CeilDiv(header.SymbolsIn(chunk), kBlock);
                  if (header.chunks() == 1 && !EncodeInWaves(end, writer, checksum))
                    return valid.store(false);
                  for (int64_t index = end - 1; index >= first; --index) {
                    Block block = {};
                    if (!Fetch(task, index, -1, block)) return valid.store(false);
                    kernels_.encode(block.runs, block.components, SymbolsIn(index), writer);
                    if (const Model* model = message_.model)
                      sum += ChecksumOf(kernels_, *model, index * kBlock, SymbolsIn(index),
                                        index * kBlock);
                  }
                  Chunks()[chunk].writer = writer;
                  checksum += sum;
                });
    header.checksum = checksum;
    return valid;
  }

  /// Writes all but the words, and notes where those belong. It only counts the bytes if `stream`
  /// is null.
  size_t WriteFrame(const Header& header, void* stream) const {
    Output out(stream);
    out.PutHeader(header);
    for (int64_t index = 0; index < header.chunks(); ++index) {
      Chunk& chunk = Chunks()[index];
      chunk.start = out.PutChunk(chunk.writer.states, header.StatesIn(index),
                                 chunk.writer.next - Words(header, index));
    }
    return out.size();
  }

  void Write(const Header& header, void* stream) const {
    const auto words = static_cast<int64_t>(WriteFrame(header, stream) / 2);
    const int64_t tasks = std::clamp<int64_t>(header.chunks(), 1, MostTasks(call_.device(), words));
    ForEachUnit(call_.device(), tasks, header.chunks(), [&](int64_t, int64_t index) {
      const Chunk& chunk = Chunks()[index];
      CopyReversed(Words(header, index), chunk.writer.next,
                   static_cast<char*>(stream) + chunk.start);
    });
  }

 private:
  static constexpr int64_t kSlack = 32;  // Words, for a vector's store.
  static constexpr int64_t kWaveBytes = 1 << 20, kPieceBlocks = 8;
  /// As `SymbolWork` counts it. Each wave wakes its threads again, so each needs some 10 us.
  static constexpr int64_t kWaveTaskWork = 1 << 16;

  struct Chunk {
    Writer writer;
    size_t start;  // Of its words in the stream.
  };

  /// A lone chunk is one chain of states, but most of the work is finding runs, which threads can
  /// share. They fill one wave of blocks while the last is encoded. This takes the blocks below
  /// `end` for as long as that pays, and leaves `end` at the rest.
  bool EncodeInWaves(int64_t& end, Writer& writer, std::atomic<uint32_t>& checksum) const {
    const Model* model = message_.model;
    // Both waves lie where no word can reach.
    const int64_t block_bytes = components_ * int64_t{sizeof(Runs)},
                  spare = (kMostSymbolBytes - 2 * kMaxSymbolWords) * message_.count;
    const int64_t wave =
        model == nullptr ? 0 : Min(spare / 2 - int64_t{kAlignment}, kWaveBytes) / block_bytes;
    const int64_t tasks = TaskCount(call_.device(), work_ * kBlock * wave, kWaveTaskWork);
    if (tasks == 1) return true;
    auto* const runs = static_cast<Runs*>(
        Advance(scratch_.data(), (bytes_ - 2 * wave * block_bytes) & -int64_t{kAlignment}));
    const auto runs_of = [&](int64_t index) { return runs + index % (2 * wave) * components_; };
    std::atomic<bool> valid = true;
    for (int64_t found = end; end > 0 && valid;) {
      const int64_t next = Max(found - wave, 0), pieces = CeilDiv(found - next, kPieceBlocks);
      ForEachUnit(call_.device(), Min(tasks, 1 + pieces), 1 + pieces, [&](int64_t, int64_t unit) {
        for (int64_t i = end - 1; unit == 0 && i >= found; --i)
          kernels_.encode(runs_of(i), components_, SymbolsIn(i), writer);
        if (unit == 0) return;
        uint32_t sum = 0;
        const int64_t first = next + (unit - 1) * kPieceBlocks;
        for (int64_t i = first; i < Min(first + kPieceBlocks, found); ++i) {
          if (!FindRuns(kernels_, *model, i * kBlock, SymbolsIn(i), kBlock, runs_of(i), 0))
            return valid.store(false);
          sum += ChecksumOf(kernels_, *model, i * kBlock, SymbolsIn(i), i * kBlock);
        }
        checksum += sum;
      });
      end = std::exchange(found, next);
    }
    return valid;
  }

  // The scratch holds each task's runs, the chunks, and room for each chunk's words.
  Runs* RunsOf(int64_t task) const {
    return static_cast<Runs*>(scratch_.data()) + task * components_;
  }
  Chunk* Chunks() const { return reinterpret_cast<Chunk*>(RunsOf(tasks_)); }
  int64_t WordsOffset() const {
    return tasks_ * components_ * int64_t{sizeof(Runs)} + chunks_ * int64_t{sizeof(Chunk)};
  }
  uint16_t* Words(const Header& header, int64_t chunk) const {
    return static_cast<uint16_t*>(Advance(scratch_.data(), WordsOffset())) +
           chunk * (kMaxSymbolWords * header.chunk + kSlack);
  }

  int64_t SymbolsIn(int64_t block) const { return Min(kBlock, message_.count - block * kBlock); }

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
  int64_t bytes_ = 0;                                // Of the scratch.
  int64_t work_ = 0;                                 // Of a symbol.
};

bool IsZeroOrPower(int64_t value, int64_t low, int64_t high) {
  return value == 0 ||
         (value >= low && value <= high && std::has_single_bit(static_cast<uint64_t>(value)));
}

lw_status ReadLayoutOptions(const char* op, const lw_rans_options* given,
                            lw_rans_options& options) {
  LW_TRY(ReadOptions(op, given, options));
  if (!IsZeroOrPower(options.states, 1, kMaxStates))
    return LW_INVALID(op, "states is %" PRId64 " but must be 1, 2, 4, 8, 16 or 32", options.states);
  if (!IsZeroOrPower(options.chunk, kMinChunk, kMaxChunk))
    return LW_INVALID(op, "chunk is %" PRId64 " but must be a power of two from 2^8 to 2^31",
                      options.chunk);
  if (options.tag < 0 || options.tag > kMaxTag)
    return LW_INVALID(op, "tag is %" PRId64 ", outside 0 to 255", options.tag);
  return LW_OK;
}

lw_status RefuseExcess(const char* op, const Model& model, const Excess& excess) {
  const auto [i, k] = excess;
  const IndexText index(model, k, i);
  const float mean = model.means.dtype == 0 ? 0 : model.means.Float(k, i);
  if (mean < -kMaxMean || mean > kMaxMean) {
    return LW_FAIL(LW_INVALID_DATA, op,
                   "means%s is %.9g, too large to code well; the limit is 2^22, so subtract an "
                   "integer from both the symbols and the means",
                   index.c_str(), static_cast<double>(mean));
  }
  return LW_FAIL(LW_INVALID_DATA, op,
                 "scales%s is %.9g, too large to code well; a symbol's scales may add up to 2^%d, "
                 "so quantise more coarsely or code the low bits apart",
                 index.c_str(), static_cast<double>(model.scales.Float(k, i)),
                 model.family == LW_LOGISTIC ? 15 : 16);
}

}  // namespace

bool FindRuns(const Kernels& kernels, const Model& model, int64_t first, int64_t count,
              int64_t ahead, Runs* runs, int64_t at) {
  if (model.family != LW_TABLES) return kernels.find_runs(model, first, count, ahead, runs, at);
  FindTableRuns(model, first, count, *runs, at);
  return true;
}

uint32_t ChecksumOf(const Kernels& kernels, const Model& model, int64_t first, int64_t count,
                    int64_t index) {
  int32_t buffer[kBlock];
  return kernels.checksum(IntegersOf(model.symbols, first, count, buffer), count, index);
}

lw_status RefuseModel(const Call& call, const Model& model) {
  LW_TRY(FindFault(call.op(), model));
  const Kernels& kernels = SelectKernels(call.device(), kBuilds);
  const DefaultFloatMode mode;
  for (int64_t first = 0; first < model.count; first += kBlock) {
    const Excess excess = kernels.find_excess(model, first, Min(kBlock, model.count - first));
    if (excess.symbol >= 0) return RefuseExcess(call.op(), model, excess);
  }
  return LW_FAIL(LW_INVALID_DATA, call.op(), "the model changed during the call");
}

lw_status CheckDestination(const Call& call, const lw_rans_options* given, Destination& to,
                           Memory& stream) {
  LW_TRY(ReadLayoutOptions(call.op(), given, to.options));
  LW_TRY(CheckResult(call, "bytes", to.bytes));
  return stream.Check(call, "stream", to.stream, to.capacity);
}

lw_status WriteStream(const Call& call, const Message& message, const Destination& to) {
  const lw_rans_options& options = to.options;
  StreamWriter writer(call, message);
  LW_TRY(writer.Reserve(options));
  if (call.device().dry_run) return LW_OK;
  const Model* model = message.model;
  if (model != nullptr && model->family == LW_TABLES) LW_TRY(CheckTables(call, *model));

  const int64_t count = message.count;
  int64_t sample = 0;
  bool valid = AllStates(ChooseLayout(count, 0, options)) ==
                   AllStates(ChooseLayout(count, kMostSymbolBytes * count, options)) ||
               writer.Sample(sample);
  Header header = FirstLayout(count, sample, options);
  valid = valid && writer.Encode(header);
  while (valid && Shrink(header, writer.WriteFrame(header, nullptr), options))
    valid = writer.Encode(header);
  if (!valid) return RefuseModel(call, *model);
  const size_t bytes = *to.bytes = writer.WriteFrame(header, nullptr);
  if (bytes > to.capacity)
    return LW_INVALID(call.op(), "stream has room for %zu bytes but needs %zu", to.capacity, bytes);
  writer.Write(header, to.stream);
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
  const uint64_t most = MostBytes(count, options);
  if (most > kMostBytes)
    return LW_INVALID(op, "count is %" PRId64 ", whose bound exceeds the address space", count);
  *bytes = static_cast<size_t>(most);
  return LW_OK;
}

lw_status lw_rans_encode(const lw_device* device, const lw_tensor* symbols,
                         const lw_rans_model* given, void* stream, size_t capacity, size_t* bytes,
                         const lw_rans_options* options) {
  Call call("rans_encode");
  LW_TRY(call.Begin(device));
  Destination to = {stream, capacity, bytes, {}};
  Memory region;
  Model model;
  LW_TRY(CheckDestination(call, options, to, region));
  LW_TRY(ReadModel(call, symbols, false, given, region.operand(), model));
  if (const Backend* backend = call.backend()) return backend->rans_encode(call, model, to);
  return WriteStream(call, {model.count, &model, nullptr, 0}, to);
}
