// An engine's memory, graphs and progress.
#include "base/system/system.h"
#include "env/world/validation.h"
#include "trainer/engine/parts.h"

#include <stdatomic.h>
#include <stdlib.h>

// More steps a graph save launch time, and fewer let a stop come sooner. Runs are a grid's y.
enum { MOST_GRAPH_STEPS = 64, MOST_RUNS = 65535 };
_Static_assert((int)ENGINE_RING < (int)RECORD_RING, "the device must not overwrite a record that is being read");

void engine_shape_fit(EngineShape *shape, const RunSpec *spec) {
    shape->members = spec->member_count;
    shape->segments = most(shape->segments, spec->segments);
    for (const Member *member = spec->members; member < spec->members + spec->member_count; member++)
        shape->segment_bars = most(shape->segment_bars, least(range_length(member->validation), SEGMENT_BARS));
}

// A value does not depend on the account, so validation finds those of several bars in one pass, as far as that takes
// no more rows than a few batches.
static int count_bars_a_pass(const EngineShape *shape) {
    enum { MOST_BARS_A_PASS = 8, MOST_BATCHES = 4 };
    int64_t room = MOST_BATCHES * (int64_t)shape->batch / most(shape->segments, 1);
    return shape->sizes ? (int)most(least(room, MOST_BARS_A_PASS), 1) : 1;
}

static void lay_out(Workshop *shop, Arena *arena, const Placement *placement, const EngineShape *shape) {
    shop->backend = backend_for(placement);
    shop->device = (Device){.ops = shop->backend.device, .index = placement->gpu};
    shop->device.main.threads = placement->threads;
    World *world = &shop->world;
    world->member_count = shape->members;
    world->sizes = shape->sizes;
    world->replay_steps = shape->replay_steps;
    world->segment_count = (int)shape->segments;
    world->segment_bars = (int)shape->segment_bars;
    world->bars_a_pass = count_bars_a_pass(shape);
    world->net = (Net){
        .runs = shape->runs,
        .rows = {shape->envs, shape->batch, shape->batch, shape->batch, world->segment_count * world->bars_a_pass},
        .chooses_next = !shape->sizes,
        .layout = layout_of(shape->net)};
    world->producers = (Producers){.runs = shape->runs,
                                   .envs = shape->envs,
                                   .batch = shape->batch,
                                   .width = shape->net.width,
                                   .columns = net_columns(&world->net),
                                   .steps_per_epoch = shape->steps_per_epoch};
    net_plan(&world->net, shop->backend.net, arena);
    producers_plan(&world->producers, arena);
    world_plan(world, arena);
    arena_lay_out(arena);
}

typedef struct {
    size_t quotes, features, raw, choices, moves; // the last is of each kind
} MarketBytes;

static MarketBytes market_bytes(const Market *market, bool bf16) {
    size_t bars = (size_t)market->bars;
    size_t features = bf16 && market->builtin ? sizeof(RoundedFeatures) : (size_t)market->builtin * sizeof(float);
    return (MarketBytes){bars * sizeof(Quote), bars * features, bars * (size_t)market->user * sizeof(double),
                         (size_t)market->choice_count * sizeof(int32_t), market->exposures ? bars * sizeof(float) : 0};
}

int engine_plan(MemoryPlan *plan, const Placement *placement, const EngineShape *shape, const Market *market,
                Error *error) {
    if ((double)shape->replay_steps * shape->envs > 0x1p50)
        return REFUSE(error, "train.replay_steps x train.envs is %.3g rows of replay, more than any memory holds",
                      (double)shape->replay_steps * shape->envs);
    Workshop shop = {0};
    Arena arena = {0};
    lay_out(&shop, &arena, placement, shape);
    MarketBytes bytes = market_bytes(market, shop.world.net.bf16);
    plan->market = placement->gpu < 0 ? 0
                                      : bytes.quotes + bytes.features + bytes.raw + bytes.choices +
                                            MOVE_KINDS * bytes.moves; // the CPU has it already
    plan->run = arena.stride;
    plan->snapshot = arena.saved;
    return shop.device.ops->free_memory(&shop.device, &plan->available, error);
}

