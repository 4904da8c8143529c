// Ops along each row: norms, softmax, sums and choices.
#include "ops.h"
#include "refusals.h"
#include "views.h"

namespace lanewise::ggml {
namespace {

bool TakesFloats(const ggml_tensor* node) { return IsFloat(node->src[0]); }

bool ServesNorm(const ggml_tensor* node) {
  return TakesFloats(node) && FloatParameter(node, 0) >= 0;
}

void Normalise(Run& run, const ggml_tensor* node, const Tensor* weight) {
  const Tensor x = run.Input(node->src[0]), y = Run::Output(node);
  const float eps = FloatParameter(node, 0);
  const LayerNormOptions centred = {.weight = weight, .eps = eps};
  const RmsNormOptions plain = {.weight = weight, .eps = eps};
  Check(node->op == GGML_OP_NORM ? lw_layer_norm(run.device(), &x, &y, &centred)
                                 : lw_rms_norm(run.device(), &x, &y, &plain));
}

void Normalise(Run& run, const ggml_tensor* node) { Normalise(run, node, nullptr); }

bool NormaliseAndScale(Run& run, const ggml_tensor* node, const ggml_tensor* next) {
  const ggml_tensor* factor = OtherOperand(node, next, GGML_OP_MUL);
  if (factor == nullptr || node->type != GGML_TYPE_F32) return false;
  const Tensor weight = run.Input(factor);
  Normalise(run, node, &weight);
  return true;
}

/// It has neither ALiBi nor sinks.
bool ServesSoftmax(const ggml_tensor* node) {
  return TakesFloats(node) && FloatParameter(node, 1) == 0 && node->src[2] == nullptr;
}

void Softmax(Run& run, const ggml_tensor* node) {
  Tensor x = run.Input(node->src[0]), y = Run::Output(node), mask;
  SoftmaxOptions options = {.scale = FloatParameter(node, 0)};
  if (node->src[1] != nullptr) {
    NoteCause("attention without flash attention, which sums keys in the order of the cache");
    const Tensor tile = Slice(run.Input(node->src[1]), 2, 0, x.shape[2]);
    x = InTiles(x, tile);
    y = InTiles(y, tile);
    options.mask = &(mask = InTiles(tile, tile));
  }
  Check(lw_softmax(run.device(), &x, &y, &options));
}

template <decltype(&lw_sum) kFunction>
void Reduce(Run& run, const ggml_tensor* node) {
  const int32_t last = -1;
  const ReduceOptions options = {.axes = &last, .axis_count = 1};
  const Tensor x = run.Input(node->src[0]), y = Run::Output(node);
  Check(kFunction(run.device(), &x, &y, &options));
}

void Choose(Run& run, const ggml_tensor* node) {
  const Tensor x = run.Input(node->src[0]), indices = Run::Output(node);
  const TopKOptions options = {
      .smallest = node->op == GGML_OP_ARGSORT && node->op_params[0] == GGML_SORT_ORDER_ASC ? 1 : 0};
  Check(lw_top_k(run.device(), &x, nullptr, &indices, &options));
}

constexpr Op kOps[] = {{GGML_OP_NORM, ServesNorm, Normalise, NormaliseAndScale},
                       {GGML_OP_RMS_NORM, ServesNorm, Normalise, NormaliseAndScale},
                       {GGML_OP_SOFT_MAX, ServesSoftmax, Softmax},
                       {GGML_OP_SUM_ROWS, TakesFloats, Reduce<lw_sum>},
                       {GGML_OP_MEAN, TakesFloats, Reduce<lw_mean>},
                       {GGML_OP_ARGSORT, TakesFloats, Choose},
                       {GGML_OP_TOP_K, TakesFloats, Choose}};

}  // namespace

std::span<const Op> RowOps() { return kOps; }

}  // namespace lanewise::ggml
