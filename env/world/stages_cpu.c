// The world's stages on the CPU.
#include "base/cache.h"
#include "env/world/validation.h"

#include <stdatomic.h>

enum { WORTH_THREADS = 128 }; // rows

// A bar, or a row of the replay, is drawn at random and is in no cache. So a lot of rows asks for all its memory at
// once, and then uses it.
enum { LOT = 32 };

RULE void ask_for_inputs(const Market *market, int64_t bar) {
    ask_for(market->features + bar * market->builtin, (size_t)market->builtin * sizeof *market->features);
    ask_for(market->raw + bar * market->user, (size_t)market->user * sizeof *market->raw);
}

// A stage's work on the rows `first` to `end` of one run.
typedef struct {
    const World *world;
    int rows;
    bool starting;
    void (*work)(const World *world, int run, int first, int end, bool starting);
} Lots;

static void work_on_lots(const void *context, Range tasks) {
    const Lots *lots = context;
    int64_t count = divide_up(lots->rows, LOT);
    for (int64_t task = tasks.begin; task < tasks.end; task++) {
        int first = (int)(task % count) * LOT;
        lots->work(lots->world, (int)(task / count), first, (int)least(first + LOT, lots->rows), lots->starting);
    }
}

static void in_lots(const Queue *queue, Lots lots) {
    int runs = lots.world->net.runs;
    crew_run((int64_t)lots.rows * runs >= WORTH_THREADS ? queue->crew : NULL, divide_up(lots.rows, LOT) * runs,
             work_on_lots, &lots);
}

static void write_inputs(const World *world, int run, Pass pass, int row, const Sight *sight) {
    const Market *market = &world->market;
    const Scaling *scaling = &IN_RUN(world, spec, run)->scaling;
    int columns = net_columns(&world->net), used = observation_columns(market);
    float *inputs = (float *)IN_RUN(world, net.inputs[pass], run) + (int64_t)row * columns;
    write_observation(market, scaling, sight->bar, sight->account, inputs);
    memset(inputs + used, 0, (size_t)(columns - used) * sizeof *inputs);
}

static void observe_envs(const World *world, int run, int first, int end) {
    for (int env = first; env < end; env++) {
        int64_t bar = IN_RUN(world, bar, run)[env];
        ask_for(world->market.quotes + bar, sizeof(Quote));
        ask_for_inputs(&world->market, bar);
    }
    for (int env = first; env < end; env++) {
        Sight sight = world->sizes ? sight_of_bar(IN_RUN(world, bar, run)[env]) : env_sight(world, run, env);
        write_inputs(world, run, PASS_ACT, env, &sight);
    }
}

static void write_example(const World *world, int run, int index, const Example *example) {
    IN_RUN(world, net.lessons, run)[index] = example->lesson;
    write_inputs(world, run, PASS_NEXT, index, &example->next);
    write_inputs(world, run, PASS_LEARN, index, &example->now);
}

static void observe_batch(const World *world, int run, int first, int end) {
    int64_t drawn[LOT],
        horizon = (int64_t)clamp(IN_RUN(world, producers.isv, run)->slot[ISV_AUX_HORIZON].value + 0.5, 0, 1e9);
    for (int index = first; index < end; index++) {
        drawn[index - first] = draw_row(world, run, index);
        ask_for(IN_RUN(world, replay, run) + drawn[index - first], 1);
    }
    for (int index = first; index < end; index++) {
        int64_t bar = IN_RUN(world, replay, run)[drawn[index - first]].bar;
        ask_for(world->market.quotes + bar, sizeof(Quote));
        ask_for(&world->market.quotes[least(bar + horizon, world->market.bars - 1)].level, 1);
        ask_for_inputs(&world->market, bar);
        ask_for_inputs(&world->market, bar + 1);
    }
    for (int index = first; index < end; index++) {
        Example example = replayed_example(world, run, drawn[index - first]);
        write_example(world, run, index, &example);
    }
}

static void observe_lessons(const World *world, int run, int first, int end) {
    Example drawn[LOT];
    for (int index = first; index < end; index++) {
        drawn[index - first] = draw_example(world, run, index);
        ask_for_inputs(&world->market, drawn[index - first].now.bar);
        ask_for_inputs(&world->market, drawn[index - first].next.bar);
    }
    for (int index = first; index < end; index++) write_example(world, run, index, drawn + index - first);
}

static void observe_rows(const World *world, int run, int first, int end, bool starting) {
    (void)starting;
    observe_envs(world, run, first, (int)least(end, world->net.rows[PASS_ACT]));
    (world->sizes ? observe_lessons : observe_batch)(world, run, first, (int)least(end, world->net.rows[PASS_LEARN]));
}

static void observe(Queue *queue, const World *world) {
    in_lots(queue,
            (Lots){world, (int)most(world->net.rows[PASS_ACT], world->net.rows[PASS_LEARN]), false, observe_rows});
}

static void collect_envs(const World *world, int run, int first, int end, bool priming) {
    for (int env = first; env < end; env++)
        ask_for(world->market.quotes + IN_RUN(world, bar, run)[env], 2 * sizeof(Quote));
    int64_t round = round_of(world, run, priming);
    for (int env = first; env < end; env++) {
        if (world->sizes) {
            Outcome outcome = follow_turn(world, run, env);
            move_on(world, run, env, round, &outcome);
            continue;
        }
        Turn turn = take_turn(world, run, env, round);
        remember_turn(world, run, env, round, &turn);
        move_on(world, run, env, round, &turn.outcome);
    }
}

static void collect(Queue *queue, const World *world, bool priming) {
    in_lots(queue, (Lots){world, world->producers.envs, priming, collect_envs});
}

static void advance_segments(const World *world, int run, int first, int end, bool starting) {
    int together = world->bars_a_pass;
    for (int index = first; index < end; index++) {
        Sight sight = advance_segment(world, run, index, starting, world->sizes);
        for (int row = index * together; row < (index + 1) * together; row++) {
            if (world->sizes) sight = sight_ahead(world, run, row);
            write_inputs(world, run, PASS_VALIDATE, row, &sight);
        }
    }
}

static void trade_segments(Queue *queue, const World *world, bool starting) {
    in_lots(queue, (Lots){world, world->segment_count, starting, advance_segments});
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
