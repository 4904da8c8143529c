// A warp encodes each chunk, with a state in each lane. The layout depends on the data, so it too
// is chosen on the GPU, and the host never waits.
#include "core/scratch.h"
#include "core/strided.h"
#include "cuda/entries.h"
#include "ops/rans/cuda/runs.h"
#include "ops/rans/layout.h"

namespace lw_internal::rans {
namespace {

struct Chunk {
  States states;
  int64_t words;
  size_t start;  // Of its words in the stream.
};

struct Work {
  RunTable table;
  Destination to;
  Header* header;  // Its count becomes zero if nothing is to be written.
  Chunk* chunks;
  uint16_t* words;
  Fault spoiled, no_room;

  /// Words are written backwards from here, so they lie in the stream's order.
  LW_INLINE uint16_t* EndOf(const Header& h, int64_t chunk) const {
    return words + kMaxSymbolWords * (chunk * h.chunk + h.SymbolsIn(chunk));
  }
};

LW_INLINE void Push(const RunTable& table, int64_t i, Pusher& pusher) {
  const int32_t frequency = table.frequency(i);
  if (frequency < 0) return pusher.PutEscape({frequency, table.At(0, i).shift});
  const int32_t position = pusher.Divide(frequency);
  int k = 0;
  while (position >= table.At(k, i).end) ++k;
  pusher.PutSlot(position + table.At(k, i).shift);
}

LW_INLINE void EncodeChunk(const Work& w, const Header& header, int64_t chunk) {
  const int lane = LaneIndex();
  const int64_t first = chunk * header.chunk, count = header.SymbolsIn(chunk);
  uint16_t* next = w.EndOf(header, chunk);
  uint64_t x = kLowestState;
  for (int64_t round = (count - 1) & -header.states; round >= 0; round -= header.states) {
    const int64_t i = first + round + lane;
    uint16_t words[kMaxSymbolWords];
    Pusher pusher = {x, words};
    if (lane < header.states && round + lane < count) Push(w.table, i, pusher);
    x = pusher.x;
    const auto own = static_cast<int>(pusher.next - words);
    const int through = ScanLanes(own, [](int a, int b) { return a + b; });
    next -= FromLane(through, kWarp - 1);
    for (int word = 0; word < own; ++word) next[through - 1 - word] = words[word];
  }
  w.chunks[chunk].states.Set(lane, x);
  if (lane == 0) w.chunks[chunk].words = w.EndOf(header, chunk) - next;
}

LW_INLINE Header StartingLayout(const Work& w) {
  if (w.table.count() == 0 || w.table.tally().spoiled != 0) return {.tag = w.to.options.tag};
  Header header =
      FirstLayout(w.table.count(), static_cast<int64_t>(w.table.tally().sample), w.to.options);
  header.checksum = w.table.tally().checksum;
  return header;
}

__global__ void EncodeChunks(LW_PARAMETER Work w) {
  const Header header = StartingLayout(w);
  for (int64_t chunk = blockIdx.x; chunk < header.chunks(); chunk += gridDim.x)
    EncodeChunk(w, header, chunk);
}

/// Writes all but the words; or, without a stream, counts the bytes.
LW_INLINE size_t WriteFrame(const Work& w, const Header& header, void* stream) {
  Output out(stream);
  out.PutHeader(header);
  for (int64_t i = 0; i < header.chunks(); ++i) {
    const size_t start = out.PutChunk(w.chunks[i].states, header.StatesIn(i), w.chunks[i].words);
    if (stream != nullptr) w.chunks[i].start = start;
  }
  return out.size();
}

/// One block, which encodes the message again in the rare case that the sample misled.
__global__ void Settle(LW_PARAMETER Work w) {
  Header header = StartingLayout(w);
  size_t bytes = WriteFrame(w, header, nullptr);
  while (Shrink(header, bytes, w.to.options)) {
    __syncthreads();
    for (int64_t chunk = WarpIndex(); chunk < header.chunks(); chunk += blockDim.x / kWarp)
      EncodeChunk(w, header, chunk);
    __syncthreads();
    bytes = WriteFrame(w, header, nullptr);
  }
  if (ThreadIndex() != 0) return;
  *w.header = {};
  *w.to.bytes = header.count == w.table.count() ? bytes : 0;
  if (header.count != w.table.count()) return w.spoiled.Report();
  if (bytes > w.to.capacity) return w.no_room.Report(static_cast<int64_t>(bytes));
  WriteFrame(w, *w.header = header, w.to.stream);
}

__global__ void WriteWords(LW_PARAMETER Work w) {
  const Header header = *w.header;
  for (int64_t i = blockIdx.x; i < header.chunks(); i += gridDim.x) {
    const Chunk& chunk = w.chunks[i];
    const auto* from = reinterpret_cast<const uint8_t*>(w.EndOf(header, i) - chunk.words);
    uint8_t* to = static_cast<uint8_t*>(w.to.stream) + chunk.start;
    for (int64_t byte = threadIdx.x; byte < 2 * chunk.words; byte += blockDim.x)
      to[byte] = from[byte];
  }
}

/// For the header, the chunks and their words.
int64_t ScratchBytes(int64_t count, const lw_rans_options& options) {
  return RoundUp(int64_t{sizeof(Header)} + MostChunks(count, options) * int64_t{sizeof(Chunk)} +
                     2 * kMaxSymbolWords * count,
                 kAlignment);
}

lw_status WriteStream(const Call& call, const StoredRuns& stored, const Destination& to,
                      void* scratch) {
  const int64_t chunks = MostChunks(stored.count, to.options);
  auto* header = static_cast<Header*>(scratch);
  auto* records = reinterpret_cast<Chunk*>(header + 1);
  const Work work = {
      RunTable(stored),
      to,
      header,
      records,
      reinterpret_cast<uint16_t*>(records + chunks),
      {call, "a step of this message had a fault in its model"},
      {call, "stream has too little room: it needs %llu bytes", LW_INVALID_ARGUMENT}};
  LW_TRY(SumCosts(call, work.table, SampleStride(stored.count)));
  LW_TRY(Launch(call, EncodeChunks, chunks, kWarp, work));
  LW_TRY(Launch(call, Settle, 1, 4 * kWarp, work));
  return Launch(call, WriteWords, chunks, 8 * kWarp, work);
}

}  // namespace

lw_status EncodeOnCuda(const Call& call, const Model& model, const Destination& to) {
  const int64_t verdicts = ScratchBytes(model.count, to.options),
                runs = verdicts + static_cast<int64_t>(VerdictBytes(model));
  Scratch scratch(call.op(), call.device());
  LW_TRY(
      scratch.Reserve(static_cast<size_t>(runs) + RunTable::Bytes(model.count, model.components)));
  if (call.device().dry_run) return LW_OK;
  StoredRuns stored = {Advance(scratch.data(), runs), 0, model.count, model.components};
  LW_TRY(AppendRuns(call, model, Advance(scratch.data(), verdicts), stored));
  return WriteStream(call, stored, to, scratch.data());
}

lw_status FinishOnCuda(const Call& call, StoredRuns& stored, const Destination& to) {
  // The encoder is emptied before the size is known, so nothing may depend on it.
  if (const size_t bound = MostBytes(stored.count, to.options);
      to.capacity < bound && !call.device().dry_run)
    return LW_INVALID(call.op(), "stream has room for %zu bytes but needs %zu, the bound, on a GPU",
                      to.capacity, bound);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(ScratchBytes(stored.count, to.options))));
  if (call.device().dry_run) return LW_OK;
  LW_TRY(WriteStream(call, stored, to, scratch.data()));
  stored.count = 0;
  return LW_OK;
}

}  // namespace lw_internal::rans
