#include "trainer/backtest/ledger.h"

#include "trainer/backtest/rows.h"

#include <stdlib.h>

// One instrument's trades.
typedef struct {
    Text symbol; // as a CSV cell
    int64_t entry_time;
    double entry_units, entry_price, entry_equity, trade_costs; // of the open trade
    double pnl, costs;
    int64_t trades;
    bool ended; // it had its last bar, and was closed at that
} Book;

// A row of the ledger, which waits for the equity after all the bars of its time.
typedef struct {
    int instrument, action;
    double cost, market_return, traded, pnl;
} Entry;

typedef struct {
    const Simulation *simulation;
    LedgerFiles files;
    Hours hours;
    Performance *sums; // whose means and shares are totals until the end, and whose win_rate counts the wins
    Standing *standing;
    Book *books;    // [instruments]
    Entry *entries; // [instruments], of this step
    int entry_count;
    double equity, bars;
    Row row;
} Ledger;

static void end_trade(Ledger *ledger, Book *book, int64_t time, double price, int64_t bars, double pnl,
                      const char *why) {
    book->trades++;
    ledger->sums->trades++;
    ledger->sums->win_rate += pnl > 0;
    if (!ledger->files.trades) return;
    const double numbers[] = {fabs(book->entry_units), book->entry_price, price, (double)bars, book->trade_costs, pnl,
                              pnl / book->entry_equity};
    row_time(&ledger->row, book->entry_time);
    row_time(&ledger->row, time);
    row_word(&ledger->row, book->entry_units > 0 ? "long" : "short");
    row_numbers(&ledger->row, numbers, COUNT_OF(numbers));
    row_word(&ledger->row, why);
    if (ledger->files.portfolio) row_word(&ledger->row, book->symbol.data);
    row_write(&ledger->row, ledger->files.trades);
}

// A reversal's cost is shared: the old trade pays for its own units and their funding.
static void follow_trade(Ledger *ledger, Book *book, const Execution *execution) {
    const Fill *fill = &execution->fill;
    const Account *account = &execution->holding->account;
    const Quote *next = &execution->holding->latest;
    book->trade_costs += fill->closed ? fabs(execution->old) * fill->fee + fill->funding : fill->cost;
    if (fill->closed)
        end_trade(ledger, book, next->time, next->open, fill->closed_held, fill->closed_pnl,
                  flat_reason_name(fill->forced));
    if (!fill->opened) return;
    book->entry_time = next->time;
    book->entry_units = account->units;
    book->entry_price = next->open;
    book->entry_equity = account->entry_equity;
    book->trade_costs = fabs(account->units) * fill->fee;
}

// At the latest close. `fee` is what that cost, where it was really closed.
static void close_trade(Ledger *ledger, Book *book, const Holding *holding, double fee, const char *why) {
    if (holding->account.units == 0) return;
    book->trade_costs += fee;
    end_trade(ledger, book, holding->latest.time, holding->latest.close, holding->account.held,
              holding->account.trade_pnl - fee, why);
}

static void count_fill(Ledger *ledger, const Execution *execution) {
    const Holding *holding = execution->holding;
    const Quote *now = execution->now, *next = &holding->latest;
    const Fill *fill = &execution->fill;
    double old = execution->old;
    Performance *sums = ledger->sums;
    sums->funding += fill->funding;
    sums->time_long += holding->account.units > 0;
    sums->time_short += holding->account.units < 0;
    sums->rolls_held += next->roll && old != 0;
    sums->nights_held += old != 0 && hours_end_between(&ledger->hours, now->time, next->time);
    bool kept_flat = execution->policy->flat && ledger->files.ledger;
    if (kept_flat || fill->forced) sums->forced[kept_flat ? FLAT_BY_MIN_T : (int)fill->forced]++;
    if (follows_doubt(now, next)) ledger->standing->doubted += fill->pnl;
    if (old < 0)
        ledger->standing->free_carry -= min_of(fill->funding + funding_due(&holding->rules, -old, now, next), 0);
    ledger->bars++;
}

static void take_fill(void *context, const Execution *execution) {
    Ledger *ledger = context;
    const Holding *holding = execution->holding;
    const Fill *fill = &execution->fill;
    Book *book = &ledger->books[execution->instrument];
    Entry *entry = &ledger->entries[ledger->entry_count++];
    *entry = (Entry){.instrument = execution->instrument,
                     .action = execution->decided ? fill->action : ACTION_FLAT,
                     .cost = fill->cost,
                     .market_return = holding->latest.level / execution->now->level - 1,
                     .traded = fill->traded * holding->latest.open * holding->rules.multiplier,
                     .pnl = fill->pnl};
    follow_trade(ledger, book, execution);
    count_fill(ledger, execution);
    book->pnl += entry->pnl;
    book->costs += entry->cost;
    if (execution->ends) { // only the books know: the portfolio, and so every decision, learns it from the silence
        double fee = holding_closing_fee(holding);
        close_trade(ledger, book, holding, fee, "ended");
        book->ended = true;
        book->pnl -= fee;
        book->costs += fee;
        entry->cost += fee;
        entry->pnl -= fee;
        entry->traded += fabs(holding_value(holding));
    }
    ledger->sums->costs += entry->cost;
    ledger->sums->traded += entry->traded;
    ledger->equity += entry->pnl;
}

