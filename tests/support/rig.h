// One run on a CPU engine, which a test takes stage by stage. On the CPU its buffers are plain memory.
#pragma once
#include "kernels/maths/random.h"
#include "tests/support/near.h"
#include "trainer/audit/audit.h"

#include <stdlib.h>

#define NARROW "data.bars=1500 network.width=64 network.aux_h1=64 network.aux_h2=64 network.aux_head=64 "

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        Error error;                                                                                                   \
        if (call) fail_msg("%s: %s", #call, error.text);                                                               \
    } while (0)

typedef struct {
    Trial *trial;
    Engine *engine;
    World *world;
    Net *net;
} Rig;

static inline Placement one_cpu_thread(void) {
    return (Placement){.gpu = -1, .precision = PRECISION_FP32, .threads = 1};
}

static inline Trial *open_trial(const char *settings, int runs, int user_columns) {
    Trial *trial = NULL;
    assert_ok(trial_open(&trial, settings, NULL, 0, runs, user_columns, &error));
    return trial;
}

// Gives one run of a trial on one instrument other ranges or rules. They last until the next call for that run.
static inline void give_member(Trial *trial, int run, Member member) {
    static Member members[MOST_TRIAL_RUNS];
    members[run] = member;
    spec_take_members(&trial->specs[run], &members[run], 1,
                      (Range){members[run].train.begin, members[run].train.end - 1});
}

static inline void train_on(Trial *trial, Range bars) {
    Member member = *trial->specs->members;
    member.train = bars;
    give_member(trial, 0, member);
}

// Takes over the trial, and collects the round that comes before the first step.
static inline Rig rig_start(Trial *trial) {
    Rig rig = {.trial = trial};
    Placement placement = one_cpu_thread();
    assert_ok(trial_engine(trial, &placement, 0, trial->runs, NULL, &rig.engine, &error));
    rig.world = &rig.engine->shop.world;
    rig.net = &rig.world->net;
    return rig;
}

static inline Rig rig_open(const char *settings) { return rig_start(open_trial(settings, 1, 0)); }
static inline void rig_close(Rig rig) {
    engine_destroy(rig.engine);
    trial_close(rig.trial);
}

static inline void rig_stages(Rig rig, Stage first, Stage last) {
    Workshop *shop = &rig.engine->shop;
    for (Stage stage = first; stage <= last; stage++) enqueue_stage(shop, stage, &shop->device.main);
}

// Whole steps, without validation.
static inline void rig_steps(Rig rig, int steps) {
    for (int step = 0; step < steps; step++) assert_ok(engine_train(rig.engine, &error));
}

// Uniform in [-1, 1).
static inline double noise(int stream, int64_t index) {
    return 2 * unit_interval(roll_dice(0, stream, (uint32_t)index, FOR_CHECKS).first) - 1;
}

static inline int tensor_size(Tensor tensor) { return (int)most(tensor.inputs, 1) * tensor.outputs; }

// Where the flat parameters have a tensor's element, numbered as in a file.
static inline int tensor_place(Tensor tensor, int element) {
    return tensor.offset + element % tensor.outputs * tensor.stride + element / tensor.outputs;
}

static inline float *copy_of(const float *numbers, int count) {
    float *copy = malloc((size_t)count * sizeof *copy);
    assert_non_null(copy);
    return memcpy(copy, numbers, (size_t)count * sizeof *copy);
}

// A new network has biases of 0, gains of 1 and a target equal to itself, which would hide mistakes. Tensor t becomes
// noise of stream t, and its target differs from it by noise of stream TENSORS + t.
static inline void rig_scramble(Rig rig) {
    for (int index = 0; index < TENSORS; index++) {
        Tensor tensor = layout_tensor(&rig.net->layout, index);
        double size = tensor.inputs ? 1.5 / sqrt(tensor.inputs) : 0.3, centre = !strcmp(tensor.name, "norm.gain");
        for (int i = 0; i < tensor_size(tensor); i++) {
            double weight = centre + size * noise(index, i);
            rig.net->weights[tensor_place(tensor, i)] = (float)weight;
            if (index < Q_TENSORS)
                rig.net->target[tensor_place(tensor, i)] = (float)(weight + size / 2 * noise(TENSORS + index, i));
        }
    }
}
