// The Q network's forward passes in one launch: a tile of rows goes from observations to action values.
#include "kernels/bf16/forward_q.cuh"
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/tiling.cuh"

namespace {

// Tasks go by pass, then run, then tile. The narrowest frame's go by run first: its learning pass alone would wait on
// memory for what it saves, and mixed with the others it does not.
template <class OwnFrame> struct Forward {
    using Widths = OwnFrame;
    static constexpr bool FOLLOWS_UPDATE = true, BY_RUN = Widths::WIDTH == LEAST_FRAME;
    Net net;
    int first, last;

    __host__ __device__ int tasks_a_run(int height) const {
        int count = 0;
        for (int pass = first; pass <= last; pass++) count += tiles_over(forward_rows(&net, pass), height);
        return count;
    }

    int tasks(int height) const { return net.runs * tasks_a_run(height); }

    __host__ __device__ int most_units() const { return Widths::forward_units(net); }

    METHOD Task task(int index, int height) const {
        int pass = first, tiles = tiles_over(forward_rows(&net, pass), height), run = 0, runs = net.runs;
        if (BY_RUN && runs > 1) {
            unsigned a_run = tasks_a_run(height);
            run = int(index / a_run);
            index = int(index % a_run);
            runs = 1;
        }
        while (index >= runs * tiles) {
            index -= runs * tiles;
            tiles = tiles_over(forward_rows(&net, ++pass), height);
        }
        run += index / tiles;
        return {pass, run, index % tiles * (height / 16), Widths::forward_stream(net, run, pass), most_units()};
    }

    METHOD TaskVectors vectors(Task task) const {
        return {Widths::vectors_of(net, task.run).q + pass_uses_target(task.kind), sizeof(typename Widths::QVectors)};
    }

    template <class Tile> METHOD void run(Tile &tile, Task task) const {
        q_forward(tile, net, task, first_inputs(tile, net, task), task.kind == PASS_LEARN);
    }
};

} // namespace

void bf16_forward(Queue *queue, const Net *net, Pass first, Pass last, bool hopper) {
    in_frame(net, [&](auto frame) { launch_tiles(queue, Forward<decltype(frame)>{*net, first, last}, hopper); });
}
