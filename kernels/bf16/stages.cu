// The bf16 path's buffers, and its tables of stages.
#include "kernels/bf16/stages.cuh"

#include "kernels/bf16/tile/formats.cuh"

namespace {

template <class F> void plan_in_frame(Net *net, Arena *arena) {
    int batch = net->rows[PASS_LEARN];
    int64_t rows = round_up(batch, ROW_PADDING);
    net->bf16 = true;
    net->loss_count = (int)round_up(batch, ROW_STEP) / 16;
    net->splits = (int)least(divide_up(batch, ROWS_A_SPLIT), MOST_SPLITS);
    Packed *packed = &net->packed;
    packed->column_share = 1.0F / (float)net->layout.shape.width;
    arena_add(arena, "streams", BUFFER_DERIVED, BYTES_OF(char, F::STREAM_UNITS *UNIT_BYTES), &packed->streams);
    arena_add(arena, "vectors", BUFFER_DERIVED, BYTES_OF(typename F::Vectors, 1), &packed->vectors);
    arena_add(arena, "rounded gradient", BUFFER_DERIVED, BYTES_OF(uint16_t, net_parameters(net)), &packed->gradient);
    arena_add(arena, "squares", BUFFER_DERIVED, matrix_of(ARRAY_F32, GROUPS, F::SQUARES_A_GROUP), &packed->squares);
    arena_add(arena, "saved activations", BUFFER_SCRATCH, BYTES_OF(char, rows / 16 * F::SAVED_UNITS * UNIT_BYTES),
              &packed->saved);
    arena_add(arena, "row norms", BUFFER_SCRATCH, matrix_of(ARRAY_F32, rows, 2), &packed->row_norms);
}

void plan(Net *net, Arena *arena) {
    in_frame(net, [&](auto frame) { plan_in_frame<decltype(frame)>(net, arena); });
}

void refresh(Queue *queue, const Net *net) { bf16_update(queue, net, false); }

void update(Queue *queue, const Net *net) {
    if (net->splits > 1) bf16_sum_gradients(queue, net);
    bf16_update(queue, net, true);
}

template <bool HOPPER> void forward(Queue *queue, const Net *net, Pass first, Pass last) {
    if (HOPPER && last == PASS_LEARN && bf16_folds(queue, net))
        bf16_forward_lean(queue, net);
    else
        bf16_forward(queue, net, first, last, HOPPER);
}
template <bool HOPPER> void backward(Queue *queue, const Net *net) {
    if (HOPPER && bf16_folds(queue, net))
        bf16_backward_folded(queue, net);
    else
        bf16_backward(queue, net, HOPPER);
}
template <bool HOPPER> void gradients(Queue *queue, const Net *net) {
    bf16_weight_gradients(queue, net, HOPPER, HOPPER && bf16_folds(queue, net));
}

} // namespace

extern "C" const NetStages CUDA_BF16_NET = {plan, refresh, forward<false>, backward<false>, gradients<false>, update};
extern "C" const NetStages HOPPER_BF16_NET = {plan, refresh, forward<true>, backward<true>, gradients<true>, update};
