// The world's stages on the CPU.
#include "env/world/validation.h"

#include <stdatomic.h>

enum { WORTH_THREADS = 128 }; // rows

static void write_inputs(const World *world, int run, Pass pass, int row, const Sight *sight) {
    const Market *market = &world->market;
    const Scaling *scaling = &IN_RUN(world, spec, run)->scaling;
    int columns = net_columns(&world->net);
    float *inputs = (float *)IN_RUN(world, net.inputs[pass], run) + (int64_t)row * columns;
    for (int column = 0; column < columns; column++)
        inputs[column] = observation_at(market, scaling, sight->bar, sight->account, column);
}

static void observe(Queue *queue, const World *world) {
    static const Pass OBSERVED[] = {PASS_ACT, PASS_NEXT, PASS_LEARN};
    for (int i = 0; i < COUNT_OF(OBSERVED); i++) {
        Pass pass = OBSERVED[i];
#pragma omp parallel for collapse(2) num_threads(queue->threads) if (world->net.rows[pass] >= WORTH_THREADS)
        for (int run = 0; run < world->net.runs; run++)
            for (int row = 0; row < world->net.rows[pass]; row++) {
                Sight sight = training_sight(world, run, pass, row);
                write_inputs(world, run, pass, row, &sight);
            }
    }
}

static void collect(Queue *queue, const World *world, bool priming) {
#pragma omp parallel for collapse(2) num_threads(queue->threads) if (world->producers.envs >= WORTH_THREADS)
    for (int run = 0; run < world->net.runs; run++)
        for (int env = 0; env < world->producers.envs; env++) collect_env(world, run, env, priming);
}

static void trade_segments(Queue *queue, const World *world, bool starting) {
#pragma omp parallel for collapse(2) num_threads(queue->threads) if (world->net.rows[PASS_VALIDATE] >= WORTH_THREADS)
    for (int run = 0; run < world->net.runs; run++)
        for (int row = 0; row < world->net.rows[PASS_VALIDATE]; row++) {
            Sight sight = advance_segment(world, run, row, starting);
            write_inputs(world, run, PASS_VALIDATE, row, &sight);
        }
}

static void judge(Queue *queue, const World *world) {
    (void)queue;
    for (int run = 0; run < world->net.runs; run++) {
        Scores scores;
        TEAM_TOTAL(Scores, scores, scores_share(world, run, member), scores_merge);
        double exposure = mean_exposure(IN_RUN(world, spec, run), scores);
        Moments excess;
        TEAM_TOTAL(Moments, excess, excess_share(world, run, member, exposure), moments_merge);
        write_record(world, run, scores, excess);
        if (is_best_epoch(world, run))
            memcpy(IN_RUN(world, net.best, run), IN_RUN(world, net.target, run),
                   (size_t)world->net.layout.end[GROUP_Q] * sizeof(float));
        int64_t epoch = epochs_done(world, run);
        atomic_store((_Atomic int64_t *)&record_of(world, run, epoch)->epoch, epoch);
    }
}

const WorldStages CPU_WORLD = {observe, collect, trade_segments, judge};
