#include "env/trading/portfolio.h"

#include "env/market/interval.h"

#include <stdlib.h>

// Where risk.leverage binds, a new position takes this share of its limit, so that it is not cut at the first rise.
static const double HEADROOM = 0.9;

Holding holding_open(const Rules *rules) {
    return (Holding){.rules = *rules, .account = account_open(rules), .order = {.action = ACTION_FLAT}};
}

Fill holding_fill(Holding *holding, const Isv *isv, const Quote *quote) {
    Fill fill = {.action = ACTION_FLAT};
    if (holding->bars++) {
        fill = account_fill(&holding->rules, isv, &holding->account, &holding->latest, quote, holding->order);
        account_age(&holding->rules, &holding->account);
        holding->pnl += fill.pnl + fill.interest;
        holding->change = quote->restarts ? 0 : quote->level / holding->latest.level - 1;
        holding->gap = quote->time - holding->latest.time;
    }
    if (!quote->untradable || quote->restarts)
        holding->side = fill.forced && fill.forced != FORCED_LOT ? 0 : holding->next_side;
    holding->next_side = holding->side;
    holding->ready = is_holdable(quote);
    holding->ended = holding->valued = false;
    holding->latest = *quote;
    holding->order = keeping(holding->account.units);
    return fill;
}

double holding_value(const Holding *holding) {
    return holding->account.units * holding->latest.close * holding->rules.multiplier;
}

double holding_closing_fee(const Holding *holding) {
    return fabs(holding->account.units) * quote_fee(&holding->rules, &holding->latest, holding->latest.close);
}

void holding_restate(Holding *holding, double divisor, double shares) {
    double growth = holding->rules.lot > 0 || holding->rules.units > 0 ? shares : divisor;
    holding->latest.open /= divisor;
    holding->latest.close /= divisor;
    holding->latest.spread = (float)((double)holding->latest.spread / divisor);
    holding->account.units *= growth;
    holding->order.units *= growth;
}

int portfolio_insert(Portfolio *portfolio, int at, const Rules *rules, Error *error) {
    Leg *legs = realloc(portfolio->legs, (size_t)(portfolio->count + 1) * sizeof *legs);
    if (legs) portfolio->legs = legs;
    Holding *holdings = !legs ? NULL : realloc(portfolio->holdings, (size_t)(portfolio->count + 1) * sizeof *holdings);
    if (!holdings) return FAIL(error, "out of memory for a portfolio of %d instruments", portfolio->count + 1);
    memmove(holdings + at + 1, holdings + at, (size_t)(portfolio->count - at) * sizeof *holdings);
    holdings[at] = holding_open(rules);
    holdings[at].rules.earns_interest = portfolio->rules.sizing == SIZING_ALONE;
    portfolio->holdings = holdings;
    portfolio->count++;
    return STATUS_OK;
}

void portfolio_free(Portfolio *portfolio) {
    free(portfolio->holdings);
    free(portfolio->legs);
    *portfolio = (Portfolio){0};
}

double portfolio_equity(const Portfolio *portfolio) {
    if (portfolio->rules.sizing == SIZING_ALONE) return portfolio->holdings->account.equity;
    double pnl = portfolio->interest;
    for (int i = 0; i < portfolio->count; i++) pnl += portfolio->holdings[i].pnl;
    return portfolio->rules.capital + pnl;
}

bool portfolio_has_ended(const Portfolio *portfolio, int instrument, int64_t time) {
    const Holding *holding = &portfolio->holdings[instrument];
    if (!holding->bars || time <= portfolio->time) return holding->ended;
    return holding->latest.ends || has_fallen_silent(holding->latest.time, holding->gap, portfolio->time);
}

bool holding_is_halted(const Portfolio *portfolio, const Holding *holding) {
    bool overdue = holding->gap && portfolio->time - holding->latest.time > holding->gap;
    return holding->bars && !holding->ended && (holding->latest.untradable || overdue);
}

static bool shares_risk(const Holding *holding) { return holding->ready && !holding->ended; }

