// The encoder that takes its symbols in steps. It stores their runs until the message is whole.
#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "core/parallel.h"
#include "ops/rans/message.h"
#include "ops/rans/stream.h"
#include "ops/rans/tables.h"

using namespace lw_internal;
using namespace lw_internal::rans;

namespace {

struct alignas(kAlignment) Slab {
  Slab* next;
  int64_t capacity;
  Runs* runs() { return reinterpret_cast<Runs*>(this + 1); }
};

/// Runs in slabs that never move, so growing copies nothing and wastes at most one slab.
class RunStore {
 public:
  /// A place in the store, to go back to.
  struct Mark {
    Slab* slab = nullptr;
    int64_t used = 0;
  };

  /// `count` consecutive runs, after which the largest mixture would still fit.
  lw_status Take(const char* op, const lw_allocator& allocator, int64_t count, Runs*& runs);
  /// Lengthens what was last taken.
  void Extend(int64_t count) { mark_.used += count; }
  Mark mark() const { return mark_; }
  void GoBack(Mark mark) { mark_ = mark; }
  void Free(const lw_allocator& allocator);

 private:
  Slab* first_ = nullptr;
  Mark mark_;
};

lw_status RunStore::Take(const char* op, const lw_allocator& allocator, int64_t count,
                         Runs*& runs) {
  if (Slab* slab = mark_.slab;
      slab == nullptr || mark_.used + LW_RANS_MAX_COMPONENTS > slab->capacity) {
    Slab*& next = slab == nullptr ? first_ : slab->next;
    if (next == nullptr) {
      const int64_t capacity = slab == nullptr ? 16 : Min(2 * slab->capacity, 1024);
      void* memory = nullptr;
      LW_TRY(Allocate(op, allocator, sizeof(Slab) + static_cast<size_t>(capacity) * sizeof(Runs),
                      memory));
      next = new (memory) Slab{nullptr, capacity};
    }
    mark_ = {next, 0};
  }
  runs = mark_.slab->runs() + mark_.used;
  mark_.used += count;
  return LW_OK;
}

void RunStore::Free(const lw_allocator& allocator) {
  while (first_ != nullptr) Release(allocator, std::exchange(first_, first_->next));
}

/// Gives some symbols further components, each with an empty run.
void PadComponents(const Block& block, int64_t filled, int64_t at, int64_t count) {
  for (int64_t k = filled; k < block.components; ++k) {
    std::copy_n(block.runs[filled - 1].end + at, count, block.runs[k].end + at);
    std::fill_n(block.runs[k].shift + at, count, 0);
  }
}

}  // namespace

struct lw_rans_encoder {
  Device home;
  StoredRuns remote;  // On a back end, which uses none of the rest.
  RunStore store;
  Block* blocks = nullptr;
  int64_t capacity = 0;  // Of `blocks`.
  int64_t count = 0;
  uint32_t checksum = 0;

  lw_status Add(const Call& call, const Model& model) {
    if (const int64_t at = count % kBlock; at != 0) {
      Block& last = blocks[count / kBlock];
      const int64_t filled = std::exchange(last.components, Max(last.components, model.components));
      store.Extend(last.components - filled);
      PadComponents(last, filled, 0, at);
    }
    const RunStore::Mark mark = store.mark();
    lw_status status = MakeRoom(call.op(), model);
    if (status == LW_OK) status = Fill(call, model);
    if (status != LW_OK) store.GoBack(mark);
    return status;
  }

 private:
  lw_status MakeRoom(const char* op, const Model& model) {
    const int64_t used = CeilDiv(count, kBlock), needed = CeilDiv(count + model.count, kBlock);
    if (needed > capacity) {
      const int64_t grown = Max(needed, 2 * capacity + 16);
      void* memory = nullptr;
      LW_TRY(Allocate(op, home, static_cast<uint64_t>(grown) * sizeof(Block), memory));
      std::copy_n(blocks, used, static_cast<Block*>(memory));
      Release(home, blocks);
      blocks = static_cast<Block*>(memory);
      capacity = grown;
    }
    for (int64_t i = used; i < needed; ++i) {
      blocks[i].components = model.components;
      LW_TRY(store.Take(op, home.allocator, model.components, blocks[i].runs));
    }
    return LW_OK;
  }

