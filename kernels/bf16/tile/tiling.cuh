// Picks the tile for a launch. No bit depends on the choice.
#pragma once
#include "kernels/bf16/tile/mma.cuh"
#include "kernels/bf16/tile/pair.cuh"
#include "kernels/bf16/tile/resident.cuh"
#include "kernels/bf16/tile/wgmma.cuh"

// How many tiles of `height` cover a pass.
__host__ __device__ inline int tiles_over(int rows, int height) {
    return ((rows + ROW_STEP - 1) / ROW_STEP * ROW_STEP + height - 1) / height;
}

// A tile takes about as long as its weights take to arrive, so the lowest one that keeps the launch to about one wave
// of blocks is the fastest. Where even that leaves half of the multiprocessors idle, a tile is spread over two.
template <class Work> void launch_tiles(Queue *queue, const Work &work, bool hopper) {
    constexpr int WIDTH = Work::Widths::WIDTH;
    int wave = queue->processors;
    if constexpr (WIDTH == 64) {
        if (hopper)
            launch_resident<8, 2, true>(queue, work);
        else
            launch_resident<8, 3, false>(queue, work);
    } else if constexpr (WIDTH == 128) {
        if (work.tasks(16) <= 2 * wave)
            launch_on_mma<1, 8, 1>(queue, work);
        else // four blocks of the backward pass would spill
            launch_on_mma<4, 2, Work::FOLLOWS_UPDATE ? 4 : 3>(queue, work);
    } else if constexpr (WIDTH == 256) {
        if (hopper && 2 * work.tasks(16) <= wave)
            launch_on_pairs(queue, work);
        else if (hopper && work.tasks(16) <= wave)
            launch_on_mma<1, 16, 1>(queue, work);
        else if (!hopper && work.tasks(16) <= 2 * wave)
            launch_on_mma<1, 8, 1>(queue, work);
        else if (!hopper)
            launch_on_mma<4, 2, 2>(queue, work);
        else if (work.tasks(64) <= wave)
            launch_on_wgmma<1>(queue, work);
        else
            launch_on_wgmma<2>(queue, work);
    } else {
        launch_on_mma<2, 4, 1>(queue, work);
    }
}
