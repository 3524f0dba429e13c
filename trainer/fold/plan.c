#include "trainer/fold/plan.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_range(const char *name, const Dataset *dataset, Range steps, Text *out) {
    char first[TIME_TEXT], last[TIME_TEXT];
    Period period = dataset_period(dataset, steps);
    int64_t bars = 0;
    for (int i = 0; i < dataset->count; i++) bars += range_length(dataset_bars(dataset, i, steps));
    if (bars)
        text_printf(out, ";   %-12s %s to %s  %" PRId64 " bars\n", name, time_format(period.first, first),
                    time_format(period.last, last), bars);
    else
        text_printf(out, ";   %-12s none\n", name);
}

static void add_data(const Dataset *dataset, Text *out) {
    const Market *market = &dataset->market;
    int64_t rolls = 0, shut = 0, doubted = 0;
    for (const Quote *quote = market->quotes; quote < market->quotes + market->bars; quote++) {
        rolls += quote->roll;
        shut += quote->shut;
        doubted += quote->doubted;
    }
    text_add(out, "\n; Data\n");
    add_range("read", dataset, (Range){0, dataset->steps}, out);
    if (dataset->basket) text_printf(out, ";   instruments  %d\n", dataset->count);
    text_printf(out, ";   interval     %" PRId64 " s\n", dataset_interval(dataset, dataset->steps));
    text_printf(out, ";   rolls        %" PRId64 "\n", rolls);
    text_printf(out, ";   doubted      %" PRId64 " bars\n", doubted);
    text_printf(out, ";   in session   %" PRId64 " bars\n", market->bars - shut);
    text_printf(out, ";   features     %d built in, %d from the file, %d of the account\n", market->builtin,
                market->user, account_columns(market));
    text_printf(out, ";   hash         %016" PRIx64 "\n", dataset->hash);
}

static void add_ranges(const Settings *settings, const Dataset *dataset, const Fold *fold, Text *out) {
    text_printf(out, "; Ranges of fold %" PRId64 " of %" PRId64 "\n", settings->fold.index, settings->fold.count);
    add_range("warm-up", dataset, (Range){0, dataset->first_decision}, out);
    add_range("train", dataset, fold->train, out);
    add_range("validation", dataset, fold->validation, out);
    add_range("test", dataset, fold->test, out);
}

static void add_costs(const Market *market, const Fold *fold, Text *out) {
    double fee = 0, move = 0, count = (double)fold->spec.choices;
    for (const Member *member = fold->members; member < fold->members + fold->spec.member_count; member++)
        for (int64_t bar = member->train.begin + 1; bar < member->train.end; bar++) {
            const Quote *quote = &market->quotes[bar];
            if (!is_holdable(quote - 1) || quote->restarts) continue;
            fee += quote_fee(&member->rules, quote, quote->open) / (quote->open * member->rules.multiplier) / count;
            move += fabs(quote->level / quote[-1].level - 1) / count;
        }
    text_printf(out, "; Costs, over the training range\n;   typical bar  %.3g bp (mean absolute move)\n", 1e4 * move);
    text_printf(out, ";   one side     %.3g bp", 1e4 * fee);
    if (move > 0) text_printf(out, ", %.1f%% of a typical bar's move", 100 * fee / move);
    if (!fold->cost_stated) text_add(out, ". It is assumed: a verdict of an edge needs your own");
    text_printf(out, "\n;   holding      %.3g typical moves a bar, in the reward alone\n",
                fold->spec.isv.learner.holding_charge);
}

static void add_position(const char *name, const Rules *rules, double share, const Quote *quote, Text *out) {
    // With these the ISV and the tallies drop out of the sizing, which then takes `share` of the leverage.
    Rules fixed = *rules;
    fixed.kelly_floor = 1;
    fixed.leverage *= fixed.target_volatility > 0 ? 1 : share;
    Isv isv;
    isv_start(&isv, &(IsvSettings){0});
    Account account = account_open(&fixed);
    double units = position_units(&fixed, &isv, &account, quote);
    text_printf(out, ";   %-12s %.6g units at a close of %.10g, worth %.3g x capital\n", name, units, quote->close,
                units * quote->close * rules->multiplier / rules->capital);
}

