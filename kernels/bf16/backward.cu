// The Q network's backward pass and the aux network's two passes, side by side in one launch.
#include "kernels/bf16/backward_aux.cuh"
#include "kernels/bf16/backward_q.cuh"
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/tiling.cuh"

namespace {

// Tasks go by group, then run, then tile.
template <class OwnFrame> struct Backward {
    using Widths = OwnFrame;
    static constexpr bool FOLLOWS_UPDATE = false; // so the weights may be fetched before await_predecessors
    Net net;

    int tasks(int height) const { return GROUPS * net.runs * tiles_over(net.rows[PASS_LEARN], height); }

    int most_units() const { return Widths::AUX_END - Widths::FORE_AUX1; }

    METHOD Task task(int index, int height) const {
        int tiles = tiles_over(net.rows[PASS_LEARN], height), group = index >= net.runs * tiles;
        int run = index / tiles - group * net.runs;
        int start = group == GROUP_Q ? Widths::BACK_GLU : Widths::FORE_AUX1;
        int end = group == GROUP_Q ? Widths::FORE_AUX1 : Widths::AUX_END;
        const char *stream = IN_RUN(&net, packed.streams, run) + start * UNIT_BYTES;
        return {group, run, index % tiles * (height / 16), stream, end - start};
    }

    METHOD TaskVectors vectors(Task task) const {
        const auto &all = Widths::vectors_of(net, task.run);
        if (task.kind == GROUP_Q) return {&all.q[0].head, sizeof all.q[0].head};
        return {&all.aux, sizeof all.aux};
    }

    template <class Tile> METHOD void run(Tile &tile, Task task) const {
        if (task.kind == GROUP_Q)
            q_backward(tile, net, task.run);
        else
            aux_forward_and_backward(tile, net, task.run);
    }
};

} // namespace

void bf16_backward(Queue *queue, const Net *net, bool hopper) {
    in_frame(net, [&](auto frame) { launch_tiles(queue, Backward<decltype(frame)>{*net}, hopper); });
}
