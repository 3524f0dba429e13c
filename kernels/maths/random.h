// Philox 4x32-10 as a pure function of seed, step, item and purpose, so that no generator state exists.
// Device code calls cuRAND's rounds; the host runs a C twin, which a test holds against cuRAND's header.
#pragma once
#include "kernels/maths/maths.h"

#ifdef __CUDACC__
#include <curand_philox4x32_x.h>
#endif

// These numbers are part of every result: add to the end.
typedef enum { FOR_WEIGHTS, FOR_EXPLORING, FOR_EPISODES, FOR_BATCHES, FOR_MARKETS, FOR_CHECKS } Purpose;

typedef struct {
    uint64_t first, second;
} Dice;

RULE Dice roll_dice(uint64_t seed, int64_t step, uint32_t item, Purpose purpose) {
    uint32_t c[4] = {(uint32_t)step, (uint32_t)((uint64_t)step >> 32U), item, (uint32_t)purpose};
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32U)};
#ifdef __CUDA_ARCH__
    uint4 words = curand_Philox4x32_10(make_uint4(c[0], c[1], c[2], c[3]), make_uint2(key[0], key[1]));
    c[0] = words.x;
    c[1] = words.y;
    c[2] = words.z;
    c[3] = words.w;
#else
    for (int round = 0; round < 10; round++) {
        uint64_t left = (uint64_t)0xD2511F53U * c[0], right = (uint64_t)0xCD9E8D57U * c[2];
        c[0] = (uint32_t)(right >> 32U) ^ c[1] ^ key[0];
        c[1] = (uint32_t)right;
        c[2] = (uint32_t)(left >> 32U) ^ c[3] ^ key[1];
        c[3] = (uint32_t)left;
        key[0] += 0x9E3779B9U;
        key[1] += 0xBB67AE85U;
    }
#endif
    Dice dice = {(uint64_t)c[1] << 32U | c[0], (uint64_t)c[3] << 32U | c[2]};
    return dice;
}

// An index in [0, n): the high half of bits * n.
RULE int64_t index_below(uint64_t bits, int64_t n) {
    uint64_t a = bits >> 32U, b = bits & 0xffffffffU, c = (uint64_t)n >> 32U, d = (uint64_t)n & 0xffffffffU;
    uint64_t middle = a * d + (b * d >> 32U);
    return (int64_t)(a * c + (middle >> 32U) + ((b * c + (middle & 0xffffffffU)) >> 32U));
}

// Uniform in [0, 1).
RULE double unit_interval(uint64_t bits) { return (double)(int64_t)(bits >> 11U) * 0x1p-53; }

// A standard normal, by Box and Muller.
RULE double standard_normal(Dice dice) {
    return sqrt(-2 * exact_log(1 - unit_interval(dice.first))) * exact_sin_turns(unit_interval(dice.second));
}
