// Decides a range of bars, and trades it by each script that the summary and the verdict need.
#include "trainer/backtest/backtest.h"

#include "base/system/system.h"
#include "trainer/backtest/scrutiny/checks.h"

#include <stdlib.h>

enum { SCRIPT_POLICY, SCRIPT_COSTED, SCRIPT_LATE, SCRIPT_DELAYED, SCRIPTS };
enum { TABLE_TRADES, TABLE_CHECKS, TABLE_LEDGER, TABLE_PORTFOLIO, TABLE_CONTRIBUTIONS, TABLES };

// [market.bars]. A policy gives one of the two.
typedef struct {
    int8_t *actions;
    float *values;
} Decisions;

typedef struct {
    Simulation simulation;
    int threads;
    Backtest *result;
    Decisions own, delayed; // the second with the slow columns delayed
    const Market *seen;     // by the decisions that are being made
    int8_t *decided;
    bool given;                   // the actions, so that there is nothing to decide
    const Groundwork *groundwork; // the caller's, or else `laid`
    Groundwork laid;
    Script scripts[SCRIPTS];
    ScriptBooks books[SCRIPTS];
    Replacement files[TABLES];
} Backtesting;

static int decide_instrument(void *context, int instrument, Error *error) {
    Backtesting *test = context;
    const Simulation *simulation = &test->simulation;
    const Policy *first = simulation->relay.policies, *end = first + simulation->relay.count;
    int threads = (int)most(test->threads / simulation->dataset->count, 1);
    Rules rules = agent_rules(&first->settings, simulation->rules[instrument]);
    Account account = account_open(&rules);
    const Market *market = test->seen;
    Range bars = simulation_decisions(simulation, instrument);
    for (const Policy *policy = first; bars.begin < bars.end;) {
        Range turn = {bars.begin, bars.begin};
        while (policy + 1 < end && policy[1].first_decision <= market->quotes[turn.begin].time) policy++;
        int64_t limit = policy + 1 < end ? market_bar_at(market, bars, policy[1].first_decision) : bars.end;
        while (turn.end < limit && !market->quotes[turn.end].cold) turn.end++;
        if (range_length(turn))
            TRY(policy_decide(policy, &rules, market, turn, threads, &account, test->decided, error));
        else
            account.age = 0;
        bars.begin = most(turn.end, turn.begin + 1);
    }
    return STATUS_OK;
}

static int find_values(const Backtesting *test, const Market *seen, float *values, Error *error) {
    const Simulation *simulation = &test->simulation;
    const Policy *end = simulation->relay.policies + simulation->relay.count;
    Range left = {simulation->steps.begin - 1, simulation->steps.end};
    for (const Policy *policy = simulation->relay.policies; policy < end; policy++) {
        int64_t next = policy + 1 < end ? dataset_step_at(simulation->dataset, policy[1].first_decision) : left.end;
        Range turn = {left.begin, most(least(next, left.end), left.begin)};
        TRY(policy_value_steps(policy, simulation->dataset, seen, turn, test->threads, values, error));
        left.begin = turn.end;
    }
    return STATUS_OK;
}

static int decide(Backtesting *test, const Market *seen, Decisions *decisions, Error *error) {
    if (seen->exposures)
        decisions->values = calloc((size_t)seen->bars, sizeof *decisions->values);
    else
        decisions->actions = malloc((size_t)seen->bars);
    if (decisions->values) return find_values(test, seen, decisions->values, error);
    if (!decisions->actions) return FAIL(error, "out of memory for the backtest");
    test->seen = seen;
    test->decided = decisions->actions;
    return system_try_parallel(test->simulation.dataset->count, test->threads, decide_instrument, test, error);
}

static int decide_delayed(Backtesting *test, Backtest *result, Error *error) {
    Market delayed;
    TRY(delay_slow_columns(&test->simulation, &result->slow, &delayed, error));
    int status = result->slow.count ? decide(test, &delayed, &test->delayed, error) : STATUS_OK;
    free(delayed.raw);
    return status;
}

enum { JOB_GROUNDWORK, JOB_DECISIONS, JOB_SIGNAL, JOBS };

static int prepare(void *context, int job, Error *error) {
    Backtesting *test = context;
    if (job == JOB_SIGNAL) return signal_judge(&test->simulation, &test->result->signal, error);
    if (job == JOB_GROUNDWORK && test->groundwork == &test->laid)
        return groundwork_lay(&test->simulation, test->threads, &test->laid, error);
    if (job == JOB_GROUNDWORK || test->given) return STATUS_OK;
    TRY(decide(test, &test->simulation.dataset->market, &test->own, error));
    return decide_delayed(test, test->result, error);
}

