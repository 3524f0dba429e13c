#include "kernels/net/net.h"

void net_plan(Net *net, const NetStages *stages, Arena *arena) {
    static const char *const INPUTS[PASSES] = {"act inputs", "next inputs", NULL, "learn inputs", "validate inputs"};
    static const char *const VALUES[PASSES] = {"act values", "next values", "target values", "learn values",
                                               "validate values"};
    stages->plan(net, arena);
    ArrayShape all = vector_of(ARRAY_F32, net_parameters(net)), q = vector_of(ARRAY_F32, net->layout.end[GROUP_Q]);
    arena_add(arena, "weights", BUFFER_PACKED, all, &net->weights);
    arena_add(arena, "adam_m", BUFFER_PACKED, all, &net->m);
    arena_add(arena, "adam_v", BUFFER_PACKED, all, &net->v);
    arena_add(arena, "target", BUFFER_PACKED, q, &net->target);
    arena_add(arena, "best/weights", BUFFER_PACKED, q, &net->best);
    arena_add(arena, "gradient faults", BUFFER_PACKED, BYTES_OF(Fault, GROUPS), &net->faults);
    arena_add(arena, "state/adam_step", BUFFER_STATE, scalar_of(ARRAY_I64), &net->step);
    arena_add(arena, "state/adam_powers", BUFFER_STATE, vector_of(ARRAY_F64, 2), &net->powers);
    arena_add(arena, "state/norm_sums", BUFFER_STATE, vector_of(ARRAY_F64, GROUPS), &net->norm_sums);
    arena_add(arena, "state/orders", BUFFER_STATE, matrix_of(ARRAY_F32, 2, ORDERS_FLOATS), &net->orders);
    arena_add(arena, "state/input_squares", BUFFER_STATE,
              matrix_of(ARRAY_F32, 2 * (int64_t)input_square_parts(net), net_columns(net)), &net->input_squares);
    int splits = net->bf16 && net->splits == 1 ? 0 : net->splits;
    arena_add(arena, "gradient", BUFFER_DERIVED, matrix_of(ARRAY_F32, splits, net_parameters(net)), &net->gradient);
    arena_add(arena, "schedule", BUFFER_SCRATCH, BYTES_OF(Schedule, 1), &net->schedule);
    arena_add(arena, "lessons", BUFFER_SCRATCH, BYTES_OF(Lesson, net->rows[PASS_LEARN]), &net->lessons);
    arena_add(arena, "losses", BUFFER_SCRATCH, BYTES_OF(Losses, net->loss_count), &net->losses);
    for (int pass = 0; pass < PASSES; pass++) {
        int64_t rows = round_up(net->rows[pass], ROW_PADDING), inputs = rows * net_columns(net);
        arena_add(arena, VALUES[pass], BUFFER_SCRATCH, matrix_of(ARRAY_F32, rows, ACTIONS), &net->values[pass]);
        if (INPUTS[pass])
            arena_add(arena, INPUTS[pass], BUFFER_SCRATCH,
                      net->bf16 ? BYTES_OF(uint16_t, inputs) : BYTES_OF(float, inputs), &net->inputs[pass]);
    }
}
