// Functions of each element.
#include <algorithm>
#include <cmath>

#include "ops.h"
#include "views.h"

namespace lanewise::ggml {
namespace {

using Unary = decltype(&lw_exp);
using Binary = decltype(&lw_add);

/// Its operands all have its type, which is a float.
bool HasOneType(const ggml_tensor* node) {
  return IsFloat(node) && std::ranges::all_of(node->src, [&](const ggml_tensor* x) {
           return x == nullptr || x->type == node->type;
         });
}

bool HasFloats32(const ggml_tensor* node) {
  return node->type == GGML_TYPE_F32 && HasOneType(node);
}

void Apply(Run& run, Binary function, const Tensor& a, const Tensor& b, const Tensor& y) {
  Check(function(run.device(), &a, &b, &y, nullptr));
}
void Apply(Run& run, Binary function, const Tensor& a, float b, const Tensor& y) {
  Apply(run, function, a, Tensor(&b, {1}), y);
}
void Clip(Run& run, const Tensor& x, float min, float max, const Tensor& y) {
  const ClipOptions options = {.min = static_cast<double>(min), .max = static_cast<double>(max)};
  Check(lw_clip(run.device(), &x, &y, &options));
}

template <Binary kFunction>
void Combine(Run& run, const ggml_tensor* node) {
  const Tensor a = run.Input(node->src[0]), b = run.Input(node->src[1]), y = Run::Output(node);
  const bool repeats = !std::equal(b.shape, b.shape + b.rank, y.shape,
                                   [](int64_t own, int64_t all) { return own == 1 || own == all; });
  repeats ? Apply(run, kFunction, InTiles(a, b), InTiles(b, b), InTiles(y, b))
          : Apply(run, kFunction, a, b, y);
}

bool ServesAddById(const ggml_tensor* node) {
  return node->type == GGML_TYPE_F32 && node->src[1]->type == GGML_TYPE_F32;
}

/// Each pick of each token gains its expert's bias. An id of -1 adds nothing.
void AddById(Run& run, const ggml_tensor* node) {
  const Tensor x = run.Input(node->src[0]), biases = MatrixAt(run.Input(node->src[1]), 0, 0),
               ids = MatrixAt(run.Input(node->src[2]), 0, 0), y = Run::Output(node);
  for (int64_t token = 0; token < ids.shape[0]; ++token) {
    for (int64_t pick = 0; pick < ids.shape[1]; ++pick) {
      const int32_t id = *static_cast<const int32_t*>(MatrixAt(ids, token, pick).data);
      if (id < -1 || id >= biases.shape[0]) throw std::runtime_error("an id names no expert");
      const Tensor from = Pick(MatrixAt(x, 0, token), 0, pick),
                   to = Pick(MatrixAt(y, 0, token), 0, pick);
      id < 0 ? Apply(run, lw_add, from, -0.0f, to)
             : Apply(run, lw_add, from, Pick(biases, 0, id), to);
    }
  }
}

void Scale(Run& run, const ggml_tensor* node) {
  const Tensor y = Run::Output(node);
  Apply(run, lw_multiply, run.Input(node->src[0]), FloatParameter(node, 0), y);
  if (FloatParameter(node, 1) != 0) Apply(run, lw_add, y, FloatParameter(node, 1), y);
}

void Square(Run& run, const ggml_tensor* node) {
  const Tensor x = run.Input(node->src[0]);
  Apply(run, lw_multiply, x, x, Run::Output(node));
}

bool ServesClamp(const ggml_tensor* node) {
  return HasOneType(node) && FloatParameter(node, 0) <= FloatParameter(node, 1);
}

void Clamp(Run& run, const ggml_tensor* node) {
  Clip(run, run.Input(node->src[0]), FloatParameter(node, 0), FloatParameter(node, 1),
       Run::Output(node));
}

/// Null if there is none.
Unary FunctionOf(const ggml_tensor* node) {
  if (node->op == GGML_OP_SQRT) return lw_sqrt;
  if (node->op == GGML_OP_LOG) return lw_log;
  if (node->op == GGML_OP_SIN) return lw_sin;
  if (node->op == GGML_OP_COS) return lw_cos;
  switch (ggml_get_unary_op(node)) {
    case GGML_UNARY_OP_TANH:
      return lw_tanh;
    case GGML_UNARY_OP_RELU:
      return lw_relu;
    case GGML_UNARY_OP_SIGMOID:
      return lw_sigmoid;
    case GGML_UNARY_OP_GELU:
      return lw_gelu_tanh;
    case GGML_UNARY_OP_GELU_ERF:
      return lw_gelu;
    case GGML_UNARY_OP_SILU:
      return lw_silu;
    case GGML_UNARY_OP_EXP:
      return lw_exp;
    case GGML_UNARY_OP_EXPM1:
      return lw_expm1;
    case GGML_UNARY_OP_SOFTPLUS:
      return lw_softplus;
    default:
      return nullptr;
  }
}

bool ServesFunction(const ggml_tensor* node) {
  return HasOneType(node) && FunctionOf(node) != nullptr;
}

void Map(Run& run, const ggml_tensor* node) {
  const Tensor x = run.Input(node->src[0]), y = Run::Output(node);
  Check(FunctionOf(node)(run.device(), &x, &y, nullptr));
}

/// Null if there is none.
Binary GateOf(const ggml_tensor* node) {
  switch (ggml_get_glu_op(node)) {
    case GGML_GLU_OP_SWIGLU:
      return lw_swiglu;
    case GGML_GLU_OP_GEGLU:
      return lw_geglu_tanh;
    case GGML_GLU_OP_GEGLU_ERF:
      return lw_geglu;
    default:
      return nullptr;
  }
}

bool ServesGate(const ggml_tensor* node) {
  if (ggml_get_glu_op(node) == GGML_GLU_OP_SWIGLU_OAI)
    return HasFloats32(node) && FloatParameter(node, 3) >= 0;
  return HasOneType(node) && GateOf(node) != nullptr;
}

/// gpt-oss's: g sigmoid(alpha g) (x + 1), where the gate g and x are held to a limit.
void GateWithLimit(Run& run, const Tensor& gate, const Tensor& x, float alpha, float limit,
                   const Tensor& y) {
  const Tensor held = run.FloatsLike(y), factor = run.FloatsLike(y);
  Clip(run, gate, -HUGE_VALF, limit, held);
  Apply(run, lw_multiply, held, alpha, factor);
  Check(lw_sigmoid(run.device(), &factor, &factor, nullptr));
  Apply(run, lw_multiply, held, factor, factor);
  Clip(run, x, -limit, limit, held);
  Apply(run, lw_add, held, 1, held);
  Apply(run, lw_multiply, factor, held, y);
}

/// With one operand, the gate is one half of each row.
void Gate(Run& run, const ggml_tensor* node) {
  const Tensor first = run.Input(node->src[0]), y = Run::Output(node);
  const bool is_split = node->src[1] != nullptr;
  const int64_t width = node->ne[0], start = !is_split && node->op_params[1] != 0 ? width : 0;
  const Tensor gate = Slice(first, 3, start, width),
               x = is_split ? run.Input(node->src[1]) : Slice(first, 3, width - start, width);
  if (const Binary function = GateOf(node)) return Apply(run, function, gate, x, y);
  GateWithLimit(run, gate, x, FloatParameter(node, 2), FloatParameter(node, 3), y);
}

constexpr Op kOps[] = {{GGML_OP_ADD, HasOneType, Combine<lw_add>},
                       {GGML_OP_SUB, HasOneType, Combine<lw_subtract>},
                       {GGML_OP_MUL, HasOneType, Combine<lw_multiply>},
                       {GGML_OP_DIV, HasOneType, Combine<lw_divide>},
                       {GGML_OP_ADD_ID, ServesAddById, AddById},
                       {GGML_OP_SCALE, HasFloats32, Scale},
                       {GGML_OP_SQR, HasOneType, Square},
                       {GGML_OP_CLAMP, ServesClamp, Clamp},
                       {GGML_OP_SQRT, ServesFunction, Map},
                       {GGML_OP_LOG, ServesFunction, Map},
                       {GGML_OP_SIN, ServesFunction, Map},
                       {GGML_OP_COS, ServesFunction, Map},
                       {GGML_OP_UNARY, ServesFunction, Map},
                       {GGML_OP_GLU, ServesGate, Gate}};

}  // namespace

std::span<const Op> ElementwiseOps() { return kOps; }

}  // namespace lanewise::ggml
