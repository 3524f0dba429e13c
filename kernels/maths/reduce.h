// The two fixed orders in which sums are taken, each the same on the CPU and on a GPU.
#pragma once
#include "kernels/maths/maths.h"

// Lanes: 32 chains, lane l taking items l, l + 32, ..., and then a butterfly. On a GPU the lanes are a warp's
// threads; on the CPU they are a loop, which vectorises. A `Lanes` holds the chains of the lanes that run here.
enum { LANES = 32 };

#ifdef __CUDA_ARCH__
#define LANES_HERE 1
#define FIRST_LANE ((int)threadIdx.x % LANES)
#else
#define LANES_HERE LANES
#define FIRST_LANE 0
#endif

// The body's iterations must be independent. Lane `here` of this thread is lane FIRST_LANE + here of all.
#if defined(__CUDACC__) || defined(__clang__)
#define EACH_LANE(here) for (int here = 0; here < LANES_HERE; here++)
#else
#define EACH_LANE(here) _Pragma("GCC ivdep") for (int here = 0; here < LANES_HERE; here++)
#endif

typedef struct {
    float chain[LANES_HERE];
} Lanes;

RULE float lanes_total(Lanes lanes) {
    for (int gap = LANES / 2; gap > 0; gap /= 2) {
#ifdef __CUDA_ARCH__
        lanes.chain[0] += __shfl_xor_sync(~0U, lanes.chain[0], gap);
#else
        for (int lane = 0; lane < gap; lane++) lanes.chain[lane] += lanes.chain[lane + gap];
#endif
    }
    return lanes.chain[0];
}

// A team: 256 members, member m taking items m, m + 256, ..., and then a tree over neighbours. On a GPU it is a
// block (team_total in reduce.cuh). On the CPU this leaves in `total` what merge(Type, Type) makes of `share`, an
// expression in `member`.
enum { TEAM = 256 };

#define TEAM_TOTAL(Type, total, share, merge)                                                                          \
    do {                                                                                                               \
        Type shares[TEAM];                                                                                             \
        for (int member = 0; member < TEAM; member++) shares[member] = (share);                                        \
        for (int gap = 1; gap < TEAM; gap *= 2)                                                                        \
            for (int left = 0; left < TEAM; left += 2 * gap) shares[left] = merge(shares[left], shares[left + gap]);   \
        (total) = shares[0];                                                                                           \
    } while (0)

// Count, mean and sum of squared deviations, which merge without cancellation; and the greatest of values >= 0.
typedef struct {
    int64_t n;
    double mean, m2, max;
} Moments;

RULE Moments moments_merge(Moments a, Moments b) {
    if (a.n == 0) return b;
    if (b.n == 0) return a;
    double apart = b.mean - a.mean, share = (double)b.n / (double)(a.n + b.n);
    Moments both = {a.n + b.n, a.mean + apart * share, a.m2 + b.m2 + apart * apart * (double)a.n * share,
                    max_of(a.max, b.max)};
    return both;
}

RULE Moments moments_add(Moments moments, double x) {
    Moments one = {1, x, 0, x};
    return moments_merge(moments, one);
}

// Of the whole population.
RULE double moments_deviation(Moments moments) { return sqrt(moments.m2 / (double)most(moments.n, 1)); }
