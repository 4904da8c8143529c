// What the code for a node, or for a group of them, sees of one run.
#ifndef LANEWISE_ONNXRUNTIME_CALL_H_
#define LANEWISE_ONNXRUNTIME_CALL_H_

#include <algorithm>

#include "array.h"
#include "lanewise/device.h"

namespace lanewise::ort {

/// Indexes count through the inputs and outputs of the node or the match.
class Call {
 public:
  virtual const lw_device* device() const = 0;
  /// The same without threads, for use within a task.
  virtual const lw_device* serial_device() const = 0;
  virtual lw_parallel_for threads() const = 0;
  /// Null if it is left out. Its shape may be any at all, whatever the model says.
  virtual const Array* input(size_t index) const = 0;
  /// Allocates an output. Null if nothing reads it, which is never so for the first.
  virtual const Array* output(size_t index, const Shape& shape) = 0;
  /// The packed form of `view`, which is of input `index`. Null unless that is a constant matrix.
  virtual const Tensor* Packed(size_t index, const Tensor& view) = 0;

  /// Calls `body(begin, end)`, which must not throw, over ranges that cover `count` items. Threads
  /// share the work if there is enough of it, given how many `elements` each item reads.
  template <class Body>
  void ForEachRange(int64_t count, int64_t elements, const Body& body) const {
    constexpr int64_t kElementsPerTask = 1 << 16;  // They take longer than waking a thread does.
    const lw_parallel_for pool = threads();
    const int64_t tasks = std::max<int64_t>(
        std::min({count, count * elements / kElementsPerTask, static_cast<int64_t>(pool.threads)}),
        1);
    if (tasks == 1) return body(int64_t{0}, count);
    auto share = [&](int64_t task) { body(count * task / tasks, count * (task + 1) / tasks); };
    const lw_task run = [](void* context, size_t task) {
      (*static_cast<decltype(share)*>(context))(static_cast<int64_t>(task));
    };
    pool.run(pool.pool, static_cast<size_t>(tasks), run, &share);
  }

  /// The same, with `body(i)` for each item.
  template <class Body>
  void ForEach(int64_t count, int64_t elements, const Body& body) const {
    ForEachRange(count, elements, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i);
    });
  }

 protected:
  ~Call() = default;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CALL_H_
