// Decides a range of bars, and trades it by each script that the summary and the verdict need.
#include "trainer/backtest/checks.h"

#include <stdatomic.h>
#include <stdlib.h>

// The first failure among threads.
typedef struct {
    atomic_flag taken;
    int status;
    Error *error;
} Failure;

static void note_failure(Failure *failure, int status, const Error *error) {
    if (!status || atomic_flag_test_and_set(&failure->taken)) return;
    failure->status = status;
    *failure->error = *error;
}

static int out_of_memory(Error *error) { return FAIL(error, "out of memory for the backtest"); }

static int venue_open(Venue *venue, bool *cost_stated, Error *error) {
    const Dataset *dataset = venue->dataset;
    const Settings *settings = &venue->relay.policies->settings;
    TRY(hours_load(settings->market.session, settings->market.session_zone, &venue->hours, error));
    TRY(dataset_rules(dataset, settings, &venue->rules, cost_stated, error));
    venue->decisions = calloc((size_t)dataset->count, sizeof *venue->decisions);
    venue->least_fees = calloc((size_t)dataset->count, sizeof *venue->least_fees);
    if (!venue->decisions || !venue->least_fees) return out_of_memory(error);
    for (int i = 0; i < dataset->count && range_length(venue->steps); i++) {
        Range bars = dataset_bars(dataset, i, (Range){venue->steps.begin - 1, venue->steps.end});
        venue->decisions[i] =
            (Range){dataset->basket ? most(bars.begin, dataset->warmups[i]) : bars.begin, bars.end - 1};
    }
    return STATUS_OK;
}

static void venue_close(Venue *venue) {
    free(venue->rules);
    free(venue->decisions);
    free(venue->least_fees);
}

// The step is that of the traded bars, with enough before them to show it.
static int find_least_fees(Venue *venue, Backtest *result, Error *error) {
    enum { TELLING_BARS = 1024 };
    const Dataset *dataset = venue->dataset;
    const Quote *quotes = dataset->market.quotes;
    double bars = 0;
    for (int i = 0; i < dataset->count; i++) {
        Range traded = dataset_bars(dataset, i, venue->steps);
        Range seen = {most(least(traded.begin, traded.end - TELLING_BARS), dataset->instruments[i].bars.begin),
                      traded.end};
        double step = 0;
        if (range_length(traded)) TRY(study_price_step(&dataset->market, seen, &step, error));
        venue->least_fees[i] = step / 2;
        result->price_step = dataset->basket ? (double)NAN : step;
        for (const Quote *quote = quotes + traded.begin; quote < quotes + traded.end; quote++) {
            const Rules *rules = &venue->rules[i];
            result->cost_raised |=
                quote_fee(rules, quote, quote->open) < 0.999 * venue->least_fees[i] * rules->multiplier;
            result->least_cost_bps += 1e4 * venue->least_fees[i] / quote->open;
            result->doubted_bars += (quote->marks & MARK_DOUBTED) != 0;
            bars++;
        }
    }
    result->least_cost_bps /= bars;
    return STATUS_OK;
}

enum { SCRIPT_POLICY, SCRIPT_COSTED, SCRIPT_LATE, SCRIPT_MOMENTUM, SCRIPT_LINEAR, SCRIPT_HOLD, SCRIPTS };
enum { TABLE_TRADES, TABLE_CHECKS, TABLE_LEDGER, TABLE_PORTFOLIO, TABLE_CONTRIBUTIONS, TABLES };

typedef struct {
    Venue venue;
    Script scripts[SCRIPTS];
    Outcome outcomes[SCRIPTS];
    int8_t *late, *momentum;
    double *benchmark;
    Replacement files[TABLES];
    Failure failure;
} Trading;

static void trade_script(void *context, int index) {
    Trading *trading = context;
    const Venue *venue = &trading->venue;
    const Replacement *files = trading->files;
    Outcome *outcome = &trading->outcomes[index];
    int64_t steps = range_length(venue->steps);
    if (!steps || (index != SCRIPT_HOLD && !trading->scripts[index].actions)) return;
    Tables tables = {0};
    if (index == SCRIPT_POLICY)
        tables = (Tables){files[TABLE_LEDGER].file, files[TABLE_TRADES].file, files[TABLE_PORTFOLIO].file,
                          files[TABLE_CONTRIBUTIONS].file, trading->benchmark};
    Error error;
    outcome->standings = calloc((size_t)steps, sizeof *outcome->standings);
    int status = outcome->standings ? STATUS_OK : out_of_memory(&error);
    if (!status && venue->dataset->basket)
        status = trade_basket(venue, trading->scripts[index], &tables, outcome->standings, &outcome->figures, &error);
    else if (!status)
        trade_instrument(venue, trading->scripts[index], &tables, outcome->standings, &outcome->figures);
    note_failure(&trading->failure, status, &error);
}

