// What holds for every row, whether it comes from a whole file or from a pipe.
#include "env/bars/table.h"

#include <stdio.h>

int names_count(const char *list) {
    if (!list || span_empty(span_trim(span_of(list)))) return 0;
    Span cells[MOST_CELLS];
    return cells_split(span_of(list), ',', cells);
}

char *names_at(const char *list, int index, char *name, size_t size) {
    Span cells[MOST_CELLS];
    Span cell = list && index < cells_split(span_of(list), ',', cells) ? cells[index] : span_of("");
    snprintf(name, size, "%.*s", span_length(cell), cell.at);
    return name;
}

int names_find(const char *list, const char *name) {
    Span cells[MOST_CELLS];
    for (int i = 0, count = names_count(list) ? cells_split(span_of(list), ',', cells) : 0; i < count; i++)
        if (span_same(cells[i], span_of(name))) return i;
    return -1;
}

bool column_is_carried(const ReadOptions *options, int column) {
    char name[256];
    return names_find(options->carry_forward, "all") >= 0 ||
           names_find(options->carry_forward, names_at(options->features, column, name, sizeof name)) >= 0;
}

int reading_begin(BarReading *reading, const ReadOptions *options, Error *error) {
    reading->options = *options;
    if (options->price_scale == 0) reading->options.price_scale = 1;
    reading->user = names_count(options->features);
    if (reading->user > MOST_USER_FEATURES)
        return REFUSE(error, "data.features names %d columns, and the limit is %d", reading->user, MOST_USER_FEATURES);
    int status = zone_load(options->timezone, &reading->zone, error);
    if (status) error_prefix(error, "data.timezone");
    return status;
}

const char *reading_symbol(const BarReading *reading, uint32_t hash) {
    for (int i = 0; i < reading->symbols.count; i++)
        if (reading->symbols.hash[i] == hash) return reading->symbols.name[i].text;
    return "another symbol";
}

void reading_list_symbols(const BarReading *reading, char *text, size_t size) {
    const Symbols *symbols = &reading->symbols;
    size_t at = 0;
    int listed = 0;
    for (*text = 0; listed < symbols->count && at + sizeof(Shown) + 32 < size; listed++)
        at += (size_t)snprintf(text + at, size - at, "%s%s", listed ? ", " : "", symbols->name[listed].text);
    if (listed < symbols->count)
        snprintf(text + at, size - at, " and %s%d more", symbols->count == MOST_SYMBOLS ? "at least " : "",
                 symbols->count - listed);
}

int row_check(const BarTable *table, Bar *bar, Origin *origin, Error *error) {
    const double prices[PRICES] = {bar->open, bar->high, bar->low, bar->close};
    for (int role = 0; role < PRICES; role++) {
        if (prices[role] >= 1e-30 && prices[role] <= 1e30) continue;
        if (prices[role] > 0)
            return REFUSE_AT(table->place, error, "the %s is %g, outside 1e-30 to 1e30: see data.price_scale",
                             PRICE_NAMES[role], prices[role]);
        return REFUSE_AT(table->place, error,
                         "the %s is %g: a price at or below zero has no return. Spreads and back-adjusted "
                         "futures can go there; use one contract (data.symbol), or prices adjusted by ratio",
                         PRICE_NAMES[role], prices[role]);
    }
    if (bar->high < bar->low)
        return REFUSE_AT(table->place, error,
                         "the high, %.10g, is below the low, %.10g%s. If the columns are in another order, give it in "
                         "data.columns, as in time,open,close,high,low,volume",
                         bar->high, bar->low,
                         table->layout.by_order ? ", where no name tells the columns and the usual order was assumed"
                                                : "");
    double top = max_of(bar->open, bar->close), bottom = min_of(bar->open, bar->close);
    if (bar->high >= top && bar->low <= bottom) return STATUS_OK;
    if (top > 100 * bar->high || bar->low > 100 * bottom)
        return REFUSE_AT(table->place, error,
                         "the open, %.10g, and the close, %.10g, lie far outside the low and high, %.10g and %.10g: "
                         "see data.columns and data.decimal",
                         bar->open, bar->close, bar->low, bar->high);
    bar->high = max_of(bar->high, top);
    bar->low = min_of(bar->low, bottom);
    origin->flags |= ROW_WIDENED;
    return STATUS_OK;
}

bool rows_agree(const Bar *a, const double *a_columns, const Bar *b, const double *b_columns, int user) {
    if (a->open != b->open || a->high != b->high || a->low != b->low || a->close != b->close || a->volume != b->volume)
        return false;
    for (int i = 0; i < user; i++)
        if (a_columns[i] != b_columns[i] && !(isnan(a_columns[i]) && isnan(b_columns[i]))) return false;
    return a->symbol == b->symbol || !a->symbol || !b->symbol;
}

// Three for two, or a whole number for one, either way, give or take a night's move.
static bool looks_like_split(double close, double open) {
    if (close < 1.43 * open && open < 1.43 * close) return false;
    double ratio = max_of(close / open, open / close);
    return fabs(ratio / 1.5 - 1) < 0.045 || fabs(ratio / floor(ratio + 0.5) - 1) < 0.08 || ratio > 4;
}

int row_follow(BarReading *reading, const Bar *before, const double *before_columns, Bar *bar, const double *columns,
               Origin origin, Place place, Error *error) {
    if (origin.flags & ROW_WIDENED) mends_add(&reading->mends, MEND_WIDENED, place, 1);
    if (bar->high > 5 * bar->low) mends_add(&reading->mends, MEND_SPIKE, place, 1);
    if (!before) return STATUS_OK;
    if (bar->symbol != before->symbol && bar->symbol && before->symbol) {
        bar->roll = 1;
        if (reading->mends.kind[MEND_ROLL].count)
            mends_add(&reading->mends, MEND_ROLL, place, 1);
        else
            mends_describe(&reading->mends, MEND_ROLL, place, "%s to %s", reading_symbol(reading, before->symbol),
                           reading_symbol(reading, bar->symbol));
    } else if (bar->roll) {
        mends_add(&reading->mends, MEND_ROLL, place, 1);
    } else if (looks_like_split(before->close, bar->open)) {
        mends_describe(&reading->mends, MEND_SPLIT, place, "from %.8g to %.8g; see data.adjust", before->close,
                       bar->open);
    }
    for (int i = 0; i < reading->user; i++) {
        if (!isnan(columns[i]) || isnan(before_columns[i])) continue;
        char name[128];
        return REFUSE_AT(
            place, error,
            "the cell of '%s' is empty, after earlier bars had values: only a column's leading cells may be. "
            "Fill it in, or take the column out of data.features",
            names_at(reading->options.features, i, name, sizeof name));
    }
    return STATUS_OK;
}
