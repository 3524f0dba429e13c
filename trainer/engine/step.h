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
    bool producing; // the side queue still has the step before in hand
} Workshop;

// Makes all that follows from a state just loaded. A `fresh` one also collects its first round.
void enqueue_start(Workshop *shop, bool fresh);
// Steps come in rows, of which only the `last` may end an epoch.
void enqueue_step(Workshop *shop, bool last);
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