static void survey_bars(const Backtesting *test, Backtest *result) {
    const Dataset *dataset = test->simulation.dataset;
    const Quote *quotes = dataset->market.quotes;
    double bars = 0;
    for (int i = 0; i < dataset->count; i++) {
        Range traded = dataset_bars(dataset, i, test->simulation.steps);
        double step = 2 * test->groundwork->least_fees[i];
        result->price_step = i && step != result->price_step ? (double)NAN : step;
        for (const Quote *quote = quotes + traded.begin; quote < quotes + traded.end; quote++) {
            if (quote->excluded) continue;
            const Rules *rules = &test->simulation.rules[i];
            result->cost_raised |=
                quote_fee(rules, quote, quote->open) < 0.999 * test->groundwork->least_fees[i] * rules->multiplier;
            result->least_cost_bps += 1e4 * test->groundwork->least_fees[i] / quote->open;
            result->doubted_bars += quote->doubted;
            bars++;
        }
    }
    result->least_cost_bps /= most(bars, 1);
}

static int trade_script(Backtesting *test, int index, Error *error) {
    const Replacement *files = test->files;
    if (script_only_holds(&test->scripts[index])) return STATUS_OK;
    const LedgerFiles own = {files[TABLE_LEDGER].file,
                             files[TABLE_TRADES].file,
                             files[TABLE_PORTFOLIO].file,
                             files[TABLE_CONTRIBUTIONS].file,
                             test->groundwork->benchmark,
                             settings_have_cash_rate(&test->simulation.relay.policies->settings),
                             test->threads};
    return books_keep(&test->simulation, &test->scripts[index], index == SCRIPT_POLICY ? &own : NULL,
                      &test->books[index], error);
}

// The forecasts are judged beside the scripts, since they need none of their books.
static int trade_or_judge(void *context, int task, Error *error) {
    Backtesting *test = context;
    if (task < SCRIPTS) return trade_script(test, task, error);
    if (!test->own.values) return STATUS_OK;
    return forecasts_judge(&test->simulation, test->own.values, &test->result->forecasts, error);
}

static Performance with_curve(const Backtesting *test, const ScriptBooks *books) {
    Range steps = test->simulation.steps;
    Performance figures = books->figures;
    if (!books->standings) return figures;
    Curve curve = curve_start(test->simulation.rules->capital);
    for (int64_t step = 0; step < range_length(steps); step++)
        curve_add(&curve, books->standings[step].equity, test->groundwork->benchmark[step].total,
                  test->groundwork->benchmark[step].cash);
    const int64_t *times = test->simulation.dataset->times;
    figures.curve = curve_figures(&curve, (double)(times[steps.end - 1] - times[steps.begin - 1]) / SECONDS_A_YEAR);
    return figures;
}

static void write_checks(const Backtesting *test, const Backtest *result) {
    const ScriptBooks *books = test->books,
                      *costed = &books[books[SCRIPT_COSTED].standings ? SCRIPT_COSTED : SCRIPT_POLICY];
    const struct {
        const char *name;
        const ScriptBooks *books;
        Deduction less;
        bool needed;
    } series[] = {
        {"policy", &books[SCRIPT_POLICY], LESS_NOTHING, true},
        {"costed", costed, LESS_NOTHING, true},
        {"late", &books[SCRIPT_LATE], LESS_NOTHING, true},
        {"undoubted", costed, LESS_DOUBTED, true},
        {"financed", costed, LESS_FINANCING, !result->financing_stated},
        {"over_cash", costed, LESS_CASH, !result->financing_stated},
        {"delisted", costed, LESS_VANISHED, true},
        {"delayed", &books[SCRIPT_DELAYED], LESS_NOTHING, true},
        {"hold", &test->groundwork->hold, LESS_NOTHING, true},
        {"momentum", &test->groundwork->momentum, LESS_NOTHING, true},
        {"linear", &test->groundwork->linear, LESS_NOTHING, true},
    };
    for (int i = 0; i < COUNT_OF(series); i++)
        if (series[i].needed)
            checks_write(test->files[TABLE_CHECKS].file, series[i].name, &test->simulation, series[i].books,
                         test->groundwork->benchmark, series[i].less);
}

// The checks' table is written beside the finding of the curves.
static void sum_up(void *context, int task) {
    const Backtesting *test = context;
    Backtest *result = test->result;
    if (task) {
        write_checks(test, result);
        return;
    }
    result->test = with_curve(test, &test->books[SCRIPT_POLICY]);
    result->buy_and_hold = with_curve(test, &test->groundwork->hold);
    result->momentum = with_curve(test, &test->groundwork->momentum);
    result->linear = with_curve(test, &test->groundwork->linear);
}

