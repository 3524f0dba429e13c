#include "trainer/backtest/books/ledger.h"

#include "env/market/interval.h"
#include "trainer/backtest/books/ledger_rows.h"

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
    bool absent; // from the universe and from the portfolio, so that a basket's ledger has no row for it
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
    double interest, accrued;             // of this step; and on the portfolio's equity before it
    double unstated_long, unstated_short; // the value of positions at the latest closes, whose financing is not stated
    int64_t *vanished;
    Row row;
    RowQueue queue;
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
    const Fill *fill = execution->fill;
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
    book->trade_costs = fabs(account->units) * fill->fee + fill->funding_within;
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
    const Fill *fill = execution->fill;
    double old = execution->old;
    Performance *sums = ledger->sums;
    sums->funding += fill->funding + fill->funding_within;
    sums->unfilled += fill->unfilled;
    sums->time_long += holding->account.units > 0;
    sums->time_short += holding->account.units < 0;
    sums->rolls_held += next->roll && old != 0;
    sums->nights_held += old != 0 && hours_end_between(&ledger->hours, now->time, next->time);
    if (follows_doubt(now, next)) ledger->standing->deductions[LESS_DOUBTED] += fill->pnl;
    if (now->excluded && old == 0) return;
    bool kept_flat = execution->policy->flat && ledger->files.benchmark; // only the policy's books have files
    if (kept_flat || fill->forced) sums->forced[kept_flat ? FLAT_BY_MIN_T : (int)fill->forced]++;
    if (old < 0)
        ledger->standing->free_carry -= min_of(fill->funding + funding_due(&holding->rules, -old, now, next), 0);
    ledger->bars++;
}

// By DEEP_FALL or more from its highest close of the year before.
static bool fell_deeply(const Dataset *dataset, int64_t bar) {
    const double DEEP_FALL = 0.3;
    const Quote *last = dataset->market.quotes + bar,
                *first = dataset->market.quotes + dataset->instruments[last->instrument].bars.begin;
    for (const Quote *quote = last; (double)(last->time - quote->time) <= SECONDS_A_YEAR; quote--) {
        if (last->level <= (1 - DEEP_FALL) * quote->level) return true;
        if (quote == first || quote->restarts) break;
    }
    return false;
}

// Only the books know yet: the portfolio, and so every decision, may have to learn it from the silence that follows.
static void close_ended(Ledger *ledger, const Execution *execution, Entry *entry) {
    const Holding *holding = execution->holding;
    Book *book = &ledger->books[execution->instrument];
    double fee = holding_closing_fee(holding), value = holding_value(holding);
    close_trade(ledger, book, holding, fee, "ended");
    book->ended = true;
    book->pnl -= fee;
    book->costs += fee;
    entry->cost += fee;
    entry->pnl -= fee;
    entry->traded += fabs(value);
    const Dataset *dataset = ledger->simulation->dataset;
    // One that only has a holiday at the file's end has not vanished.
    bool silent = has_fallen_silent(holding->latest.time, holding->gap, dataset->times[dataset->steps - 1]);
    if (!(value > 0) || holding->latest.ends || !silent || !fell_deeply(dataset, execution->bar)) return;
    ledger->standing->deductions[LESS_VANISHED] += value;
    ++*ledger->vanished;
}

static void take_fill(void *context, const Execution *execution) {
    Ledger *ledger = context;
    const Holding *holding = execution->holding;
    const Fill *fill = execution->fill;
    Book *book = &ledger->books[execution->instrument];
    Entry *entry = &ledger->entries[ledger->entry_count++];
    *entry = (Entry){.instrument = execution->instrument,
                     .action = execution->decided ? fill->action : ACTION_FLAT,
                     .cost = fill->cost,
                     .market_return = holding->latest.level / execution->now->level - 1,
                     .traded = fill->traded * holding->latest.open * holding->rules.multiplier,
                     .pnl = fill->pnl};
    if (holding->latest.restarts) { // the books closed it at its last bar
        *entry = (Entry){.instrument = execution->instrument, .action = ACTION_FLAT};
        book->ended = false;
    } else {
        follow_trade(ledger, book, execution);
        count_fill(ledger, execution);
    }
    entry->absent = ledger->files.portfolio && execution->now->excluded && holding->latest.excluded &&
                    execution->old == 0 && holding->account.units == 0;
    book->pnl += entry->pnl;
    book->costs += entry->cost;
    if (execution->ends) close_ended(ledger, execution, entry);
    ledger->interest += fill->interest;
    // What a reversal's bar earned before the fill belongs to the side that it left.
    bool reversed = fill->opened && fill->closed && !holding->latest.roll;
    double left =
        reversed ? holding->rules.multiplier * execution->old * (holding->latest.open - execution->now->close) : 0;
    bool is_long = holding->account.units != 0 ? holding->account.units > 0 : execution->old > 0;
    ledger->standing->long_profit += is_long ? entry->pnl - left : left;
    ledger->standing->short_profit += is_long ? left : entry->pnl - left;
    ledger->sums->costs += entry->cost;
    ledger->sums->traded += entry->traded;
    ledger->equity += entry->pnl;
}

