// A warp decodes each chunk, with a state in each lane. The place in the stream is kept on the GPU,
// so a step that is captured in a graph moves on each time that it is replayed.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/rans/cuda/chunks.h"
#include "ops/rans/cuda/mixture.h"
#include "ops/rans/tables.h"

namespace lw_internal::rans {
namespace {

struct Cursor {
  Stream stream;
  Flaw flaw;
  int64_t done;
  uint32_t checksum;
  Reader reader;  // Between chunks, its `end` is where the next lies.
};

/// A step works on a copy, which replaces the cursor only if all goes well.
struct Step {
  Cursor before;
  Reader after;
  uint32_t checksum;
  uint32_t failed;
  // The complement of the first symbol outside the model's range, or zero for none.
  unsigned long long inverted_misfit;
  int64_t chunks;  // How many it touches. Their addresses follow.

  LW_INLINE const uint8_t** starts() { return reinterpret_cast<const uint8_t**>(this + 1); }
};

struct StreamFaults {
  explicit StreamFaults(const Call& call)
      : version(call,
                "this is no stream, or its version, %llu, is newer than lanewise " LW_VERSION),
        damaged(call, "the stream's header is damaged, or stray bytes follow the stream"),
        truncated(call, "the stream is truncated at %llu bytes") {}

  /// Returns whether there is none.
  LW_INLINE bool Check(const Source& source, const Cursor& cursor) const {
    if (cursor.flaw == Flaw::kUnknownVersion) version.Report(cursor.stream.begin[0]);
    if (cursor.flaw == Flaw::kDamaged) damaged.Report();
    if (cursor.flaw == Flaw::kTruncated) truncated.Report(static_cast<int64_t>(source.bytes));
    return cursor.flaw == Flaw::kNone;
  }