// A position in an instrument that has ended counts as closed at its last close.
void portfolio_mark(Portfolio *portfolio) {
    const PortfolioRules *rules = &portfolio->rules;
    double equity = portfolio_equity(portfolio);
    for (int i = 0; i < portfolio->count; i++)
        if (portfolio->holdings[i].ended) equity -= holding_closing_fee(&portfolio->holdings[i]);
    portfolio->equity = equity;
    portfolio->highest = max_of(portfolio->highest, equity);
    if (!portfolio->halted)
        portfolio->halted = halt_reason(rules->capital, rules->ruin, rules->max_drawdown, portfolio->highest, equity);
}

static void begin_time(Portfolio *portfolio, int64_t time) {
    for (int i = 0; i < portfolio->count; i++) portfolio->holdings[i].ended = portfolio_has_ended(portfolio, i, time);
    portfolio_mark(portfolio);
    portfolio->interest += portfolio->equity * cash_return((float)portfolio->cash_rate, portfolio->time, time);
}

// The limits add up to the leverage, so that no choice of sides can pass it.
static void share_out_risk(Portfolio *portfolio) {
    const PortfolioRules *rules = &portfolio->rules;
    int sharing = 0;
    double room = rules->leverage; // less what has left the universe and cannot be sold
    double gross = 0;              // of positions that each have a volatility of 1
    for (const Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
        if (!shares_risk(holding) && holding_is_halted(portfolio, holding) && portfolio->equity > 0)
            room -= fabs(holding_value(holding)) / portfolio->equity;
        if (!shares_risk(holding)) continue;
        sharing++;
        gross += 1 / (double)holding->latest.volatility;
    }
    double most_each = max_of(room, 0) / gross;
    double each =
        min_of(rules->target_volatility / joint_volatility(sharing, rules->correlation), HEADROOM * most_each);
    for (Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
        bool shares = shares_risk(holding);
        holding->weight = shares ? each / (double)holding->latest.volatility : 0;
        holding->limit = shares ? most_each / (double)holding->latest.volatility : 0;
    }
}

Fill portfolio_fill(Portfolio *portfolio, const Isv *isv, int instrument, const Quote *quote) {
    Holding *holding = &portfolio->holdings[instrument];
    if (portfolio->rules.sizing != SIZING_ALONE) {
        if (!portfolio->bars || quote->time > portfolio->time) {
            begin_time(portfolio, quote->time);
            if (portfolio->rules.sizing == SIZING_EQUAL_RISK) share_out_risk(portfolio);
        }
        holding->account.equity = portfolio->equity;
    }
    portfolio->time = portfolio->bars++ ? most(portfolio->time, quote->time) : quote->time;
    portfolio->cash_rate = (double)quote->cash_rate;
    return holding_fill(holding, isv, quote);
}

static double units_on_side(const Portfolio *portfolio, const Holding *holding, int side) {
    const Rules *rules = &holding->rules;
    if (rules->units > 0) return side * rules->units;
    double affordable = portfolio->equity / (holding->latest.close * rules->multiplier);
    double size = whole_lots(rules, holding->weight * affordable, 0);
    if (!(size > 0)) return 0;
    double units = rebalanced(rules, holding->account.units, side * size);
    return fabs(units) > holding->limit * affordable ? side * size : units;
}

static Order equal_risk_order(const Portfolio *portfolio, Holding *holding, int action) {
    Forced forced = portfolio->halted ? (Forced)portfolio->halted : quote_forces(&holding->latest);
    holding->next_side = forced ? 0 : side_after(action, holding->side);
    if (!holding->next_side) return (Order){forced ? ACTION_FLAT : action, forced, 0};
    double units = units_on_side(portfolio, holding, holding->next_side);
    if (units != 0) return (Order){action, FORCED_NOT, units};
    return (Order){ACTION_FLAT, holding->weight > 0 ? FORCED_LOT : FORCED_NOT, 0};
}

Order portfolio_order(Portfolio *portfolio, const Isv *isv, int instrument, int action) {
    Holding *holding = &portfolio->holdings[instrument];
    holding->order = portfolio->rules.sizing == SIZING_ALONE
                         ? account_order(&holding->rules, isv, &holding->account, &holding->latest, action)
                         : equal_risk_order(portfolio, holding, action);
    bool forced = holding->order.forced && holding->order.forced != FORCED_LOT;
    if (!forced && !holding_is_due(portfolio, holding)) holding->order = keeping(holding->account.units);
    return holding->order;
}

