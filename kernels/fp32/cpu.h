// vector.c is compiled once for each instruction set. All give the same bits; the best that the CPU has is used.
#pragma once
#include "kernels/fp32/ops.h"

// An actor's matrices lie in strips of this many outputs, each [in][ACTOR_STRIP], which it reads straight through.
// The encoder's has no rows of padding. After the Q network's parameters comes the head once more, as [in][HEAD_LANES]
// and then its bias.
enum { ACTOR_STRIP = 64, HEAD_LANES = 16 };

typedef struct {
    const char *name;
    Fp32Ops ops;
    // From observations[rows][inputs] to values[rows][ACTIONS], with an actor's parameters.
    void (*act)(const ParameterLayout *layout, const float *parameters, int64_t rows, const float *observations,
                float *values);
} VectorCode;

extern const VectorCode VECTOR_portable, VECTOR_avx2, VECTOR_avx512, VECTOR_neon;

// The environment variable TRAINER_SIMD (portable, avx2) holds the choice down.
const VectorCode *vector_code(void);
