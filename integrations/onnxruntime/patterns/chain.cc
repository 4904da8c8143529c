// A *chain* of elementwise nodes runs on a few thousand elements at a time, so that what passes
// between them stays in cache. Its bits are those of the nodes alone.
#include <atomic>
#include <exception>

#include "nest.h"
#include "patterns/patterns.h"
#include "steps/elementwise.h"

namespace lanewise::ort {
namespace {

constexpr size_t kMostNodes = 12;
constexpr int64_t kPiece = 4096;  // Elements. Fewer would not repay each call's checks.

Elementwise KernelOf(const Node& node) {
  const auto is_scalar = [](const Value* x) { return !x || (x->is_known() && x->rank() == 0); };
  if (node.taken || node.outputs.size() != 1 || BytesOf(node.output()->dtype) > 4) return nullptr;
  if (Elementwise kernel = ElementwiseKernel(node)) return kernel;
  return is_scalar(node.input(1)) && is_scalar(node.input(2)) ? QuantizingKernel(node) : nullptr;
}

class Chain {
 public:
  explicit Chain(const Match& match) : inputs_(match.inputs.size()) {
    Values values = match.inputs;
    std::vector<const Value*> held;  // What is in each buffer.
    for (auto node = match.nodes.begin(); node != match.nodes.end(); ++node) {
      Link& link = links_.emplace_back(Link{KernelOf(**node), {}, (*node)->output()->dtype, 0});
      for (const Value* x : (*node)->inputs) {
        if (x)
          link.operands.push_back(
              static_cast<size_t>(std::ranges::find(values, x) - values.begin()));
      }
      // A result may take the place of an operand of its own type.
      const auto is_free = [&](const Value* x) {
        const auto reads = [x](const Node* user) {
          return std::ranges::count(user->inputs, x) > 0;
        };
        return std::none_of(x->dtype == link.dtype ? node + 1 : node, match.nodes.end(), reads);
      };
      link.buffer = static_cast<size_t>(std::ranges::find_if(held, is_free) - held.begin());
      held.resize(std::max(held.size(), link.buffer + 1));
      held[link.buffer] = values.emplace_back((*node)->output());
    }
    buffers_ = static_cast<int64_t>(held.size());
  }

  bool operator()(Call& call) const {
    std::array<const Array*, kMostOperands> all = {};
    for (size_t i = 0; i < inputs_; ++i) all[i] = &call[i];
    const std::span<const Array* const> inputs(all.data(), inputs_);
    Shape dims;
    for (const Array* x : inputs) dims = Broadcast(dims, x->dims);
    CheckShape(dims);
    // A node whose own result is smaller would be computed again for each copy.
    const auto is_whole = [&](size_t i) { return i >= inputs_ || all[i]->count() == Count(dims); };
    const auto has_whole = [&](const Link& link) {
      return std::ranges::any_of(link.operands, is_whole);
    };
    if (Count(dims) <= kPiece || !std::ranges::all_of(links_, has_whole)) return false;
    const Order layout = LayoutFor(dims, inputs);
    if (Nest(Array(nullptr, LW_F32, dims, StepsOf(dims, layout)), inputs).dims().size() > 2)
      return false;

    Nest(call.output_over(0, dims, layout), inputs)
        .ForEachPart([&](const Tensor* x, const Tensor& y) { Run(call, x, y); });
    return true;
  }

 private:
  struct Link {
    Elementwise kernel;
    std::vector<size_t> operands;  // They count through the inputs, and then the links' results.
    lw_dtype dtype;
    size_t buffer;
  };

  // The tensors have one axis or two. A piece is some whole rows, or a part of one.
  void Run(const Context& context, const Tensor* x, const Tensor& y) const {
    const int64_t height = y.rank == 2 ? y.shape[0] : 1, width = y.shape[y.rank - 1];
    const int64_t columns = std::min(width, kPiece), rows = kPiece / columns;
    const int64_t across = (width + columns - 1) / columns, down = (height + rows - 1) / rows;
    const Array scratch = context.New(LW_F32, {context.threads(), buffers_, kPiece});
    std::atomic<int64_t> tasks = 0;
    std::vector<std::exception_ptr> failures(static_cast<size_t>(context.threads()));
    context.ForEachRange(
        down * across, kPiece * std::ssize(links_), [&](int64_t begin, int64_t end) {
          const int64_t task = tasks++;
          try {
            for (; begin < end; ++begin) {
              const int64_t row = begin / across * rows, column = begin % across * columns;
              RunPiece(context.serial_device(), x, y, {row, column},
                       {std::min(rows, height - row), std::min(columns, width - column)},
                       scratch.as<float>() + task * scratch.steps[0]);
            }
          } catch (...) {
            failures[static_cast<size_t>(task)] = std::current_exception();
          }
        });
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  using Pair = std::array<int64_t, 2>;

  void RunPiece(const lw_device* device, const Tensor* x, const Tensor& y, const Pair& corner,
                const Pair& extents, float* buffers) const {
    const auto piece_of = [&](const Tensor& whole) {
      const Pair steps = {whole.rank == 2 ? whole.strides[0] : 0, whole.strides[whole.rank - 1]};
      Tensor piece(buffers, extents, steps);
      piece.data = static_cast<char*>(whole.data) +
                   (corner[0] * steps[0] + corner[1] * steps[1]) * BytesOf(whole.dtype);
      piece.dtype = whole.dtype;
      return piece;
    };
    const auto result_of = [&](const Link& link) {
      Tensor result(buffers + link.buffer * kPiece, extents);
      result.dtype = link.dtype;
      return result;
    };
    Tensor operands[4];
    for (const Link& link : links_) {
      std::ranges::transform(link.operands, operands, [&](size_t i) {
        return i < inputs_ ? piece_of(x[i]) : result_of(links_[i - inputs_]);
      });
      link.kernel(device, operands, &link == &links_.back() ? piece_of(y) : result_of(link));
    }
  }

  size_t inputs_;
  int64_t buffers_ = 0;
  std::vector<Link> links_;
};

Values InputsOf(const std::vector<const Node*>& nodes) {
  Values inputs;
  for (const Node* node : nodes) {
    for (const Value* x : node->inputs) {
      if (x && std::ranges::count(nodes, x->producer) == 0 && std::ranges::count(inputs, x) == 0) {
        inputs.push_back(x);
      }
    }
  }
  return inputs;
}

}  // namespace

// It grows back from its last node, through values that nothing outside it reads.
std::optional<Match> MatchChain(const Node& last) {
  if (!KernelOf(last)) return {};
  Match match = {{&last}, InputsOf({&last}), last.outputs};
  const auto is_inner = [&](const Node* user) { return std::ranges::count(match.nodes, user) > 0; };
  for (size_t i = 0; i < match.inputs.size() && match.nodes.size() < kMostNodes; ++i) {
    const Value* x = match.inputs[i];
    if (!x->producer || x->escapes || x->settled != last.settled() || !KernelOf(*x->producer) ||
        !std::ranges::all_of(x->users, is_inner)) {
      continue;
    }
    std::vector<const Node*> nodes = match.nodes;
    nodes.insert(nodes.begin(), x->producer);
    if (Values inputs = InputsOf(nodes); inputs.size() <= kMostOperands) {
      match = {std::move(nodes), std::move(inputs), last.outputs};
      i = SIZE_MAX;  // It starts again.
    }
  }
  if (match.nodes.size() == 1) return {};
  match.fused = Chain(match);
  return match;
}

}  // namespace lanewise::ort
