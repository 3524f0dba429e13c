// The ISV: a small vector of named values that producers write, and the market and the learner read.
#pragma once
#include "base/arrays.h"
#include "kernels/net/shape.h"
BEGIN_C

typedef enum {
    EACH_STEP,    // produced after every step
    EACH_EPOCH,   // produced at an epoch's end
    FROM_SETTING, // holds a setting
    MIRRORED,     // always -2 times the slot before it
} Cadence;

#define WIENER 0.0 // in place of a rate: it follows from how much the slot's target moves
#define NO_BOUND 1e30

// X(constant, name, id, cold value, low, high, rate, cadence)
#define ISV_SLOTS(X)                                                                                                   \
    X(AUX_ACCURACY, "aux_accuracy", 373, 0.5, 0, 1, 0.05, EACH_STEP)                                                   \
    X(HOLD_RATE_TARGET, "hold_rate_target", 381, 0.2, 0, 1, 1, FROM_SETTING)                                           \
    X(HOLD_RATE, "hold_rate", 382, 0, 0, 1, 0.05, EACH_STEP)                                                           \
    X(AUX_RMS, "aux_rms", 449, 0, 0, NO_BOUND, 0.05, EACH_STEP)                                                        \
    X(AUX_HORIZON, "aux_horizon", 450, 60, 1, 240, 0.01, EACH_EPOCH)                                                   \
    X(WIN_HOLD, "win_hold", 451, 0, 0, NO_BOUND, 0.05, EACH_EPOCH)                                                     \
    X(REWARD_POS_CAP, "reward_pos_cap", 452, 5, 1, 50, 0.01, EACH_EPOCH)                                               \
    X(REWARD_NEG_CAP, "reward_neg_cap", 453, -10, -100, -2, 1, MIRRORED)                                               \
    X(KELLY_WINS, "kelly_wins", 454, 2, 0.5, 100, 0.005, EACH_EPOCH)                                                   \
    X(KELLY_LOSSES, "kelly_losses", 455, 2, 0.5, 100, 0.005, EACH_EPOCH)                                               \
    X(KELLY_SUM_WINS, "kelly_sum_wins", 456, 0.01, 0.001, 1, 0.005, EACH_EPOCH)                                        \
    X(KELLY_SUM_LOSSES, "kelly_sum_losses", 457, 0.01, 0.001, 1, 0.005, EACH_EPOCH)                                    \
    X(DD_FLOOR, "dd_floor", 458, 0.25, 0.1, 0.5, 0.01, EACH_EPOCH)                                                     \
    X(HOLD_TEMPERATURE, "hold_temperature", 460, 50, 5, 50, WIENER, EACH_EPOCH)                                        \
    X(HOLD_POS_CAP, "hold_pos_cap", 483, 5, 0.5, 50, WIENER, EACH_EPOCH)                                               \
    X(HOLD_NEG_CAP, "hold_neg_cap", 484, -10, -100, -1, 1, MIRRORED)                                                   \
    X(LEARNING_RATE, "learning_rate", 490, 0, 0, NO_BOUND, 1, EACH_STEP)                                               \
    X(TARGET_RATE, "target_rate", 491, 0, 0, 1, 1, EACH_STEP)                                                          \
    X(INPUT_PENALTY, "input_penalty", 492, 0, 0, 100, 1, EACH_STEP)                                                    \
    X(INPUTS_ALIVE, "inputs_alive", 493, 0, 0, MOST_INPUTS, 1, EACH_STEP)                                              \
    X(HOLDING_CHARGE, "holding_charge", 494, 0, 0, 10, 1, EACH_STEP)                                                   \
    X(ENTRY_RATE, "entry_rate", 495, 0, 0, 1, 0.01, EACH_STEP)

typedef enum {
#define X(constant, ...) ISV_##constant,
    ISV_SLOTS(X)
#undef X
        ISV_COUNT
} SlotIndex;

typedef struct {
    const char *name;
    int id;
    double cold, low, high, rate;
    Cadence cadence;
} SlotInfo;

RULE SlotInfo slot_info(int slot) {
    switch (slot) {
#define X(constant, ...)                                                                                               \
    case ISV_##constant: {                                                                                             \
        SlotInfo info = {__VA_ARGS__};                                                                                 \
        return info;                                                                                                   \
    }
    default:
        ISV_SLOTS(X)
#undef X
    }
}

typedef struct {
    double value;
    double target, alpha; // of the latest observation; the target before clamping
    int64_t n;            // observations so far: the only meaning of "no data yet"
    double target_mean, target_m2, diff_mean, diff_m2, prev_target; // Welford's sums, where the rate is WIENER
} Slot;

typedef struct {
    Slot slot[ISV_COUNT];
} Isv;

// The inputs that the penalty treats alike. The sides, whether the account is long or short, are exempt from it.
// More is asked of the doubted: the account's inputs, and memory that shows nothing of its own.
typedef enum { FAMILY_BUILTIN, FAMILY_USER, FAMILY_DOUBTED, FAMILIES, FAMILY_EXEMPT = FAMILIES } Family;

// What the learner's controllers steer by; isv/learner.h has their formulas.
typedef struct {
    double learning_rate, least_rate, tau;
    double settle_steps; // 0 where nothing settles
    double threshold;    // the t that an input must reach to earn weights; 0 for no penalty
    double batch_share;  // the batch over the training bars
    double holding_charge;
    int32_t family_size[FAMILIES];
    uint8_t family[MOST_INPUTS];
    float asked[MOST_INPUTS]; // of each input, as a multiple of the threshold
} LearnerSettings;

typedef struct {
    double hold_rate_target;
    double pin[ISV_COUNT];
    bool pinned[ISV_COUNT];
    bool warm_start;
    LearnerSettings learner;
} IsvSettings;

// By name or by id; -1 where there is none.
int isv_find(const char *name_or_id);
// Refuses a value out of bounds. A cap and its mirror are pinned together, and pins that disagree are refused.
int isv_pin(IsvSettings *settings, int slot, double value, Error *error);
// Every slot cold, or at its pin.
void isv_start(Isv *isv, const IsvSettings *settings);

// The trace: for each slot NAME, NAME.target, NAME.alpha and NAME.n, then a Wiener slot's five sums.
int isv_column_count(void);
void isv_column_name(int column, char name[64]);
double isv_column_value(const Isv *isv, int column);

// One float64 scalar a column, as GROUP/COLUMN, so that files outlive changes to the table. A slot that the arrays do
// not have is cold.
int isv_export(const Isv *isv, const char *group, ArrayList *arrays, Error *error);
int isv_import(Isv *isv, const char *group, const ArrayList *arrays, Error *error);

END_C
