// A list of calls, with their values in registers that are freed as soon as they are read no more.
#ifndef LANEWISE_ONNXRUNTIME_PROGRAM_H_
#define LANEWISE_ONNXRUNTIME_PROGRAM_H_

#include <deque>

#include "patterns/patterns.h"

namespace lanewise::ort {

class Program {
 public:
  /// Where a value that no match makes comes from: a constant, or the index of an input.
  using Source = std::variant<Array, size_t>;

  /// `matches` are in the order that they run in.
  Program(const std::vector<Match>& matches, const Values& outputs,
          const std::function<Source(const Value&)>& source_of);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// It calls `store` once for each output. Many threads may run it at once.
  void Run(const Context& context, const std::function<Array(size_t input)>& load,
           const std::function<void(size_t output, const Array&)>& store) const;

 private:
  class Assembler;

  /// A match, and what comes before and after it.
  struct Group {
    std::vector<std::pair<size_t, size_t>> loads;  ///< An input, and its register.
    std::function<bool(Call&)> fused;
    Wiring wiring;
    std::vector<std::pair<Step, Wiring>> steps;
    std::vector<std::pair<size_t, Wiring::Input>> stores;  ///< An output, and where it is.
    std::vector<size_t> frees;
  };

  std::deque<Array> constants_;
  std::vector<Group> groups_;
  size_t registers_ = 0;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PROGRAM_H_
