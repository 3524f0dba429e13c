// Decides a range of bars, and trades it by each script that the summary and the verdict need.
#include "trainer/backtest/backtest.h"

#include "base/system/system.h"
#include "trainer/backtest/baselines.h"
#include "trainer/backtest/books/benchmark.h"
#include "trainer/backtest/scrutiny/checks.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    SCRIPT_POLICY,
    SCRIPT_COSTED,
    SCRIPT_LATE,
    SCRIPT_DELAYED,
    SCRIPT_MOMENTUM,
    SCRIPT_LINEAR,
    SCRIPT_HOLD,
    SCRIPTS
};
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
    double *least_fees; // [instruments]: half a price step
    BenchmarkReturn *benchmark;
    Script scripts[SCRIPTS];
    ScriptBooks books[SCRIPTS];
    Replacement files[TABLES];

    atomic_flag failed; // the first failure among threads
    int status;
    Error *error;
} Backtesting;

static void note_failure(Backtesting *test, int status, const Error *error) {
    if (!status || atomic_flag_test_and_set(&test->failed)) return;
    test->status = status;
    *test->error = *error;
}

static void decide_instrument(void *context, int instrument) {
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
        Error error;
        if (range_length(turn))
            note_failure(test, policy_decide(policy, &rules, market, turn, threads, &account, test->decided, &error),
                         &error);
        else
            account.age = 0;
        bars.begin = most(turn.end, turn.begin + 1);
    }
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
    system_parallel(test->simulation.dataset->count, test->threads, decide_instrument, test);
    return test->status;
}

static int decide_delayed(Backtesting *test, Backtest *result, Error *error) {
    Market delayed;
    TRY(delay_slow_columns(&test->simulation, &result->slow, &delayed, error));
    int status = result->slow.count ? decide(test, &delayed, &test->delayed, error) : STATUS_OK;
    free(delayed.raw);
    return status;
}

// The step is that of the traded bars, with enough before them to show it.
static int find_least_fee(Backtesting *test, int instrument, Error *error) {
    enum { TELLING_BARS = 1024 };
    const Dataset *dataset = test->simulation.dataset;
    Range traded = dataset_bars(dataset, instrument, test->simulation.steps);
    Range seen = {most(least(traded.begin, traded.end - TELLING_BARS), dataset->instruments[instrument].bars.begin),
                  traded.end};
    double step = 0;
    if (range_length(traded)) TRY(study_price_step(&dataset->market, seen, &step, error));
    test->least_fees[instrument] = step / 2;
    return STATUS_OK;
}

// What needs no decision, side by side. Each instrument's least fee is one more job.
enum { JOB_BENCHMARK, JOB_SIGNAL, JOBS };

static void prepare(void *context, int job) {
    Backtesting *test = context;
    Error error;
    int status = job == JOB_BENCHMARK
                     ? benchmark_hold(&test->simulation, &test->books[SCRIPT_HOLD], test->benchmark, &error)
                 : job == JOB_SIGNAL ? signal_judge(&test->simulation, &test->result->signal, &error)
                                     : find_least_fee(test, job - JOBS, &error);
    note_failure(test, status, &error);
}

static void survey_bars(const Backtesting *test, Backtest *result) {
    const Dataset *dataset = test->simulation.dataset;
    const Quote *quotes = dataset->market.quotes;
    double bars = 0;
    for (int i = 0; i < dataset->count; i++) {
        Range traded = dataset_bars(dataset, i, test->simulation.steps);
        double step = 2 * test->least_fees[i];
        result->price_step = i && step != result->price_step ? (double)NAN : step;
        for (const Quote *quote = quotes + traded.begin; quote < quotes + traded.end; quote++) {
            if (quote->excluded) continue;
            const Rules *rules = &test->simulation.rules[i];
            result->cost_raised |=
                quote_fee(rules, quote, quote->open) < 0.999 * test->least_fees[i] * rules->multiplier;
            result->least_cost_bps += 1e4 * test->least_fees[i] / quote->open;
            result->doubted_bars += quote->doubted;
            bars++;
        }
    }
    result->least_cost_bps /= most(bars, 1);
}

