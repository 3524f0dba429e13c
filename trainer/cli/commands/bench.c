// trainer bench: times whole epochs of the graph that training launches, by the wall clock.
#include "base/system/system.h"
#include "trainer/audit/trial.h"
#include "trainer/cli/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>

enum { WARM_EPOCHS = 2, TIMED_EPOCHS = 7, STAGE_REPEATS = 31 };

typedef struct {
    const char *name, *settings;
    int runs;
} BenchShape;

static const BenchShape SHAPES[] = {
    {"small", "network.width=256 train.envs=256 train.batch=256", 1},
    {"standard", "network.width=256 train.envs=4096 train.batch=4096", 1},
    {"large", "network.width=256 train.envs=16384 train.batch=16384", 1},
    {"sweep", "network.width=256 train.envs=1024 train.batch=1024", 16},
    {"narrow", "network.width=64 train.envs=1024 train.batch=1024", 64},
};

static int ascending(const void *a, const void *b) { return sign_of(*(const double *)a - *(const double *)b); }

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
    qsort(times, TIMED_EPOCHS, sizeof *times, ascending);
    return STATUS_OK;
}

// Of the matrix products in one step, without padding.
static double step_flops(const Engine *engine) {
    const ParameterLayout *layout = &engine->shop.world.net.layout;
    double envs = engine->shape.envs, batch = engine->shape.batch, total = 0;
    for (int index = 0; index < LAYERS; index++) {
        Layer layer = layout->layer[index];
        double forward = index < AUX1 ? envs + 3 * batch : batch,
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

static int report_stages(Engine *engine, const char *shape, double median, Error *error) {
    Device *device = &engine->shop.device;
    int launches = -(device->main.launches + device->side.launches);
    enqueue_step(&engine->shop, true);
    launches += device->main.launches + device->side.launches;
    Timer timers[STAGES];
    TRY(time_stages(engine, timers, error));
    fprintf(stderr, "%s: %d kernels a step, %.4g TFLOP/s; us a stage, each alone:", shape, launches,
            step_flops(engine) / median / 1e6);
    for (Stage stage = 0; stage < STAGES; stage++) {
        qsort(timers[stage].times, STAGE_REPEATS, sizeof(double), ascending);
        fprintf(stderr, " %s %.1f", STAGE_NAMES[stage], timers[stage].times[STAGE_REPEATS / 2]);
    }
    fputc('\n', stderr);
    return STATUS_OK;
}

static int measure(const Trial *trial, const char *shape, bool first, bool *on_gpu, Error *error) {
    Placement placement;
    TRY(settings_place(&trial->settings, &placement, error));
    *on_gpu = placement.gpu >= 0;
    if (first)
        fprintf(stderr, "%s (%s), %s\n", placement.device, placement.name,
                placement.precision != PRECISION_BF16 ? "fp32"
                : placement.hopper                    ? "bf16"
                                                      : "bf16, portable kernels");
    Engine *engine = NULL;
    TRY(trial_engine(trial, &placement, 0, trial->runs, NULL, &engine, error));
    double times[TIMED_EPOCHS];
    int status = time_epochs(engine, times, error);
    if (!status) {
        printf("trainer\t%s\t%.1f\t%.1f\t%.1f\n", shape, times[TIMED_EPOCHS / 2], times[0], times[TIMED_EPOCHS - 1]);
        fflush(stdout);
        status = report_stages(engine, shape, times[TIMED_EPOCHS / 2], error);
    }
    engine_destroy(engine);
    return status;
}

static const BenchShape *find_shape(const char *name) {
    for (int i = 0; i < COUNT_OF(SHAPES); i++)
        if (!strcmp(SHAPES[i].name, name)) return &SHAPES[i];
    return NULL;
}

int command_bench(const Arguments *arguments, Error *error) {
    Words named = arguments->shapes;
    for (int i = 0; i < named.count; i++)
        if (!find_shape(named.items[i]))
            return REFUSE(error, "--shape %s: the shapes are small, standard, large, sweep and narrow", named.items[i]);
    bool on_gpu = true; // unasked, a CPU takes the first shape alone: the others would take it an hour
    for (int i = 0; named.count ? i < named.count : on_gpu && i < COUNT_OF(SHAPES); i++) {
        const BenchShape *shape = named.count ? find_shape(named.items[i]) : &SHAPES[i];
        Trial *trial = NULL;
        TRY(trial_open(&trial, shape->settings, arguments->sets.items, arguments->sets.count, shape->runs, 0, error));
        int status = measure(trial, shape->name, i == 0, &on_gpu, error);
        trial_close(trial);
        TRY(status);
    }
    return STATUS_OK;
}
