// Counts and writes what an instrument's account does, and trades a script on one instrument.
#include "trainer/backtest/venue.h"

// One line of a CSV file, of up to 13 cells. One may be a symbol, quoted.
typedef struct {
    char text[12 * NUMBER_SIZE + 2 * SYMBOL_BYTES + 8], *end;
} Row;

static void put_word(Row *row, const char *word) {
    size_t length = strlen(word);
    memcpy(row->end, word, length);
    row->end += length;
    *row->end++ = ',';
}

static void put_numbers(Row *row, const double *numbers, int count) {
    for (int i = 0; i < count; i++) {
        row->end += number_print(row->end, numbers[i]);
        *row->end++ = ',';
    }
}

static void put_time(Row *row, int64_t time) {
    char text[TIME_TEXT];
    put_word(row, time_format(time, text));
}

static void write_row(Row *row, FILE *file) {
    row->end[-1] = '\n';
    fwrite(row->text, 1, (size_t)(row->end - row->text), file);
}

void write_timed_row(FILE *file, const char *first_cell, int64_t time, const double *numbers, int count) {
    Row row;
    row.end = row.text;
    if (first_cell) put_word(&row, first_cell);
    put_time(&row, time);
    put_numbers(&row, numbers, count);
    write_row(&row, file);
}

void book_write(const Book *book, const Quote *quote, LedgerRow entry) {
    if (!book->tables->ledger) return;
    const double numbers[] = {entry.units,  quote->open,         entry.cost,  entry.equity,
                              quote->close, entry.market_return, entry.traded};
    Row row;
    row.end = row.text;
    put_time(&row, quote->time);
    put_word(&row, action_name(entry.action));
    put_numbers(&row, numbers, COUNT_OF(numbers));
    if (book->symbol) put_word(&row, book->symbol);
    if (book->symbol) put_numbers(&row, &entry.pnl, 1);
    write_row(&row, book->tables->ledger);
}

static void end_trade(Book *book, int64_t time, double price, int64_t bars, double pnl, const char *why) {
    book->trades++;
    book->sums->trades++;
    book->sums->win_rate += pnl > 0;
    if (!book->tables->trades) return;
    const double numbers[] = {fabs(book->entry_units), book->entry_price, price, (double)bars, book->trade_costs, pnl,
                              pnl / book->entry_equity};
    Row row;
    row.end = row.text;
    put_time(&row, book->entry_time);
    put_time(&row, time);
    put_word(&row, book->entry_units > 0 ? "long" : "short");
    put_numbers(&row, numbers, COUNT_OF(numbers));
    put_word(&row, why);
    if (book->symbol) put_word(&row, book->symbol);
    write_row(&row, book->tables->trades);
}

// A reversal's cost is shared: the old trade pays for its own units and their funding.
static void follow_trade(Book *book, const Fill *fill, double old, const Account *account, const Quote *next) {
    book->trade_costs += fill->closed ? fabs(old) * fill->fee + fill->funding : fill->cost;
    if (fill->closed)
        end_trade(book, next->time, next->open, fill->closed_held, fill->closed_pnl, flat_reason_name(fill->forced));
    if (!fill->opened) return;
    book->entry_time = next->time;
    book->entry_units = account->units;
    book->entry_price = next->open;
    book->entry_equity = account->entry_equity;
    book->trade_costs = fabs(account->units) * fill->fee;
}

void book_fill(Book *book, const Hours *hours, const Fill *fill, double old, const Account *account, const Quote *now,
               const Quote *next, Standing *standing) {
    const Rules *rules = book->rules;
    Performance *sums = book->sums;
    follow_trade(book, fill, old, account, next);
    book->pnl += fill->pnl;
    book->costs += fill->cost;
    sums->costs += fill->cost;
    sums->funding += fill->funding;
    sums->traded += fill->traded * next->open * rules->multiplier;
    sums->time_long += account->units > 0;
    sums->time_short += account->units < 0;
    sums->rolls_held += next->roll && old != 0;
    sums->nights_held += old != 0 && hours_end_between(hours, now->time, next->time);
    if (follows_doubt(now, next)) standing->doubted += fill->pnl;
    if (old < 0) standing->free_carry -= min_of(fill->funding + funding_due(rules, -old, now, next), 0);
}