static Performance with_curve(const Trading *trading, int script) {
    const Venue *venue = &trading->venue;
    const Outcome *outcome = &trading->outcomes[script];
    Performance figures = outcome->figures;
    if (!outcome->standings) return figures;
    Curve curve = curve_start(venue->rules->capital);
    for (int64_t step = 0; step < range_length(venue->steps); step++)
        curve_add(&curve, outcome->standings[step].equity, trading->benchmark[step]);
    const int64_t *times = venue->dataset->times;
    figures.curve =
        curve_figures(&curve, (double)(times[venue->steps.end - 1] - times[venue->steps.begin - 1]) / SECONDS_A_YEAR);
    return figures;
}

static void write_checks(const Trading *trading) {
    const Outcome *outcomes = trading->outcomes;
    int costed = outcomes[SCRIPT_COSTED].standings ? SCRIPT_COSTED : SCRIPT_POLICY;
    const struct {
        const char *name;
        int script;
    } series[] = {{"policy", SCRIPT_POLICY}, {"costed", costed},    {"late", SCRIPT_LATE},
                  {"undoubted", costed},     {"hold", SCRIPT_HOLD}, {"momentum", SCRIPT_MOMENTUM},
                  {"linear", SCRIPT_LINEAR}};
    for (int i = 0; i < COUNT_OF(series); i++)
        checks_write(trading->files[TABLE_CHECKS].file, series[i].name, &trading->venue, &outcomes[series[i].script],
                     &outcomes[SCRIPT_HOLD], trading->benchmark, !strcmp(series[i].name, "undoubted"));
}

static int trade_all(Trading *trading, const int8_t *actions, const Rivals *rivals, int threads, Backtest *result,
                     Error *error) {
    Venue *venue = &trading->venue;
    const Dataset *dataset = venue->dataset;
    TRY(find_least_fees(venue, result, error));
    trading->late = malloc((size_t)dataset->market.bars);
    trading->momentum = malloc((size_t)dataset->market.bars);
    trading->benchmark = calloc((size_t)result->bars, sizeof *trading->benchmark);
    if (!trading->late || !trading->momentum || !trading->benchmark) return out_of_memory(error);
    delay_actions(venue, actions, trading->late);
    for (int i = 0; dataset->basket && i < dataset->count; i++)
        yearly_momentum(&dataset->market, dataset->instruments[i].bars, venue->decisions[i],
                        venue->rules[i].allow_short, trading->momentum);
    trading->scripts[SCRIPT_POLICY] = (Script){.actions = actions};
    trading->scripts[SCRIPT_COSTED] = (Script){.actions = result->cost_raised ? actions : NULL, .costed = true};
    trading->scripts[SCRIPT_LATE] = (Script){.actions = trading->late, .costed = true, .late = true};
    trading->scripts[SCRIPT_MOMENTUM].actions = dataset->basket ? trading->momentum : rivals ? rivals->momentum : NULL;
    trading->scripts[SCRIPT_LINEAR].actions = rivals ? rivals->linear : NULL;

    trade_script(trading, SCRIPT_HOLD);
    TRY(trading->failure.status);
    benchmark_returns(venue, &trading->outcomes[SCRIPT_HOLD], trading->benchmark);
    system_parallel(SCRIPT_HOLD, threads, trade_script, trading);
    TRY(trading->failure.status);
    result->test = with_curve(trading, SCRIPT_POLICY);
    result->buy_and_hold = with_curve(trading, SCRIPT_HOLD);
    result->momentum = with_curve(trading, SCRIPT_MOMENTUM);
    result->linear = with_curve(trading, SCRIPT_LINEAR);
    result->has_momentum = trading->scripts[SCRIPT_MOMENTUM].actions;
    result->has_linear = trading->scripts[SCRIPT_LINEAR].actions;
    write_checks(trading);
    return STATUS_OK;
}

