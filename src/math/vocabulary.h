// Everything in this folder is written against these names alone, so it compiles for every ISA
// and for CUDA.
#pragma once

#ifdef __CUDACC__
#include "cuda/vec.h"
#else
#include "simd/vec.h"
#endif