void book_close(Book *book, const Account *account, const Quote *last, double fee, const char *why) {
    if (account->units == 0) return;
    book->trade_costs += fee;
    book->pnl -= fee;
    book->costs += fee;
    end_trade(book, last->time, last->close, account->held, account->trade_pnl - fee, why);
}

void book_finish(Performance *figures, double profit, double bars, double steps) {
    figures->win_rate = ratio_of(figures->win_rate, (double)figures->trades);
    figures->break_even_bps = 1e4 * ratio_of(profit + figures->costs, figures->traded);
    figures->mean_exposure /= steps;
    figures->mean_gross_exposure /= steps;
    figures->time_flat = (bars - figures->time_long - figures->time_short) / bars;
    figures->time_long /= bars;
    figures->time_short /= bars;
}

const Policy *venue_policy(const Venue *venue, int64_t time) {
    const Policy *policy = venue->relay.policies + venue->relay.count - 1;
    while (policy > venue->relay.policies && policy->first_decision > time) policy--;
    return policy;
}

Quote script_quote(Script script, const Quote *quote) {
    Quote met = *quote;
    if (script.late && !quote->roll) met.open = quote[-1].close;
    if (script.actions) return met;
    met.shut = false;
    met.marks &= (uint16_t)~MARK_OUTSIDE;
    return met;
}

Rules script_rules(const Venue *venue, Script script, int instrument) {
    Rules rules = venue->rules[instrument];
    if (script.costed) rules.least_fee = venue->least_fees[instrument];
    if (script.actions) return rules;
    rules.ruin = -(double)INFINITY;
    rules.max_drawdown = rules.units = rules.lot = 0;
    return rules;
}

void trade_instrument(const Venue *venue, Script script, const Tables *tables, Standing *standings,
                      Performance *figures) {
    const Quote *quotes = venue->dataset->market.quotes;
    Rules rules = script_rules(venue, script, 0);
    Quote now = script_quote((Script){.actions = script.actions}, quotes + venue->steps.begin - 1);
    if (!script.actions) rules.units = rules.capital / (now.close * rules.multiplier);
    Account account = account_open(&rules);
    Book book = {.rules = &rules, .tables = tables, .sums = figures};
    for (int64_t bar = venue->steps.begin; bar < venue->steps.end; bar++, standings++) {
        const Policy *policy = venue_policy(venue, now.time);
        Quote next = script_quote(script, quotes + bar);
        double old = account.units;
        Fill fill = account_carry_on(&rules, &policy->isv, &account, &now, &next,
                                     script.actions ? script.actions[bar - 1] : ACTION_LONG);
        *standings = (Standing){.equity = account.equity};
        book_fill(&book, &venue->hours, &fill, old, &account, &now, &next, standings);
        book_write(&book, &next,
                   (LedgerRow){fill.action, account.units, fill.cost, account.equity, next.level / now.level - 1,
                               fill.traded * next.open * rules.multiplier, fill.pnl});
        double exposure = account.equity > 0 ? account.units * rules.multiplier * next.close / account.equity : 0;
        figures->mean_exposure += exposure;
        figures->mean_gross_exposure += fabs(exposure);
        bool kept_flat = policy->flat && tables->ledger;
        if (kept_flat || fill.forced) figures->forced[kept_flat ? FLAT_BY_MIN_T : (int)fill.forced]++;
        now = next;
    }
    book_close(&book, &account, &now, 0, "open");
    figures->closing_cost = fabs(account.units) * quote_fee(&rules, &now, now.close);
    figures->closing_traded = fabs(account.units) * now.close * rules.multiplier;
    double bars = (double)range_length(venue->steps);
    book_finish(figures, account.equity - rules.capital, bars, bars);
}
