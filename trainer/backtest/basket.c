// Trades a script on a basket, a step at a time.
#include "trainer/backtest/venue.h"

#include <stdlib.h>

// One instrument's part, beside its Holding.
typedef struct {
    Book book;
    Text symbol;
    int side;      // that its own account has been told to take
    bool ended;    // it had its last bar, and was closed at that
    LedgerRow row; // of its latest bar
} BasketPart;

typedef struct {
    const Venue *venue;
    Script script;
    const Tables *tables;
    Performance *figures;
    Portfolio portfolio;
    BasketPart *lines;
    double equity, bars;
} Basket;

static int open_basket(Basket *basket, Error *error) {
    const Dataset *dataset = basket->venue->dataset;
    basket->portfolio.rules = settings_portfolio(&basket->venue->relay.policies->settings);
    basket->equity = basket->portfolio.rules.capital;
    if (!basket->script.actions) basket->portfolio.rules.ruin = basket->portfolio.rules.max_drawdown = 0;
    basket->lines = calloc((size_t)dataset->count, sizeof *basket->lines);
    if (!basket->lines) return FAIL(error, "out of memory for %d instruments", dataset->count);
    for (int i = 0; i < dataset->count; i++) {
        Rules rules = script_rules(basket->venue, basket->script, i);
        TRY(portfolio_insert(&basket->portfolio, i, &rules, error));
        text_csv_cell(&basket->lines[i].symbol, dataset->instruments[i].symbol);
        TRY(text_check(&basket->lines[i].symbol, error));
    }
    for (int i = 0; i < dataset->count; i++)
        basket->lines[i].book = (Book){.rules = &basket->portfolio.holdings[i].rules,
                                       .symbol = basket->lines[i].symbol.data,
                                       .tables = basket->tables,
                                       .sums = basket->figures};
    return STATUS_OK;
}

// Only the books know that it has ended: the portfolio, and so every decision, learns it from the silence that follows.
static void close_ended(Basket *basket, int instrument, const Quote *last) {
    BasketPart *line = &basket->lines[instrument];
    double fee = portfolio_closing_fee(&basket->portfolio, instrument),
           value = fabs(portfolio_position_value(&basket->portfolio, instrument));
    book_close(&line->book, &basket->portfolio.holdings[instrument].account, last, fee, "ended");
    line->ended = true;
    line->row.cost += fee;
    line->row.pnl -= fee;
    line->row.traded += value;
    basket->figures->costs += fee;
    basket->figures->traded += value;
}

static void give_order(Basket *basket, int instrument, int64_t bar, const Quote *quote, const Fill *fill) {
    BasketPart *line = &basket->lines[instrument];
    Order wish = {basket->script.actions ? basket->script.actions[bar] : ACTION_LONG,
                  quote->shut ? FORCED_SESSION : FORCED_NOT, 0};
    if (wish.forced) wish.action = ACTION_FLAT;
    line->side = side_after(wish.action, fill->forced == FORCED_SESSION ? 0 : line->side);
    wish.units = line->side;
    portfolio_order(&basket->portfolio, instrument, wish);
}

// `standing` is NULL before the first step that counts.
static void take_bar(Basket *basket, int64_t bar, Standing *standing) {
    const Venue *venue = basket->venue;
    const Dataset *dataset = venue->dataset;
    const Quote *given = dataset->market.quotes + bar;
    int instrument = given->instrument;
    Holding *holding = &basket->portfolio.holdings[instrument];
    BasketPart *line = &basket->lines[instrument];
    Quote next = holding->bars ? script_quote(basket->script, given) : *given,
          now = holding->bars ? holding->latest : next;
    const Policy *policy = venue_policy(venue, now.time);
    double old = holding->account.units;
    Fill fill =
        portfolio_fill(&basket->portfolio, &policy->isv, instrument, &next, bar >= dataset->warmups[instrument]);
    Range decisions = venue->decisions[instrument];
    if (bar >= decisions.begin && bar < decisions.end) give_order(basket, instrument, bar, &next, &fill);
    if (!standing) return;

    book_fill(&line->book, &venue->hours, &fill, old, &holding->account, &now, &next, standing);
    line->row = (LedgerRow){bar > decisions.begin ? fill.action : ACTION_FLAT,
                            holding->account.units,
                            fill.cost,
                            0,
                            next.level / now.level - 1,
                            fill.traded * next.open * holding->rules.multiplier,
                            fill.pnl};
    bool kept_flat = policy->flat && basket->tables->ledger;
    if (kept_flat || fill.forced) basket->figures->forced[kept_flat ? FLAT_BY_MIN_T : (int)fill.forced]++;
    if (bar + 1 == dataset->instruments[instrument].bars.end && next.time < dataset->times[venue->steps.end - 1])
        close_ended(basket, instrument, &next);
    basket->equity += line->row.pnl;
    basket->bars++;
}

