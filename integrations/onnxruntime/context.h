// The devices, threads and memory that steps work with.
#ifndef LANEWISE_ONNXRUNTIME_CONTEXT_H_
#define LANEWISE_ONNXRUNTIME_CONTEXT_H_

#include <algorithm>

#include "array.h"
#include "lanewise/device.h"

namespace lanewise::ort {

/// Where arrays get their memory. This one takes it from the heap, for those that outlive a run.
class Memory {
 public:
  virtual ~Memory() = default;
  /// Aligned to 64 bytes.
  virtual std::shared_ptr<void> Allocate(size_t bytes);
  virtual std::shared_ptr<void> AllocateWeights(size_t bytes) { return Allocate(bytes); }
  /// The runtime's own row-major memory for one of a program's outputs, if it has any.
  virtual void* Place(size_t /*output*/, const Shape& /*dims*/) { return nullptr; }
};

class Context {
 public:
  /// `device` is `serial_device` with `threads`.
  Context(Memory& memory, const lw_device* serial_device, const lw_device* device,
          lw_parallel_for threads)
      : memory_(memory), serial_device_(serial_device), device_(device), threads_(threads) {}

  Memory& memory() const { return memory_; }
  const lw_device* device() const { return device_; }
  /// The same without threads, for use within a task.
  const lw_device* serial_device() const { return serial_device_; }
  int64_t threads() const { return std::max<int64_t>(static_cast<int64_t>(threads_.threads), 1); }

  Array New(lw_dtype dtype, const Shape& dims, const Order& layout = {}) const;

  /// Calls `body(begin, end)`, which must not throw, over at most `threads()` ranges that cover
  /// `count` items. They are shared out if each item reads enough `elements`.
  template <class Body>
  void ForEachRange(int64_t count, int64_t elements, const Body& body) const {
    constexpr int64_t kElementsPerTask = 1 << 16;  // They take longer than waking a thread does.
    const int64_t tasks =
        std::max<int64_t>(std::min({count, count * elements / kElementsPerTask, threads()}), 1);
    if (tasks == 1) return body(int64_t{0}, count);
    auto share = [&](int64_t task) { body(count * task / tasks, count * (task + 1) / tasks); };
    const lw_task run = [](void* context, size_t task) {
      (*static_cast<decltype(share)*>(context))(static_cast<int64_t>(task));
    };
    threads_.run(threads_.pool, static_cast<size_t>(tasks), run, &share);
  }

  /// The same, with `body(i)` for each item.
  template <class Body>
  void ForEach(int64_t count, int64_t elements, const Body& body) const {
    ForEachRange(count, elements, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i);
    });
  }

 private:
  Memory& memory_;
  const lw_device *serial_device_, *device_;
  lw_parallel_for threads_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CONTEXT_H_
