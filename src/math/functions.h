// Every function, as a template over the vector type. `lanewise/elementwise.h` states their bounds.
#pragma once

#include "math/activations.h"
#include "math/arithmetic.h"
#include "math/bessel.h"
#include "math/erf.h"
#include "math/exp.h"
#include "math/gamma.h"
#include "math/hyperbolic.h"
#include "math/inverse_trigonometric.h"
#include "math/log.h"
#include "math/pow.h"
#include "math/quick/angles.h"
#include "math/quick/exponentials.h"
#include "math/quick/logarithms.h"
#include "math/remainder.h"
#include "math/roots.h"
#include "math/trigonometric.h"
