// A thread takes two packets at a time, and fetches both before it computes either. A packet is as
// many elements as fill 16 bytes once they are f32 or f64.
#include "core/strided.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "cuda/quads.h"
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

enum class Access {
  kInRuns,   // Each packet lies in one run of the innermost loop.
  kAligned,  // The same, and it is one aligned access.
  kScattered
};

struct Work {
  Problem problem;
  lw_dtype dtypes[kMaxOperands];
  Access accesses[kMaxOperands];
  /// The elements before this are whole packets of one aligned array, which kernels take inline.
  int64_t inline_ends[kMaxOperands];
};

template <class T>
LW_INLINE void* AddressOf(const Work& w, int t, int64_t index) {
  return Advance(w.problem.data[t], index * (sizeof(T) == 8 ? 8 : w.dtypes[t] == LW_F32 ? 4 : 2));
}

/// Indexing the offsets by `t` would put them in local memory.
LW_INLINE int64_t OffsetOf(const Work& w, int t, int64_t index) {
  const Elements::Steps offsets = w.problem.elements.At(index);
  return t == 0 ? offsets[0] : t == 1 ? offsets[1] : offsets[2];
}

/// Calls `body(exists, offset)` for each element of a packet. Those beyond the last do not exist.
template <class T, class Body>
LW_INLINE void ForEachElement(const Work& w, int t, int64_t first, int64_t start,
                              const Body& body) {
  const Elements& elements = w.problem.elements;
  const auto operand = static_cast<size_t>(t);
#pragma unroll 1
  for (int i = 0; i < kCount<T>; ++i) {
    body(first + i < elements.count(), i == 0 || w.accesses[t] != Access::kScattered
                                           ? start + i * elements.innermost().strides[operand]
                                           : OffsetOf(w, t, first + i));
  }
}

/// For all other elements. Every function shares it, and its twin.
template <class T>
__device__ __noinline__ Values<T> Gather(const Work& w, int t, int64_t first) {
  const Elements& elements = w.problem.elements;
  const int64_t start = OffsetOf(w, t, first);
  const lw_dtype dtype = w.dtypes[t];
  if constexpr (sizeof(T) == 4) {
    if (w.accesses[t] != Access::kScattered && first + 4 <= elements.count()) {
      const void* from = AddressOf<T>(w, t, start);
      const int64_t step = elements.innermost().strides[static_cast<size_t>(t)];
      return WidenQuad(w.accesses[t] == Access::kInRuns ? GatherQuad(from, step, dtype, 4)
                                                        : FetchQuad(from, dtype),
                       dtype);
    }
  }
  const void* data = w.problem.data[t];
  Values<T> values = {};
  ForEachElement<T>(w, t, first, start, [&](bool exists, int64_t at) {
    values.Push(!exists           ? 0
                : dtype == LW_F64 ? static_cast<T>(static_cast<const double*>(data)[at])
                                  : static_cast<T>(LoadFloat(data, dtype, at)));
  });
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
  const int64_t start = OffsetOf(w, t, first);
  const lw_dtype dtype = w.dtypes[t];
  if constexpr (sizeof(T) == 4) {
    if (w.accesses[t] == Access::kAligned && first + 4 <= w.problem.elements.count())
      return StoreQuad(values, AddressOf<T>(w, t, start), dtype);
  }
  void* data = w.problem.data[t];
  ForEachElement<T>(w, t, first, start, [&](bool exists, int64_t at) {
    if (exists && dtype == LW_F64)
      static_cast<double*>(data)[at] = static_cast<double>(values.of[0]);
    if (exists && dtype != LW_F64) StoreFloat(OnTheWayTo(dtype, values.of[0]), data, dtype, at);
    values.Push(0);
  });
}

/// `Step` turns the inputs' values, which come first, into the outputs'.
template <class T, int kInputs, int kOperands, class Step>
__global__ void __launch_bounds__(kThreads, kOperands == 2 && sizeof(T) == 4 ? 4 : 2)
    Map(LW_PARAMETER Work w) {
  constexpr int kJump = kThreads * kCount<T>;
  const int64_t count = w.problem.elements.count();
  const auto stored = [&](int t) { return sizeof(T) == 8 ? LW_F32 : w.dtypes[t]; };  // By its size.
  for (int64_t start = int64_t{blockIdx.x} * 2 * kJump + ThreadIndex() * kCount<T>; start < count;
       start += int64_t{gridDim.x} * 2 * kJump) {
    RawQuad raw[kInputs][2] = {};
    Unrolled<kInputs, 2>([&](int t, int turn) {
      const int64_t first = start + turn * kJump;
      if (first < w.inline_ends[t]) raw[t][turn] = FetchQuad(AddressOf<T>(w, t, first), stored(t));
    });
#pragma unroll 1
    for (int64_t first = start; first <= start + kJump && first < count; first += kJump) {
      Values<T> v[kMaxOperands] = {};
#pragma unroll
      for (int t = 0; t < kInputs; ++t) {
        v[t] = first < w.inline_ends[t]
                   ? single::BitCast<Values<T>>(WidenQuad(raw[t][0], stored(t)))
                   : Gather<T>(w, t, first);
        raw[t][0] = raw[t][1];
      }
#pragma unroll
      for (int i = 0; i < kCount<T>; ++i)
        Step::Apply(w.problem.operation, v[0].of[i], v[1].of[i], v[2].of[i]);
#pragma unroll
      for (int t = kInputs; t < kOperands; ++t) {
        if (first < w.inline_ends[t]) {
          StoreQuad(single::BitCast<Quad<float>>(v[t]), AddressOf<T>(w, t, first), stored(t));
        } else {
          Scatter<T>(w, t, first, v[t]);
        }
      }
    }
  }
}

