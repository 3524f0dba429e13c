#include "env/bars/table/reading.h"
#include "base/system/system.h"
#include "env/time/duration.h"

#include <stdio.h>

static int list_symbols(BarReading *reading, Error *error) {
    const ReadOptions *options = &reading->options;
    int count = names_count(options->symbols);
    reading->basket = count > 0;
    if (reading->basket && given(options->symbol))
        return REFUSE(error, "data.symbol reads one instrument and data.symbols a basket: set only one of them");
    if (count == 1 && names_find(options->symbols, "all") == 0) return STATUS_OK;
    for (int i = 0; i < count; i++) {
        char name[sizeof(Shown)];
        if (*names_at(options->symbols, i, name, sizeof name)) symbols_add(&reading->symbols, span_of(name));
    }
    reading->listed = reading->symbols.count;
    return STATUS_OK;
}

static int check_carried(const ReadOptions *options, Error *error) {
    for (int i = 0, count = names_count(options->carry_forward); i < count; i++) {
        char name[256];
        names_at(options->carry_forward, i, name, sizeof name);
        if (names_find(options->features, name) < 0 && !span_among(span_of(name), "all"))
            return REFUSE(error, "data.carry_forward names '%s', which is not among data.features", name);
    }
    return STATUS_OK;
}

int reading_begin(BarReading *reading, const ReadOptions *options, Error *error) {
    ReadOptions *own = &reading->options;
    *own = *options;
    if (own->price_scale == 0) own->price_scale = 1;
    reading->user = names_count(own->features);
    if (reading->user > MOST_USER_FEATURES)
        return REFUSE(error, "data.features names %d columns, and the limit is %d", reading->user, MOST_USER_FEATURES);
    TRY(check_carried(own, error));
    for (int column = 0; column < reading->user; column++) reading->carried[column] = column_is_carried(own, column);
    TRY(interval_read("market.funding_interval", own->funding_interval, &reading->settlement, error));
    TRY(list_symbols(reading, error));
    int status = zone_load(own->timezone, &reading->zone, error);
    if (status) error_prefix(error, "data.timezone");
    return status;
}

int reading_threads(const BarReading *reading) {
    return reading->options.threads ? (int)least(reading->options.threads, system_threads()) : system_threads();
}

int refuse_several_symbols(const BarReading *reading, BarPlace place, Error *error) {
    if (reading->basket)
        return REFUSE_AT(place, error,
                         "a file that is named after one of data.symbols has several symbols at once: rename it");
    char list[900];
    symbols_list(&reading->symbols, 1, list, sizeof list);
    return REFUSE_AT(
        place, error,
        "there are several symbols at once: %s. Choose one with data.symbol, or a basket with data.symbols", list);
}

// A quoted cell has its quotes doubled.
void reading_instrument_name(const BarReading *reading, int number, char name[SYMBOL_BYTES]) {
    memset(name, 0, SYMBOL_BYTES);
    const char *at = reading->symbols.name[number].text;
    for (int length = 0; *at && length < SYMBOL_BYTES - 1; at += at[0] == '"' && at[1] == '"' ? 2 : 1)
        name[length++] = *at;
}

int row_check(Bar *bar, Origin *origin, bool by_order, BarPlace place, Error *error) {
    const double prices[PRICES] = {bar->open, bar->high, bar->low, bar->close};
    for (int role = 0; role < PRICES; role++) {
        if (prices[role] >= LEAST_PRICE && prices[role] <= MOST_PRICE) continue;
        if (prices[role] > 0)
            return REFUSE_AT(place, error, "the %s is %g, outside 1e-30 to 1e30: see data.price_scale",
                             PRICE_NAMES[role], prices[role]);
        return REFUSE_AT(place, error,
                         "the %s is %g: a price at or below zero has no return. Spreads and back-adjusted "
                         "futures can go there; use one contract (data.symbol), or prices adjusted by ratio",
                         PRICE_NAMES[role], prices[role]);
    }
    if (bar->high < bar->low)
        return REFUSE_AT(place, error,
                         "the high, %.10g, is below the low, %.10g%s. If the columns are in another order, give it in "
                         "data.columns, as in time,open,close,high,low,volume",
                         bar->high, bar->low,
                         by_order ? ", where no name tells the columns and the usual order was assumed" : "");
    double top = max_of(bar->open, bar->close), bottom = min_of(bar->open, bar->close);
    if (bar->high >= top && bar->low <= bottom) return STATUS_OK;
    if (top > 100 * bar->high || bar->low > 100 * bottom)
        return REFUSE_AT(place, error,
                         "the open, %.10g, and the close, %.10g, lie far outside the low and high, %.10g and %.10g: "
                         "see data.columns and data.decimal",
                         bar->open, bar->close, bar->low, bar->high);
    if (bar->close < bar->low * (1 - NEAR_PRICE)) origin->flags |= ROW_CLOSE_UNDER;
    if (bar->close > bar->high * (1 + NEAR_PRICE)) origin->flags |= ROW_CLOSE_OVER;
    double excess = max_of(top - bar->high, bar->low - bottom);
    if (excess > bar->high - bar->low && excess > NEAR_PRICE * bottom) origin->flags |= ROW_STRETCHED;
    bar->high = max_of(bar->high, top);
    bar->low = min_of(bar->low, bottom);
    origin->flags |= ROW_WIDENED;
    return STATUS_OK;
}

