#include "exact.h"

#include <mpfr.h>

#include <cmath>
#include <limits>
#include <map>

#include "support/math_functions.h"

namespace lanewise::sweep {
namespace {

#define LW_ENTRY(name) {#name, mpfr_##name}

int LogGamma(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(y, &sign, x, rounding);
}

const auto& UnaryFunctions() {
  static const std::map<std::string_view, int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)> kAll = {
      LW_ENTRY(exp),        LW_ENTRY(exp2),  LW_ENTRY(exp10), LW_ENTRY(expm1), LW_ENTRY(log),
      LW_ENTRY(log2),       LW_ENTRY(log10), LW_ENTRY(log1p), LW_ENTRY(sin),   LW_ENTRY(cos),
      LW_ENTRY(tan),        LW_ENTRY(asin),  LW_ENTRY(acos),  LW_ENTRY(atan),  LW_ENTRY(sinh),
      LW_ENTRY(cosh),       LW_ENTRY(tanh),  LW_ENTRY(asinh), LW_ENTRY(acosh), LW_ENTRY(atanh),
      LW_ENTRY(sqrt),       LW_ENTRY(cbrt),  LW_ENTRY(erf),   LW_ENTRY(erfc),  LW_ENTRY(gamma),
      {"lgamma", LogGamma},
#if MPFR_VERSION >= MPFR_VERSION_NUM(4, 2, 0)
      LW_ENTRY(sinpi),      LW_ENTRY(cospi),
#endif
  };
  return kAll;
}

const auto& BinaryFunctions() {
  static const std::map<std::string_view, int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)>
      kAll = {LW_ENTRY(pow), LW_ENTRY(atan2), LW_ENTRY(hypot), LW_ENTRY(fmod), LW_ENTRY(remainder)};
  return kAll;
}

/// MPFR keeps constants for each thread, and does not free them when it ends.
struct ThreadCache {
  ~ThreadCache() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }
};

}  // namespace

long double Exact(std::string_view function, double a, double b) {
  thread_local const ThreadCache kCache;
  constexpr mpfr_prec_t kBits = std::numeric_limits<long double>::digits;
  MPFR_DECL_INIT(x, 53);
  MPFR_DECL_INIT(y, 53);
  MPFR_DECL_INIT(result, kBits);
  mpfr_set_d(x, a, MPFR_RNDN);
  mpfr_set_d(y, b, MPFR_RNDN);
  int inexact = 0;
  if (const auto unary = UnaryFunctions().find(function); unary != UnaryFunctions().end()) {
    inexact = unary->second(result, x, MPFR_RNDZ);
  } else if (const auto binary = BinaryFunctions().find(function);
             binary != BinaryFunctions().end()) {
    inexact = binary->second(result, x, y, MPFR_RNDZ);
  } else {
    // MPFR has no activations. They are f32 alone, so long double has 40 bits to spare.
    return support::FindMathFunction(function)->Reference(a, b);
  }
  if (inexact != 0 && mpfr_min_prec(result) < kBits) {
    (mpfr_signbit(result) != 0 ? mpfr_nextbelow : mpfr_nextabove)(result);
  }
  return mpfr_get_ld(result, MPFR_RNDA);
}

}  // namespace lanewise::sweep
