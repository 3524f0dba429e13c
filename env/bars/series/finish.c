// One instrument's joined rows into the bars that a market takes.
#include "env/bars/history/history.h"
#include "env/bars/series/rows.h"

static int take_in_turn(Rows *rows, Range range, Range *kept, Error *error) {
    const BarReading *reading = rows->reading;
    History history = {0};
    bool is_bar = true;
    for (int64_t i = range.begin; i < range.end; i++) {
        if (!is_bar) row_inherit_columns(reading, row_columns(rows, i - 1), row_columns(rows, i));
        BarPlace place = row_place(rows, i);
        HistoryRules rules = {reading->settlement, row_file(rows, i)->payments, rows->origins[i].factor, rows->mends};
        if (!reading->options.literal) TRY(history_take(&history, rules, &rows->bars[i], &place, &is_bar, error));
        if (is_bar && kept->end < i) rows_swap(rows, kept->end, i);
        kept->end += is_bar;
    }
    return funding_check(&history.funding, true, error);
}

static int fill_columns(Rows *rows, Range range, Error *error) {
    const ReadOptions *options = &rows->reading->options;
    for (int64_t i = range.begin + 1; i < range.end; i++)
        for (int column = 0; column < rows->reading->user; column++) {
            double *cell = &row_columns(rows, i)[column], above = row_columns(rows, i - 1)[column];
            if (!isnan(*cell) || isnan(above)) continue;
            *cell = above;
            char name[128];
            if (!rows->reading->carried[column] && !rows->bars[i].ends) // nothing is decided at an ending
                return REFUSE_AT(row_place(rows, i), error,
                                 "the cell of '%s' is empty, after earlier bars had values: only a column's leading "
                                 "cells may be. Fill it in, or name the column in data.carry_forward",
                                 names_at(options->features, column, name, sizeof name));
        }
    return STATUS_OK;
}

int rows_finish(Rows *rows, Range range, Range *kept, Error *error) {
    if (rows->reading->split_count || rows->any_events) rows_adjust(rows, range);
    TRY(take_in_turn(rows, range, kept, error));
    TRY(fill_columns(rows, *kept, error));
    return rows_doubt(rows, *kept, rows_interval(rows, *kept), error);
}