static void add_positions(const Market *market, const Member *member, Text *out) {
    const Quote *lowest = market->quotes + member->train.begin, *highest = lowest;
    for (const Quote *quote = lowest; quote < market->quotes + member->train.end; quote++) {
        if (quote->close < lowest->close) lowest = quote;
        if (quote->close > highest->close) highest = quote;
    }
    text_add(out, "; Positions, at the starting capital\n");
    add_position("least", &member->rules, member->rules.kelly_floor * member->rules.dd_min_scale, highest, out);
    add_position("greatest", &member->rules, 1, lowest, out);
}

static void add_portfolio(const Settings *settings, const Dataset *dataset, const Fold *fold, Text *out) {
    PortfolioRules rules = settings_portfolio(settings);
    text_printf(out, "; Portfolio\n;   volatility   %.3g%% a year in all", 100 * rules.target_volatility);
    if (settings_sizes(settings))
        text_printf(out, ", %s\n", fold->spec.hedged ? "hedged" : "with no hedge");
    else
        text_printf(out, ", and %.3g%% from each instrument while all trade\n",
                    100 * rules.target_volatility / joint_volatility(dataset->count, rules.correlation));
    text_printf(out, ";   exposure     at most %.3g x equity, long and short together\n", rules.leverage);
    if (!settings_have_networks(settings)) return;
    text_printf(out, ";   evidence     the training bars count as about %.0f that are independent\n",
                (double)fold->spec.choices / (fold->spec.crowding * fold->spec.crowding));
}

static double megabytes(size_t bytes) { return (double)bytes / 1e6; }

static int add_memory(const EngineShape *shape, const Market *market, const Placement *placement, Text *out,
                      Error *error) {
    MemoryPlan plan;
    TRY(engine_plan(&plan, placement, shape, market, error));
    double each = megabytes(plan.run + plan.snapshot), total = megabytes(plan.market) + shape->runs * each;
    text_printf(out, "; Memory on %s (%s), in %s\n", placement->device, placement->name,
                placement->precision == PRECISION_BF16 ? "bf16" : "fp32");
    text_printf(out, ";   market       %.1f MB%s\n", megabytes(plan.market),
                plan.market ? "" : " more: it is already loaded");
    text_printf(out, ";   each run     %.1f MB, and %.1f MB for its snapshot\n", megabytes(plan.run),
                megabytes(plan.snapshot));
    text_printf(out, ";   total        %.1f MB for %d run%s\n", total, shape->runs, shape->runs == 1 ? "" : "s");
    // What is free changes from one moment to the next, and the printout should not.
    if (megabytes(plan.market) + each <= megabytes(plan.available)) return STATUS_OK;
    return REFUSE(error,
                  "one run needs %.0f MB of memory on %s, and %.0f MB are free; lower train.envs, train.batch or "
                  "train.replay_steps",
                  megabytes(plan.market) + each, placement->device, megabytes(plan.available));
}

int fold_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const Placement *placement,
                  int runs, Text *out, Error *error) {
    char *text = settings_text(settings);
    if (!text) return FAIL(error, "out of memory");
    text_add(out, text);
    free(text);
    add_data(dataset, out);
    add_ranges(settings, dataset, fold, out);
    add_costs(&dataset->market, fold, out);
    if (settings_portfolio(settings).given_weights)
        text_printf(out, "; Portfolio\n;   weights      as '%s' gives them\n", settings->data.signal);
    else if (settings_portfolio(settings).sizing != SIZING_ALONE)
        add_portfolio(settings, dataset, fold, out);
    else
        add_positions(&dataset->market, fold->members, out);
    if (!settings_have_networks(settings)) return STATUS_OK;
    EngineShape shape = settings_engine_shape(settings, runs * ladder_rungs(settings), &fold->spec);
    return add_memory(&shape, &dataset->market, placement, out, error);
}
