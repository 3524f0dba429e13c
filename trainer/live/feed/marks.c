#include "trainer/live/feed/marks.h"

#include "env/bars/table/reading.h"

#include <stdlib.h>

bool marks_find_price(Paper *paper, Arrival *arrival, Error *fault) {
    Bar *bar = &arrival->bar;
    if (bar->close != 0) return true;
    int index = paper_find(paper, arrival->symbol);
    Track *track = index < 0 ? NULL : paper->tracks[index];
    bool priced = track && track->screen.close > 0;
    if (priced && bar->ends) {
        row_mend_ending(bar, track->screen.close);
        return true;
    }
    if (priced && bar->time > track->screen.time) track->worthless = true;
    error_set(fault, "the close is 0: a price at or below zero has no return, so this is no bar. If the instrument is "
                     "worthless, say so with a delisting_return of -1");
    return false;
}

static History history_of(const Paper *paper, const Arrival *arrival) {
    int index = paper_find(paper, arrival->symbol);
    return index < 0 ? (History){0} : paper->tracks[index]->history;
}

int marks_judge(Intake *intake, Arrival *arrival, const double *columns, History *after, BarFate *fate, Error *error) {
    Paper *paper = &intake->state->paper;
    bool kept = false;
    *after = history_of(paper, arrival);
    bool again = after->met && arrival->bar.time <= after->time;
    if (history_take(after, arrival->rules, &arrival->bar, &arrival->place, &kept, error)) {
        *fate = BAR_FAULTY;
        return STATUS_OK;
    }
    TRY(funding_check(&after->funding, false, error));
    if (kept) return STATUS_OK;
    *fate = BAR_FILLED;
    int index = paper_find(paper, arrival->symbol);
    if (again || index < 0) return STATUS_OK;
    Track *track = paper->tracks[index];
    track->history = *after;
    for (int column = 0; column < paper->user; column++)
        if (intake->carried[column] && !isnan(columns[column])) track->known[column] = columns[column];
    return STATUS_OK;
}

int marks_find_latest(const Paper *paper, const Backlog *backlog, int64_t *latest, Error *error) {
    History *histories = calloc(MOST_SYMBOLS + 1, sizeof *histories);
    Mends *untold = calloc(1, sizeof *untold);
    int status = histories && untold ? STATUS_OK : FAIL(error, "out of memory for reading bars");
    for (int64_t i = 0; !status && i < backlog->count; i++) {
        Arrival row = *backlog_at(backlog, i, NULL);
        History *history = &histories[row.instrument];
        if (!history->met) *history = history_of(paper, &row);
        bool seen = history->habits.last.close > 0 && row.bar.time <= history->habits.last.time;
        bool kept = row.bar.close != 0 || row.bar.ends;
        Error fault;
        row.rules.mends = untold;
        if (row.bar.close != 0 && !seen && history_take(history, row.rules, &row.bar, &row.place, &kept, &fault))
            continue;
        if (kept) *latest = most(*latest, row.bar.time);
    }
    free(histories);
    free(untold);
    return status;
}