static void trade_script(void *context, int index) {
    Backtesting *test = context;
    const Replacement *files = test->files;
    if (script_only_holds(&test->scripts[index])) return;
    const LedgerFiles own = {files[TABLE_LEDGER].file,
                             files[TABLE_TRADES].file,
                             files[TABLE_PORTFOLIO].file,
                             files[TABLE_CONTRIBUTIONS].file,
                             test->benchmark,
                             settings_have_cash_rate(&test->simulation.relay.policies->settings),
                             test->threads};
    Error error;
    int status = books_keep(&test->simulation, &test->scripts[index], index == SCRIPT_POLICY ? &own : NULL,
                            &test->books[index], &error);
    note_failure(test, status, &error);
}

static Performance with_curve(const Backtesting *test, int script) {
    Range steps = test->simulation.steps;
    const ScriptBooks *books = &test->books[script];
    Performance figures = books->figures;
    if (!books->standings) return figures;
    Curve curve = curve_start(test->simulation.rules->capital);
    for (int64_t step = 0; step < range_length(steps); step++)
        curve_add(&curve, books->standings[step].equity, test->benchmark[step].total, test->benchmark[step].cash);
    const int64_t *times = test->simulation.dataset->times;
    figures.curve = curve_figures(&curve, (double)(times[steps.end - 1] - times[steps.begin - 1]) / SECONDS_A_YEAR);
    return figures;
}

static void write_checks(const Backtesting *test, const Backtest *result) {
    int costed = test->books[SCRIPT_COSTED].standings ? SCRIPT_COSTED : SCRIPT_POLICY;
    const struct {
        const char *name;
        int script;
        Deduction less;
        bool needed;
    } series[] = {
        {"policy", SCRIPT_POLICY, LESS_NOTHING, true},
        {"costed", costed, LESS_NOTHING, true},
        {"late", SCRIPT_LATE, LESS_NOTHING, true},
        {"undoubted", costed, LESS_DOUBTED, true},
        {"financed", costed, LESS_FINANCING, !result->financing_stated},
        {"over_cash", costed, LESS_CASH, !result->financing_stated},
        {"delisted", costed, LESS_VANISHED, true},
        {"delayed", SCRIPT_DELAYED, LESS_NOTHING, true},
        {"hold", SCRIPT_HOLD, LESS_NOTHING, true},
        {"momentum", SCRIPT_MOMENTUM, LESS_NOTHING, true},
        {"linear", SCRIPT_LINEAR, LESS_NOTHING, true},
    };
    for (int i = 0; i < COUNT_OF(series); i++)
        if (series[i].needed)
            checks_write(test->files[TABLE_CHECKS].file, series[i].name, &test->simulation,
                         &test->books[series[i].script], test->benchmark, series[i].less);
}

static Script script_of(Decisions decisions, const double *least_fees) {
    return (Script){.signal = decisions.actions ? recorded_action : NULL,
                    .actions = decisions.actions,
                    .value = decisions.values ? recorded_value : NULL,
                    .values = decisions.values,
                    .least_fees = least_fees};
}

static void write_scripts(Backtesting *test, const int8_t *actions, Backtest *result) {
    Relay relay = test->simulation.relay;
    result->has_baselines = true;
    for (int i = 0; i < relay.count; i++) result->has_baselines &= relay.policies[i].baselines.span > 0;
    Script *scripts = test->scripts;
    scripts[SCRIPT_POLICY] =
        actions ? (Script){.signal = recorded_action, .actions = actions} : script_of(test->own, NULL);
    Script costed = scripts[SCRIPT_POLICY];
    costed.least_fees = test->least_fees;
    if (result->cost_raised) scripts[SCRIPT_COSTED] = costed;
    scripts[SCRIPT_DELAYED] = script_of(test->delayed, test->least_fees);
    scripts[SCRIPT_LATE] = costed;
    scripts[SCRIPT_LATE].late = true;
    if (result->has_baselines) scripts[SCRIPT_MOMENTUM] = momentum_script();
    if (result->has_baselines) scripts[SCRIPT_LINEAR] = linear_script(&relay.policies->settings);
}

