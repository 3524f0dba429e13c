// Trains a batch of runs of one shape on one device. Each run's bits are those that it would have alone.
//
// On a GPU the calls that advance training only enqueue work. One thread makes them; others may wait for records
// and drain snapshots meanwhile. On the CPU the work is done when the call returns.
#pragma once
#include "env/world/record.h"
#include "env/world/run_spec.h"

typedef enum { PRECISION_AUTO, PRECISION_FP32, PRECISION_BF16 } Precision;

typedef struct {
    int gpu;             // the CUDA device, or -1 for the CPU
    Precision precision; // never PRECISION_AUTO
    int threads;         // on the CPU
    bool hopper;         // bf16 may use wgmma; TRAINER_KERNELS=portable in the environment forbids it
    char device[16];     // "cpu" or "cuda:N"
    char name[256];      // the card, or the CPU's instruction set
    char why[512];       // what `auto` chose and why; empty where nothing was left to choose
} Placement;

// `device` is auto, cpu, cuda or cuda:N, and `threads` 0 for all. Fails, with the cause, where what is asked for by
// name cannot be had.
int engine_place(Placement *placement, const char *device, Precision precision, int threads, NetShape net,
                 Error *error);
// Lines for `trainer info`: the back ends and architectures built in, and the devices found.
void engine_describe(char *text, size_t size);

typedef struct {
    NetShape net;
    bool sizes; // the policy is the value of holding
    int runs, envs, batch;
    int64_t replay_steps, steps_per_epoch;
    int members;
    int64_t segments, segment_bars; // of validation: the most that a run has, and the longest
} EngineShape;

// Makes the shape hold that run's validation too.
void engine_shape_fit(EngineShape *shape, const RunSpec *spec);

// Bytes on the device. An engine takes market + runs * (run + snapshot).
typedef struct {
    size_t market, run, snapshot;
    size_t available; // free there now
} MemoryPlan;

int engine_plan(MemoryPlan *plan, const Placement *placement, const EngineShape *shape, const Market *market,
                Error *error);

typedef struct Engine Engine;

// Takes all the memory, or refuses with the figures. `specs` has shape->runs entries; `market` must outlive the engine.
int engine_create(Engine **engine, const Placement *placement, const EngineShape *shape, const Market *market,
                  const RunSpec *specs, Error *error);
void engine_destroy(Engine *engine);

// Brings every run to its first step or, where `saved` is not NULL, run r to the state that engine_export left in
// saved[r]. Those must all be of one step; arrays of other names are passed over, and wrong ones refused.
int engine_start(Engine *engine, const ArrayList *saved, Error *error);
// Steps enqueued so far, those before a resume included.
int64_t engine_step(const Engine *engine);

// Enqueues the next few steps: one graph launch, or one step on the CPU, never past the end of an epoch. The last
// call of an epoch also enqueues validation and the epoch's record. Stay within ENGINE_RING epochs of the last
// record read.
enum { ENGINE_RING = 8 };
int engine_advance(Engine *engine, Error *error);
// Waits for an epoch (from 1) that has been enqueued whole, and copies out a record for each run. It reads mapped
// memory, and calls on CUDA only to learn whether a long wait is a failure.
int engine_records(Engine *engine, int64_t epoch, EpochRecord *records, Error *error);

// Enqueues a copy of all state, which training then leaves alone. The snapshot before must be done with.
int engine_snapshot(Engine *engine, Error *error);
// Waits for the snapshot, and appends one run's part of it. Any thread may call this, several at once.
//   weights/..., target/..., adam_m/..., adam_v/...   tensors such as encoder.w, as float32 [inputs][outputs]
//   isv/...                                           as isv_export writes it
//   best/weights/..., best/isv/...                    the best epoch's target network and ISV
//   state/step (an int64 scalar), and the rest of state/..., env/... and replay/...
// A run with a fault gives it in `fault` and appends nothing.
int engine_export(Engine *engine, int run, ArrayList *arrays, Fault *fault, Error *error);
// Such as "the Q loss is not finite at step 312".
void fault_describe(Fault fault, Error *error);

// Seconds from the first step's start to the latest epoch's end, and those of them in which the device had work.
int engine_busy(Engine *engine, double *elapsed, double *busy, Error *error);
