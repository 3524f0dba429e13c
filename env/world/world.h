// The markets that a batch of runs trains in: the envs' accounts, the replay ring and the validation segments.
#pragma once
#include "env/world/record.h"
#include "env/world/replay_row.h"
#include "env/world/run_spec.h"
#include "isv/stage.h"
#include "kernels/net/net.h"
BEGIN_C

enum { RECORD_RING = 16 };

// One stretch of the validation range, traded from flat.
typedef struct {
    Account account;
    int64_t member;
    Range closes; // the bars whose closes open and end it
    int64_t bar;  // whose close decides next
    int64_t trades;
    double exposure; // summed over bars
    double earned;   // by the value of holding: positions times moves, less fees, in typical moves
} Segment;

typedef struct {
    size_t stride;
    bool sizes; // the policy is the value of holding, which needs no replay
    int64_t replay_steps;
    int uncounted;                   // 1 in a copy that observes before the produce stage has counted the step
    int segment_count, segment_bars; // the most that a run has; and of the longest
    int bars_a_pass;                 // that a segment trades, and its neighbouring rows of PASS_VALIDATE
    Market market;
    Net net;
    Producers producers;
    const RunSpec *spec;
    const Member *members; // [member_count]
    int member_count;

    struct { // [envs]
#define X(type, array_type, name) type *name;
        ACCOUNT_FIELDS(X)
#undef X
    } accounts;
    int32_t *bar; // [envs]: whose close decides next
    float *seen;  // [envs][ACCOUNT_FEATURES], as last observed

    ReplayRow *replay; // [replay_steps][envs]

    Segment *segments;
    int64_t *best_epoch;
    double *best_figures; // its validation_return and validation_t
    double *champion;     // the highest validation_return so far, and its variance
    Isv *best_isv;
    EpochRecord *records; // [RECORD_RING][runs], in mapped memory
} World;

typedef struct {
    // Writes the inputs of the next step's passes, and its batch's lessons.
    void (*observe)(Queue *queue, const World *world);
    // Every env acts on PASS_ACT's values. The `priming` round comes before the first step.
    void (*collect)(Queue *queue, const World *world, bool priming);
    // Every segment starts, or acts on PASS_VALIDATE's values; then it writes that pass's next inputs.
    void (*trade_segments)(Queue *queue, const World *world, bool starting);
    // Scores the segments, keeps the policy if it is the best so far, and publishes the epoch's record.
    void (*judge)(Queue *queue, const World *world);
} WorldStages;

extern const WorldStages CPU_WORLD, CUDA_WORLD;

int64_t world_replay_rows(const World *world);
// Adds the world's own buffers, once the sizes in it are set.
void world_plan(World *world, Arena *arena);
// Points the parts at each other's buffers, once the arena is bound.
void world_connect(World *world, size_t stride);
// Appends those arrays of a new run's state that are not all zeros. `choices` are the market's, on the host.
int world_begin(const World *world, const RunSpec *spec, const int32_t *choices, ArrayList *arrays, Error *error);
// Refuses a saved state whose indices would reach outside the run's training ranges.
int world_check(const World *world, const RunSpec *spec, int64_t step, const ArrayList *arrays, Error *error);

END_C
