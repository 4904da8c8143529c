#include "core/call.h"
#include "core/float_bits.h"
#include "core/integers.h"
#include "core/sum_order.h"
#include "lanewise/norm.h"
#include "ops/norm/problem.h"

namespace lw_internal::norm {
namespace {

/// The tensors that every route takes.
struct Operands {
  Operand x, y, weight, bias;
};

[[gnu::always_inline]] inline lw_status Begin(Call& call, const lw_device* device,
                                              const lw_layer_norm_options* given,
                                              lw_layer_norm_options& options) {
  return call.Begin(device, given, options);
}

/// From here on, RMS norm's options travel in layer norm's struct.
[[gnu::always_inline]] inline lw_status Begin(Call& call, const lw_device* device,
                                              const lw_rms_norm_options* given,
                                              lw_layer_norm_options& options) {
  lw_rms_norm_options rms;
  LW_TRY(call.Begin(device, given, rms));
  options = {.weight = rms.weight,
             .bias = rms.bias,
             .axis = rms.axis,
             .eps = rms.eps,
             .inv_std = rms.inv_rms};
  return LW_OK;
}

/// For a weight or a bias.
template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status CheckParameter(const Call& call, const char* name,
                                                       const lw_tensor* tensor, const Operands& all,
                                                       Operand& parameter) {
  if (tensor == nullptr) return LW_OK;
  // The short route takes only one whole row. Saying so first lets the checks' loops unroll.
  if (kRoute == CallRoute::kShort &&
      (tensor->rank != 1 || tensor->shape[0] != all.x->shape[all.x->rank - 1])) [[unlikely]]
    return kDeclined;
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType<kRoute>(name, tensor, dtype));
  LW_TRY(call.Input<kRoute>(name, tensor, dtype, parameter));
  LW_TRY(call.Broadcasts<kRoute>(parameter, all.x));
  return call.Disjoint<kRoute>(all.y, parameter);
}

template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status Check(const Call& call, const lw_tensor* x,
                                              const lw_tensor* y, lw_layer_norm_options& options,
                                              Operands& all) {
  if (!IsFinite(options.eps)) return LW_INVALID(call.op(), "eps is not finite");
  if (IsNegative(options.eps)) return LW_INVALID(call.op(), "eps is negative");
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType<kRoute>("x", x, dtype));
  LW_TRY(call.InputAndOutput<kRoute>(x, y, dtype, all.x, all.y));
  LW_TRY(call.Axis(all.x, options.axis));
  LW_TRY(CheckParameter<kRoute>(call, "weight", options.weight, all, all.weight));
  return CheckParameter<kRoute>(call, "bias", options.bias, all, all.bias);
}

