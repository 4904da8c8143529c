#include <algorithm>
#include <cinttypes>

#include "core/call.h"
#include "core/float_bits.h"
#include "core/packed.h"
#include "lanewise/gemm.h"
#include "ops/gemm/problem.h"
#include "ops/gemm/small.h"

using namespace lw_internal;
using namespace lw_internal::gemm;

namespace {

int64_t Rows(const Operand& matrix) { return matrix->shape[matrix->rank - 2]; }
int64_t Cols(const Operand& matrix) { return matrix->shape[matrix->rank - 1]; }

[[gnu::always_inline]] inline bool BatchesBroadcast(const Operand& input, const Operand& c) {
  const int skipped = c->rank - input->rank;
  if (skipped < 0) return false;
  for (int i = 0; i < input->rank - 2; ++i) {
    if (input->shape[i] != 1 && input->shape[i] != c->shape[skipped + i]) return false;
  }
  return true;
}

[[gnu::always_inline]] inline lw_status CheckShapes(const char* op, const Operand& a,
                                                    const Operand& b, const Operand& c) {
  if (a->rank < 2 || b->rank < 2 || c->rank < 2) {
    const Operand low = a->rank < 2 ? a : b->rank < 2 ? b : c;
    return LW_INVALID(op, "%s has rank %d but needs at least 2", low.name, low->rank);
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

[[gnu::always_inline]] inline lw_status CheckTypes(const Call& call, lw_dtype a, lw_dtype b,
                                                   lw_dtype c) {
  if (a == LW_F64) {
    if (b != LW_F64) return call.RefuseType("b", b, "f64, as a is");
    return c == LW_F64 ? LW_OK : call.RefuseType("c", c, "f64, as a is");
  }
  if (IsFloat(a)) {
    if (!IsFloat(b)) return call.RefuseType("b", b, "f32, f16 or bf16, as a is");
    return IsFloat(c) ? LW_OK : call.RefuseType("c", c, "f32, f16 or bf16, as a is");
  }
  if (!IsByte(a)) return call.RefuseType("a", a, "f32, f64, f16, bf16, u8 or i8");
  if (!IsByte(b)) return call.RefuseType("b", b, "u8 or i8, as a is");
  if (c == LW_I32 || IsFloat(c) || IsByte(c)) return LW_OK;
  return call.RefuseType("c", c, "i32, f32, f16, bf16, u8 or i8");
}

[[gnu::always_inline]] inline lw_status CheckNumbers(const char* op, const lw_gemm_options& options,
                                                     lw_dtype c) {
  if (options.activation == LW_LEAKY_RELU)
    return LW_INVALID(op, "activation is leaky ReLU, which only convolution takes");
  if (options.activation < LW_NO_ACTIVATION || options.activation > LW_SILU) {
    return LW_INVALID(op, "activation is %d, which names none", options.activation);
  }
  if (options.precision != LW_EXACT && options.precision != LW_FAST) {
    return LW_INVALID(op, "precision is %d, which names none", options.precision);
  }
  if (options.float_activations != 0 && options.int8_activations != 0)
    return LW_INVALID(op, "float_activations and int8_activations are both set");
  if (options.activation == LW_CLAMP) {
    if (IsNan(options.min) || IsNan(options.max) || Rank(options.min) > Rank(options.max)) {
      return LW_INVALID(op, "min is %g and max is %g, which is no range", options.min, options.max);
    }
  } else if (!Is(options.min, -HUGE_VAL) || !Is(options.max, HUGE_VAL)) {
    return LW_INVALID(op, "min or max is set, but the activation is not a clamp");
  }
  if (c == LW_I32 || IsByte(c)) {
    const char* name = nullptr;
    if (c == LW_I32 && !Is(options.alpha, 1)) name = "alpha";
    if (c == LW_I32 && options.activation > LW_RELU) name = "this activation";
    if (c == LW_I32 && options.scale != nullptr) name = "scale";
    if (c == LW_I32 && options.residual != nullptr) name = "residual";
    if (!IsZero(options.beta)) name = "beta";
    if (name != nullptr)
      return LW_INVALID(op, "%s needs a float c, but c is %s", name, DtypeName(c));
  }
  return LW_OK;
}

/// Checks one of the options' tensors, given the types of a, b and c.
lw_status CheckExtra(const Call& call, Role role, const lw_tensor* tensor, const Problem& problem,
                     const Operand& c, Operand& extra) {
  constexpr const char kNames[][13] = {"bias",         "residual",     "scale",
                                       "a_zero_point", "b_zero_point", "c_zero_point"};
  const char* name = kNames[role - kBias];
  if (role > kScale && !problem.is_integer()) {
    return LW_INVALID(call.op(), "%s is for integer products, but a is %s", name,
                      DtypeName(problem.of[kA].dtype));
  }
  if (role == kCZero && !IsByte(c->dtype)) {
    return LW_INVALID(call.op(), "c_zero_point needs an 8-bit c, but c is %s", DtypeName(c->dtype));
  }
  lw_dtype dtype = tensor->dtype;
  if (role >= kAZero) {
    dtype = problem.of[role - kAZero].dtype;
  } else if (c->dtype == LW_F64 || c->dtype == LW_I32) {
    dtype = c->dtype;
  } else if (role != kBias || dtype != LW_I32 || !problem.is_integer()) {
    LW_TRY(call.FloatType(name, tensor, dtype));
  }
  LW_TRY(call.Input(name, tensor, dtype, extra));
  LW_TRY(call.Broadcasts(extra, c));
  if (const int axis = tensor->rank - (role == kAZero ? 1 : 2);
      (role == kAZero || role == kBZero) && axis >= 0 && tensor->shape[axis] != 1) {
    return LW_INVALID(call.op(), "%s is %s, but may vary only between %s", name,
                      ShapeText(*tensor).c_str(), role == kAZero ? "rows: [m, 1]" : "columns");
  }
  const bool may_be_c = role == kResidual || (role == kScale && !problem.is_integer());
  return may_be_c ? call.SameOrDisjoint(c, extra) : call.Disjoint(c, extra);
}

[[gnu::always_inline]] inline bool IsPlainProduct(const lw_gemm_options& o) {
  return Is(o.alpha, 1) && IsZero(o.beta) && o.activation == LW_NO_ACTIVATION &&
         o.bias == nullptr && o.residual == nullptr && o.scale == nullptr &&
         o.a_zero_point == nullptr && o.b_zero_point == nullptr && o.c_zero_point == nullptr;
}

Epilogue EpilogueOf(const lw_gemm_options& o, lw_dtype c) {
  const float lowest = c == LW_U8 ? 0 : -128;
  return {.activation = o.activation,
          .min = o.activation == LW_RELU ? 0 : o.min,
          .max = o.max,
          .alpha = o.alpha,
          .beta = o.beta,
          .reads_c = !IsZero(o.beta),
          .codes = {lowest, c == LW_U8 ? 255.0f : 127.0f, 0, {}}};
}

/// Checks b, and tells `problem` its type and any packing.
lw_status OpenWeights(const Call& call, const lw_tensor* tensor, Operand& b, Packed& packed,
                      Problem& problem) {
  problem.of[kB] = {nullptr, 0, 0, tensor->dtype};
  problem.packed_width = 0;
  problem.packed_sums = nullptr;
  problem.quantized.bits = 0;
  if (tensor->dtype != LW_PACKED) return LW_OK;
  LW_TRY(OpenPacked(call, "b", tensor, b, packed));
  problem.of[kB].data = const_cast<char*>(packed.body);
  if (packed.layout.kind != LW_PACKED_MATRIX && packed.layout.kind != LW_PACKED_QUANTIZED)
    return LW_INVALID(call.op(), "b is %s, and not a matrix", KindText(packed.layout.kind));
  if (packed.layout.kind == LW_PACKED_QUANTIZED) {
    problem.quantized = packed.layout.As<QuantizedLayout>();
    problem.of[kB].dtype = LW_F32;
    problem.packed_width = problem.quantized.width;
    return LW_OK;
  }
  const auto layout = packed.layout.As<MatrixLayout>();
  problem.of[kB].dtype = layout.dtype;
  problem.packed_width = layout.width;
  if (IsByte(layout.dtype) && packed.body != nullptr)
    problem.packed_sums = reinterpret_cast<const int32_t*>(packed.body + layout.sums_offset());
  return LW_OK;
}

/// Checks a, b and c against each other. If b is packed, it is open, and lies in `packed`. The
/// short route takes f32 alone.
template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status CheckMatrices(const Call& call, const lw_tensor* a_tensor,
                                                      const lw_tensor* b_tensor,
                                                      const lw_tensor* c_tensor, lw_dtype b_type,
                                                      const Operand* packed, Operand& a, Operand& b,
                                                      Operand& c) {
  constexpr bool kShort = kRoute == CallRoute::kShort;
  const lw_dtype a_type = kShort ? LW_F32 : a_tensor->dtype,
                 c_type = kShort ? LW_F32 : c_tensor->dtype;
  LW_TRY(CheckTypes(call, a_type, b_type, c_type));
  LW_TRY(call.Input<kRoute>("a", a_tensor, a_type, a));
  if (packed == nullptr) LW_TRY(call.Input<kRoute>("b", b_tensor, b_type, b));
  // A dense tensor cannot overlap itself, which is all that an output's check adds.
  LW_TRY(kShort ? call.Input<kRoute>("c", c_tensor, c_type, c)
                : call.Output("c", c_tensor, c_type, c));
  LW_TRY(CheckShapes(call.op(), a, b, c));
  LW_TRY(call.Disjoint<kRoute>(c, a));
  return call.Disjoint<kRoute>(c, packed != nullptr ? *packed : b);
}

/// For a plain product of dense f32 matrices.
[[gnu::always_inline]] inline bool TryShortRoute(const lw_device* device, const lw_tensor* a_tensor,
                                                 const lw_tensor* b_tensor,
                                                 const lw_tensor* c_tensor,
                                                 const lw_gemm_options* options) {
  const auto is_matrix = [](const lw_tensor* tensor) {
    return tensor != nullptr && tensor->rank == 2;
  };
  if (!is_matrix(a_tensor) || !is_matrix(b_tensor) || !is_matrix(c_tensor) ||
      b_tensor->dtype != LW_F32)
    return false;
  Call call("gemm");
  if (options != nullptr && (options->size != sizeof *options || !IsPlainProduct(*options) ||
                             CheckNumbers(call.op(), *options, LW_F32) != LW_OK)) {
    return false;
  }
  Operand a, b, c;
  if (call.Begin(device) != LW_OK ||
      CheckMatrices<CallRoute::kShort>(call, a_tensor, b_tensor, c_tensor, LW_F32, nullptr, a, b,
                                       c) != LW_OK) {
    return false;
  }
  const auto dense = [](const Operand& x) {
    return Matrix{static_cast<char*>(x->data), 4 * x->shape[1], 4, LW_F32};
  };
  return TrySmallOnCpu(call.device(), SmallProblem{c->shape[0], c->shape[1], a->shape[1], dense(a),
                                                   dense(b), dense(c), 0});
}

[[gnu::noinline]] lw_status RunGeneral(const lw_device* device, const lw_tensor* a_tensor,
                                       const lw_tensor* b_tensor, const lw_tensor* c_tensor,
                                       const lw_gemm_options* given) {
  Call call("gemm");
  lw_gemm_options options;
  LW_TRY(call.Begin(device, given, options));
  if (a_tensor == nullptr || b_tensor == nullptr || c_tensor == nullptr)
    return LW_INVALID(call.op(), "%s is null",
                      a_tensor == nullptr   ? "a"
                      : b_tensor == nullptr ? "b"
                                            : "c");
  Operand a, b, c;
  Problem problem;
  const bool packed = b_tensor->dtype == LW_PACKED;
  Packed weights;
  LW_TRY(OpenWeights(call, b_tensor, b, weights, problem));
  const lw_dtype b_type = problem.of[kB].dtype;
  if (problem.is_quantized() && !IsFloat(a_tensor->dtype))
    return call.RefuseType("a", a_tensor->dtype, "f32, f16 or bf16, as b is quantised");
  LW_TRY(CheckMatrices<CallRoute::kGeneral>(call, a_tensor, b_tensor, c_tensor, b_type,
                                            packed ? &weights.memory : nullptr, a, b, c));
  LW_TRY(CheckNumbers(call.op(), options, c->dtype));

  const bool is_plain = IsPlainProduct(options);
  if (is_plain && c->rank == 2 && c.count != 0 && a.count != 0 && !IsByte(b_type) &&
      !problem.is_quantized() && call.backend() == nullptr &&
      TrySmallOnCpu(call.device(), SmallProblem{Rows(c), Cols(c), Cols(a), AsMatrix(*a_tensor, 2),
                                                packed ? problem.of[kB] : AsMatrix(*b_tensor, 2),
                                                AsMatrix(*c_tensor, 2), problem.packed_width})) {
    return LW_OK;
  }

  // Null for those that are absent or have no strides to speak of.
  const lw_tensor* tensors[kOwnRoles] = {a.count == 0 ? nullptr : a_tensor,
                                         packed || b.count == 0 ? nullptr : b_tensor,
                                         c_tensor,
                                         options.bias,
                                         options.residual,
                                         options.scale,
                                         options.a_zero_point,
                                         options.b_zero_point,
                                         options.c_zero_point};
  problem.of[kA] = {nullptr, 0, 0, a->dtype};
  problem.of[kC] = {nullptr, 0, 0, c->dtype};
  std::fill(problem.of + kBias, problem.of + kRoles, Matrix{});
  problem.has_steps = !Is(options.alpha, 1) || options.activation != LW_NO_ACTIVATION;
  for (size_t role = 0; role < (is_plain ? kBias : kOwnRoles); ++role) {
    if (tensors[role] == nullptr) continue;
    if (role > kC) {
      Operand extra;
      LW_TRY(CheckExtra(call, static_cast<Role>(role), tensors[role], problem, c, extra));
      problem.has_steps = true;
    }
    if (c.count != 0) problem.of[role] = AsMatrix(*tensors[role], c->rank);
  }
  if (c.count == 0) return LW_OK;
  if (Cols(a) > kMaxK) return LW_INVALID(call.op(), "k is %" PRId64 ", above 2^40", Cols(a));

  for (int axis = 0; axis < c->rank - 2; ++axis) {
    Batches::Steps strides = {};
    for (size_t role = 0; role < kOwnRoles; ++role) {
      if (tensors[role] == nullptr) continue;
      strides[role] = BroadcastStride(*tensors[role], c->rank, axis) * problem.of[role].element();
    }
    problem.batches.Push(c->shape[axis], strides);
  }
  problem.m = Rows(c);
  problem.n = Cols(c);
  problem.k = Cols(a);
  problem.packed_k = packed ? problem.k : -1;
  problem.epilogue = EpilogueOf(options, c->dtype);
  problem.fast = options.precision == LW_FAST && a->dtype == b_type;
  problem.float_activations = options.float_activations != 0;
  problem.int8_activations = options.int8_activations != 0;
  return call.backend() != nullptr ? call.backend()->gemm(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

}  // namespace

lw_status lw_gemm(const lw_device* device, const lw_tensor* a, const lw_tensor* b,
                  const lw_tensor* c, const lw_gemm_options* given) {
  return TryShortRoute(device, a, b, c, given) ? LW_OK : RunGeneral(device, a, b, c, given);
}
