#include "trainer/backtest/scrutiny/slow_columns.h"

#include <stdlib.h>

enum { SLOW_BARS = 3 };

static int find_slow_columns(const Simulation *simulation, SlowColumns *slow, Error *error) {
    const Settings *settings = &simulation->relay.policies->settings;
    const ReadOptions options = settings_read_options(settings);
    int64_t periods[MOST_USER_FEATURES];
    Stretch spells;
    TRY(dataset_spells(simulation->dataset, (Range){0, simulation->steps.end}, &spells, error));
    int status = study_periods(spells, periods, error);
    free((void *)spells.ranges);
    for (int column = 0; !status && column < names_count(settings->data.features); column++) {
        if (leak_is_cleared(settings, column) || (periods[column] < SLOW_BARS && !column_is_carried(&options, column)))
            continue;
        slow->columns[slow->count] = column;
        slow->periods[slow->count++] = periods[column];
    }
    return status;
}

int delay_slow_columns(const Simulation *simulation, SlowColumns *slow, Market *delayed, Error *error) {
    const Dataset *dataset = simulation->dataset;
    const Market *market = &dataset->market;
    *delayed = *market;
    delayed->raw = NULL;
    if (market->user) TRY(find_slow_columns(simulation, slow, error));
    if (!slow->count) return STATUS_OK;
    int user = market->user;
    delayed->raw = malloc((size_t)market->bars * (size_t)user * sizeof *delayed->raw + 1);
    if (!delayed->raw) return FAIL(error, "out of memory for the delayed columns");
    for (int i = 0; i < dataset->count; i++) {
        Range bars = dataset_bars(dataset, i, (Range){simulation->steps.begin - 1, simulation->steps.end});
        for (int64_t bar = bars.begin; bar < bars.end; bar++) {
            memcpy(delayed->raw + bar * user, market->raw + bar * user, (size_t)user * sizeof *delayed->raw);
            for (int k = 0; k < slow->count; k++) {
                int64_t then = most(bar - slow->periods[k], dataset->instruments[i].bars.begin);
                for (int view = slow->columns[k]; view < user; view += market->columns)
                    delayed->raw[bar * user + view] = market->raw[then * user + view];
            }
        }
    }
    return STATUS_OK;
}
