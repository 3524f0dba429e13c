#include "trainer/audit/bench.h"

#include "base/system/system.h"
#include "trainer/audit/trial.h"
#include <stdlib.h>

enum { WARM_EPOCHS = 2, TIMED_EPOCHS = 7, STAGE_REPEATS = 31 };

typedef struct {
    const char *name, *settings;
    int runs;
} BenchShape;

// The DQN on 64 inputs, which is the step that the peers take.
#define PEERS_STEP "train.policy=sides data.memory=false "

static const BenchShape SHAPES[] = {
    {"small", PEERS_STEP "network.width=256 train.envs=256 train.batch=256", 1},
    {"standard", PEERS_STEP "network.width=256 train.envs=4096 train.batch=4096", 1},
    {"large", PEERS_STEP "network.width=256 train.envs=16384 train.batch=16384", 1},
    {"sweep", PEERS_STEP "network.width=256 train.envs=1024 train.batch=1024", 16},
    {"narrow", PEERS_STEP "network.width=64 train.envs=1024 train.batch=1024", 64},
    {"default", PEERS_STEP "network.width=64 train.envs=4096 train.batch=4096", 1},
    {"ladder", "train.policy=sizes", 5},
};

// Microseconds a step of each timed epoch, in ascending order.
static int time_epochs(Engine *engine, double times[TIMED_EPOCHS], Error *error) {
    Device *device = &engine->shop.device;
    int64_t steps = engine->shape.steps_per_epoch;
    for (int epoch = -WARM_EPOCHS; epoch < TIMED_EPOCHS; epoch++) {
        double start = system_seconds();
        for (int64_t end = engine->step + steps; engine->step < end;) TRY(engine_train(engine, error));
        TRY(device->ops->finish(device, error));
        if (epoch >= 0) times[epoch] = (system_seconds() - start) * 1e6 / (double)steps;
    }
    qsort(times, TIMED_EPOCHS, sizeof *times, ascending_doubles);
    return STATUS_OK;
}

// Of the matrix products in one step, without padding.
static double step_flops(const Engine *engine) {
    const ParameterLayout *layout = &engine->shop.world.net.layout;
    double envs = engine->shape.envs, batch = engine->shape.batch, total = 0;
    for (int index = 0; index < LAYERS; index++) {
        Layer layer = layout->layer[index];
        double forward = index < AUX1 ? envs + (engine->shape.sizes ? 2 : 3) * batch : batch,
               backward = index == ENCODER || index == AUX1 ? 0 : batch;
        total += 2.0 * (index == ENCODER ? layout->shape.inputs : layer.in) * layer.out * (forward + backward + batch);
    }
    return total * engine->shape.runs;
}

typedef struct {
    Workshop *shop;
    Stage stage;
    Graph graph;
    double times[STAGE_REPEATS];
} Timer;

static void enqueue_timed_stage(void *context) {
    const Timer *timer = context;
    enqueue_stage(timer->shop, timer->stage, &timer->shop->device.main);
}

// Takes some steps with each stage in a graph of its own, which the device times.
static int time_stages(Engine *engine, Timer timers[STAGES], Error *error) {
    Device *device = &engine->shop.device;
    for (Stage stage = 0; stage < STAGES; stage++) {
        timers[stage] = (Timer){&engine->shop, stage, {enqueue_timed_stage, timers + stage, NULL}, {0}};
        TRY(device->ops->capture(device, &timers[stage].graph, error));
    }
    double elapsed = 0, before = 0, busy = 0;
    TRY(engine_busy(engine, &elapsed, &before, error));
    for (int repeat = 0; repeat < STAGE_REPEATS; repeat++)
        for (Timer *timer = timers; timer < timers + STAGES; timer++) {
            TRY(device->ops->launch(device, &timer->graph, error));
            TRY(device->ops->finish(device, error));
            TRY(engine_busy(engine, &elapsed, &busy, error));
            timer->times[repeat] = (busy - before) * 1e6;
            before = busy;
        }
    return STATUS_OK;
}

static int count_launches(const Device *device) {
    int launches = 0;
    for (const Lane *lane = device->lanes; lane < device->lanes + MOST_LANES; lane++)
        launches += lane->main.launches + lane->side.launches;
    return launches;
}

static int report_stages(Engine *engine, const char *shape, double median, Listener listener, Error *error) {
    int launches = -count_launches(&engine->shop.device);
    enqueue_steps(&engine->shop, 1);
    launches += count_launches(&engine->shop.device);
    Timer timers[STAGES];
    TRY(time_stages(engine, timers, error));
    Text line = {0};
    text_printf(&line, "%s: %d kernels a step, %.4g TFLOP/s; us a stage, each alone:", shape, launches,
                step_flops(engine) / median / 1e6);
    for (Stage stage = 0; stage < STAGES; stage++) {
        qsort(timers[stage].times, STAGE_REPEATS, sizeof(double), ascending_doubles);
        text_printf(&line, " %s %.1f", STAGE_NAMES[stage], timers[stage].times[STAGE_REPEATS / 2]);
    }
    int status = text_check(&line, error);
    if (!status) tell(listener, TOLD_NOTE, "%s", line.data);
    text_free(&line);
    return status;
}

static int measure(const Trial *trial, const char *shape, bool first, bool *on_gpu, Listener listener, Error *error) {
    Placement placement;
    TRY(settings_place(&trial->settings, &placement, error));
    *on_gpu = placement.gpu >= 0;
    if (first)
        tell(listener, TOLD_NOTE, "%s (%s), %s", placement.device, placement.name,
             placement.precision != PRECISION_BF16 ? "fp32"
             : placement.hopper                    ? "bf16"
                                                   : "bf16, portable kernels");
    Engine *engine = NULL;
    TRY(trial_engine(trial, &placement, 0, trial->runs, NULL, &engine, error));
    double times[TIMED_EPOCHS];
    int status = time_epochs(engine, times, error);
    if (!status) {
        tell(listener, TOLD_RESULT, "trainer\t%s\t%.1f\t%.1f\t%.1f", shape, times[TIMED_EPOCHS / 2], times[0],
             times[TIMED_EPOCHS - 1]);
        status = report_stages(engine, shape, times[TIMED_EPOCHS / 2], listener, error);
    }
    engine_destroy(engine);
    return status;
}

static const BenchShape *find_shape(const char *name) {
    for (int i = 0; i < COUNT_OF(SHAPES); i++)
        if (!strcmp(SHAPES[i].name, name)) return &SHAPES[i];
    return NULL;
}

int bench_shapes(const BenchRequest *request, Error *error) {
    for (int i = 0; i < request->shape_count; i++)
        if (!find_shape(request->shapes[i]))
            return REFUSE(error, "--shape %s: the shapes are small, standard, large, sweep, narrow, default and ladder",
                          request->shapes[i]);
    bool on_gpu = true; // unasked, a CPU takes the first shape alone: the others would take it an hour
    for (int i = 0; request->shape_count ? i < request->shape_count : on_gpu && i < COUNT_OF(SHAPES); i++) {
        const BenchShape *shape = request->shape_count ? find_shape(request->shapes[i]) : &SHAPES[i];
        Trial *trial = NULL;
        TRY(trial_open(&trial, shape->settings, request->assignments, request->assignment_count, shape->runs, 0,
                       error));
        int status = measure(trial, shape->name, i == 0, &on_gpu, request->listener, error);
        trial_close(trial);
        TRY(status);
    }
    return STATUS_OK;
}
