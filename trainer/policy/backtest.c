#include "trainer/policy/backtest.h"

#include "base/system/system.h"

static const char LEDGER_HEADER[] = "time,action,units,fill_price,cost,equity,close,market_return,traded\n";
static const char TRADES_HEADER[] =
    "entry_time,exit_time,side,units,entry_price,exit_price,bars,costs,pnl,return,exit\n";

typedef struct {
    int64_t entry_time;
    double units, entry_price, entry_equity, costs;
} Trade;

// An account, with all that is counted of it.
typedef struct {
    const Rules *rules;
    const Isv *isv;
    const Hours *hours;
    FILE *ledger, *trades; // NULL for a baseline
    Account account;
    Curve curve;
    Trade trade; // the open one
    int64_t wins;
    Performance sums; // the means and shares are still totals
} Book;

// One line of a CSV file, of up to 12 cells. None of them is a user's text.
typedef struct {
    char text[12 * NUMBER_SIZE], *end;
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

static void end_trade(Book *book, int64_t time, double price, int64_t bars, double pnl, const char *why) {
    const Trade *trade = &book->trade;
    book->sums.trades++;
    book->wins += pnl > 0;
    if (!book->trades) return;
    const double numbers[] = {fabs(trade->units),       trade->entry_price, price, (double)bars, trade->costs, pnl,
                              pnl / trade->entry_equity};
    Row row;
    row.end = row.text;
    put_time(&row, trade->entry_time);
    put_time(&row, time);
    put_word(&row, trade->units > 0 ? "long" : "short");
    put_numbers(&row, numbers, COUNT_OF(numbers));
    put_word(&row, why);
    write_row(&row, book->trades);
}

// A reversal's cost is shared: the old trade pays for its own units and their funding.
static void follow_trade(Book *book, const Fill *fill, double old, double funding, const Quote *next) {
    const Account *account = &book->account;
    double fee = unit_fee(book->rules, next->open);
    book->trade.costs += fill->closed ? fabs(old) * fee + funding : fill->cost;
    if (fill->closed)
        end_trade(book, next->time, next->open, fill->closed_held, fill->closed_pnl, flat_reason_name(fill->forced));
    if (fill->opened)
        book->trade =
            (Trade){next->time, account->units, next->open, account->entry_equity, fabs(account->units) * fee};
}

static void count_position(Book *book, const Quote *next) {
    const Account *account = &book->account;
    Performance *sums = &book->sums;
    double value = account->units * book->rules->multiplier * next->close;
    double exposure = account->equity > 0 ? value / account->equity : 0;
    sums->mean_exposure += exposure;
    sums->mean_gross_exposure += fabs(exposure);
    sums->time_long += account->units > 0;
    sums->time_short += account->units < 0;
    sums->time_flat += account->units == 0;
}

// Trades the bar `next`, and returns why it had to be flat.
static Forced book_step(Book *book, const Quote *now, const Quote *next, int action) {
    Account *account = &book->account;
    Performance *sums = &book->sums;
    double old = account->units, funding = funding_due(book->rules, old, now, next);
    Fill fill = account_carry_on(book->rules, book->isv, account, now, next, action);
    double market_return = next->level / now->level - 1, traded = fill.traded * next->open * book->rules->multiplier;

    curve_add(&book->curve, account->equity, market_return);
    follow_trade(book, &fill, old, funding, next);
    count_position(book, next);
    sums->costs += fill.cost;
    sums->funding += funding;
    sums->traded += traded;
    sums->rolls_held += next->roll && old != 0;
    sums->nights_held += old != 0 && hours_end_between(book->hours, now->time, next->time);
    if (!book->ledger) return fill.forced;

    const double numbers[] = {account->units, next->open,    fill.cost, account->equity,
                              next->close,    market_return, traded};
    Row row;
    row.end = row.text;
    put_time(&row, next->time);
    put_word(&row, action_name(fill.action));
    put_numbers(&row, numbers, COUNT_OF(numbers));
    write_row(&row, book->ledger);
    return fill.forced;
}

static Book book_open(const Rules *rules, const Isv *isv, const Hours *hours) {
    return (Book){.rules = rules,
                  .isv = isv,
                  .hours = hours,
                  .account = account_open(rules),
                  .curve = curve_start(rules->capital)};
}

static Performance book_close(Book *book, const Market *market, Range range) {
    const Quote *before = &market->quotes[range.begin - 1], *last = &market->quotes[range.end - 1];
    const Account *account = &book->account;
    if (account->units != 0) end_trade(book, last->time, last->close, account->held, account->trade_pnl, "open");

    Performance figures = book->sums;
    double bars = (double)(range.end - range.begin);
    figures.curve = curve_figures(&book->curve, (double)(last->time - before->time) / SECONDS_A_YEAR);
    figures.win_rate = ratio_of((double)book->wins, (double)figures.trades);
    figures.break_even_bps = 1e4 * ratio_of(account->equity - book->rules->capital + figures.costs, figures.traded);
    figures.closing_cost = fabs(account->units) * unit_fee(book->rules, last->close);
    figures.closing_traded = fabs(account->units) * last->close * book->rules->multiplier;
    figures.mean_exposure /= bars;
    figures.mean_gross_exposure /= bars;
    figures.time_long /= bars;
    figures.time_short /= bars;
    figures.time_flat /= bars;
    return figures;
}

static Performance trade_policy(Book *book, Chooser *choose, const Policy *policy, const Market *market, Range range) {
    for (int64_t bar = range.begin - 1; bar < range.end - 1; bar++) {
        const Quote *now = &market->quotes[bar];
        bool may_choose = !policy->flat && !forced_flat(book->rules, &book->account, now);
        Forced forced =
            book_step(book, now, now + 1, may_choose ? choose(policy, market, bar, &book->account) : ACTION_FLAT);
        if (policy->flat || forced) book->sums.forced[policy->flat ? FLAT_BY_MIN_T : (int)forced]++;
    }
    return book_close(book, market, range);
}

// The policy's costs, with none of its limits.
static Performance buy_and_hold(const Policy *policy, const Hours *hours, const Market *market, Range range) {
    Rules rules = policy->rules;
    rules.units = rules.capital / (market->quotes[range.begin - 1].close * rules.multiplier);
    rules.ruin = -(double)INFINITY;
    rules.max_drawdown = 0;
    Book book = book_open(&rules, &policy->isv, hours);
    for (int64_t bar = range.begin; bar < range.end; bar++) {
        Quote now = market->quotes[bar - 1];
        now.shut = false;
        book_step(&book, &now, &market->quotes[bar], ACTION_LONG);
    }
    return book_close(&book, market, range);
}

static int begin_table(Replacement *table, const char *folder, const char *name, const char *header, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, name, error));
    TRY(system_replace_begin(table, path, error));
    fputs(header, table->file);
    return STATUS_OK;
}