Access AccessOf(const Problem& p, size_t t, int count, int64_t element) {
  const Elements& elements = p.elements;
  if (elements.depth() > 1 && elements.innermost().extent % count != 0) return Access::kScattered;
  bool aligned = elements.innermost().strides[t] == 1 && IsAligned(p.data[t], count * element);
  for (int i = 0; i + 1 < elements.depth(); ++i)
    aligned &= elements.loop(i).strides[t] % count == 0;
  return aligned ? Access::kAligned : Access::kInRuns;
}

/// Whether the operand is one array, though another may be broadcast.
bool IsInOrder(const Elements& elements, size_t t) {
  int64_t stride = 1;
  for (int i = elements.depth() - 1; i >= 0; stride *= elements.loop(i--).extent) {
    if (elements.loop(i).strides[t] != stride) return false;
  }
  return true;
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
#define LW_WIDE_STEP(name, function)    \
  LW_STEP(function, c = static_cast<T>( \
                        math::function(One<double>{double{a}}, One<double>{double{b}}).value))
#define LW_QUICK_UNARY_STEP(name, function) LW_UNARY_STEP(name, Quick##function)
#define LW_QUICK_BINARY_STEP(name, function) LW_BINARY_STEP(name, Quick##function)
LW_UNARY_FUNCTIONS(LW_UNARY_STEP)
LW_ACTIVATIONS(LW_UNARY_STEP)
LW_GATES(LW_BINARY_STEP)
LW_BINARY_FUNCTIONS(LW_BINARY_STEP)
LW_WIDE_FUNCTIONS(LW_WIDE_STEP)
LW_QUICK_UNARY_FUNCTIONS(LW_QUICK_UNARY_STEP)
LW_QUICK_ACTIVATIONS(LW_QUICK_UNARY_STEP)
LW_QUICK_GATES(LW_QUICK_BINARY_STEP)
LW_QUICK_BINARY_FUNCTIONS(LW_QUICK_BINARY_STEP)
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
    const int64_t element = ElementBytes(w.dtypes[t]);
    w.accesses[t] = AccessOf(p, static_cast<size_t>(t), kCount<T>, element);
    const bool is_inline = IsInOrder(p.elements, static_cast<size_t>(t)) &&
                           IsAligned(p.data[t], kCount<T> * element) &&
                           (sizeof(T) == 4 || element == 8);
    w.inline_ends[t] = is_inline ? p.elements.count() & -kCount<T> : 0;
  }
#define LW_UNARY_KERNEL(name, function) Map<T, 1, 2, function##Step>,
#define LW_BINARY_KERNEL(name, function) Map<T, 2, 3, function##Step>,
  // Activations have no f64, so that table just repeats the other's.
#define LW_ACTIVATION_KERNEL(name, function) Map<float, 1, 2, function##Step>,
#define LW_GATE_KERNEL(name, function) Map<float, 2, 3, function##Step>,
#define LW_QUICK_UNARY_KERNEL(name, function) LW_UNARY_KERNEL(name, Quick##function)
#define LW_QUICK_ACTIVATION_KERNEL(name, function) LW_ACTIVATION_KERNEL(name, Quick##function)
#define LW_QUICK_GATE_KERNEL(name, function) LW_GATE_KERNEL(name, Quick##function)
#define LW_QUICK_BINARY_KERNEL(name, function) LW_BINARY_KERNEL(name, Quick##function)
  // clang-format off
  void (*const kernels[])(Work) = {
      LW_UNARY_FUNCTIONS(LW_UNARY_KERNEL) LW_ACTIVATIONS(LW_ACTIVATION_KERNEL) LW_GATES(LW_GATE_KERNEL)
      LW_BINARY_FUNCTIONS(LW_BINARY_KERNEL) LW_WIDE_FUNCTIONS(LW_BINARY_KERNEL) Map<T, 1, 3, SinCosStep>,
      LW_QUICK_UNARY_FUNCTIONS(LW_QUICK_UNARY_KERNEL) LW_QUICK_ACTIVATIONS(LW_QUICK_ACTIVATION_KERNEL)
      LW_QUICK_GATES(LW_QUICK_GATE_KERNEL) LW_QUICK_BINARY_FUNCTIONS(LW_QUICK_BINARY_KERNEL)
      Map<T, 1, 2, ConvertStep>,
      LW_UNARY_ARITHMETIC(LW_UNARY_KERNEL) LW_BINARY_ARITHMETIC(LW_BINARY_KERNEL)
      Map<T, 1, 2, ClipStep>};
  // clang-format on
  return Launch(call, kernels[static_cast<int>(p.operation.function)],
                CeilDiv(p.elements.count(), 2 * kThreads * kCount<T>), kThreads, w);
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& problem) {
  Work work = {problem, {}, {}, {}};
  const bool wide =
      problem.operation.input_type == LW_F64 || problem.operation.output_type == LW_F64;
  return wide ? RunIn<double>(call, work) : RunIn<float>(call, work);
}

}  // namespace lw_internal::elementwise