static int begin_tables(Replacement *files, bool basket, const char *folder, Error *error) {
    static const struct {
        const char *name, *header, *more;
    } FORMS[TABLES] = {
        [TABLE_TRADES] = {TRADES_FILE,
                          "entry_time,exit_time,side,units,entry_price,exit_price,bars,costs,pnl,return,exit",
                          ",symbol"},
        [TABLE_CHECKS] = {CHECKS_FILE, CHECKS_HEADER, ""},
        [TABLE_LEDGER] = {LEDGER_FILE, "time,action,units,fill_price,cost,equity,close,market_return,traded",
                          ",symbol,pnl"},
        [TABLE_PORTFOLIO] = {PORTFOLIO_FILE, "time,equity,gross_exposure,net_exposure,market_return,cost,traded", ""},
        [TABLE_CONTRIBUTIONS] = {CONTRIBUTIONS_FILE, NULL, ""},
    };
    for (int i = 0; i < (basket ? TABLES : TABLE_PORTFOLIO); i++) {
        char path[PATH_BYTES];
        TRY(system_join(path, folder, FORMS[i].name, error));
        TRY(system_replace_begin(&files[i], path, error));
        if (FORMS[i].header) fprintf(files[i].file, "%s%s\n", FORMS[i].header, basket ? FORMS[i].more : "");
    }
    return STATUS_OK;
}

int backtest_actions(Relay relay, const Dataset *dataset, Range steps, const int8_t *actions, const Rivals *rivals,
                     int threads, const char *folder, Backtest *result, Error *error) {
    *result = (Backtest){
        .bars = range_length(steps), .period = dataset_period(dataset, steps), .averaged = dataset->averaged};
    Trading trading = {.venue = {.dataset = dataset, .relay = relay, .steps = steps},
                       .failure = {ATOMIC_FLAG_INIT, STATUS_OK, error}};
    int status = venue_open(&trading.venue, &result->cost_stated, error);
    if (!status) status = begin_tables(trading.files, dataset->basket, folder, error);
    if (!status && result->bars) status = trade_all(&trading, actions, rivals, threads, result, error);
    if (!status && !result->bars && dataset->basket)
        fputs("symbol,pnl,costs,trades\n", trading.files[TABLE_CONTRIBUTIONS].file);
    for (Replacement *file = trading.files; file < trading.files + TABLES; file++) {
        if (!status && file->file) status = system_replace_commit(file, error);
        system_replace_abandon(file);
    }
    for (int script = 0; script < SCRIPTS; script++) free(trading.outcomes[script].standings);
    free(trading.late);
    free(trading.momentum);
    free(trading.benchmark);
    venue_close(&trading.venue);
    return status;
}

typedef struct {
    Venue venue;
    int8_t *actions;
    int threads; // for each instrument
    Failure failure;
} Deciding;

static void decide_instrument(void *context, int instrument) {
    Deciding *deciding = context;
    const Venue *venue = &deciding->venue;
    const Market *market = &venue->dataset->market;
    const Policy *end = venue->relay.policies + venue->relay.count;
    Rules rules = agent_rules(&venue->relay.policies->settings, venue->rules[instrument]);
    Account account = account_open(&rules);
    Range left = venue->decisions[instrument];
    for (const Policy *policy = venue->relay.policies; policy < end && range_length(left); policy++) {
        Range turn = {left.begin, policy + 1 < end ? market_bar_at(market, left, policy[1].first_decision) : left.end};
        Error error;
        note_failure(
            &deciding->failure,
            policy_decide(policy, &rules, market, turn, deciding->threads, &account, deciding->actions, &error),
            &error);
        left.begin = turn.end;
    }
}

int backtest_relay(Relay relay, const Dataset *dataset, Range steps, const Rivals *rivals, int threads,
                   const char *folder, Backtest *result, Error *error) {
    Deciding deciding = {.venue = {.dataset = dataset, .relay = relay, .steps = steps},
                         .actions = malloc((size_t)dataset->market.bars),
                         .threads = (int)most(threads / dataset->count, 1),
                         .failure = {ATOMIC_FLAG_INIT, STATUS_OK, error}};
    int status = deciding.actions ? venue_open(&deciding.venue, NULL, error) : out_of_memory(error);
    if (!status) system_parallel(dataset->count, threads, decide_instrument, &deciding);
    if (!status) status = deciding.failure.status;
    if (!status)
        status = backtest_actions(relay, dataset, steps, deciding.actions, rivals, threads, folder, result, error);
    venue_close(&deciding.venue);
    free(deciding.actions);
    return status;
}

int backtest_run(const Policy *policy, const Dataset *dataset, Range steps, const Rivals *rivals, int threads,
                 const char *folder, Backtest *result, Error *error) {
    return backtest_relay((Relay){policy, 1}, dataset, steps, rivals, threads, folder, result, error);
}
