// Symbols that differ only in letter case are one, typed carelessly, unless they have different bars at one time: ABpC
// is a preferred share of ABC, and ABPC another company.
#include "env/bars/series/rows.h"

#include <stdlib.h>

enum { UNWANTED = UINT16_MAX };

typedef struct {
    uint16_t symbol, spelling;
    uint32_t row;
    int64_t time;
} SpeltRow;

static int by_time(const void *first, const void *second) {
    const SpeltRow *a = first, *b = second;
    return a->symbol != b->symbol ? a->symbol - b->symbol : (a->time > b->time) - (a->time < b->time);
}

static int by_spelling(const void *a, const void *b) {
    return ((const SpeltRow *)a)->spelling - ((const SpeltRow *)b)->spelling;
}

static bool share_a_time(const Rows *rows, const SpeltRow *spelt, int64_t count) {
    for (const SpeltRow *at = spelt + 1; at < spelt + count; at++)
        if (at->time == at[-1].time && at->spelling != at[-1].spelling &&
            rows->bars[at->row].close != rows->bars[at[-1].row].close)
            return true;
    return false;
}

static bool is_asked_for(const BarReading *reading, SpeltRow row) {
    Shown name = reading->symbols.name[row.symbol], listed;
    respell(name.text, row.spelling);
    const char *list = reading->basket ? reading->options.symbols : reading->options.symbol;
    for (int i = 0, count = names_count(list); i < count; i++)
        if (!strcmp(names_at(list, i, listed.text, sizeof listed.text), name.text)) return true;
    return false;
}

// One symbol's rows. Where the settings have some of its spellings to the letter, the others are left out.
static void set_apart(Rows *rows, SpeltRow *spelt, int64_t count) {
    BarReading *reading = rows->reading;
    qsort(spelt, (size_t)count, sizeof *spelt, by_spelling);
    bool chosen = false, named = false;
    for (int64_t i = 0; i < count && !chosen; i++)
        chosen = (!i || spelt[i].spelling != spelt[i - 1].spelling) && is_asked_for(reading, spelt[i]);
    int number = 0;
    for (int64_t i = 0; i < count; i++) {
        SpeltRow row = spelt[i];
        if (!i || row.spelling != spelt[i - 1].spelling) {
            if (chosen && !is_asked_for(reading, row)) {
                number = UNWANTED;
            } else if (named) {
                number = symbols_set_apart(&reading->symbols, row.symbol, row.spelling);
            } else {
                number = row.symbol;
                respell(reading->symbols.name[number].text, row.spelling);
                named = true;
            }
        }
        rows->origins[row.row].symbol = (uint16_t)number;
        if (rows->bars[row.row].symbol) rows->bars[row.row].symbol += row.spelling;
    }
}

static void settle(Rows *rows, SpeltRow *spelt, int64_t count) {
    qsort(spelt, (size_t)count, sizeof *spelt, by_time);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && spelt[end].symbol == spelt[begin].symbol) end++;
        if (share_a_time(rows, spelt + begin, end - begin)) set_apart(rows, spelt + begin, end - begin);
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < rows->count; i++)
        if (rows->origins[i].symbol != UNWANTED) rows_swap(rows, kept++, i);
    rows->count = kept;
}

typedef struct {
    int64_t rows;
    uint16_t spelling;
    bool mixed;
} Spellings;

int rows_settle_spellings(Rows *rows, Error *error) {
    if (!rows->reading->symbols.count) return STATUS_OK;
    Spellings *seen = calloc(MOST_SYMBOLS + 1, sizeof *seen);
    if (!seen) return FAIL(error, "out of memory for reading bars");
    for (const Origin *origin = rows->origins; origin < rows->origins + rows->count; origin++) {
        Spellings *own = &seen[origin->symbol];
        own->mixed |= own->rows++ && origin->symbol && own->spelling != origin->spelling;
        own->spelling = origin->spelling;
    }
    int64_t count = 0;
    for (int number = 1; number <= rows->reading->symbols.count; number++)
        count += seen[number].mixed ? seen[number].rows : 0;
    SpeltRow *spelt = count ? calloc((size_t)count, sizeof *spelt) : NULL;
    for (int64_t i = 0, at = 0; spelt && i < rows->count; i++) {
        const Origin *origin = &rows->origins[i];
        if (seen[origin->symbol].mixed)
            spelt[at++] = (SpeltRow){origin->symbol, origin->spelling, (uint32_t)i, rows->bars[i].time};
    }
    if (spelt) settle(rows, spelt, count);
    int status = spelt || !count ? STATUS_OK : FAIL(error, "out of memory for reading bars");
    free(spelt);
    free(seen);
    return status;
}