// `bars` are the step's.
static void end_step(Basket *basket, const int32_t *bars, int64_t count, int64_t step) {
    const Dataset *dataset = basket->venue->dataset;
    double gross = 0, net = 0, cost = 0, traded = 0;
    for (int64_t i = 0; i < count; i++) {
        const Quote *quote = dataset->market.quotes + bars[i];
        BasketPart *line = &basket->lines[quote->instrument];
        line->row.equity = basket->equity;
        book_write(&line->book, quote, line->row);
        cost += line->row.cost;
        traded += line->row.traded;
    }
    for (int i = 0; i < dataset->count && basket->equity > 0; i++) {
        double exposure = basket->lines[i].ended ? 0 : portfolio_position_value(&basket->portfolio, i) / basket->equity;
        gross += fabs(exposure);
        net += exposure;
    }
    basket->figures->mean_exposure += net;
    basket->figures->mean_gross_exposure += gross;
    if (!basket->tables->portfolio) return;
    const double numbers[] = {
        basket->equity, gross, net, basket->tables->market_returns[step - basket->venue->steps.begin], cost, traded};
    write_timed_row(basket->tables->portfolio, NULL, dataset->times[step], numbers, COUNT_OF(numbers));
}

static int write_contributions(const Basket *basket, Error *error) {
    const Dataset *dataset = basket->venue->dataset;
    const Terms *terms = &dataset->terms;
    Text text = {0};
    for (int i = -1; i < dataset->count; i++) {
        int row = i < 0 ? -1 : terms_row(terms, dataset->instruments[i].symbol);
        const Book *book = i < 0 ? NULL : &basket->lines[i].book;
        if (book)
            text_printf(&text, "%s,%s,%s,%lld", book->symbol, number_text(book->pnl).text,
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
    if (!status) fwrite(text.data, 1, text.length, basket->tables->contributions);
    text_free(&text);
    return status;
}

static int trade(Basket *basket, Standing *standings, Error *error) {
    const Dataset *dataset = basket->venue->dataset;
    Range steps = basket->venue->steps;
    TRY(open_basket(basket, error));
    for (int64_t step = 0, at = 0; step < steps.end; step++) {
        Standing *standing = step >= steps.begin ? &standings[step - steps.begin] : NULL;
        int64_t first = at;
        if (standing) *standing = (Standing){0};
        while (at < dataset->market.bars && dataset->market.quotes[dataset->order[at]].time == dataset->times[step])
            take_bar(basket, dataset->order[at++], standing);
        if (!standing) continue;
        standing->equity = basket->equity;
        end_step(basket, dataset->order + first, at - first, step);
    }
    for (int i = 0; i < dataset->count; i++) {
        const Holding *holding = &basket->portfolio.holdings[i];
        if (basket->lines[i].ended) continue;
        book_close(&basket->lines[i].book, &holding->account, &holding->latest, 0, "open");
        basket->figures->closing_cost += portfolio_closing_fee(&basket->portfolio, i);
        basket->figures->closing_traded += fabs(portfolio_position_value(&basket->portfolio, i));
    }
    book_finish(basket->figures, basket->equity - basket->portfolio.rules.capital, basket->bars,
                (double)range_length(steps));
    return basket->tables->contributions ? write_contributions(basket, error) : STATUS_OK;
}

int trade_basket(const Venue *venue, Script script, const Tables *tables, Standing *standings, Performance *figures,
                 Error *error) {
    Basket basket = {.venue = venue, .script = script, .tables = tables, .figures = figures};
    int status = trade(&basket, standings, error);
    for (int i = 0; basket.lines && i < venue->dataset->count; i++) text_free(&basket.lines[i].symbol);
    free(basket.lines);
    portfolio_free(&basket.portfolio);
    return status;
}