static int check_fit(const Placement *placement, const EngineShape *shape, const Market *market, Error *error) {
    MemoryPlan plan;
    TRY(engine_plan(&plan, placement, shape, market, error));
    if (shape->runs > MOST_RUNS) return REFUSE(error, "a graph holds at most %d runs", MOST_RUNS);
    double needed = (double)plan.market + (double)shape->runs * (double)(plan.run + plan.snapshot);
    if (needed <= (double)plan.available) return STATUS_OK;
    return REFUSE(
        error,
        "this needs %.0f MB of memory on %s, which has %.0f MB free: %.0f MB for the market, and %d x (%.0f MB "
        "for a run + %.0f MB for its snapshot); lower train.replay_steps, train.envs or train.batch",
        needed / 1e6, placement->device, (double)plan.available / 1e6, (double)plan.market / 1e6, shape->runs,
        (double)plan.run / 1e6, (double)plan.snapshot / 1e6);
}

int engine_copy(Engine *engine, void *to, const void *from, size_t bytes, Error *error) {
    return engine->shop.device.ops->copy(&engine->shop.device, to, from, bytes, error);
}

// The features go to the device in pieces, so that one is rounded while another is copied.
enum { PIECE_BARS = 1 << 14, MOST_ROUNDERS = 8 };

static int round_piece(void *context, int index, Error *error) {
    Engine *engine = context;
    const Market *market = engine->market;
    int64_t first = (int64_t)index * PIECE_BARS, count = least(PIECE_BARS, market->bars - first);
    RoundedFeatures *piece = calloc((size_t)count, sizeof *piece);
    if (!piece) return FAIL(error, "out of memory");
    int builtin = market->builtin;
    for (int64_t i = 0; i < count; i++) {
        const float *features = market->features + (first + i) * builtin;
        for (int column = 0; column < builtin; column++) piece[i].columns[column] = fp16_bits(features[column]);
    }
    int status = engine_copy(engine, (void *)(engine->shop.world.net.features + first), piece,
                             (size_t)count * sizeof *piece, error);
    free(piece);
    return status;
}

static int share_rounded(Engine *engine, const Market *market, Error *error) {
    Device *device = &engine->shop.device;
    World *world = &engine->shop.world;
    world->market.features = NULL;
    RoundedFeatures *features = NULL;
    TRY(device->ops->allocate(device, market_bytes(market, true).features, false, (void **)&features, error));
    world->net.features = features;
    if (frame_width(engine->shape.net) == LEAST_FRAME && market->builtin >= BUILTIN_FEATURES)
        world->net.gathered = market->builtin;
    return system_try_parallel((int)divide_up(market->bars, PIECE_BARS), MOST_ROUNDERS, round_piece, engine, error);
}

// Each lane takes a part of the runs, and cuts its work for as large a part of the multiprocessors. The world is left
// pointing at the first run.
static void share_out_runs(Engine *engine) {
    Workshop *shop = &engine->shop;
    int runs = engine->shape.runs;
    shop->lanes = shop->device.index < 0 ? 1 : (int)least(runs, MOST_LANES);
    for (int lane = shop->lanes - 1; lane >= 0; lane--) {
        int first = runs * lane / shop->lanes, count = runs * (lane + 1) / shop->lanes - first;
        arena_bind(&engine->arena, engine->memory + (size_t)first * engine->arena.stride);
        world_connect(&shop->world, engine->arena.stride);
        World *share = &shop->shares[lane];
        *share = shop->world;
        share->net.runs = share->producers.runs = count;
        Lane *queues = &shop->device.lanes[lane];
        queues->main.processors = queues->side.processors = (int)divide_up(shop->device.main.processors * count, runs);
    }
}

static int take_memory(Engine *engine, const Market *market, Error *error) {
    Device *device = &engine->shop.device;
    const DeviceOps *ops = device->ops;
    World *world = &engine->shop.world;
    size_t runs = (size_t)engine->shape.runs;
    MarketBytes bytes = market_bytes(market, world->net.bf16);
    world->market = *market;
    TRY(ops->share(device, market->quotes, bytes.quotes, (void **)&world->market.quotes, error));
    if (world->net.bf16 && market->builtin)
        TRY(share_rounded(engine, market, error));
    else
        TRY(ops->share(device, market->features, bytes.features, (void **)&world->market.features, error));
    TRY(ops->share(device, market->raw, bytes.raw, (void **)&world->market.raw, error));
    if (market->choices)
        TRY(ops->share(device, market->choices, bytes.choices, (void **)&world->market.choices, error));
    for (int kind = 0; bytes.moves && kind < MOVE_KINDS; kind++)
        TRY(ops->share(device, market->moves[kind], bytes.moves, (void **)&world->market.moves[kind], error));
    TRY(ops->allocate(device, runs * engine->arena.stride, false, (void **)&engine->memory, error));
    TRY(ops->allocate(device, runs * engine->arena.saved, false, (void **)&engine->snapshot, error));
    TRY(ops->allocate(device, runs * RECORD_RING * sizeof(EpochRecord), true, (void **)&world->records, error));
    share_out_runs(engine);
    for (size_t run = 0; run < runs; run++) {
        RunSpec *spec = engine->specs + run;
        size_t member_bytes = (size_t)spec->member_count * sizeof(Member);
        bool alike = run && !memcmp((const void *)spec->members, (const void *)spec[-1].members, member_bytes);
        spec->members_from = alike ? spec[-1].members_from + 1 : 0;
        TRY(engine_copy(engine, (void *)IN_RUN(world, spec, run), spec, sizeof *spec, error));
        TRY(engine_copy(engine, (void *)IN_RUN(world, members, run), spec->members, member_bytes, error));
    }
    return STATUS_OK;
}