  Fault version, damaged, truncated;
};

/// By a whole block. It also finds the first `most` chunks, since that takes the same walk.
LW_INLINE void Open(const Source& source, Cursor& cursor, const uint8_t** starts, int64_t most) {
  Stream stream = {};
  Flaw flaw = ParseHeader(source.stream, source.bytes, stream);
  const uint8_t* const end = stream.begin + source.bytes;
  if (flaw == Flaw::kNone)
    flaw = WalkChunks(stream.header, {0, stream.header.chunks()}, stream.end, end, starts, most);
  if (ThreadIndex() != 0) return;
  cursor = {stream, flaw == Flaw::kNone && stream.end != end ? Flaw::kDamaged : flaw, 0, 0, {}};
  cursor.reader.end = stream.chunks;
}

struct Opening {
  Source source;
  StreamFaults faults;
};

__global__ void __launch_bounds__(kWalkers) OpenCursor(LW_PARAMETER Opening w) {
  Cursor& cursor = *static_cast<Cursor*>(w.source.cursor);
  Open(w.source, cursor, nullptr, 0);
  if (ThreadIndex() == 0) w.faults.Check(w.source, cursor);
}

struct Work {
  Model model;
  Source source;
  Step* step;
  int64_t most_chunks;
  StreamFaults stream;
  Fault count, model_fault, mismatch, misfit;
};

/// By one thread.
LW_INLINE void BeginStep(const Work& w) {
  Step& step = *w.step;
  const Cursor& cursor = step.before;
  step.after = cursor.reader;
  step.checksum = cursor.checksum;
  step.chunks = 0;
  step.inverted_misfit = 0;
  step.failed = 1;
  if (!w.stream.Check(w.source, cursor)) return;
  const Header& header = cursor.stream.header;
  const int64_t left = header.count - cursor.done;
  if (w.source.cursor == nullptr ? left != w.model.count : left < w.model.count)
    return w.count.Report(left);
  step.failed = 0;
  if (w.model.count != 0)
    step.chunks = (cursor.done + w.model.count - 1) / header.chunk + 1 - cursor.done / header.chunk;
}

__global__ void __launch_bounds__(kWalkers) Begin(LW_PARAMETER Work w) {
  Step& step = *w.step;
  Cursor& cursor = step.before;
  const bool whole = w.source.cursor == nullptr;
  if (whole) Open(w.source, cursor, step.starts(), w.most_chunks);
  if (ThreadIndex() == 0) {
    if (!whole) cursor = *static_cast<const Cursor*>(w.source.cursor);
    BeginStep(w);
  }
  __syncthreads();
  if (whole || step.chunks == 0) return;
  const Header header = cursor.stream.header;
  const int64_t first = cursor.done / header.chunk, begun = cursor.done % header.chunk == 0 ? 0 : 1;
  const uint8_t* next = cursor.reader.end;
  WalkChunks(header, {first + begun, first + step.chunks}, next, cursor.stream.end,
             step.starts() + begun, step.chunks);
}

template <int kMost>
LW_INLINE bool FindOwner(const Work& w, int64_t i, int32_t slot, int version, Owner& owner) {
  if (w.model.family == LW_TABLES) {
    if (FindTableOwner(w.model.tables, w.model.indexes.Integer(i), slot, owner)) return true;
  } else if (Mixture<kMost> mixture; mixture.Read(w.model, i, version)) {
    return mixture.FindOwner(slot, owner);
  }
  w.model_fault.Report(i);
  return false;
}

/// One symbol from each active lane's state `x`. Lanes take their words in order from `words`.
/// Returns false, in every lane, if any fails.
template <int kMost>
LW_INLINE bool DecodeRound(const Work& w, bool active, int64_t i, uint64_t& x, Words& words,
                           int32_t& symbol) {
  Owner owner = {};
  bool valid =
      !active || FindOwner<kMost>(w, i, static_cast<int32_t>(x % kSlots), words.version, owner);
  if (__ballot_sync(kAllLanes, !valid) != 0) return false;
  if (active)
    x = static_cast<uint64_t>(owner.frequency) * (x >> kSlotBits) +
        static_cast<uint64_t>(owner.position);
  const int refills = !active || x >= kLowestState ? 0 : x >= kLowestState >> 16 ? 1 : 2;
  const unsigned one = __ballot_sync(kAllLanes, refills > 0),
                 two = __ballot_sync(kAllLanes, refills > 1), earlier = (1U << LaneIndex()) - 1;
  int64_t offset = 2 * (__popc(one & earlier) + __popc(two & earlier)),
          taken = 2 * (__popc(one) + __popc(two));
  const auto from = [&](int64_t at) {
    return Words{words.next + Min(at, words.end - words.next), words.end, words.version};
  };
  symbol = owner.symbol;
  // Only an escape's own words tell how many they are, so escapes take turns.
  for (unsigned escapes = __ballot_sync(kAllLanes, owner.escapes); escapes != 0;
       escapes &= escapes - 1) {
    const int lane = __ffs(static_cast<int>(escapes)) - 1;
    Words own = from(offset);
    const uint8_t* start = own.next;
    if (LaneIndex() == lane) valid = own.Refill(x) && own.TakeEscaped(x, owner.span, symbol);
    const int bytes = FromLane(static_cast<int>(own.next - start) - 2 * refills, lane);
    taken += bytes;
    if (LaneIndex() > lane) offset += bytes;
  }
  if (__ballot_sync(kAllLanes, !valid) != 0 || taken > words.end - words.next) return false;
  if (active) from(offset).Refill(x);
  words.next += taken;
  return true;
}

/// The step's part of its `index`-th chunk.
template <int kMost>
LW_INLINE bool DecodeChunk(const Work& w, int64_t index, Reader& reader) {
  Step& step = *w.step;
  const Stream& stream = step.before.stream;
  const Header header = stream.header;
  const int lane = LaneIndex();
  const int64_t done = step.before.done, chunk = done / header.chunk + index,
                first = chunk * header.chunk;
  const int64_t last = first + header.SymbolsIn(chunk), begin = Max(first, done),
                end = Min(last, done + w.model.count);
  bool valid = true;
  __syncwarp();
  if (lane == 0 && begin > first) reader = step.before.reader;
  if (lane == 0 && begin == first) {
    reader.end = step.starts()[index];
    valid = OpenChunk(stream, chunk, reader);
  }
  __syncwarp();
  if (__ballot_sync(kAllLanes, !valid) != 0) return false;

  Words words = reader;
  uint64_t x = reader.states.Get(lane);
  uint32_t checksum = 0;
  for (int64_t round = begin & -header.states; round < end; round += header.states) {
    const int64_t i = round + lane;
    const bool active = lane < header.states && i >= begin && i < end;
    int32_t symbol = 0;
    if (!DecodeRound<kMost>(w, active, i - done, x, words, symbol)) return false;
    if (!active) continue;
    w.model.symbols.SetInteger(i - done, symbol);
    if (symbol < w.model.min_symbol || symbol > w.model.max_symbol)
      atomicMax(&step.inverted_misfit, ~static_cast<unsigned long long>(i - done));
    checksum += ChecksumTerm(symbol, i);
  }
  checksum = WarpSum(checksum);
  reader.states.Set(lane, x);
  __syncwarp();
  if (lane != 0) return true;
  reader.next = words.next;
  atomicAdd(&step.checksum, checksum);
  if (index == step.chunks - 1) step.after = reader;
  return end < last || IsSpent(header, chunk, reader);
}

template <int kMost>
__global__ void __launch_bounds__(kWarp, 16) DecodeChunks(LW_PARAMETER Work w) {
  __shared__ Reader reader;
  for (int64_t index = blockIdx.x; index < w.step->chunks; index += gridDim.x) {
    if (!DecodeChunk<kMost>(w, index, reader)) atomicOr(&w.step->failed, 1U);
  }
}

LW_INLINE void Commit(const Work& w) {
  const Step& step = *w.step;
  const Header& header = step.before.stream.header;
  const int64_t done = step.before.done + w.model.count;
  if (step.failed != 0 || (done == header.count && step.checksum != header.checksum))
    return w.mismatch.Report();
  if (step.inverted_misfit != 0)
    return w.misfit.Report(static_cast<int64_t>(~step.inverted_misfit));
  if (auto* cursor = static_cast<Cursor*>(w.source.cursor))
    *cursor = {step.before.stream, Flaw::kNone, done, step.checksum, step.after};
}

}  // namespace

lw_status OpenOnCuda(const Call& call, Source& source) {
  if (call.device().dry_run)
    return LW_INVALID(call.op(), "a dry run cannot make a decoder on a GPU");
  LW_TRY(Allocate(call.op(), call.device(), sizeof(Cursor), source.cursor));
  const lw_status status =
      Launch(call, OpenCursor, 1, kWalkers, Opening{source, StreamFaults(call)});
  if (status != LW_OK) Release(call.device(), source.cursor);
  return status;
}

lw_status DecodeOnCuda(const Call& call, const Source& source, const Model& model) {
  const int64_t chunks = model.count / kMinChunk + 2;
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(sizeof(Step) + static_cast<size_t>(chunks) * sizeof(void*)));
  const Work work = {model,
                     source,
                     static_cast<Step*>(scratch.data()),
                     chunks,
                     StreamFaults(call),
                     {call, "the stream has %llu symbols left, which does not match this call"},
                     {call, model.family == LW_TABLES ? kBadTable : kBadMixture},
                     {call, "the stream is damaged, or the model differs from the encoder's"},
                     {call, "symbol %llu does not fit in the output"}};
  LW_TRY(Launch(call, Begin, 1, kWalkers, work));
  LW_TRY(Launch(call,
                model.components <= 4 ? DecodeChunks<4> : DecodeChunks<LW_RANS_MAX_COMPONENTS>,
                chunks, kWarp, work));
  return ForEachOnGpu(call, 1, [=] __device__(int64_t) { Commit(work); });
}

lw_status CheckEndOnCuda(const Call& call, const Source& source) {
  const StreamFaults faults(call);
  const Fault unfinished(call, "%llu of the stream's symbols are left, so none is verified");
  return ForEachOnGpu(call, 1, [=] __device__(int64_t) {
    const Cursor& cursor = *static_cast<const Cursor*>(source.cursor);
    const int64_t left = cursor.stream.header.count - cursor.done;
    if (faults.Check(source, cursor) && left != 0) unfinished.Report(left);
  });
}

}  // namespace lw_internal::rans
