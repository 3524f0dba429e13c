#include "trainer/backtest/simulation.h"
#include "base/cache.h"

#include <stdlib.h>

// What a late script has yet to give.
typedef struct {
    double signal; // an action or a value; NaN for none
    bool due;      // it dates from a bar at which risk.rebalance lets it trade
} Waiting;

typedef struct {
    const Simulation *simulation;
    const Script *script;
    TradeListener listener;
    Portfolio portfolio;
    Range *decisions;         // [instruments]
    Waiting *waiting;         // [instruments]
    const Policy *calibrated; // whose values the portfolio sizes
} Trading;

Range simulation_decisions(const Simulation *simulation, int instrument) {
    const Dataset *dataset = simulation->dataset;
    Range bars = dataset_bars(dataset, instrument, (Range){simulation->steps.begin - 1, simulation->steps.end});
    return (Range){bars.begin, bars.end - 1};
}

int recorded_action(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar) {
    (void)simulation;
    (void)policy;
    return script->actions[bar];
}

double recorded_value(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar) {
    (void)simulation;
    (void)policy;
    return (double)script->values[bar];
}

static const Policy *policy_at(Relay relay, int64_t time) {
    const Policy *policy = relay.policies + relay.count - 1;
    while (policy > relay.policies && policy->first_decision > time) policy--;
    return policy;
}

// The bar as the script meets it: the quote itself, or else a copy in `met`.
static const Quote *quote_met(const Script *script, const Quote *quote, bool first, Quote *met) {
    bool late = script->late && !first && !quote->roll && !quote->restarts;
    bool heedless = script_only_holds(script) && (quote->shut || quote->outside);
    if (!late && !heedless) return quote;
    *met = *quote;
    if (late) met->open = quote[-1].close;
    if (late && quote->untradable != quote[-1].untradable) met->untradable = quote[-1].untradable;
    if (heedless) met->shut = met->outside = false;
    return met;
}

static Rules rules_met(const Trading *trading, int instrument) {
    const Script *script = trading->script;
    Rules rules = trading->simulation->rules[instrument];
    if (script->unlimited) rules = unlimited_rules(rules);
    if (script->least_fees) rules.least_fee = script->least_fees[instrument];
    if (!script_only_holds(script)) return rules;
    rules.ruin = -(double)INFINITY;
    rules.max_drawdown = rules.units = rules.lot = 0;
    if (trading->portfolio.rules.sizing != SIZING_ALONE) return rules;
    const Quote *first = trading->simulation->dataset->market.quotes + trading->decisions[instrument].begin;
    rules.units = rules.capital / (first->close * rules.multiplier);
    return rules;
}

// Each holding starts from its last bar before the first decision.
static int open_portfolio(Trading *trading, Error *error) {
    const Simulation *simulation = trading->simulation;
    const Dataset *dataset = simulation->dataset;
    Portfolio *portfolio = &trading->portfolio;
    portfolio->rules = settings_portfolio(&simulation->relay.policies->settings);
    if (trading->script->value) portfolio->rules.sizing = SIZING_BY_VALUE;
    if (trading->script->of_baseline) portfolio->rules.given_weights = false;
    if (script_only_holds(trading->script)) portfolio->rules.rebalance.every = (Frequency){0, 0};
    if (script_only_holds(trading->script) || trading->script->unlimited)
        portfolio->rules.ruin = portfolio->rules.max_drawdown = 0;
    portfolio->time = dataset->times[most(simulation->steps.begin - 2, 0)];
    for (int i = 0; i < dataset->count; i++) {
        trading->decisions[i] = simulation_decisions(simulation, i);
        trading->waiting[i].signal = NAN;
        Rules rules = rules_met(trading, i);
        TRY(portfolio_insert(portfolio, i, &rules, error));
        if (dataset->groups) portfolio->holdings[i].group = dataset->groups[i];
        Range before = dataset_bars(dataset, i, (Range){0, simulation->steps.begin - 1});
        if (!range_length(before)) continue;
        Holding *holding = &portfolio->holdings[i];
        const Quote *last = dataset->market.quotes + before.end - 1;
        holding->latest = *last;
        if (dataset->groups) holding->exposure = dataset->market.exposures[before.end - 1];
        holding->bars = range_length(before);
        holding->gap = holding->bars > 1 ? last->time - last[-1].time : 0;
        holding->latest.cash_rate = 0; // nothing is earned before the range
        holding->ready = is_holdable(last);
        portfolio->bars += holding->bars;
    }
    return STATUS_OK;
}

// NaN asks for no change.
static double signal_at(Trading *trading, const Policy *policy, const Quote *quote, int64_t bar) {
    const Script *script = trading->script;
    double signal = NAN;
    if (script->value && is_holdable(quote)) signal = script->value(script, trading->simulation, policy, bar);
    if (!script->value)
        signal = script->signal ? script->signal(script, trading->simulation, policy, bar) : ACTION_LONG;
    if (!script->value && signal == ACTION_HOLD) signal = NAN;
    if (!script->late) return signal;
    Waiting *waiting = &trading->waiting[quote->instrument];
    Holding *holding = &trading->portfolio.holdings[quote->instrument];
    bool traded = !quote->idle && !quote->untradable;
    double given = traded ? waiting->signal : (double)NAN;
    if (traded || !isnan(signal)) waiting->signal = signal;
    // The calendar is late too: on its own day, the signal of the bar before could be a whole period old.
    holding->turn = waiting->due ? TURN_NOW : TURN_LATER;
    waiting->due =
        timetable_is_due(&trading->portfolio.rules.rebalance, quote->time, holding->gap) || (waiting->due && !traded);
    return given;
}

