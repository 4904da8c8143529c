#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>
#include <new>
#include <thread>

namespace lanewise {
namespace {

/// A semaphore that is polled for a while before its taker sleeps.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void Post() { sem_post(&semaphore_); }

  void Take() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    while (sem_trywait(&semaphore_) != 0) {
      const Clock::duration waited = Clock::now() - start;
      if (waited > kSleepAfter) {
        if (sem_wait(&semaphore_) == 0) return;  // It fails if a signal arrives.
      } else if (waited > kYieldAfter) {
        sched_yield();
      }
    }
  }

 private:
  /// About what Python takes between two calls. Beyond it, other threads may have the CPU.
  static constexpr std::chrono::microseconds kYieldAfter{5};
  /// Waking a thread takes tens of microseconds, which a longer wait makes negligible.
  static constexpr std::chrono::microseconds kSleepAfter{300};

  sem_t semaphore_;
};

/// A thread that one caller at a time claims, gives one task, and then finishes with. The alignment
/// keeps neighbours out of each other's pairs of cache lines.
class alignas(128) Worker {
 public:
  bool Claim() { return !claimed_.load(std::memory_order_relaxed) && !claimed_.exchange(true); }
  void Unclaim() { claimed_.store(false, std::memory_order_release); }

  /// Whether its thread exists, or does now.
  bool Start() {
    if (started_) return true;
    // The new thread inherits this mask, so the program's own threads get all but its faults.
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    started_ = pthread_create(&thread, nullptr, Serve, this) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (started_) pthread_detach(thread);
    return started_;
  }

  void Post(lw_task task, void* context, size_t index) {
    task_ = task;
    context_ = context;
    index_ = index;
    pending_.store(true, std::memory_order_release);
    posted_.Post();
  }

  /// Waits for the task; or runs it here, if the thread has not yet woken up to it.
  void Finish() {
    if (!TryToRun()) done_.Take();
  }

  Worker* next = nullptr;  ///< In the list of those that one call has claimed.

 private:
  static void* Serve(void* self) {
    // The thread that started this one may be pinned to one CPU, so take the main thread's.
    if (cpu_set_t cpus; sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0)
      sched_setaffinity(0, sizeof cpus, &cpus);
    pthread_setname_np(pthread_self(), "lanewise");
    for (Worker& worker = *static_cast<Worker*>(self);;) {
      worker.posted_.Take();
      if (worker.TryToRun()) worker.done_.Post();
    }
  }

  bool TryToRun() {
    if (!pending_.exchange(false)) return false;
    task_(context_, index_);
    return true;
  }

  std::atomic<bool> claimed_ = false;
  std::atomic<bool> pending_ = false;
  bool started_ = false;
  lw_task task_ = nullptr;
  void* context_ = nullptr;
  size_t index_ = 0;
  Semaphore posted_, done_;
};

size_t MainThreadsCpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

struct Pool {
  size_t size = MainThreadsCpus() - 1;
  std::unique_ptr<Worker[]> workers{new (std::nothrow) Worker[size]};
};

/// It is never freed, since daemon threads may be using it while the process exits.
std::atomic<Pool*> shared_pool = nullptr;

/// Null if there is no memory for it.
Pool* SharedPool() {
  Pool* existing = shared_pool;
  if (existing != nullptr) return existing;
  std::unique_ptr<Pool> made(new (std::nothrow) Pool);
  if (made == nullptr || made->workers == nullptr) return nullptr;
  return shared_pool.compare_exchange_strong(existing, made.get()) ? made.release() : existing;
}

void Run(void*, size_t count, lw_task task, void* context) noexcept {
  if (count == 0) return;
  // Workers are tried in order, so a task meets the cache that it left in the last call.
  const Pool* const pool = SharedPool();
  Worker* claimed = nullptr;
  size_t index = 1;
  for (size_t i = 0; pool != nullptr && i < pool->size && index < count; ++i) {
    Worker& worker = pool->workers[i];
    if (!worker.Claim()) continue;
    if (!worker.Start()) {
      worker.Unclaim();
      break;
    }
    worker.next = claimed;
    claimed = &worker;
    worker.Post(task, context, index++);
  }
  task(context, 0);
  for (; index < count; ++index) task(context, index);
  while (claimed != nullptr) {
    Worker* const worker = claimed;
    claimed = worker->next;
    worker->Finish();
    worker->Unclaim();
  }
}

}  // namespace

ParallelFor PoolThreads(size_t threads) { return {.run = Run, .threads = threads}; }

void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] { shared_pool = nullptr; });
}

}  // namespace lanewise