static void write_entry(Ledger *ledger, const Entry *entry, const Holding *holding, int64_t step) {
    const Simulation *simulation = ledger->simulation;
    const BenchmarkReturn *benchmark = &ledger->files.benchmark[step - simulation->steps.begin];
    bool basket = ledger->files.portfolio, named = !basket && simulation->dataset->benchmark.kind != BENCHMARK_AUTO;
    const LedgerRow row = {holding->latest.time,
                           action_name(entry->action),
                           ledger->books[entry->instrument].symbol.data,
                           {holding->account.units, holding->latest.open, entry->cost, ledger->equity,
                            holding->latest.close, named ? benchmark->total : entry->market_return, entry->traded},
                           {basket ? entry->pnl : ledger->interest, benchmark->cash}};
    queue_add(&ledger->queue, &row);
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
    sums->break_even_bps =
        1e4 * ratio_of(ledger->equity - portfolio->rules.capital - sums->interest + sums->costs, sums->traded);
    sums->mean_exposure /= steps;
    sums->mean_gross_exposure /= steps;
    sums->time_flat = (ledger->bars - sums->time_long - sums->time_short) / ledger->bars;
    sums->time_long /= ledger->bars;
    sums->time_short /= ledger->bars;
}

bool financing_is_stated(const Settings *settings, const Rules *rules, int side) {
    return !rules->takes_cash || settings_have_cash_rate(settings) || *settings->market.funding_column ||
           settings->data.synthetic || (side > 0 ? rules->funding_long : rules->funding_short) != 0;
}

// Charges the positions that were carried into this step, and notes those that are carried out of it.
static void charge_financing(Ledger *ledger, const Portfolio *portfolio, int64_t step) {
    const Simulation *simulation = ledger->simulation;
    const int64_t *times = simulation->dataset->times;
    double before = step > simulation->steps.begin ? ledger->standing[-1].equity : portfolio->rules.capital;
    double borrowed = max_of(ledger->unstated_long - before, 0) + ledger->unstated_short;
    double *deductions = ledger->standing->deductions;
    deductions[LESS_FINANCING] = borrowed * cash_return(UNSTATED_FINANCING, times[step - 1], times[step]);
    deductions[LESS_CASH] = (ledger->unstated_long - ledger->unstated_short) *
                            cash_return(UNSTATED_CASH_RATE, times[step - 1], times[step]);
    ledger->unstated_long = ledger->unstated_short = 0;
    for (int i = 0; i < portfolio->count; i++) {
        const Holding *holding = &portfolio->holdings[i];
        double value = ledger->books[i].ended ? 0 : holding_value(holding);
        if (value != 0 && !financing_is_stated(&simulation->relay.policies->settings, &holding->rules, sign_of(value)))
            *(value > 0 ? &ledger->unstated_long : &ledger->unstated_short) += fabs(value);
    }
}

static void end_step(void *context, const Portfolio *portfolio, int64_t step) {
    Ledger *ledger = context;
    Range steps = ledger->simulation->steps;
    double gross = 0, net = 0, cost = 0, traded = 0;
    ledger->interest += portfolio->interest - ledger->accrued;
    ledger->accrued = portfolio->interest;
    ledger->equity += ledger->interest;
    ledger->sums->interest += ledger->interest;
    charge_financing(ledger, portfolio, step);
    for (const Entry *entry = ledger->entries; entry < ledger->entries + ledger->entry_count; entry++) {
        if (ledger->files.ledger && !entry->absent)
            write_entry(ledger, entry, &portfolio->holdings[entry->instrument], step);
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
        const BenchmarkReturn *benchmark = &ledger->files.benchmark[step - steps.begin];
        const double numbers[] = {ledger->equity, gross, net, benchmark->total, cost, traded},
                     interest[] = {ledger->interest, benchmark->cash};
        row_time(&ledger->row, ledger->simulation->dataset->times[step]);
        row_numbers(&ledger->row, numbers, COUNT_OF(numbers));
        if (ledger->files.with_interest) row_numbers(&ledger->row, interest, COUNT_OF(interest));
        row_write(&ledger->row, ledger->files.portfolio);
    }
    ledger->interest = 0;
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
    const LedgerFiles *files = &ledger->files;
    ledger->queue = (RowQueue){files->ledger,
                               files->portfolio       ? 1
                               : files->with_interest ? LEDGER_LAST_NUMBERS
                                                      : 0,
                               .threads = files->threads};
    if (files->ledger) TRY(queue_open(&ledger->queue, error));
    int status = simulation_trade(simulation, script, (TradeListener){take_fill, end_step, ledger}, error);
    TRY(queue_close(&ledger->queue, error));
    TRY(status);
    return ledger->files.contributions ? write_contributions(ledger, error) : STATUS_OK;
}

int books_keep(const Simulation *simulation, const Script *script, const LedgerFiles *files, ScriptBooks *books,
               Error *error) {
    size_t count = (size_t)simulation->dataset->count;
    *books = (ScriptBooks){.standings = calloc((size_t)range_length(simulation->steps) + 1, sizeof(Standing))};
    Ledger ledger = {.simulation = simulation,
                     .sums = &books->figures,
                     .standing = books->standings,
                     .vanished = &books->vanished,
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
