// The produce stage on a GPU: a block for each run.
#include "isv/stage.h"
#include "kernels/device/reduce.cuh"

static __global__ __launch_bounds__(TEAM) void produce(const __grid_constant__ Producers p) {
    await_predecessors();
    int run = blockIdx.x;
    int64_t step = *IN_RUN(&p, step, run) + 1; // read by all before the barrier in team_total, and written after it
    __shared__ Guidance guidance;
    float size = input_size(&p, run, step, threadIdx.x);
    StepSums step_sums = team_total(step_share(&p, run, threadIdx.x, size),
                                    [](StepSums a, StepSums b) { return step_sums_merge(a, b); });
    if (threadIdx.x == 0) guidance = close_step(&p, run, step, &step_sums);
    __syncthreads();
    give_orders(&p, run, step, &guidance, threadIdx.x, size);
    if (step % p.steps_per_epoch) return;
    EpochSums epoch_sums =
        team_total(epoch_share(&p, run, threadIdx.x), [](EpochSums a, EpochSums b) { return epoch_sums_merge(a, b); });
    if (threadIdx.x == 0) close_epoch(&p, run, step, &epoch_sums);
}

void produce_on_cuda(Queue *queue, const Producers *p) { launch(queue, produce, p->runs, TEAM, 0, *p); }
