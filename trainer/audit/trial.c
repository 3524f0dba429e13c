#include "trainer/audit/trial.h"

#include "kernels/maths/random.h"

#include <stdlib.h>

static int assign_words(Settings *settings, const char *words, Error *error) {
    while (*words) {
        char word[128];
        size_t length = strcspn(words, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        TRY(settings_assign(settings, word, error));
        words += length + (words[length] == ' ');
    }
    return STATUS_OK;
}

static int roughen(Market *market, int user_columns, Scaling *scaling, Error *error) {
    free(market->raw);
    market->user = user_columns;
    market->raw = malloc((size_t)market->bars * (size_t)user_columns * sizeof *market->raw);
    if (!market->raw) return FAIL(error, "out of memory");
    for (int column = 0; column < user_columns; column++) {
        scaling->mean[column] = column;
        scaling->deviation[column] = 1 + column % 3;
        for (int64_t bar = 0; bar < market->bars; bar++)
            market->raw[bar * user_columns + column] =
                column + 2 * standard_normal(roll_dice(0, bar, (uint32_t)column, FOR_CHECKS));
    }
    for (int64_t bar = 0; bar < market->bars; bar++) {
        market->quotes[bar].roll = bar % 97 == 50;
        market->quotes[bar].shut = bar % 61 > 56;
    }
    return STATUS_OK;
}

static int prepare(Trial *trial, const char *assignments, const char *const *more, int more_count, int user_columns,
                   Error *error) {
    Settings *settings = &trial->settings;
    settings_default(settings);
    TRY(settings_assign(settings, "data.synthetic=trend", error));
    TRY(assign_words(settings, assignments, error));
    for (int i = 0; i < more_count; i++) TRY(settings_assign(settings, more[i], error));
    TRY(settings_check(settings, error));
    TRY(dataset_load(settings, &trial->dataset, error));
    TRY(fold_prepare(settings, &trial->dataset, &trial->fold, error));
    if (user_columns) TRY(roughen(&trial->dataset.market, user_columns, &trial->fold.spec.scaling, error));
    for (int run = 0; run < trial->runs; run++) {
        trial->specs[run] = trial->fold.spec;
        trial->specs[run].seed += (uint64_t)run;
    }
    return STATUS_OK;
}

int trial_open(Trial **trial, const char *assignments, const char *const *more, int more_count, int runs,
               int user_columns, Error *error) {
    *trial = calloc(1, sizeof **trial);
    if (!*trial) return FAIL(error, "out of memory");
    (*trial)->runs = runs;
    int status = prepare(*trial, assignments, more, more_count, user_columns, error);
    if (status) {
        trial_close(*trial);
        *trial = NULL;
    }
    return status;
}

void trial_close(Trial *trial) {
    if (trial) dataset_free(&trial->dataset);
    free(trial);
}

NetShape trial_net(const Trial *trial) {
    NetShape net = settings_net(&trial->settings);
    net.inputs = observation_columns(&trial->dataset.market);
    return net;
}

int trial_engine(const Trial *trial, const Placement *placement, int first, int runs, const ArrayList *saved,
                 Engine **engine, Error *error) {
    Range validation = trial->fold.spec.validation;
    EngineShape shape = settings_engine_shape(&trial->settings, runs, validation.end - validation.begin);
    shape.net = trial_net(trial);
    TRY(engine_create(engine, placement, &shape, &trial->dataset.market, trial->specs + first, error));
    int status = engine_start(*engine, saved, error);
    if (status) {
        engine_destroy(*engine);
        *engine = NULL;
    }
    return status;
}

int trial_train(Engine *engine, int64_t step, Error *error) {
    while (engine_step(engine) < step) TRY(engine_advance(engine, error));
    return engine->shop.device.ops->finish(&engine->shop.device, error);
}

int trial_export(Engine *engine, ArrayList *states, Error *error) {
    TRY(engine_snapshot(engine, error));
    for (int run = 0; run < engine->shape.runs; run++) {
        Fault fault;
        TRY(engine_export(engine, run, states + run, &fault, error));
        if (!fault.place) continue;
        fault_describe(fault, error);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}
