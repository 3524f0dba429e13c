#include "kernels/fp32/cpu.h"

#include <stdlib.h>

const VectorCode *vector_code(void) {
    const char *limit = getenv("TRAINER_SIMD");
    if (limit && !strcmp(limit, "portable")) return &VECTOR_portable;
#ifdef TRAINER_X86_VECTORS
    if (__builtin_cpu_supports("avx512f") && !(limit && !strcmp(limit, "avx2"))) return &VECTOR_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &VECTOR_avx2;
#endif
#ifdef TRAINER_ARM_VECTORS
    return &VECTOR_neon; // every aarch64 CPU has it
#else
    return &VECTOR_portable;
#endif
}

static void plan(Net *net, Arena *arena) { fp32_plan(net, arena, &vector_code()->ops); }

const NetStages CPU_NET = {plan, NULL, fp32_forward, fp32_backward, fp32_weight_gradients, fp32_update};
