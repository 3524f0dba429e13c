// A team's tree on a GPU.
#pragma once
#include "kernels/device/launch.cuh"
#include "kernels/maths/reduce.h"

// Merges the values of lanes 0 to count - 1 into lane 0's, neighbours first.
template <class T, class Merge> DEVICE T merge_lanes(T value, int count, Merge merge) {
    ROLLED
    for (int gap = 1; gap < count; gap *= 2) {
        uint32_t words[sizeof(T) / 4];
        memcpy(words, &value, sizeof(T));
        UNROLL
        for (uint32_t &word : words) word = __shfl_down_sync(~0U, word, gap);
        T right;
        memcpy(&right, words, sizeof(T));
        value = merge(value, right);
    }
    return value;
}

// What TEAM_TOTAL gives, in thread 0 of a block of TEAM threads. A kernel calls it once for each type.
template <class T, class Merge> DEVICE T team_total(T share, Merge merge) {
    constexpr int WARPS = TEAM / LANES;
    __shared__ T totals[WARPS];
    share = merge_lanes(share, LANES, merge);
    if (threadIdx.x % LANES == 0) totals[threadIdx.x / LANES] = share;
    __syncthreads();
    return threadIdx.x < LANES ? merge_lanes(totals[threadIdx.x % WARPS], WARPS, merge) : share;
}

DEVICE float warp_total(float x) { return lanes_total(Lanes{{x}}); }

// Each of N sums over a block of TEAM threads, in all of them. Calls with one N need a barrier between them.
template <int N> DEVICE void block_totals(float (&x)[N]) {
    __shared__ float totals[N][TEAM / LANES];
    UNROLL
    for (int i = 0; i < N; i++) {
        float total = warp_total(x[i]);
        if (threadIdx.x % LANES == 0) totals[i][threadIdx.x / LANES] = total;
    }
    __syncthreads();
    UNROLL
    for (int i = 0; i < N; i++) {
        const float *t = totals[i];
        x[i] = ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
    }
}