// X(array type, name)
#define PORTFOLIO_FIELDS(X)                                                                                            \
    X(ARRAY_I64, bars)                                                                                                 \
    X(ARRAY_I64, time)                                                                                                 \
    X(ARRAY_F64, equity)                                                                                               \
    X(ARRAY_F64, highest)                                                                                              \
    X(ARRAY_I64, halted)                                                                                               \
    X(ARRAY_F64, cash_rate)                                                                                            \
    X(ARRAY_F64, interest)                                                                                             \
    X(ARRAY_F64, variance.squares)                                                                                     \
    X(ARRAY_F64, variance.seconds)                                                                                     \
    X(ARRAY_I64, probing)                                                                                              \
    X(ARRAY_I64, probed)

// A Holding is saved as a row of doubles, which hold each of these exactly. New ones come last. X(C type, member)
#define HOLDING_FIELDS(X)                                                                                              \
    X(int64_t, latest.time)                                                                                            \
    X(double, latest.open)                                                                                             \
    X(double, latest.close)                                                                                            \
    X(double, latest.level)                                                                                            \
    X(double, latest.sigma)                                                                                            \
    X(bool, latest.roll)                                                                                               \
    X(bool, latest.shut)                                                                                               \
    X(float, latest.volatility)                                                                                        \
    X(float, latest.spread)                                                                                            \
    X(float, latest.funding)                                                                                           \
    X(bool, latest.idle)                                                                                               \
    X(int, order.action)                                                                                               \
    X(Forced, order.forced)                                                                                            \
    X(double, order.units)                                                                                             \
    X(int64_t, bars)                                                                                                   \
    X(int64_t, gap)                                                                                                    \
    X(double, pnl)                                                                                                     \
    X(bool, ready)                                                                                                     \
    X(double, weight)                                                                                                  \
    X(double, limit)                                                                                                   \
    ACCOUNT_FIELDS(IN_ACCOUNT)                                                                                         \
    X(float, latest.cash_rate)                                                                                         \
    X(bool, latest.excluded)                                                                                           \
    X(bool, latest.ends)                                                                                               \
    X(bool, ended)                                                                                                     \
    X(bool, valued)                                                                                                    \
    X(double, value)                                                                                                   \
    X(float, exposure.beta)                                                                                            \
    X(float, exposure.sigma)                                                                                           \
    X(double, change)                                                                                                  \
    X(double, probe)                                                                                                   \
    X(double, probe_weight) X(bool, latest.untradable)
#define IN_ACCOUNT(type, array_type, name) X(type, account.name)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a term of a sum
#define X(type, member) +1
enum { HOLDING_COLUMNS = HOLDING_FIELDS(X) };
#undef X

int portfolio_export(const Portfolio *portfolio, const char *group, ArrayList *list, Error *error) {
#define X(type, name) TRY(arrays_add(list, group, #name, scalar_of(type), &portfolio->name, error));
    PORTFOLIO_FIELDS(X)
#undef X
    TRY(arrays_add(list, group, "holdings", matrix_of(ARRAY_F64, portfolio->count, HOLDING_COLUMNS), NULL, error));
    double *cell = list->items[list->count - 1].data;
    for (const Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
#define X(type, member) *cell++ = (double)holding->member;
        HOLDING_FIELDS(X)
#undef X
    }
    return STATUS_OK;
}

static bool is_reason(int64_t forced) { return forced >= 0 && forced < FORCED_REASONS; }

int portfolio_import(Portfolio *portfolio, const char *group, const ArrayList *list, Error *error) {
#define X(type, name) TRY(arrays_read(list, group, #name, scalar_of(type), &portfolio->name, error));
    PORTFOLIO_FIELDS(X)
#undef X
    const void *saved = NULL;
    TRY(arrays_view(list, group, "holdings", matrix_of(ARRAY_F64, portfolio->count, HOLDING_COLUMNS), &saved, error));
    const double *cell = saved;
    bool sound = is_reason(portfolio->halted);
    for (Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
#define X(type, member) holding->member = (type)*cell++;
        HOLDING_FIELDS(X)
#undef X
        sound =
            sound && holding->order.action >= 0 && holding->order.action < ACTIONS && is_reason(holding->order.forced);
    }
    return sound ? STATUS_OK : REFUSE(error, "the portfolio's state is damaged");
}