static void training_recipe(void *context) {
    Engine *engine = context;
    enqueue_steps(&engine->shop, engine->graph_steps);
}

static void validation_recipe(void *context) { enqueue_validation(&((Engine *)context)->shop); }

static int build(Engine *engine, const Placement *placement, const Market *market, const RunSpec *specs, Error *error) {
    Device *device = &engine->shop.device;
    lay_out(&engine->shop, &engine->arena, placement, &engine->shape);
    engine->specs = malloc((size_t)engine->shape.runs * sizeof *specs);
    if (!engine->specs) return FAIL(error, "out of memory");
    memcpy(engine->specs, specs, (size_t)engine->shape.runs * sizeof *specs);
    TRY(device->ops->open(device, error));
    TRY(take_memory(engine, market, error));

    engine->graph_steps = placement->gpu < 0 ? 1 : MOST_GRAPH_STEPS;
    while (engine->shape.steps_per_epoch % engine->graph_steps) engine->graph_steps--;
    engine->training = (Graph){training_recipe, engine, NULL};
    engine->validation = (Graph){validation_recipe, engine, NULL};
    TRY(device->ops->capture(device, &engine->training, error));
    return device->ops->capture(device, &engine->validation, error);
}

int engine_create(Engine **engine, const Placement *placement, const EngineShape *shape, const Market *market,
                  const RunSpec *specs, Error *error) {
    *engine = NULL;
    TRY(check_fit(placement, shape, market, error));
    Engine *made = calloc(1, sizeof *made);
    if (!made) return FAIL(error, "out of memory");
    made->shape = *shape;
    made->market = market;
    int status = build(made, placement, market, specs, error);
    if (status)
        engine_destroy(made);
    else
        *engine = made;
    return status;
}

void engine_destroy(Engine *engine) {
    if (!engine) return;
    engine->shop.device.ops->close(&engine->shop.device);
    free(engine->specs);
    free(engine);
}

int64_t engine_step(const Engine *engine) { return engine->step; }

int engine_train(Engine *engine, Error *error) {
    Device *device = &engine->shop.device;
    if (engine->step % engine->graph_steps) { // a run that a CPU stopped comes into line a step at a time
        enqueue_steps(&engine->shop, 1);
        engine->step++;
        return device->ops->finish(device, error);
    }
    engine->step += engine->graph_steps;
    return device->ops->launch(device, &engine->training, error);
}

int engine_advance(Engine *engine, Error *error) {
    TRY(engine_train(engine, error));
    if (engine->step % engine->shape.steps_per_epoch) return STATUS_OK;
    return engine->shop.device.ops->launch(&engine->shop.device, &engine->validation, error);
}

int engine_records(Engine *engine, int64_t epoch, EpochRecord *records, Error *error) {
    enum { NAPS_A_CHECK = 2500 };
    Device *device = &engine->shop.device;
    for (int run = 0; run < engine->shape.runs; run++) {
        EpochRecord *record = record_of(&engine->shop.world, run, epoch);
        for (int64_t naps = 1; atomic_load((_Atomic int64_t *)&record->epoch) != epoch; naps++) {
            if (naps % NAPS_A_CHECK == 0) TRY(device->ops->check(device, error));
            system_sleep(2e-4);
        }
        records[run] = *record;
    }
    return STATUS_OK;
}

int engine_busy(Engine *engine, double *elapsed, double *busy, Error *error) {
    return engine->shop.device.ops->busy(&engine->shop.device, elapsed, busy, error);
}