static void write_entry(Ledger *ledger, const Entry *entry, const Holding *holding) {
    const double numbers[] = {holding->account.units, holding->latest.open, entry->cost,  ledger->equity,
                              holding->latest.close,  entry->market_return, entry->traded};
    row_time(&ledger->row, holding->latest.time);
    row_word(&ledger->row, action_name(entry->action));
    row_numbers(&ledger->row, numbers, COUNT_OF(numbers));
    if (ledger->files.portfolio) {
        row_word(&ledger->row, ledger->books[entry->instrument].symbol.data);
        row_numbers(&ledger->row, &entry->pnl, 1);
    }
    row_write(&ledger->row, ledger->files.ledger);
}

// What is still held is marked at its last close, and not sold.
static void close_books(Ledger *ledger, const Portfolio *portfolio) {
    Performance *sums = ledger->sums;
    for (int i = 0; i < portfolio->count; i++) {
        if (ledger->books[i].ended) continue;
        close_trade(ledger, &ledger->books[i], &portfolio->holdings[i], 0, "open");
        sums->closing_cost += holding_closing_fee(&portfolio->holdings[i]);
        sums->closing_traded += fabs(holding_value(&portfolio->holdings[i]));
    }
    double steps = (double)range_length(ledger->simulation->steps);
    sums->win_rate = ratio_of(sums->win_rate, (double)sums->trades);
    sums->break_even_bps = 1e4 * ratio_of(ledger->equity - portfolio->rules.capital + sums->costs, sums->traded);
    sums->mean_exposure /= steps;
    sums->mean_gross_exposure /= steps;
    sums->time_flat = (ledger->bars - sums->time_long - sums->time_short) / ledger->bars;
    sums->time_long /= ledger->bars;
    sums->time_short /= ledger->bars;
}

static void end_step(void *context, const Portfolio *portfolio, int64_t step) {
    Ledger *ledger = context;
    Range steps = ledger->simulation->steps;
    double gross = 0, net = 0, cost = 0, traded = 0;
    for (const Entry *entry = ledger->entries; entry < ledger->entries + ledger->entry_count; entry++) {
        if (ledger->files.ledger) write_entry(ledger, entry, &portfolio->holdings[entry->instrument]);
        cost += entry->cost;
        traded += entry->traded;
    }
    for (int i = 0; i < portfolio->count && ledger->equity > 0; i++) {
        double exposure = ledger->books[i].ended ? 0 : holding_value(&portfolio->holdings[i]) / ledger->equity;
        gross += fabs(exposure);
        net += exposure;
    }
    ledger->sums->mean_exposure += net;
    ledger->sums->mean_gross_exposure += gross;
    ledger->entry_count = 0;
    ledger->standing++->equity = ledger->equity;
    if (ledger->files.portfolio) {
        const double numbers[] = {ledger->equity, gross, net, ledger->files.benchmark[step - steps.begin].total,
                                  cost,           traded};
        row_time(&ledger->row, ledger->simulation->dataset->times[step]);
        row_numbers(&ledger->row, numbers, COUNT_OF(numbers));
        row_write(&ledger->row, ledger->files.portfolio);
    }
    if (step == steps.end - 1) close_books(ledger, portfolio);
}

static int write_contributions(const Ledger *ledger, Error *error) {
    const Dataset *dataset = ledger->simulation->dataset;
    const Terms *terms = &dataset->terms;
    Text text = {0};
    for (int i = -1; i < dataset->count; i++) {
        int row = i < 0 ? -1 : terms_row(terms, dataset->instruments[i].symbol);
        const Book *book = i < 0 ? NULL : &ledger->books[i];
        if (book)
            text_printf(&text, "%s,%s,%s,%lld", book->symbol.data, number_text(book->pnl).text,
                        number_text(book->costs).text, (long long)book->trades);
        else
            text_add(&text, "symbol,pnl,costs,trades");
        for (int column = 1; column < terms->columns; column++) {
            if (terms->keys[column] >= 0) continue;
            text_add(&text, ",");
            if (!book || row >= 0) text_csv_cell(&text, terms_cell(terms, row, column));
        }
        text_add(&text, "\n");
    }
    int status = text_check(&text, error);
    if (!status) fwrite(text.data, 1, text.length, ledger->files.contributions);
    text_free(&text);
    return status;
}

static int keep(Ledger *ledger, const Script *script, Error *error) {
    const Simulation *simulation = ledger->simulation;
    const Settings *settings = &simulation->relay.policies->settings;
    TRY(hours_load(settings->market.session, settings->market.session_zone, &ledger->hours, error));
    for (int i = 0; ledger->files.portfolio && i < simulation->dataset->count; i++) {
        text_csv_cell(&ledger->books[i].symbol, simulation->dataset->instruments[i].symbol);
        TRY(text_check(&ledger->books[i].symbol, error));
    }
    TRY(simulation_trade(simulation, script, (TradeListener){take_fill, end_step, ledger}, error));
    return ledger->files.contributions ? write_contributions(ledger, error) : STATUS_OK;
}

int books_keep(const Simulation *simulation, const Script *script, const LedgerFiles *files, Books *books,
               Error *error) {
    size_t count = (size_t)simulation->dataset->count;
    *books = (Books){.standings = calloc((size_t)range_length(simulation->steps), sizeof(Standing))};
    Ledger ledger = {.simulation = simulation,
                     .sums = &books->figures,
                     .standing = books->standings,
                     .books = calloc(count, sizeof(Book)),
                     .entries = calloc(count, sizeof(Entry)),
                     .equity = simulation->rules->capital};
    if (files) ledger.files = *files;
    int status = books->standings && ledger.books && ledger.entries ? keep(&ledger, script, error)
                                                                    : FAIL(error, "out of memory for the backtest");
    for (size_t i = 0; ledger.books && i < count; i++) text_free(&ledger.books[i].symbol);
    free(ledger.books);
    free(ledger.entries);
    return status;
}
