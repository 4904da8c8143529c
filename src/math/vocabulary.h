// Everything in this folder is written against these names alone, so it compiles for every ISA
// and for CUDA.
#pragma once

#ifdef LW_FOR_CUDA
#include "cuda/vec.h"
#else
#include "simd/integers.h"
#include "simd/lane_rows.h"
#include "simd/vec.h"
#endif