static int trade_all(Backtesting *test, const int8_t *given, Backtest *result, Error *error) {
    const Dataset *dataset = test->simulation.dataset;
    test->least_fees = calloc((size_t)dataset->count, sizeof *test->least_fees);
    test->benchmark = calloc((size_t)result->bars, sizeof *test->benchmark);
    if (!test->least_fees || !test->benchmark) return FAIL(error, "out of memory for the backtest");
    system_parallel(JOBS + dataset->count, test->threads, prepare, test);
    TRY(test->status);
    survey_bars(test, result);
    if (!given) TRY(decide(test, &dataset->market, &test->own, error));
    if (!given) TRY(decide_delayed(test, result, error));
    result->financing_stated = true;
    for (const Rules *rules = test->simulation.rules; rules < test->simulation.rules + dataset->count; rules++)
        for (int side = rules->allow_short ? -1 : 1; side <= 1; side += 2)
            result->financing_stated &= financing_is_stated(&test->simulation.relay.policies->settings, rules, side);
    write_scripts(test, given, result);
    system_parallel(SCRIPT_HOLD, test->threads, trade_script, test);
    TRY(test->status);
    result->test = with_curve(test, SCRIPT_POLICY);
    result->buy_and_hold = with_curve(test, SCRIPT_HOLD);
    result->momentum = with_curve(test, SCRIPT_MOMENTUM);
    result->linear = with_curve(test, SCRIPT_LINEAR);
    result->vanished = test->books[SCRIPT_POLICY].vanished;
    write_checks(test, result);
    if (!test->own.values) return STATUS_OK;
    return forecasts_judge(&test->simulation, test->own.values, &test->books[SCRIPT_POLICY], &result->forecasts, error);
}

static int begin_tables(Replacement *files, bool basket, bool interest, const char *folder, Error *error) {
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
        char path[PATH_BYTES];
        TRY(system_join(path, folder, HEADERS[i].name, error));
        TRY(system_replace_begin(&files[i], path, error));
        const char *last = interest && i == (basket ? TABLE_PORTFOLIO : TABLE_LEDGER) ? ",interest,cash_return" : "";
        if (HEADERS[i].header)
            fprintf(files[i].file, "%s%s%s\n", HEADERS[i].header, basket ? HEADERS[i].more : "", last);
    }
    return STATUS_OK;
}

int backtest_run(Relay relay, const Dataset *dataset, Range steps, const int8_t *actions, int threads,
                 const char *folder, Backtest *result, Error *error) {
    *result = (Backtest){.bars = range_length(steps),
                         .period = dataset_period(dataset, steps),
                         .averaged = dataset->averaged,
                         .survivors = dataset->survivors,
                         .benchmark = dataset->benchmark.kind};
    memcpy(result->benchmark_name, dataset->benchmark.name, BENCHMARK_NAME_BYTES);
    Rules *rules = NULL;
    TRY(dataset_rules(dataset, &relay.policies->settings, &rules, &result->cost_stated, error));
    Backtesting test = {{dataset, relay, steps, rules}, threads, result, .failed = ATOMIC_FLAG_INIT, .error = error};
    int status =
        begin_tables(test.files, dataset->basket, settings_have_cash_rate(&relay.policies->settings), folder, error);
    FILE *contributions = test.files[TABLE_CONTRIBUTIONS].file;
    if (!status && result->bars) status = trade_all(&test, actions, result, error);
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
    free(test.least_fees);
    free(test.benchmark);
    free(rules);
    return status;
}
