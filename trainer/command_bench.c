// trainer bench: times whole epochs of the graph that training launches, by the wall clock.
#include "kernels/system.h"
#include "trainer/commands.h"
#include "trainer/trial.h"

#include <stdlib.h>

enum { WARM_EPOCHS = 2, TIMED_EPOCHS = 7, STAGE_REPEATS = 16 };

typedef struct {
    const char *name, *settings;
    int runs;
} BenchShape;

static const BenchShape SHAPES[] = {
    {"small", "train.envs=256 train.batch=256", 1},
    {"standard", "train.envs=4096 train.batch=4096", 1},
    {"large", "train.envs=16384 train.batch=16384", 1},
    {"sweep", "train.envs=1024 train.batch=1024", 16},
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
    const Layout *layout = &engine->shop.world.net.layout;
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
    Stage last;
} Prefix;

static void enqueue_prefix(void *context) {
    const Prefix *prefix = context;
    for (int repeat = 0; repeat < STAGE_REPEATS; repeat++)
        for (Stage stage = 0; stage <= prefix->last; stage++)
            enqueue_stage(prefix->shop, stage, &prefix->shop->device.main);
}

// Microseconds for the stages up to `last` in one queue: the least of a few tries.
static int time_prefix(Engine *engine, Stage last, double *time, Error *error) {
    Device *device = &engine->shop.device;
    Prefix prefix = {&engine->shop, last};
    Graph graph = {enqueue_prefix, &prefix, NULL};
    int launches = device->index < 0 ? 1 : 8;
    TRY(device->ops->capture(device, &graph, error));
    *time = INFINITY;
    for (int attempt = 0; attempt < 3; attempt++) {
        double start = system_seconds();
        for (int i = 0; i < launches; i++) TRY(device->ops->launch(device, &graph, error));
        TRY(device->ops->finish(device, error));
        *time = min_of(*time, (system_seconds() - start) * 1e6 / (launches * STAGE_REPEATS));
    }
    return STATUS_OK;
}

// A stage's time is what it adds to the stages before it, so that it meets the caches as they leave them.
static int report_stages(Engine *engine, const char *shape, double median, Error *error) {
    Device *device = &engine->shop.device;
    int launches = -(device->main.launches + device->side.launches);
    enqueue_step(&engine->shop, true);
    launches += device->main.launches + device->side.launches;
    fprintf(stderr, "%s: %d kernels a step, %.4g TFLOP/s; us a stage, in one queue:", shape, launches,
            step_flops(engine) / median / 1e6);
    double before = 0, time = 0;
    for (Stage stage = 0; stage < STAGES; stage++, before = time) {
        TRY(time_prefix(engine, stage, &time, error));
        fprintf(stderr, " %s %.1f", STAGE_NAMES[stage], time - before);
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
            return REFUSE(error, "--shape %s: the shapes are small, standard, large and sweep", named.items[i]);
    bool on_gpu = true; // unasked, a CPU takes the first shape alone: the others would take it an hour
    for (int i = 0; named.count ? i < named.count : on_gpu && i < COUNT_OF(SHAPES); i++) {
        const BenchShape *shape = named.count ? find_shape(named.items[i]) : &SHAPES[i];
        Trial *trial = NULL;
        TRY(trial_open(&trial, shape->settings, arguments->sets.items, arguments->sets.count, shape->runs, 0, error));
        if (getenv("X_VARIANTS")) { // XXX
            char *all = strdup(getenv("X_VARIANTS")), *s1, *s2;
            for (char *v = strtok_r(all, " ", &s1); v; v = strtok_r(NULL, " ", &s1)) {
                char *names[16]; int n = 0; printf("%s %s ", shape->name, v);
                for (char *w = strtok_r(strdup(v), ",", &s2); w; w = strtok_r(NULL, ",", &s2)) {
                    char *name = names[n++] = malloc(64), *eq = strchr(w, '='); if (eq) *eq = 0;
                    sprintf(name, "X_%s", w); setenv(name, eq ? eq + 1 : "1", 1);
                }
                Placement p; Engine *e; double t[TIMED_EPOCHS];
                TRY(settings_place(&trial->settings, &p, error));
                TRY(trial_engine(trial, &p, 0, trial->runs, NULL, &e, error));
                TRY(time_epochs(e, t, error)); printf("%.1f\n", t[3]); fflush(stdout); engine_destroy(e);
                while (n) unsetenv(names[--n]);
            }
            continue;
        } // XXX
        int status = measure(trial, shape->name, i == 0, &on_gpu, error);
        trial_close(trial);
        TRY(status);
    }
    return STATUS_OK;
}
