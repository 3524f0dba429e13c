#include "trainer/fold/hedge.h"

#include "env/bars/bars.h"
#include "env/study/study.h"

#include <stdlib.h>

// Shares and coins pass these. A mix of futures does not, since bonds go against the rest.
static const double LEAST_CORRELATION = 0.15, NEARLY_ALL = 0.9;
enum { FEWEST_TOGETHER = 5 };

static bool is_word(const char *word, const char *text) { return names_find(word, text) == 0; }

int hedge_group(const Settings *settings, const Terms *terms, const char *symbol, int *group, Error *error) {
    const char *label = settings->risk.hedge;
    *group = 0;
    if (names_find("auto, market, none", label) >= 0) return STATUS_OK;
    int column = 1, row = terms_row(terms, symbol);
    while (column < terms->columns && !(terms->keys[column] < 0 && is_word(label, terms_cell(terms, -1, column))))
        column++;
    if (column >= terms->columns)
        return REFUSE(error,
                      "risk.hedge is '%s', which is neither auto, market nor none, nor a label in market.instruments",
                      label);
    if (row < 0 || !*terms_cell(terms, row, column)) return STATUS_OK;
    while (strcmp(terms_cell(terms, *group, column), terms_cell(terms, row, column)) != 0) ++*group;
    ++*group;
    return STATUS_OK;
}

// Of an instrument's moves, and of the mean move of the others at the same times.
typedef struct {
    double bars, products, own_squares, others_squares;
} Comovement;

static void add_time(const Market *market, const int32_t *bars, int64_t count, Comovement *sums) {
    double total = 0;
    for (int64_t i = 0; i < count; i++) total += next_move(market->quotes + bars[i]);
    for (int64_t i = 0; i < count; i++) {
        Comovement *sum = &sums[market->quotes[bars[i]].instrument];
        double own = next_move(market->quotes + bars[i]),
               others = count < FEWEST_TOGETHER ? 0 : (total - own) / (double)(count - 1);
        *sum = (Comovement){sum->bars + 1, sum->products + own * others, sum->own_squares + own * own,
                            sum->others_squares + others * others};
    }
}

int hedge_decide(const Settings *settings, const Market *market, Range choices, int instruments, bool *hedged,
                 Error *error) {
    *hedged = names_find("auto, none", settings->risk.hedge) < 0;
    if (!is_word("auto", settings->risk.hedge) || instruments < FEWEST_TOGETHER) return STATUS_OK;
    Comovement *sums = calloc((size_t)instruments, sizeof *sums);
    if (!sums) return FAIL(error, "out of memory for %d instruments", instruments);
    const int32_t *bars = market->choices;
    for (int64_t first = choices.begin, end = first; first < choices.end; first = end) {
        while (end < choices.end && market->quotes[bars[end] + 1].time == market->quotes[bars[first] + 1].time) end++;
        add_time(market, bars + first, end - first, sums);
    }
    double together = 0;
    for (const Comovement *sum = sums; sum < sums + instruments; sum++)
        if (sum->products > LEAST_CORRELATION * sqrt(sum->own_squares * sum->others_squares)) together += sum->bars;
    free(sums);
    *hedged = together >= NEARLY_ALL * (double)range_length(choices);
    return STATUS_OK;
}
