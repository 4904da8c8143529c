#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include "check.h"
#include "lanewise/elementwise.h"
#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

// The value that `node` scales by `factor`, give or take that constant's rounding to f32.
const Value* ScaledBy(const Node* node, double factor) {
  const auto scaling = AsScaling(node);
  return scaling && std::abs(scaling->factor / factor - 1) < 0x1p-23 ? scaling->operand : nullptr;
}

// The runtime may fold a bias into a quantised product, which ends in one of these.
bool MayEndProduct(const Node* node) {
  return node && (node->op.empty() || node->op == "MatMul" || node->op == "Mul");
}

// Adds the bias to a few elements at a time, and takes their GELU while they are in cache.
struct BiasGelu {
  decltype(lw_gelu)* gelu;

  bool operator()(Call& call) const {
    constexpr int64_t kRun = 512;
    // The GELU of an element takes as long as reading this many does.
    constexpr int64_t kCost = 16;
    const Array &x = *call.input(0), &bias = *call.input(1);
    if (x.rank == 0 || bias.rank != 1 || x.dims.back() != bias.count() || x.count() == 0) {
      return false;
    }
    float* y = call.output(0, x.dims)->floats();
    const int64_t width = bias.count();
    std::atomic<bool> failed = false;
    call.ForEachRange(x.count(), kCost, [&](int64_t begin, int64_t end) {
      alignas(64) float sums[kRun];
      for (int64_t column = begin % width; begin < end; begin += kRun) {
        const int64_t count = std::min(kRun, end - begin);
        for (int64_t i = 0, length = 0; i < count; i += length) {
          length = std::min(count - i, width - column);
          const float* next = x.floats() + begin + i;
          std::transform(next, next + length, bias.floats() + column, sums + i, std::plus());
          column = column + length == width ? 0 : column + length;
        }
        const Tensor from(sums, {count}), to(y + begin, {count});
        if (gelu(call.serial_device(), &from, &to, nullptr) != LW_OK) failed = true;
      }
    });
    if (failed) throw std::runtime_error("gelu: a call failed");
    return true;
  }
};

}  // namespace

std::optional<Activation> FindGelu(const Value* x, const Node& first) {
  if (first.Is("Gelu")) {
    const std::string form = first.String("approximate");
    if (form == "tanh") return Activation{LW_GELU_TANH, {&first}};
    if (form == "none" || form.empty()) return Activation{LW_GELU, {&first}};
    return {};
  }

  if (ScaledBy(&first, 1 / std::numbers::sqrt2) != x) return {};
  const Node* erf = SoleUser(first.output(), "Erf");
  const Node* add = SoleUser(Output(erf), "Add");
  const Node* product = SoleUser(Output(add), "Mul");
  if (!product || add->Other(erf->output())->Scalar() != 1.0f) return {};

  // Exporters multiply x, a half and 1 + erf in each of the three orders.
  const Value* factor = product->Other(add->output());
  const Node* before = SoleSource(factor, "Mul");
  if (ScaledBy(before, 0.5) == x) return Activation{LW_GELU, {&first, erf, add, before, product}};
  const Node* after = SoleUser(product->output(), "Mul");
  if (!after) return {};
  const Value* last = after->Other(product->output());
  if ((factor == x && last->Scalar() == 0.5f) || (last == x && factor->Scalar() == 0.5f)) {
    return Activation{LW_GELU, {&first, erf, add, product, after}};
  }
  return {};
}

std::optional<Activation> SoleGelu(const Value* x) {
  if (x->escapes) return {};
  for (const Node* first : x->users) {
    auto gelu = FindGelu(x, *first);
    const auto is_part = [&](const Node* user) {
      return std::ranges::count(gelu->nodes, user) > 0;
    };
    if (gelu && std::ranges::all_of(x->users, is_part)) return gelu;
  }
  return {};
}

std::optional<Match> MatchBiasGelu(const Node& add) {
  if (!add.Is("Add")) return {};
  const auto is_bias = [](const Value* value) {
    return value->constant && value->extent(-1) > 1 && value->rank() == 1;
  };
  const Value* bias = add.input(is_bias(add.input(1)) ? 1 : 0);
  const Value* x = add.Other(bias);
  auto gelu = is_bias(bias) && !MayEndProduct(x->producer) ? SoleGelu(add.output()) : std::nullopt;
  if (!gelu) return {};
  gelu->nodes.insert(gelu->nodes.begin(), &add);
  return Match{gelu->nodes,
               {x, bias},
               {gelu->nodes.back()->output()},
               BiasGelu{gelu->kind == LW_GELU ? lw_gelu : lw_gelu_tanh}};
}

std::optional<Match> MatchGelu(const Node& node) {
  if (node.Is("Gelu") && FindGelu(node.input(0), node)) return Alone(node);
  const auto scaling = AsScaling(&node);
  const auto gelu = scaling ? FindGelu(scaling->operand, node) : std::nullopt;
  if (!gelu) return {};
  return Match{gelu->nodes, {scaling->operand}, {gelu->nodes.back()->output()}, [](Call& call) {
                 const Array* x = call.input(0);
                 if (x->rank == 0) return false;  // A constant may give a scalar an axis.
                 Check(lw_gelu(call.device(), x, call.output(0, x->dims), nullptr));
                 return true;
               }};
}

}  // namespace lanewise::ort
