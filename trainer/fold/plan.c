// Where a fold would run, and what --dry-run says of it. All but the settings are comments, so that the printout is
// itself a settings file.
#include "trainer/fold/fold.h"

#include <inttypes.h>
#include <stdlib.h>

int settings_place(const Settings *settings, Placement *placement, Error *error) {
    return engine_place(placement, settings->run.device, (Precision)settings->run.precision, (int)settings->run.threads,
                        settings_net(settings), error);
}

static void print_range(const char *name, const Market *market, Range range, FILE *out) {
    char first[TIME_TEXT], last[TIME_TEXT];
    if (range.end == range.begin)
        fprintf(out, ";   %-12s none\n", name);
    else
        fprintf(out, ";   %-12s %s to %s  %" PRId64 " bars\n", name,
                time_format(market->quotes[range.begin].time, first),
                time_format(market->quotes[range.end - 1].time, last), range.end - range.begin);
}

static void print_data(const Dataset *dataset, FILE *out) {
    const Market *market = &dataset->market;
    int64_t rolls = 0, shut = 0;
    for (int64_t bar = 0; bar < market->bars; bar++) {
        rolls += market->quotes[bar].roll;
        shut += market->quotes[bar].shut;
    }
    fputs("\n; Data\n", out);
    print_range("read", market, (Range){0, market->bars}, out);
    fprintf(out, ";   interval     %" PRId64 " s\n", market_interval(market, market->bars));
    fprintf(out, ";   rolls        %" PRId64 "\n", rolls);
    fprintf(out, ";   in session   %" PRId64 " bars\n", market->bars - shut);
    fprintf(out, ";   features     %d built in, %d from the file, %d of the account\n", market->builtin, market->user,
            ACCOUNT_FEATURES);
    fprintf(out, ";   hash         %016" PRIx64 "\n", dataset->hash);
}

static void print_ranges(const Settings *settings, const Dataset *dataset, const Fold *fold, FILE *out) {
    fprintf(out, "; Ranges of fold %" PRId64 " of %" PRId64 "\n", settings->fold.index, settings->fold.count);
    print_range("warm-up", &dataset->market, (Range){0, dataset->warmup}, out);
    print_range("train", &dataset->market, fold->spec.train, out);
    print_range("validation", &dataset->market, fold->spec.validation, out);
    print_range("test", &dataset->market, fold->test, out);
}

static void print_costs(const Market *market, const RunSpec *spec, FILE *out) {
    double fee = 0, move = 0, count = (double)(spec->train.end - spec->train.begin - 1);
    for (int64_t bar = spec->train.begin + 1; bar < spec->train.end; bar++) {
        const Quote *quote = &market->quotes[bar];
        fee += unit_fee(&spec->rules, quote->open) / (quote->open * spec->rules.multiplier) / count;
        move += fabs(quote->level / quote[-1].level - 1) / count;
    }
    fprintf(out, "; Costs, over the training range\n;   typical bar  %.3g bp (mean absolute move)\n", 1e4 * move);
    fprintf(out, ";   one side     %.3g bp", 1e4 * fee);
    if (move > 0) fprintf(out, ", %.1f%% of a typical bar's move", 100 * fee / move);
    fputs("\n", out);
}

static void print_position(const char *name, const Rules *rules, double share, double close, FILE *out) {
    // With these the ISV and the tallies drop out of the sizing, which then takes `share` of the leverage.
    Rules fixed = *rules;
    fixed.kelly_floor = 1;
    fixed.leverage *= share;
    Isv isv;
    isv_start(&isv, &(IsvSettings){0});
    Account account = account_open(&fixed);
    double units = position_units(&fixed, &isv, &account, close);
    fprintf(out, ";   %-12s %.6g units at a close of %.10g, worth %.3g x capital\n", name, units, close,
            units * close * rules->multiplier / rules->capital);
}

static void print_positions(const Market *market, const RunSpec *spec, FILE *out) {
    double lowest = market->quotes[spec->train.begin].close, highest = lowest;
    for (int64_t bar = spec->train.begin; bar < spec->train.end; bar++) {
        lowest = min_of(lowest, market->quotes[bar].close);
        highest = max_of(highest, market->quotes[bar].close);
    }
    fputs("; Positions, at the starting capital\n", out);
    print_position("least", &spec->rules, spec->rules.kelly_floor * spec->rules.dd_min_scale, highest, out);
    print_position("greatest", &spec->rules, 1, lowest, out);
}

static double megabytes(size_t bytes) { return (double)bytes / 1e6; }

static int print_memory(const EngineShape *shape, const Market *market, const Placement *placement, FILE *out,
                        Error *error) {
    MemoryPlan plan;
    TRY(engine_plan(&plan, placement, shape, market, error));
    double each = megabytes(plan.run + plan.snapshot), total = megabytes(plan.market) + shape->runs * each;
    fprintf(out, "; Memory on %s (%s), in %s\n", placement->device, placement->name,
            placement->precision == PRECISION_BF16 ? "bf16" : "fp32");
    fprintf(out, ";   market       %.1f MB%s\n", megabytes(plan.market),
            plan.market ? "" : " more: it is already loaded");
    fprintf(out, ";   each run     %.1f MB, and %.1f MB for its snapshot\n", megabytes(plan.run),
            megabytes(plan.snapshot));
    fprintf(out, ";   total        %.1f MB for %d run%s\n", total, shape->runs, shape->runs == 1 ? "" : "s");
    // What is free changes from one moment to the next, and the printout should not.
    if (megabytes(plan.market) + each <= megabytes(plan.available)) return STATUS_OK;
    return REFUSE(error,
                  "one run needs %.0f MB of memory on %s, and %.0f MB are free; lower train.envs, train.batch or "
                  "train.replay_steps",
                  megabytes(plan.market) + each, placement->device, megabytes(plan.available));
}

int fold_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const Placement *placement,
                  int runs, FILE *out, Error *error) {
    char *text = settings_text(settings);
    if (!text) return FAIL(error, "out of memory");
    fputs(text, out);
    free(text);
    print_data(dataset, out);
    print_ranges(settings, dataset, fold, out);
    print_costs(&dataset->market, &fold->spec, out);
    print_positions(&dataset->market, &fold->spec, out);
    EngineShape shape = settings_engine_shape(settings, runs, fold->spec.validation.end - fold->spec.validation.begin);
    return print_memory(&shape, &dataset->market, placement, out, error);
}