/// The general route, which also checks the optional outputs.
[[gnu::noinline]] lw_status RunGeneral(const Call call, bool centres, const lw_tensor* x_tensor,
                                       const lw_tensor* y_tensor, lw_layer_norm_options options) {
  Operands inputs;
  LW_TRY(Check<CallRoute::kGeneral>(call, x_tensor, y_tensor, options, inputs));
  Operand all[kTensors] = {inputs.x, inputs.y, inputs.weight, inputs.bias};
  const Operand& x = all[kX];
  int64_t strides[kTensors][LW_MAX_RANK];
  for (const Role role : {kMean, kScale}) {
    const lw_tensor* tensor = role == kMean ? options.mean : options.inv_std;
    if (tensor == nullptr) continue;
    const char* name = role == kMean ? "mean" : centres ? "inv_std" : "inv_rms";
    LW_TRY(call.Output(name, tensor, LW_F32, all[role]));
    LW_TRY(call.Reduces(all[role], x, options.axis, x->rank, strides[role]));
    for (size_t other = 0; other < role; ++other) LW_TRY(call.Disjoint(all[role], all[other]));
  }
  if (x.count == 0 && all[kMean].count == 0 && all[kScale].count == 0) return LW_OK;

  Problem problem;
  problem.op = call.op();
  problem.centres = centres;
  problem.eps = options.eps;
  for (size_t t = 0; t < kTensors; ++t) {
    const bool present = all[t].tensor != nullptr;
    problem.data[t] = present ? all[t]->data : nullptr;
    problem.dtypes[t] = present ? all[t]->dtype : 0;
  }
  const auto steps_along = [&](int axis) {
    Rows::Steps steps = {};
    for (size_t t = 0; t < kTensors; ++t) {
      if (all[t].count == 0) continue;
      steps[t] =
          t < kRowTensors ? BroadcastStride(*all[t].tensor, x->rank, axis) : strides[t][axis];
    }
    return steps;
  };
  const auto push = [&](int axis) {
    if (axis < options.axis && x->shape[axis] != 1)
      problem.rows.Push(x->shape[axis], steps_along(axis));
  };
  // Rows that are neighbours in memory become neighbours in the loops.
  if (options.axis > 1 && x.count != 0) {
    ForEachAxisInMemoryOrder(*x.tensor, push);
  } else {
    for (int axis = 0; axis < options.axis; ++axis) push(axis);
  }
  for (int axis = options.axis; axis < x->rank; ++axis) {
    if (x->shape[axis] == 1) continue;
    const Rows::Steps steps = steps_along(axis);
    for (size_t t = 0; t < kRowTensors; ++t) {
      if (all[t].tensor != nullptr) problem.layouts[t].Push(x->shape[axis], {steps[t]});
    }
  }
  problem.length = problem.layouts[kX].count();
  return call.backend() != nullptr ? call.backend()->norm(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

/// One batch of dense f32 rows, as in decoding, goes to the kernel without a plan.
[[gnu::always_inline]] inline bool TryShortRoute(const Call& call, bool centres, const lw_tensor* x,
                                                 const lw_tensor* y,
                                                 lw_layer_norm_options options) {
  const lw_tensor *weight = options.weight, *bias = options.bias;
  if (options.mean != nullptr || options.inv_std != nullptr) return false;
  Operands all;
  if (Check<CallRoute::kShort>(call, x, y, options, all) != LW_OK || options.axis != x->rank - 1)
    return false;
  const int64_t length = x->shape[options.axis], count = all.x.count;
  if (length > kSumBlock) return false;
  Batch batch;
  batch.rows = 1;
  if (count != length) {
    if (count > Min(kBatch * length, kBatchElements)) return false;
    batch.rows = count / length;
  }
  batch.x = x->data;
  batch.y = y->data;
  batch.weight = weight != nullptr ? static_cast<float*>(weight->data) : nullptr;
  batch.bias = bias != nullptr ? static_cast<float*>(bias->data) : nullptr;
  batch.length = batch.strides[kX] = batch.strides[kY] = length;
  batch.strides[kWeight] = batch.strides[kBias] = 0;
  batch.dtype = LW_F32;
  batch.eps = options.eps;
  batch.centres = centres;
  batch.by_row = false;
  return TryBatchOnCpu(call.device(), batch);
}

template <class Options>
[[gnu::always_inline]] inline lw_status Run(const char* op, bool centres, const lw_device* device,
                                            const lw_tensor* x, const lw_tensor* y,
                                            const Options* given) {
  Call call(op);
  lw_layer_norm_options options;
  LW_TRY(Begin(call, device, given, options));
  if (TryShortRoute(call, centres, x, y, options)) return LW_OK;
  return RunGeneral(call, centres, x, y, options);
}

}  // namespace
}  // namespace lw_internal::norm

lw_status lw_layer_norm(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                        const lw_layer_norm_options* options) {
  return lw_internal::norm::Run("layer_norm", true, device, x, y, options);
}

lw_status lw_rms_norm(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                      const lw_rms_norm_options* options) {
  return lw_internal::norm::Run("rms_norm", false, device, x, y, options);
}
