// The shapes on which a GPU is held against the CPU oracle.
#include "trainer/audit/audit.h"

typedef enum { CHECK_STAGES, CHECK_TRAINING, CHECK_REPEATS } Check;

typedef struct {
    const char *name;
    Check check;
    bool quick;
    int runs, user_columns;
    bool shaken;
    const char *settings;
} Case;

#define SHORT                                                                                                          \
    "network.width=256 data.bars=6000 train.steps_per_epoch=8 train.replay_steps=5 train.episode_bars=12 "             \
    "fold.min_t=none "                                                                                                 \
    "train.epsilon_steps=8 "
#define COSTLY                                                                                                         \
    "market.lot=10 market.commission=0.002 market.slippage=0.001 market.cost_bps=0.2 market.funding_long=5 "           \
    "market.funding_short=-2 risk.leverage=20 risk.max_drawdown=0.02 "

// The sizes reach every tile, ragged and whole, one split and several, and one wave of blocks and several.
static const Case CASES[] = {
    {"tiny", CHECK_STAGES, false, 1, 0, true, SHORT "train.envs=1 train.batch=1"},
    {"ragged", CHECK_STAGES, true, 2, 70, true, SHORT COSTLY "train.envs=37 train.batch=203"},
    {"middling", CHECK_STAGES, false, 1, 192, true, SHORT "train.envs=999 train.batch=2101 market.allow_short=false"},
    {"tall", CHECK_STAGES, true, 3, 3, true, SHORT "train.envs=130 train.batch=2900"},
    {"widths", CHECK_STAGES, true, 2, 5, true,
     SHORT COSTLY
     "train.envs=70 train.batch=600 network.width=192 network.aux_h1=64 network.aux_h2=320 network.aux_head=64"},
    {"narrow", CHECK_STAGES, true, 3, 16, true,
     SHORT "network.width=64 train.envs=300 train.batch=1100 data.symbols=A,B,C train.policy=sides"},
    {"sizes", CHECK_STAGES, true, 5, 3, true,
     SHORT "network.width=64 train.envs=300 train.batch=1100 data.symbols=A,B,C risk.hedge=market"},
    {"sizes alone", CHECK_STAGES, false, 1, 0, true,
     SHORT "train.policy=sizes train.envs=37 train.batch=203 market.allow_short=false"},
    {"slim", CHECK_STAGES, false, 1, 0, true, SHORT "network.width=128 train.envs=37 train.batch=203"},
    {"slim, tall", CHECK_STAGES, false, 2, 70, true, SHORT "network.width=128 train.envs=999 train.batch=2101"},
    {"widest", CHECK_STAGES, false, 1, 5, true, SHORT "network.width=512 train.envs=70 train.batch=1100"},
    {"default", CHECK_STAGES, false, 1, 0, false, "data.bars=100000"},
    {"odd batch", CHECK_STAGES, false, 1, 0, false, "data.bars=100000 train.batch=4001"},
    {"3 epochs", CHECK_TRAINING, true, 2, 0, false,
     SHORT COSTLY "run.epochs=3 train.steps_per_epoch=32 train.envs=100 train.batch=300"},
    {"basket", CHECK_TRAINING, false, 2, 3, false,
     SHORT COSTLY "run.epochs=3 network.width=64 train.envs=100 train.batch=300 data.symbols=A,B,C "
                  "train.settle_steps=8 train.policy=sides"},
    {"ladder", CHECK_TRAINING, true, 5, 3, false,
     SHORT "run.epochs=3 network.width=64 train.envs=100 train.batch=300 data.symbols=A,B,C risk.hedge=market"},
    {"ladders", CHECK_REPEATS, false, 15, 0, false,
     SHORT "network.width=64 run.epochs=2 train.envs=100 train.batch=2100 data.symbols=A,B,C"},
    {"folded", CHECK_REPEATS, true, 12, 0, false,
     SHORT "network.width=64 run.epochs=2 train.envs=100 train.batch=2100"},
    {"own columns", CHECK_REPEATS, false, 36, 5, false,
     SHORT "network.width=64 run.epochs=2 train.envs=300 train.batch=70 data.builtin_features=false"},
    {"narrow runs", CHECK_REPEATS, false, 40, 9, false,
     SHORT "network.width=64 run.epochs=2 train.envs=1100 train.batch=1000"},
    {"3 runs", CHECK_REPEATS, true, 3, 9, false, SHORT "run.epochs=2 train.envs=200 train.batch=500"},
    {"crowded", CHECK_REPEATS, false, 2, 0, false, SHORT "run.epochs=2 train.envs=5000 train.batch=9000"},
    {"16 runs", CHECK_REPEATS, false, 16, 0, false,
     SHORT "run.epochs=2 train.steps_per_epoch=32 train.envs=1100 train.batch=1000"},
};

// In fp32, in bf16, and on Hopper with the portable bf16 kernels too.
static int check_paths(const Case *which, const Trial *trial, const char *device, AuditTable *table, Error *error) {
    Placement best;
    TRY(engine_place(&best, device, PRECISION_AUTO, 0, settings_net(&trial->settings), error));
    int paths = best.precision != PRECISION_BF16 || which->check == CHECK_TRAINING ? 1
                : best.hopper && which->check == CHECK_STAGES                      ? 3
                                                                                   : 2;
    for (int path = 0; path < paths; path++) {
        Placement subject = best;
        subject.precision = path ? PRECISION_BF16 : PRECISION_FP32;
        subject.hopper = best.hopper && path < 2;
        table->trial = which->name;
        table->path = !path ? "fp32" : subject.hopper ? "bf16" : "bf16 portable";
        if (which->check == CHECK_STAGES) TRY(audit_after_epoch(trial, &subject, which->shaken, table, error));
        if (which->check == CHECK_TRAINING) TRY(audit_training(trial, &subject, table, error));
        if (which->check == CHECK_REPEATS) TRY(audit_repeats(trial, &subject, table, error));
    }
    return STATUS_OK;
}

int audit_device(const char *device, bool quick, Listener listener, Error *error) {
    Settings settings;
    char assignment[160];
    snprintf(assignment, sizeof assignment, "run.device=%s", device);
    settings_default(&settings);
    if (strncmp(device, "cuda", 4) != 0 || settings_assign(&settings, assignment, error))
        return REFUSE(error, "--device %s: the audit takes cuda or cuda:N", device);
    Placement placement;
    if (settings_place(&settings, &placement, error)) {
        error_prefix(error, "the audit is skipped");
        return STATUS_SKIPPED;
    }
    tell(listener, TOLD_RESULT, "%s (%s) against the CPU (%s): %s", placement.device, placement.name,
         oracle_placement().name, placement.why);
    AuditTable table = {.listener = listener};
    for (const Case *which = CASES; which < CASES + COUNT_OF(CASES); which++) {
        if (quick && !which->quick) continue;
        Trial *trial = NULL;
        int status = trial_open(&trial, which->settings, NULL, 0, which->runs, which->user_columns, error);
        if (!status) status = check_paths(which, trial, device, &table, error);
        trial_close(trial);
        if (status) error_prefix(error, "%s, %s", which->name, table.path ? table.path : "fp32");
        TRY(status);
    }
    tell(listener, TOLD_RESULT, "%d passed, %d failed", table.passed, table.failed);
    return table.failed ? FAIL(error, "the GPU disagrees with the CPU in %d checks", table.failed) : STATUS_OK;
}
