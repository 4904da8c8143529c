#include "bench/peers/vector_calls.h"

#include <hwy/contrib/math/math-inl.h>

#include <cstring>
#include <xsimd/xsimd.hpp>

namespace lanewise::bench::LW_ISA {
namespace {

// Floats and doubles travel in the same registers.
using Vector = float __attribute__((vector_size(sizeof(xsimd::batch<float>))));

void Call(void* function, const MathProblem& p) {
  struct Two {
    Vector first, second;
  };
  const auto* a = static_cast<const Vector*>(p.a);
  const auto* b = static_cast<const Vector*>(p.b);
  auto* y = static_cast<Vector*>(p.y);
  const int64_t count = p.count * (p.f64 ? 8 : 4) / int64_t{sizeof(Vector)};
  if (p.results == 2) {
    for (int64_t i = 0; i < count; ++i) {
      const Two both = reinterpret_cast<Two (*)(Vector)>(function)(a[i]);
      y[i] = both.first;
      y[count + i] = both.second;
    }
  } else if (p.arguments == 2) {
    for (int64_t i = 0; i < count; ++i)
      y[i] = reinterpret_cast<Vector (*)(Vector, Vector)>(function)(a[i], b[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) y[i] = reinterpret_cast<Vector (*)(Vector)>(function)(a[i]);
  }
}

template <class T, class Function>
[[gnu::flatten]] void Map(const MathProblem& given) {
  using Batch = xsimd::batch<T>;
  const MathProblem p = given;
  for (int64_t i = 0; i < p.count; i += Batch::size) {
    Function()(Batch::load_aligned(static_cast<const T*>(p.a) + i),
               Batch::load_aligned(static_cast<const T*>(p.b) + i))
        .store_aligned(static_cast<T*>(p.y) + i);
  }
}

VectorCalls::Loop FindInXsimd(const char* name, bool f64) {
#define LW_TRY_CALL(function, ...)                                           \
  if (std::strcmp(name, #function) == 0) {                                   \
    const auto apply = [](auto a, [[maybe_unused]] auto b) {                 \
      return xsimd::function(__VA_ARGS__);                                   \
    };                                                                       \
    return f64 ? Map<double, decltype(apply)> : Map<float, decltype(apply)>; \
  }
#define LW_ONE(function) LW_TRY_CALL(function, a)
#define LW_TWO(function) LW_TRY_CALL(function, a, b)
  // clang-format off
  LW_ONE(exp) LW_ONE(exp2) LW_ONE(exp10) LW_ONE(expm1) LW_ONE(log) LW_ONE(log2) LW_ONE(log10)
  LW_ONE(log1p) LW_ONE(sin) LW_ONE(cos) LW_ONE(tan) LW_ONE(asin) LW_ONE(acos) LW_ONE(atan)
  LW_ONE(sinh) LW_ONE(cosh) LW_ONE(tanh) LW_ONE(asinh) LW_ONE(acosh) LW_ONE(atanh) LW_ONE(sqrt)
  LW_ONE(cbrt) LW_ONE(erf) LW_ONE(erfc) LW_TWO(pow) LW_TWO(atan2) LW_TWO(hypot)
  return nullptr;
  // clang-format on
}

namespace hn = hwy::HWY_NAMESPACE;

template <class T, class Function>
[[gnu::flatten]] void MapInHighway(const MathProblem& given) {
  const hn::ScalableTag<T> d;
  const MathProblem p = given;
  for (size_t i = 0; i < static_cast<size_t>(p.count); i += hn::Lanes(d)) {
    hn::Store(Function()(d, hn::Load(d, static_cast<const T*>(p.a) + i),
                         hn::Load(d, static_cast<const T*>(p.b) + i)),
              d, static_cast<T*>(p.y) + i);
  }
}

VectorCalls::Loop FindInHighway(const char* name, bool f64) {
#undef LW_TRY_CALL
#define LW_TRY_CALL(function, ...)                                                             \
  if (strcasecmp(name, #function) == 0) {                                                      \
    const auto apply = [](auto d, auto a, [[maybe_unused]] auto b) {                           \
      return hn::function(d, __VA_ARGS__);                                                     \
    };                                                                                         \
    return f64 ? MapInHighway<double, decltype(apply)> : MapInHighway<float, decltype(apply)>; \
  }
  // clang-format off
  LW_ONE(Exp) LW_ONE(Exp2) LW_ONE(Expm1) LW_ONE(Log) LW_ONE(Log2) LW_ONE(Log10) LW_ONE(Log1p)
  LW_ONE(Sin) LW_ONE(Cos) LW_ONE(Asin) LW_ONE(Acos) LW_ONE(Atan) LW_ONE(Sinh) LW_ONE(Tanh)
  LW_ONE(Asinh) LW_ONE(Acosh) LW_ONE(Atanh) LW_TWO(Atan2) LW_TWO(Hypot)
  return nullptr;
  // clang-format on
}

}  // namespace

constinit const VectorCalls kCalls = {
    sizeof(Vector), Call,
    FindInXsimd,    {XSIMD_VERSION_MAJOR, XSIMD_VERSION_MINOR, XSIMD_VERSION_PATCH},
    FindInHighway,  {HWY_MAJOR, HWY_MINOR, HWY_PATCH}};

}  // namespace lanewise::bench::LW_ISA