static Calibration calibration_of(const Script *script, const Policy *policy) {
    Calibration calibration = policy->calibration;
    if (script->of_baseline) calibration.variance = policy->baselines.variance;
    return calibration;
}

static bool stays_out(const Script *script, const Policy *policy) {
    return script->value && (script->of_baseline ? !(policy->baselines.variance > 0) : policy->flat);
}

static void give_signal(Trading *trading, int64_t bar) {
    const Market *market = &trading->simulation->dataset->market;
    const Quote *quote = market->quotes + bar;
    const Policy *policy = policy_at(trading->simulation->relay, quote->time);
    double signal = stays_out(trading->script, policy) ? (double)ACTION_FLAT : signal_at(trading, policy, quote, bar);
    Holding *holding = &trading->portfolio.holdings[quote->instrument];
    if (!trading->script->value || stays_out(trading->script, policy))
        portfolio_order(&trading->portfolio, &policy->isv, quote->instrument,
                        isnan(signal) ? ACTION_HOLD : (int)signal);
    else if (!isnan(signal))
        holding_take_value(holding, signal, market->exposures[bar]);
    // Staying out does not wait for risk.rebalance.
    if (stays_out(trading->script, policy) && !holding->order.forced) holding->order = forced_order(FORCED_NOT);
}

static void rebalance(Trading *trading, int64_t time) {
    const Policy *policy = policy_at(trading->simulation->relay, time);
    if (policy != trading->calibrated)
        portfolio_calibrate(&trading->portfolio, calibration_of(trading->script, policy));
    trading->calibrated = policy;
    portfolio_rebalance(&trading->portfolio, true);
}

static void take_bar(Trading *trading, int64_t bar, bool counted) {
    const Simulation *simulation = trading->simulation;
    const Dataset *dataset = simulation->dataset;
    const Quote *given = dataset->market.quotes + bar;
    int instrument = given->instrument;
    Holding *holding = &trading->portfolio.holdings[instrument];
    Range decisions = trading->decisions[instrument];
    Quote met;
    const Quote *next = quote_met(trading->script, given, !holding->bars, &met);
    const Quote now = holding->bars ? holding->latest : *next;
    const Policy *policy = policy_at(simulation->relay, now.time);
    double old = holding->account.units;
    bool last = bar + 1 == dataset->instruments[instrument].bars.end || given[1].restarts;
    const Fill fill = portfolio_fill(&trading->portfolio, &policy->isv, instrument, next);
    const Execution execution = {instrument,
                                 holding,
                                 policy,
                                 &now,
                                 old,
                                 bar,
                                 bar > decisions.begin && !now.cold,
                                 last && (next->ends || next->time < dataset->times[simulation->steps.end - 1]),
                                 &fill};
    if (counted) trading->listener.filled(trading->listener.context, &execution);
    if (!execution.decided) holding->account.age = 0;
    if (next->restarts) trading->waiting[instrument].signal = NAN;
    // An instrument's last bar has a value too, since it bears on the others' hedge. It has no recorded action.
    if (!next->cold && (trading->script->value || bar < decisions.end)) give_signal(trading, bar);
}

// The bars of one time lie far apart in memory, so each is asked for a little before its turn.
enum { BARS_AHEAD = 8 };
RULE void ask_for_bar(const Market *market, const Script *script, int64_t bar) {
    ask_for(market->quotes + bar, 2 * sizeof(Quote));
    if (script->actions) PREFETCH(script->actions + bar);
    if (script->values) PREFETCH(script->values + bar);
    if (script->value) PREFETCH(market->exposures + bar);
}

static void take_steps(Trading *trading) {
    const Dataset *dataset = trading->simulation->dataset;
    Range steps = trading->simulation->steps;
    const int32_t *bar = dataset->order + trading->portfolio.bars, *end = dataset->order + dataset->market.bars;
    for (int64_t step = steps.begin - 1; step < steps.end; step++) {
        for (; bar < end && dataset->market.quotes[*bar].time == dataset->times[step]; bar++) {
            if (end - bar > BARS_AHEAD && bar[BARS_AHEAD] + 1 < dataset->market.bars)
                ask_for_bar(&dataset->market, trading->script, bar[BARS_AHEAD]);
            take_bar(trading, *bar, step >= steps.begin);
        }
        if (trading->script->value) rebalance(trading, dataset->times[step]);
        if (step >= steps.begin) trading->listener.stepped(trading->listener.context, &trading->portfolio, step);
    }
}

int simulation_trade(const Simulation *simulation, const Script *script, TradeListener listener, Error *error) {
    size_t count = (size_t)simulation->dataset->count;
    Trading trading = {simulation, script, listener, .decisions = calloc(count, sizeof(Range)),
                       .waiting = calloc(count, sizeof(Waiting))};
    int status = trading.decisions && trading.waiting ? open_portfolio(&trading, error)
                                                      : FAIL(error, "out of memory for %zu instruments", count);
    if (!status) take_steps(&trading);
    portfolio_free(&trading.portfolio);
    free(trading.decisions);
    free(trading.waiting);
    return status;
}
