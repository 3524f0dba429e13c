// The produce stage on a GPU: a block for each run.
#include "isv/stage.h"
#include "kernels/device/reduce.cuh"

// By the whole block, a word each at a time.
template <class T> DEVICE void copy_words(T *to, const T *from, int count = 1) {
    static_assert(sizeof(T) % sizeof(uint64_t) == 0);
    int words = count * sizeof(T) / sizeof(uint64_t);
    UNROLL
    for (int first = 0; first < words; first += TEAM)
        if (first + threadIdx.x < words)
            ((uint64_t *)to)[first + threadIdx.x] = ((const uint64_t *)from)[first + threadIdx.x];
}

static __global__ __launch_bounds__(TEAM) void produce(const __grid_constant__ Producers p) {
    __shared__ Isv isv;
    __shared__ IsvSettings settings;
    __shared__ double totals[TOTALS];
    __shared__ StepSums step_sums;
    await_predecessors();
    int run = blockIdx.x;
    int64_t step = *IN_RUN(&p, step, run) + 1; // read by all before the barrier in team_total, and written after it
    const Books kept = books_of(&p, run), books = {&isv, &settings, totals};
    copy_words(&isv, kept.isv);
    copy_words(&settings, kept.settings);
    copy_words(totals, kept.totals, TOTALS);
    float size = input_size(&p, run, step, threadIdx.x);
    StepSums sums = team_total(step_share(&p, run, threadIdx.x, size),
                               [](StepSums a, StepSums b) { return step_sums_merge(a, b); });
    if (threadIdx.x == 0) step_sums = sums;
    __syncthreads();
    if (threadIdx.x % LANES == 0) close_step(&p, books, threadIdx.x / LANES, step, &step_sums);
    __syncthreads();
    copy_words(kept.isv, &isv);
    copy_words(kept.totals, totals, TOTALS);
    give_orders(&p, run, books, step, &step_sums, threadIdx.x, size);
    if (step % p.steps_per_epoch) return;
    EpochSums epoch_sums =
        team_total(epoch_share(&p, run, threadIdx.x), [](EpochSums a, EpochSums b) { return epoch_sums_merge(a, b); });
    if (threadIdx.x == 0) close_epoch(&p, run, step, &epoch_sums);
}

void produce_on_cuda(Queue *queue, const Producers *p) { launch(queue, produce, p->runs, TEAM, 0, *p); }
