// Each thread takes 16 bytes' worth of f32 or f64 at a time, in one access where they are dense.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "math/functions.h"
#include "ops/elementwise/problem.h"
#include "ops/elementwise/round_to_odd.h"

namespace lw_internal::elementwise {
namespace {

constexpr int kThreads = 256;

template <class T>
constexpr int kCount = 16 / sizeof(T);
template <class T>
using Values = Packet<T, kCount<T>>;

struct Work {
  Problem problem;
  lw_dtype dtypes[kMaxOperands];
  bool dense[kMaxOperands];  // And aligned for a packet.
};

template <class T>
LW_INLINE bool IsWhole(const Work& w, int t, int64_t first) {
  return w.dense[t] && first + kCount<T> <= w.problem.elements.count();
}

/// For all but dense elements of type T. Every function shares it.
template <class T>
__device__ __noinline__ Values<T> Gather(const Work& w, int t, int64_t first) {
  const void* data = w.problem.data[t];
  Values<T> values = {};
  if (w.dtypes[t] != LW_F64 && IsWhole<T>(w, t, first)) {
    WithFloatType(w.dtypes[t], data, [&]<class E>(const E* from) {
      const auto packet = Packet<E, kCount<T>>::At(from + first);
      for (int i = 0; i < kCount<T>; ++i) values.of[i] = static_cast<T>(Widen(packet.of[i]));
    });
    return values;
  }
#pragma unroll 1
  for (int i = 0; i < kCount<T>; ++i) {
    const int64_t at = w.problem.elements.At(
        Min(first + i, w.problem.elements.count() - 1))[static_cast<size_t>(t)];
    values.Push(w.dtypes[t] == LW_F64 ? static_cast<T>(static_cast<const double*>(data)[at])
                                      : static_cast<T>(LoadFloat(data, w.dtypes[t], at)));
  }
  return values;
}

/// A float that rounds to `dtype` as `x` does.
template <class T>
LW_INLINE float OnTheWayTo(lw_dtype dtype, T x) {
  if constexpr (sizeof(T) == 8) {
    if (dtype != LW_F32) return RoundToOdd(x);
  }
  return static_cast<float>(x);
}

template <class T>
__device__ __noinline__ void Scatter(const Work& w, int t, int64_t first, Values<T> values) {
  void* data = w.problem.data[t];
  const lw_dtype dtype = w.dtypes[t];
  if (dtype != LW_F64 && IsWhole<T>(w, t, first)) {
    return WithFloatType(dtype, data, [&]<class E>(E* to) {
      Packet<E, kCount<T>> packet;
      for (int i = 0; i < kCount<T>; ++i) Narrow(OnTheWayTo(dtype, values.of[i]), packet.of[i]);
      Packet<E, kCount<T>>::At(to + first) = packet;
    });
  }
#pragma unroll 1
  for (int64_t i = first; i < Min(first + kCount<T>, w.problem.elements.count());
       ++i, values.Push(0)) {
    const int64_t at = w.problem.elements.At(i)[static_cast<size_t>(t)];
    if (dtype == LW_F64) {
      static_cast<double*>(data)[at] = static_cast<double>(values.of[0]);
    } else {
      StoreFloat(OnTheWayTo(dtype, values.of[0]), data, dtype, at);
    }
  }
}

template <class T>
LW_INLINE Values<T>* Direct(const Work& w, int t, int64_t first) {
  const bool direct = ElementBytes(w.dtypes[t]) == sizeof(T) && IsWhole<T>(w, t, first);
  return direct ? &Values<T>::At(static_cast<T*>(w.problem.data[t]) + first) : nullptr;
}

/// `Step` turns the inputs' values, which come first, into the outputs'.
template <class T, int kInputs, int kOperands, class Step>
__global__ void __launch_bounds__(kThreads, kInputs == 1 ? 4 : 2) Map(LW_PARAMETER Work w) {
  for (int64_t first = GridThread() * kCount<T>; first < w.problem.elements.count();
       first += GridThreads() * kCount<T>) {
    Values<T> v[kMaxOperands] = {};
#pragma unroll
    for (int t = 0; t < kInputs; ++t) {
      const Values<T>* direct = Direct<T>(w, t, first);
      v[t] = direct != nullptr ? *direct : Gather<T>(w, t, first);
    }
#pragma unroll
    for (int i = 0; i < kCount<T>; ++i)
      Step::Apply(w.problem.operation, v[0].of[i], v[1].of[i], v[2].of[i]);
#pragma unroll
    for (int t = kInputs; t < kOperands; ++t) {
      if (Values<T>* direct = Direct<T>(w, t, first)) {
        *direct = v[t];
      } else {
        Scatter<T>(w, t, first, v[t]);
      }
    }
  }
}

#define LW_STEP(function, body)                                                        \
  struct function##Step {                                                              \
    template <class T>                                                                 \
    static LW_INLINE void Apply(const Operation&, T& a, T& b, [[maybe_unused]] T& c) { \
      body;                                                                            \
    }                                                                                  \
  };
#define LW_UNARY_STEP(name, function) LW_STEP(function, b = math::function(One<T>{a}).value)
#define LW_BINARY_STEP(name, function) \
  LW_STEP(function, c = math::function(One<T>{a}, One<T>{b}).value)
LW_UNARY_FUNCTIONS(LW_UNARY_STEP)
LW_ACTIVATIONS(LW_UNARY_STEP)
LW_GATES(LW_BINARY_STEP)
LW_BINARY_FUNCTIONS(LW_BINARY_STEP)
LW_UNARY_ARITHMETIC(LW_UNARY_STEP)
LW_BINARY_ARITHMETIC(LW_BINARY_STEP)
LW_STEP(Convert, b = a)

struct ClipStep {
  template <class T>
  static LW_INLINE void Apply(const Operation& operation, T& x, T& y, T&) {
    y = AtMost(AtLeast(One<T>{x}, operation.min), operation.max).value;
  }
};

struct SinCosStep {
  template <class T>
  static LW_INLINE void Apply(const Operation&, T& x, T& sine, T& cosine) {
    One<T> s, c;
    math::SinCos(One<T>{x}, s, c);
    sine = s.value;
    cosine = c.value;
  }
};

template <class T>
lw_status RunIn(const Call& call, Work& w) {
  const Problem& p = w.problem;
  for (int t = 0; t < p.operation.operands; ++t) {
    w.dtypes[t] = t < p.operation.inputs ? p.operation.input_type : p.operation.output_type;
    w.dense[t] = p.elements.depth() == 1 &&
                 p.elements.innermost().strides[static_cast<size_t>(t)] == 1 &&
                 IsAligned(p.data[t], kCount<T> * ElementBytes(w.dtypes[t]));
  }
#define LW_UNARY_KERNEL(name, function) Map<T, 1, 2, function##Step>,
#define LW_BINARY_KERNEL(name, function) Map<T, 2, 3, function##Step>,
  // Activations have no f64, so that table just repeats the other's.
#define LW_ACTIVATION_KERNEL(name, function) Map<float, 1, 2, function##Step>,
#define LW_GATE_KERNEL(name, function) Map<float, 2, 3, function##Step>,
  // clang-format off
  void (*const kernels[])(Work) = {
      LW_UNARY_FUNCTIONS(LW_UNARY_KERNEL) LW_ACTIVATIONS(LW_ACTIVATION_KERNEL) LW_GATES(LW_GATE_KERNEL)
      LW_BINARY_FUNCTIONS(LW_BINARY_KERNEL) Map<T, 1, 3, SinCosStep>, Map<T, 1, 2, ConvertStep>,
      LW_UNARY_ARITHMETIC(LW_UNARY_KERNEL) LW_BINARY_ARITHMETIC(LW_BINARY_KERNEL)
      Map<T, 1, 2, ClipStep>};
  // clang-format on
  return Launch(call, kernels[static_cast<int>(p.operation.function)],
                CeilDiv(p.elements.count(), kThreads * kCount<T>), kThreads, w);
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& problem) {
  Work work = {problem, {}, {}};
  const bool wide =
      problem.operation.input_type == LW_F64 || problem.operation.output_type == LW_F64;
  return wide ? RunIn<double>(call, work) : RunIn<float>(call, work);
}

}  // namespace lw_internal::elementwise
