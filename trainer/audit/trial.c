#include "trainer/audit/trial.h"

#include "kernels/maths/random.h"

#include <stdio.h>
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

// Random columns, rolls, spreads and funding.
static int roughen(Bars *bars, int user_columns, Settings *settings, Error *error) {
    bars->user = user_columns;
    bars->columns = malloc((size_t)bars->count * (size_t)user_columns * sizeof *bars->columns);
    if (!bars->columns) return FAIL(error, "out of memory");
    char *names = settings->data.features;
    for (int column = 0; column < user_columns; column++) {
        names += sprintf(names, "%sx%d", column ? "," : "", column + 1);
        for (int64_t bar = 0; bar < bars->count; bar++)
            bars->columns[bar * user_columns + column] =
                column + 2 * standard_normal(roll_dice(0, bar, (uint32_t)column, FOR_CHECKS));
    }
    for (int64_t bar = 0; bar < bars->count; bar++) {
        bars->items[bar].roll = (int16_t)(bar % 97 == 50);
        bars->items[bar].spread = (float)(bar % 3) * 0.001F;
        bars->items[bar].funding = bar % 11 ? 0 : 1e-5F;
    }
    return STATUS_OK;
}

// Cuts the bars into the instruments of data.symbols, which start at different times.
static int make_basket(Bars *bars, const char *symbols, Error *error) {
    int count = names_count(symbols);
    Instrument *instruments = realloc(bars->instruments, (size_t)count * sizeof *instruments);
    if (!instruments) return FAIL(error, "out of memory");
    bars->instruments = instruments;
    bars->instrument_count = count;
    bars->basket = true;
    int64_t start = bars->items->time, gap = bars->items[1].time - start;
    for (int i = 0; i < count; i++) {
        Range own = {bars->count * i / count, bars->count * (i + 1) / count};
        instruments[i] = (Instrument){.bars = own, .first_complete = own.begin};
        names_at(symbols, i, instruments[i].symbol, SYMBOL_BYTES);
        for (int64_t bar = own.begin; bar < own.end; bar++)
            bars->items[bar].time = start + (bar - own.begin + i % 5 * INT64_C(37)) * gap;
    }
    return STATUS_OK;
}

static int make_market(Trial *trial, int user_columns, Error *error) {
    Settings *settings = &trial->settings;
    Bars bars;
    TRY(bars_synthesise(settings->data.synthetic == SETTING_SYNTHETIC_NULL ? "null" : "trend", settings->data.bars,
                        &bars, error));
    int status = user_columns ? roughen(&bars, user_columns, settings, error) : STATUS_OK;
    if (!status && *settings->data.symbols) status = make_basket(&bars, settings->data.symbols, error);
    if (!status) status = dataset_build(settings, NULL, &bars, &trial->dataset, error);
    bars_free(&bars);
    for (int64_t bar = 0; !status && user_columns && bar < trial->dataset.market.bars; bar++) {
        Quote *quote = &trial->dataset.market.quotes[bar];
        quote->shut = bar % 61 > 56;
        if (bar % 83 == 0) quote->outside = true;
        quote->untradable = bar % 29 == 0;
        quote->funding_within = bar % 7 ? 0 : 1e-5F;
        quote->cash_rate = 3;
    }
    return status;
}

static int prepare(Trial *trial, const char *assignments, const char *const *more, int more_count, int user_columns,
                   Error *error) {
    Settings *settings = &trial->settings;
    settings_default(settings);
    TRY(assign_words(settings, assignments, error));
    for (int i = 0; i < more_count; i++) TRY(settings_assign(settings, more[i], error));
    TRY(settings_check(settings, error));
    TRY(make_market(trial, user_columns, error));
    TRY(fold_prepare(settings, &trial->dataset, &trial->fold, error));
    for (int run = 0; run < trial->runs; run++) {
        trial->specs[run] = ladder_spec(settings, &trial->fold.spec, run % ladder_rungs(settings));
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
    if (!trial) return;
    fold_free(&trial->fold);
    dataset_free(&trial->dataset);
    free(trial);
}

int trial_engine(const Trial *trial, const Placement *placement, int first, int runs, const ArrayList *saved,
                 Engine **engine, Error *error) {
    EngineShape shape = settings_engine_shape(&trial->settings, runs, &trial->fold.spec);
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
