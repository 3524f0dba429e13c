#include "env/bars/history/funding.h"

enum { USUAL_SETTLEMENT = 8 * 3600, LEAST_REPEATS = 3, LEAST_RUNS = 3, RUNS_TO_A_SINGLE = 10, MANY_ALIKE = 16 };

static void count_runs(Funding *funding, float cell, int64_t gap, const BarPlace *place) {
    if (cell != funding->cell) {
        bool counts = funding->whole && funding->cell != 0;
        funding->runs += counts;
        funding->singles += counts && funding->length == 1;
        if (counts) {
            funding->alike = funding->length > 1 && funding->length == funding->last_length ? funding->alike + 1 : 0;
            funding->filled |= funding->alike >= MANY_ALIKE;
            funding->last_length = funding->length;
        }
        funding->whole = gap > 0;
        funding->length = 0;
    } else if (cell != 0 && gap > 0) {
        if (!funding->repeats++) funding->first_repeat = *place;
        if (!funding->least_gap || gap < funding->least_gap) funding->least_gap = gap;
    }
    funding->length++;
}

static float settle(Funding *funding, float cell, int64_t time, int64_t gap, int64_t settlement) {
    int64_t count = floor_divide(time, settlement) - floor_divide(time - most(gap, 1), settlement);
    if (cell != 0 && cell != funding->cell) funding->unpaid = cell;
    if (!count) return 0;
    float due = cell != 0 ? cell * (float)count : funding->unpaid;
    funding->unpaid = 0;
    return due;
}

float funding_payment(Funding *funding, float cell, int64_t time, int64_t gap, int64_t settlement,
                      const BarPlace *place) {
    float due = settlement ? settle(funding, cell, time, gap, settlement) : cell;
    if (!settlement) count_runs(funding, cell, gap, place);
    funding->cell = cell;
    return due;
}

// A rate that is settled at every bar may rest at its floor for days, but elsewhere it changes from bar to bar. One
// that is filled forward next to never does, though that may hold for only a part of the rows, since exchanges change
// their intervals. Daily bars are too long to lie between two settlements.
int funding_check(const Funding *funding, bool ended, Error *error) {
    if (funding->repeats < LEAST_REPEATS || funding->least_gap >= SECONDS_A_DAY - 3600) return STATUS_OK;
    bool plain = funding->runs >= LEAST_RUNS && !funding->singles;
    bool likely = funding->least_gap < USUAL_SETTLEMENT && RUNS_TO_A_SINGLE * funding->singles <= funding->runs;
    if (!funding->filled && !(ended && likely) && !(plain && (ended || likely))) return STATUS_OK;
    return REFUSE_AT(funding->first_repeat, error,
                     "market.funding_column repeats its rate from bar to bar, as a column that is filled forward does, "
                     "and each bar would pay it again. Set market.funding_interval to the time between settlements, "
                     "such as 8h, or to the bars' length if each of them does pay; or leave the cells between "
                     "settlements empty");
}
