// A close of 0 is a total loss where its instrument never has a price again, and elsewhere a missing price.
#include "env/bars/series/rows.h"

#include <stdlib.h>

// Times as the files have them.
typedef struct {
    bool priced, ended;  // some row has prices; a delisting return is told in or after the last of them
    int64_t first, last; // with prices
    int64_t loss;        // the row with the first 0 after those, plus 1
} Life;

static Life *life_of(const Rows *rows, Life *lives, int64_t row) {
    return &lives[rows->reading->basket ? rows->origins[row].symbol : 0];
}

// Returns the latest time at which any instrument has a price.
static int64_t find_lives(const Rows *rows, Life *lives) {
    int64_t latest = INT64_MIN;
    for (int64_t i = 0; i < rows->count; i++) {
        Life *life = life_of(rows, lives, i);
        int64_t time = rows->bars[i].time;
        if (rows->bars[i].close == 0) continue;
        life->first = life->priced ? least(life->first, time) : time;
        life->last = life->priced ? most(life->last, time) : time;
        life->priced = true;
        latest = most(latest, time);
    }
    for (int64_t i = 0; i < rows->count; i++) {
        Life *life = life_of(rows, lives, i);
        const Bar *bar = &rows->bars[i];
        if (!life->priced || bar->time < life->last) continue;
        life->ended |= bar->ends;
        if (bar->time > life->last && (!life->loss || bar->time < rows->bars[life->loss - 1].time)) life->loss = i + 1;
    }
    return latest;
}

// Where several instruments have a 0 and none has a price, the vendor has begun a day that has not traded yet.
static void mark_losses(Rows *rows, const Life *lives, int64_t latest) {
    int unbegun = 0;
    for (const Life *life = lives; life <= lives + MOST_SYMBOLS; life++)
        unbegun += life->loss && rows->bars[life->loss - 1].time > latest;
    for (const Life *life = lives; life <= lives + MOST_SYMBOLS; life++) {
        if (!life->loss || life->ended) continue;
        Bar *bar = &rows->bars[life->loss - 1];
        if (unbegun > 1 && bar->time > latest) continue;
        bar->ends = true;
        bar->ending = -1;
    }
}

int rows_settle_zeros(Rows *rows, Error *error) {
    if (!rows->any_zero) return STATUS_OK;
    Life *lives = calloc(MOST_SYMBOLS + 1, sizeof *lives);
    if (!lives) return FAIL(error, "out of memory for reading bars");
    bool literal = rows->reading->options.literal;
    if (!literal) mark_losses(rows, lives, find_lives(rows, lives));
    int64_t count = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        const Life *life = life_of(rows, lives, i);
        const Bar *bar = &rows->bars[i];
        if (bar->close != 0 || (!literal && bar->ends && life->priced && bar->time >= life->first))
            rows_swap(rows, count++, i);
        else
            mends_add(rows->mends, MEND_ZERO, row_place(rows, i), 1);
    }
    free(lives);
    rows->count = count;
    return count ? STATUS_OK : REFUSE_AT(row_place(rows, 0), error, "no row has a close above zero");
}
