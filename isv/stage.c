// The producers' buffers, and their stage on the CPU.
#include "isv/stage.h"

void producers_plan(Producers *p, Arena *arena) {
    ArrayShape counts = vector_of(ARRAY_I64, p->envs), numbers = vector_of(ARRAY_F64, p->envs);
    arena_add(arena, "isv", BUFFER_PACKED, BYTES_OF(Isv, 1), &p->isv);
    arena_add(arena, "producers' fault", BUFFER_PACKED, BYTES_OF(Fault, 1), &p->fault);
    arena_add(arena, "state/step", BUFFER_STATE, scalar_of(ARRAY_I64), &p->step);
    arena_add(arena, "state/epoch_totals", BUFFER_STATE, vector_of(ARRAY_F64, TOTALS), &p->totals);
    arena_add(arena, "env/winners_n", BUFFER_STATE, counts, &p->winners.n);
    arena_add(arena, "env/winners_mean", BUFFER_STATE, numbers, &p->winners.mean);
    arena_add(arena, "env/winners_m2", BUFFER_STATE, numbers, &p->winners.m2);
    arena_add(arena, "env/winners_max", BUFFER_STATE, numbers, &p->winners.max);
    arena_add(arena, "env/winners_held", BUFFER_STATE, counts, &p->winners_held);
    arena_add(arena, "env/closed_n", BUFFER_STATE, counts, &p->closed.n);
    arena_add(arena, "env/closed_mean", BUFFER_STATE, numbers, &p->closed.mean);
    arena_add(arena, "env/closed_m2", BUFFER_STATE, numbers, &p->closed.m2);
    arena_add(arena, "env/closed_max", BUFFER_STATE, numbers, &p->closed.max);
    arena_add(arena, "chosen", BUFFER_SCRATCH, vector_of(ARRAY_I32, p->envs), &p->chosen);
    arena_add(arena, "earned", BUFFER_SCRATCH, vector_of(ARRAY_F32, p->envs), &p->earned);
}

void produce_on_cpu(Queue *queue, const Producers *p) {
    (void)queue;
    for (int run = 0; run < p->runs; run++) {
        int64_t step = *IN_RUN(p, step, run) + 1;
        StepSums step_sums;
        float sizes[TEAM];
        for (int input = 0; input < TEAM; input++) sizes[input] = input_size(p, run, step, input);
        TEAM_TOTAL(StepSums, step_sums, step_share(p, run, member, sizes[member]), step_sums_merge);
        Books books = books_of(p, run);
        for (int part = 0; part < CLOSING_PARTS; part++) close_step(p, books, part, step, &step_sums);
        for (int member = 0; member < TEAM; member++)
            give_orders(p, run, books, step, &step_sums, member, sizes[member]);
        if (step % p->steps_per_epoch) continue;
        EpochSums epoch_sums;
        TEAM_TOTAL(EpochSums, epoch_sums, epoch_share(p, run, member), epoch_sums_merge);
        close_epoch(p, run, step, &epoch_sums);
    }
}