  lw_status Fill(const Call& call, const Model& model) {
    const Kernels& kernels = SelectKernels(call.device(), kBuilds);
    const int64_t first_block = count / kBlock, end = count + model.count;
    std::atomic<uint32_t> total = checksum;
    std::atomic<bool> valid = true;
    ForEachRange(call.device(), CeilDiv(end, kBlock) - first_block,
                 SymbolWork(model.components) * kBlock, [&](int64_t begin, int64_t stop) {
                   uint32_t sum = 0;
                   for (int64_t i = first_block + begin; i < first_block + stop; ++i) {
                     const int64_t from = Max(count, i * kBlock),
                                   length = Min(end, (i + 1) * kBlock) - from;
                     if (!FindRuns(kernels, model, from - count, length, kBlock, blocks[i].runs,
                                   from % kBlock))
                       return valid.store(false);
                     PadComponents(blocks[i], model.components, from % kBlock, length);
                     sum += ChecksumOf(kernels, model, from - count, length, from);
                   }
                   total += sum;
                 });
    if (!valid) return RefuseModel(call, model);
    count = end;
    checksum = total;
    return LW_OK;
  }
};

lw_status lw_rans_encoder_create(const lw_device* device, lw_rans_encoder** encoder) {
  Call call("rans_encoder_create");
  LW_TRY(call.Begin(device));
  if (encoder == nullptr) return LW_INVALID(call.op(), "encoder is null");
  void* memory = nullptr;
  LW_TRY(Allocate(call.op(), call.device().allocator, sizeof(lw_rans_encoder), memory));
  *encoder = new (memory) lw_rans_encoder{call.device(), {}, {}};
  return LW_OK;
}

lw_status lw_rans_encoder_add(const lw_device* device, lw_rans_encoder* encoder,
                              const lw_tensor* symbols, const lw_rans_model* given) {
  Call call("rans_encoder_add");
  LW_TRY(call.Begin(device));
  if (encoder == nullptr) return LW_INVALID(call.op(), "encoder is null");
  LW_TRY(CheckHome(call, "encoder", encoder->home));
  Model model;
  LW_TRY(ReadModel(call, symbols, false, given, {}, model));
  if (model.count > kMaxSymbols - encoder->count - encoder->remote.count)
    return LW_INVALID(call.op(), "a stream holds at most 2^48 symbols");
  if (model.count == 0) return LW_OK;
  if (const Backend* backend = call.backend())
    return backend->rans_add(call, model, encoder->remote);
  if (call.device().dry_run) return LW_OK;
  if (model.family == LW_TABLES) LW_TRY(CheckTables(call, model));
  return encoder->Add(call, model);
}

lw_status lw_rans_encoder_finish(const lw_device* device, lw_rans_encoder* encoder, void* stream,
                                 size_t capacity, size_t* bytes, const lw_rans_options* options) {
  Call call("rans_encoder_finish");
  LW_TRY(call.Begin(device));
  if (encoder == nullptr) return LW_INVALID(call.op(), "encoder is null");
  LW_TRY(CheckHome(call, "encoder", encoder->home));
  Destination to = {stream, capacity, bytes, {}};
  Memory region;
  LW_TRY(CheckDestination(call, options, to, region));
  if (const Backend* backend = call.backend())
    return backend->rans_finish(call, encoder->remote, to);
  LW_TRY(WriteStream(call, {encoder->count, nullptr, encoder->blocks, encoder->checksum}, to));
  if (call.device().dry_run) return LW_OK;
  encoder->store.GoBack({});
  encoder->count = encoder->checksum = 0;
  return LW_OK;
}

void lw_rans_encoder_destroy(lw_rans_encoder* encoder) {
  if (encoder == nullptr) return;
  const lw_allocator allocator = encoder->home.allocator;
  Release(encoder->home, encoder->remote.memory);
  encoder->store.Free(allocator);
  Release(allocator, encoder->blocks);
  Release(allocator, encoder);
}