static Script script_of(Decisions decisions, const double *least_fees) {
    return (Script){.signal = decisions.actions ? recorded_action : NULL,
                    .actions = decisions.actions,
                    .value = decisions.values ? recorded_value : NULL,
                    .values = decisions.values,
                    .least_fees = least_fees};
}

static void write_scripts(Backtesting *test, const int8_t *actions, const Backtest *result) {
    Script *scripts = test->scripts;
    scripts[SCRIPT_POLICY] =
        actions ? (Script){.signal = recorded_action, .actions = actions} : script_of(test->own, NULL);
    Script costed = scripts[SCRIPT_POLICY];
    costed.least_fees = test->groundwork->least_fees;
    if (result->cost_raised) scripts[SCRIPT_COSTED] = costed;
    scripts[SCRIPT_DELAYED] = script_of(test->delayed, test->groundwork->least_fees);
    scripts[SCRIPT_LATE] = costed;
    scripts[SCRIPT_LATE].late = true;
}

static int trade_all(Backtesting *test, const int8_t *given, Backtest *result, Error *error) {
    const Dataset *dataset = test->simulation.dataset;
    TRY(system_try_parallel(JOBS, test->threads, prepare, test, error));
    survey_bars(test, result);
    result->financing_stated = true;
    for (const Rules *rules = test->simulation.rules; rules < test->simulation.rules + dataset->count; rules++)
        for (int side = rules->allow_short ? -1 : 1; side <= 1; side += 2)
            result->financing_stated &= financing_is_stated(&test->simulation.relay.policies->settings, rules, side);
    write_scripts(test, given, result);
    TRY(system_try_parallel(SCRIPTS + 1, test->threads, trade_or_judge, test, error));
    result->has_baselines = test->groundwork->has_baselines;
    result->vanished = test->books[SCRIPT_POLICY].vanished;
    system_parallel(2, test->threads, sum_up, test);
    if (test->own.values) forecasts_add_sides(&test->simulation, &test->books[SCRIPT_POLICY], &result->forecasts);
    return STATUS_OK;
}

static int begin_tables(Replacement *files, bool basket, bool interest, bool ledger, const char *folder, Error *error) {
    static const struct {
        const char *name, *header, *more;
    } HEADERS[TABLES] = {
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
        if ((i == TABLE_LEDGER || i == TABLE_TRADES) && !ledger) continue;
        char path[PATH_BYTES];
        TRY(system_join(path, folder, HEADERS[i].name, error));
        TRY(system_replace_begin(&files[i], path, error));
        const char *last = interest && i == (basket ? TABLE_PORTFOLIO : TABLE_LEDGER) ? ",interest,cash_return" : "";
        if (HEADERS[i].header)
            fprintf(files[i].file, "%s%s%s\n", HEADERS[i].header, basket ? HEADERS[i].more : "", last);
    }
    return STATUS_OK;
}

int backtest_run_with(Relay relay, const Dataset *dataset, Range steps, BacktestOptions options, int threads,
                      const char *folder, Backtest *result, Error *error) {
    *result = (Backtest){.bars = range_length(steps),
                         .period = dataset_period(dataset, steps),
                         .averaged = dataset->averaged,
                         .survivors = dataset->survivors,
                         .benchmark = dataset->benchmark.kind};
    memcpy(result->benchmark_name, dataset->benchmark.name, BENCHMARK_NAME_BYTES);
    Rules *rules = NULL;
    TRY(dataset_rules(dataset, &relay.policies->settings, &rules, &result->cost_stated, error));
    Backtesting test = {{dataset, relay, steps, rules}, threads, result, .given = options.actions};
    test.groundwork = options.groundwork ? options.groundwork : &test.laid;
    int status = begin_tables(test.files, dataset->basket, settings_have_cash_rate(&relay.policies->settings),
                              !options.without_ledger, folder, error);
    FILE *contributions = test.files[TABLE_CONTRIBUTIONS].file;
    if (!status && result->bars) status = trade_all(&test, options.actions, result, error);
    if (!status && !result->bars && contributions) fputs("symbol,pnl,costs,trades\n", contributions);
    for (Replacement *file = test.files; file < test.files + TABLES; file++) {
        if (!status && file->file) status = system_replace_commit(file, error);
        system_replace_abandon(file);
    }
    for (int script = 0; script < SCRIPTS; script++) free(test.books[script].standings);
    free(test.own.actions);
    free(test.own.values);
    free(test.delayed.actions);
    free(test.delayed.values);
    groundwork_free(&test.laid);
    free(rules);
    return status;
}

int backtest_run(Relay relay, const Dataset *dataset, Range steps, const int8_t *actions, int threads,
                 const char *folder, Backtest *result, Error *error) {
    return backtest_run_with(relay, dataset, steps, (BacktestOptions){.actions = actions}, threads, folder, result,
                             error);
}
