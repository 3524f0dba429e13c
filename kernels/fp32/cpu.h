// vector.c is compiled once for each instruction set. All give the same bits; the best that the CPU has is used.
#pragma once
#include "kernels/fp32/ops.h"

// An actor's matrices lie in strips of this many outputs, each [in][ACTOR_STRIP], which it reads straight through.
enum { ACTOR_STRIP = 64 };

typedef struct {
    const char *name;
    Fp32Ops ops;
    // The four action values. The large matrices in `parameters` lie in strips.
    void (*act)(const ParameterLayout *layout, const float *parameters, const float *observation, float *values);
} VectorCode;

extern const VectorCode VECTOR_portable, VECTOR_avx2, VECTOR_avx512;

// The environment variable TRAINER_SIMD (portable, avx2) holds the choice down.
const VectorCode *vector_code(void);
