// Threads like an inference runtime's: they spin between calls, and then sleep. The command has
// its own so that it links statically on any board.
#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "lanewise/lanewise.hpp"

namespace lanewise::bench {

/// It serves one caller at a time.
class Pool {
 public:
  explicit Pool(size_t threads);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ParallelFor parallel_for();

 private:
  enum State { kIdle, kPosted, kRunning, kStopping };

  struct alignas(128) Worker {
    explicit Worker(size_t own_index) : index(own_index), thread(&Worker::Serve, this) {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    void Serve();
    void Post(State next);
    /// Runs the posted task, unless another thread has taken it.
    void TryToRun();

    std::atomic<State> state = kIdle;
    lw_task task = nullptr;
    void* context = nullptr;
    size_t index;
    std::thread thread;
  };

  void Run(size_t count, lw_task task, void* context);

  std::deque<Worker> workers_;
};

}  // namespace lanewise::bench
