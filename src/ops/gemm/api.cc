#include "core/call.h"
#include "lanewise/gemm.h"
#include "ops/gemm/packed.h"
#include "ops/gemm/problem.h"

using namespace lw_internal;
using namespace lw_internal::gemm;

namespace {

int64_t Rows(const Operand& matrix) { return matrix->shape[matrix->rank - 2]; }
int64_t Cols(const Operand& matrix) { return matrix->shape[matrix->rank - 1]; }

bool BatchesBroadcast(const Operand& input, const Operand& c) {
  const int skipped = c->rank - input->rank;
  if (skipped < 0) return false;
  for (int i = 0; i < input->rank - 2; ++i) {
    if (input->shape[i] != 1 && input->shape[i] != c->shape[skipped + i]) return false;
  }
  return true;
}

lw_status CheckShapes(const char* op, const Operand& a, const Operand& b, const Operand& c) {
  for (const Operand* matrix : {&a, &b, &c}) {
    if ((*matrix)->rank < 2) {
      return LW_INVALID(op, "%s has rank %d but needs at least 2", matrix->name, (*matrix)->rank);
    }
  }
  const char* fault = nullptr;
  if (Cols(a) != Rows(b)) {
    fault = "the columns of a must match the rows of b";
  } else if (Rows(c) != Rows(a) || Cols(c) != Cols(b)) {
    fault = "c must have the rows of a and the columns of b";
  } else if (!BatchesBroadcast(a, c) || !BatchesBroadcast(b, c)) {
    fault = "the batch axes of a and b must broadcast to those of c";
  } else {
    return LW_OK;
  }
  return LW_INVALID(op, "%s, but a is %s, b is %s and c is %s", fault, ShapeText(*a.tensor).c_str(),
                    ShapeText(*b.tensor).c_str(), ShapeText(*c.tensor).c_str());
}

}  // namespace

lw_status lw_gemm(const lw_device* device, const lw_tensor* a_tensor, const lw_tensor* b_tensor,
                  const lw_tensor* c_tensor, const lw_gemm_options* given) {
  Call call("gemm");
  lw_gemm_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand a, b, c, bias;
  PackedWeights weights;
  const bool packed = b_tensor != nullptr && b_tensor->dtype == LW_PACKED;
  LW_TRY(call.Input("a", a_tensor, LW_F32, a));
  if (packed) {
    LW_TRY(call.Describe("b", b_tensor, LW_PACKED, b));
    LW_TRY(OpenPacked(call, b, weights));
  } else {
    LW_TRY(call.Input("b", b_tensor, LW_F32, b));
  }
  LW_TRY(call.Output("c", c_tensor, LW_F32, c));
  LW_TRY(call.OptionalInput("bias", options.bias, LW_F32, bias));
  LW_TRY(CheckShapes(call.op(), a, b, c));
  LW_TRY(call.Broadcasts(bias, c));
  for (const Operand* input : {&a, packed ? &weights.memory : &b, &bias}) {
    LW_TRY(call.Disjoint(c, *input));
  }
  if (c.count == 0) return LW_OK;

  Problem problem;
  problem.m = Rows(c);
  problem.n = Cols(c);
  problem.k = Cols(a);
  problem.a = AsMatrix<const float>(a, c->rank);
  problem.b = packed ? Matrix<const float>{weights.panels, weights.width, 1}
                     : AsMatrix<const float>(b, c->rank);
  problem.bias = AsMatrix<const float>(bias, c->rank);
  problem.c = AsMatrix<float>(c, c->rank);
  problem.has_bias = bias.tensor != nullptr;
  problem.packed_width = weights.width;
  problem.alpha = options.alpha;
  problem.beta = options.beta;
  for (int axis = 0; axis < c->rank - 2; ++axis) {
    const auto stride = [&](const Operand& operand) {
      return operand.count == 0 ? 0 : BroadcastStride(*operand.tensor, c->rank, axis);
    };
    problem.batches.Push(c->shape[axis], {stride(a), stride(b), stride(bias), stride(c)});
  }
  return RunOnCpu(call.device(), problem);
}
