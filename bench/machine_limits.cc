#include "machine_limits.h"

#include <cstring>
#include <utility>

namespace lanewise::bench {

#define LW_EACH(isa)              \
  namespace isa {                 \
  extern const LimitLoops kLoops; \
  }
LW_EACH_ISA
#undef LW_EACH

Limits::Limits(const std::string& isa, ParallelFor threads) : threads_(threads) {
#define LW_EACH(name) \
  if (isa == #name) loops_ = &name::kLoops;
  LW_EACH_ISA
#undef LW_EACH
}

int64_t Limits::Flops() const {
  return (int64_t{3} << 22) * static_cast<int64_t>(threads_.threads);
}

Run Limits::Arithmetic(Unit unit) const {
  return Shared(Flops() / 2, [unit, loops = loops_](int64_t, int64_t count) {
    loops->multiply_add(unit, count);
  });
}

Run Limits::Read(const Buffer& from) const {
  return Shared(std::ssize(from.span()), [=, loops = loops_](int64_t first, int64_t count) {
    loops->read(from.data() + first, count);
  });
}

Run Limits::Copy(const Buffer& from, const Buffer& to) const {
  return Shared(std::ssize(from.span()), [=, loops = loops_](int64_t first, int64_t count) {
    // Beyond the caches the ISA hardly matters, and the C library's streaming copy is the one to
    // beat.
    if (from.span().size_bytes() >= size_t{32} << 20) {
      std::memcpy(to.data() + first, from.data() + first, count * sizeof(float));
    } else {
      loops->copy(from.data() + first, to.data() + first, count);
    }
  });
}

Run Limits::Shared(int64_t count, std::function<void(int64_t, int64_t)> body) const {
  // Below this, waking a thread takes longer than its share.
  constexpr int64_t kMinShare = 1 << 14;
  const int64_t steps = count / LimitLoops::kStep;
  const auto tasks =
      std::clamp<int64_t>(count / kMinShare, 1, static_cast<int64_t>(threads_.threads));
  auto task = [=, body = std::move(body)](int64_t index) {
    const int64_t first = steps * index / tasks;
    body(first * LimitLoops::kStep, (steps * (index + 1) / tasks - first) * LimitLoops::kStep);
  };
  if (tasks == 1) return [task] { task(0); };
  return [task, tasks, threads = threads_]() mutable {
    const lw_task run = [](void* context, size_t index) {
      (*static_cast<decltype(task)*>(context))(static_cast<int64_t>(index));
    };
    threads.run(threads.pool, static_cast<size_t>(tasks), run, &task);
  };
}

}  // namespace lanewise::bench