int backtest_scripted(Chooser *choose, const Policy *policy, const Market *market, Range range, const char *folder,
                      Backtest *result, Error *error) {
    *result = (Backtest){.bars = most(range.end - range.begin, 0), .period = period_of(market, range)};
    Hours hours;
    TRY(hours_load(policy->settings.market.session, policy->settings.market.session_zone, &hours, error));
    Replacement ledger, trades;
    TRY(begin_table(&ledger, folder, "test_ledger.csv", LEDGER_HEADER, error));
    int status = begin_table(&trades, folder, "trades.csv", TRADES_HEADER, error);
    if (!status && result->bars) {
        Book book = book_open(&policy->rules, &policy->isv, &hours);
        book.ledger = ledger.file;
        book.trades = trades.file;
        result->test = trade_policy(&book, choose, policy, market, range);
        result->buy_and_hold = buy_and_hold(policy, &hours, market, range);
    }
    if (!status) status = system_replace_commit(&trades, error);
    if (!status) return system_replace_commit(&ledger, error);
    system_replace_abandon(&ledger);
    return status;
}

int backtest_run(const Policy *policy, const Market *market, Range range, const char *folder, Backtest *result,
                 Error *error) {
    return backtest_scripted(policy_choose, policy, market, range, folder, result, error);
}
