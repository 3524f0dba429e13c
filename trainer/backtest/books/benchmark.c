#include "trainer/backtest/books/benchmark.h"

#include "trainer/backtest/values.h"
#include "trainer/fold/benchmark.h"

#include <stdlib.h>

static void find_cash_returns(const Simulation *simulation, BenchmarkReturn *returns) {
    const Dataset *dataset = simulation->dataset;
    const Quote *quotes = dataset->market.quotes;
    const int32_t *bar = before_step(dataset, simulation->steps.begin - 1).first,
                  *last = dataset->order + dataset->market.bars - 1;
    for (int64_t step = simulation->steps.begin; step < simulation->steps.end; step++, returns++) {
        while (bar < last && quotes[bar[1]].time < dataset->times[step]) bar++;
        returns->cash = cash_return(quotes[*bar].cash_rate, dataset->times[step - 1], dataset->times[step]);
    }
}

static double long_gain(const Rules *rules, const Quote *next) {
    return next->restarts ? 0 : next->level / next[-1].level - 1 - long_funding(rules, next - 1, next);
}

static void follow_instrument(const Rules *rules, const Quote *next, BenchmarkReturn *benchmark) {
    const Quote *now = next - 1;
    bool held = !now->excluded && !next->restarts;
    double gain = held ? long_gain(rules, next) : 0;
    benchmark->total = held && rules->takes_cash ? gain : gain + benchmark->cash;
    benchmark->deductions[LESS_DOUBTED] = follows_doubt(now, next) ? gain : 0;
}

static void follow_books(const Simulation *simulation, const ScriptBooks *hold, BenchmarkReturn *returns) {
    for (int64_t step = 0; step < range_length(simulation->steps); step++) {
        const Standing *standing = &hold->standings[step];
        BenchmarkReturn *benchmark = &returns[step];
        benchmark->total = share_of(simulation, hold, step, standing->equity - equity_before(simulation, hold, step));
        // Charged for its own credit, a levered benchmark would excuse a policy's.
        for (int kind = 0; kind < DEDUCTIONS; kind++)
            benchmark->deductions[kind] =
                kind == LESS_FINANCING ? 0 : share_of(simulation, hold, step, standing->deductions[kind]);
        if (!simulation->dataset->basket)
            follow_instrument(simulation->rules, simulation->dataset->market.quotes + simulation->steps.begin + step,
                              benchmark);
    }
}

// Adds one instrument's part to each step's returns, and its share to `held`.
static void add_part(const Simulation *simulation, int instrument, BenchmarkReturn *returns, double *held) {
    static const Rules PAID_FOR = {.multiplier = 1, .takes_cash = true};
    const Dataset *dataset = simulation->dataset, *source = benchmark_bars(dataset);
    const Rules *rules = source == dataset ? &simulation->rules[instrument] : &PAID_FOR;
    const double *shares = dataset->benchmark.shares;
    const Quote *quotes = source->market.quotes;
    bool unstated = !financing_is_stated(&simulation->relay.policies->settings, rules, 1);
    Range bars = source->instruments[instrument].bars;
    int64_t bar = market_bar_at(&source->market, bars, benchmark_cutoff(dataset, simulation->steps.begin - 1) + 1);
    for (int64_t step = simulation->steps.begin; step < simulation->steps.end; step++, returns++, held++) {
        bool member = bar > bars.begin && bar < bars.end && is_holdable(quotes + bar - 1) && !quotes[bar].restarts;
        double share = shares ? shares[instrument] : member, growth = 1;
        bool doubted = false;
        for (int64_t cutoff = benchmark_cutoff(dataset, step); bar < bars.end && quotes[bar].time <= cutoff; bar++) {
            if (bar == bars.begin) continue;
            growth *= 1 + long_gain(rules, quotes + bar);
            doubted |= follows_doubt(quotes + bar - 1, quotes + bar);
        }
        *held += share;
        returns->total += share * (growth - 1 + (rules->takes_cash ? 0 : returns->cash));
        if (doubted) returns->deductions[LESS_DOUBTED] += share * (growth - 1);
        if (unstated)
            returns->deductions[LESS_CASH] +=
                share * cash_return(UNSTATED_CASH_RATE, dataset->times[step - 1], dataset->times[step]);
    }
}

static int hold_named(const Simulation *simulation, ScriptBooks *books, BenchmarkReturn *returns, Error *error) {
    const Dataset *dataset = simulation->dataset;
    size_t steps = (size_t)range_length(simulation->steps);
    TRY(benchmark_check(dataset, simulation->steps, error));
    *books = (ScriptBooks){.standings = calloc(steps + 1, sizeof(Standing))};
    double *held = calloc(steps + 1, sizeof *held), equity = simulation->rules->capital;
    bool allocated = books->standings && held;
    for (int i = 0; allocated && i < benchmark_bars(dataset)->count; i++)
        if (!dataset->benchmark.shares || dataset->benchmark.shares[i] != 0) add_part(simulation, i, returns, held);
    for (size_t step = 0; allocated && step < steps; step++) {
        BenchmarkReturn *benchmark = &returns[step];
        benchmark->total = held[step] > 0 ? benchmark->total / held[step] : benchmark->cash;
        for (int kind = 0; kind < DEDUCTIONS && held[step] > 0; kind++) benchmark->deductions[kind] /= held[step];
        books->standings[step].equity = equity *= 1 + benchmark->total;
    }
    books->figures = (Performance){
        .win_rate = NAN, .break_even_bps = NAN, .mean_exposure = 1, .mean_gross_exposure = 1, .time_long = 1};
    free(held);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the benchmark");
}

int benchmark_hold(const Simulation *simulation, ScriptBooks *books, BenchmarkReturn *returns, Error *error) {
    find_cash_returns(simulation, returns);
    if (simulation->dataset->benchmark.kind != BENCHMARK_AUTO) return hold_named(simulation, books, returns, error);
    TRY(books_keep(simulation, &(Script){0}, NULL, books, error));
    follow_books(simulation, books, returns);
    return STATUS_OK;
}
