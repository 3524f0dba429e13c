// The training step and validation, described once over a back end's table of stages.
#pragma once
#include "env/world/world.h"

typedef struct {
    const DeviceOps *device;
    const NetStages *net;
    const WorldStages *world;
    void (*produce)(Queue *queue, const Producers *producers);
} Backend;

// A back end at work on one world.
typedef struct {
    Backend backend;
    Device device;
    World world;
    int lanes;
    World shares[MOST_LANES]; // the world with only the runs of each lane
} Workshop;

// Makes all that follows from a state just loaded. A `fresh` one also collects its first round.
void enqueue_start(Workshop *shop, bool fresh);
// Only the last of them may end an epoch.
void enqueue_steps(Workshop *shop, int count);
void enqueue_validation(Workshop *shop);

// The same step, cut into its stages in an order that one queue can run, for the audit and the benchmark.
typedef enum {
    STAGE_FORWARD,
    STAGE_COLLECT,
    STAGE_BACKWARD,
    STAGE_GRADIENTS,
    STAGE_UPDATE,
    STAGE_PRODUCE,
    STAGE_OBSERVE,
    STAGES
} Stage;
extern const char *const STAGE_NAMES[STAGES];
void enqueue_stage(Workshop *shop, Stage stage, Queue *queue);