void row_mend_ending(Bar *bar, double close_before) {
    if (bar->open == 0) {
        bar->open = bar->high = bar->low = close_before;
        bar->untradable = true;
    }
    bar->close = bar->open;
}

void row_inherit_columns(const BarReading *reading, const double *dropped, double *columns) {
    for (int i = 0; i < reading->user; i++)
        if (reading->carried[i] && isnan(columns[i])) columns[i] = dropped[i];
}

static bool same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

bool rows_agree(const Bar *a, const double *a_columns, const Bar *b, const double *b_columns, int user) {
    if (a->open != b->open || a->high != b->high || a->low != b->low || a->close != b->close || a->volume != b->volume)
        return false;
    for (int i = 0; i < user; i++)
        if (!same(a_columns[i], b_columns[i])) return false;
    if (!same(a->spread, b->spread) || a->funding != b->funding) return false;
    if (a->funding_within != b->funding_within || !same(a->cash_rate, b->cash_rate)) return false;
    if (a->ending != b->ending || a->excluded != b->excluded || a->untradable != b->untradable) return false;
    return a->symbol == b->symbol || !a->symbol || !b->symbol;
}

bool contract_changes(ContractTally *tally, const Bar *bar, Origin origin) {
    if (!origin.contract) return false;
    int64_t day = floor_divide(bar->time, SECONDS_A_DAY);
    bool changed = tally->contract && origin.contract != tally->contract && bar->symbol == tally->symbol;
    bool night = tally->contract && day != tally->day;
    *tally = (ContractTally){origin.contract, bar->symbol, day, tally->nights + night,
                             tally->renumberings + (night && changed)};
    return changed;
}

bool contracts_roll(const BarReading *reading, const ContractTally *tally, bool numbered, Origin origin) {
    const char *symbol = reading->symbols.name[origin.symbol].text;
    bool continuous = strstr(symbol, ".c.") || strstr(symbol, ".v.") || strstr(symbol, ".n.") || strchr(symbol, '!');
    return !numbered || continuous || 4 * tally->renumberings <= tally->nights;
}

void row_follow(const Symbols *symbols, Mends *mends, const Bar *before, Bar *bar, Origin origin, BarPlace place) {
    if (origin.flags & ROW_WIDENED) mends_add(mends, MEND_WIDENED, place, 1);
    if (isnan(bar->spread)) {
        mends_add(mends, MEND_NO_SPREAD, place, 1);
        if (before) bar->spread = before->spread;
    }
    if (!before) return;
    bool renamed = bar->symbol != before->symbol && bar->symbol && before->symbol;
    if (renamed) bar->roll = 1;
    if (renamed && !mends->kind[MEND_ROLL].count)
        mends_describe(mends, MEND_ROLL, place, "%s to %s", symbols_name_of_hash(symbols, before->symbol),
                       symbols_name_of_hash(symbols, bar->symbol));
    else if (bar->roll)
        mends_add(mends, MEND_ROLL, place, 1);
}

// Vendors write a split of four for one as 4 or as 0.25, and some have applied it already. The gap must lie nearer the
// ratio than it does to no gap.
double split_shown(double ratio, const Bar *before, const Bar *bar) {
    double gap = exact_log(before->close / bar->open), size = exact_log(ratio);
    double reach = min_of(fabs(size) / 2, 0.3);
    return fabs(gap - size) < reach ? ratio : fabs(gap + size) < reach ? 1 / ratio : 0;
}
