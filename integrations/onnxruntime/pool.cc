#include "pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "runtime.h"

namespace lanewise::ort {
namespace {

void Run(void* pool, size_t count, lw_task task, void* context) {
  const Ort::Status status(Ort::GetApi().KernelContext_ParallelFor(
      static_cast<OrtKernelContext*>(pool), task, count, 0, context));
  // Our tasks cannot fail, so a refusal means that none has run.
  for (size_t i = 0; !status.IsOK() && i < count; ++i) task(context, i);
}

// The runtime does not tell a provider how large its pool is. So offer a task for each CPU, and
// hold every thread that takes one until a deadline: those that come before it are all different.
size_t CountThreads(OrtKernelContext* context) {
  using Clock = std::chrono::steady_clock;
  struct Census {
    const size_t cpus = std::max(std::thread::hardware_concurrency(), 1u);
    // Several time slices, so that a worker on a busy machine still turns up.
    const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(20);
    std::atomic<size_t> present = 0;
  } census;
  const lw_task attend = [](void* state, size_t /*index*/) {
    Census& shared = *static_cast<Census*>(state);
    if (Clock::now() >= shared.deadline) return;
    ++shared.present;
    while (shared.present < shared.cpus && Clock::now() < shared.deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  };
  Run(context, census.cpus, attend, &census);
  return std::max<size_t>(census.present, 1);
}

}  // namespace

lw_parallel_for Pool::Lend(OrtKernelContext* context) {
  std::call_once(counted_, [&] {
    if (threads_ == 0) threads_ = CountThreads(context);
    const std::string text = "lanewise: threads = " + std::to_string(threads_);
    const Ort::Logger logger(Ort::KernelContext(context).GetLogger());
    ORT_CXX_LOG_NOEXCEPT(logger, ORT_LOGGING_LEVEL_INFO, text.c_str());
  });
  return {.run = Run, .pool = context, .threads = threads_};
}

}  // namespace lanewise::ort
