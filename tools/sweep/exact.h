#pragma once

#include <string_view>

namespace lanewise::sweep {

/// The function's value from MPFR, rounded to odd, so that rounding it again is still correct.
long double Exact(std::string_view function, double a, double b);

}  // namespace lanewise::sweep
