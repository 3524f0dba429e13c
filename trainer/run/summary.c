// What a finished run has to say: summary.json, and the lines on standard output.
#include "trainer/inspect/inspect.h"
#include "trainer/run/run.h"

static const char *precision_name(const Placement *placement) {
    return placement->precision == PRECISION_BF16 ? "bf16" : "fp32";
}

static void json_range(Json *json, const char *key, const Market *market, Range range) {
    if (range.end <= range.begin) {
        json_null(json, key);
        return;
    }
    char time[TIME_TEXT];
    json_begin_object(json, key);
    json_integer(json, "begin", range.begin);
    json_integer(json, "end", range.end);
    json_string(json, "from", time_format(market->quotes[range.begin].time, time));
    json_string(json, "to", time_format(market->quotes[range.end - 1].time, time));
    json_end(json);
}

static void json_ranges(Json *json, const Run *run) {
    const Market *market = &run->dataset->market;
    json_begin_object(json, "ranges");
    json_range(json, "train", market, run->fold.train);
    json_range(json, "validation", market, run->fold.validation);
    json_range(json, "test", market, run->fold.test);
    json_end(json);
}

static double to_microseconds(double value) { return floor(value * 1e6 + 0.5) / 1e6; }

// All that depends on the machine, the clock or when the run was stopped.
static void json_timings(Json *json, const Run *run, const Placement *placement) {
    const Timings *timings = &run->timings;
    json_begin_object(json, "timings");
    json_string(json, "hardware", placement->name);
    json_integer(json, "batch_runs", timings->batch_runs);
    json_integer(json, "first_step", run->past.step);
#define X(name) json_number(json, #name, to_microseconds(timings->name));
    RUN_PHASES(X)
#undef X
    json_number(json, "total", to_microseconds(system_seconds() - timings->started));
    json_number(json, "device_busy", to_microseconds(timings->device_busy));
    json_end(json);
}

int run_write_summary(const Run *run, const Placement *placement, Error *error) {
    EpochRecord standing = history_standing(&run->history, run->history.epochs);
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-summary");
    json_integer(&json, "format_version", SUMMARY_VERSION);
    json_string(&json, "version", TRAINER_VERSION);
    json_integer(&json, "seed", run->settings.run.seed);
    json_integer(&json, "fold", run->settings.fold.index);
    json_integer(&json, "epochs", standing.epoch);
    json_string(&json, "device", placement->device);
    json_string(&json, "precision", precision_name(placement));
    json_hash(&json, "data_hash", run->dataset->hash);
    json_ranges(&json, run);
    json_integer(&json, "best_epoch", standing.best_epoch);
    json_number(&json, "validation_return", standing.best_return);
    json_number(&json, "validation_t", standing.best_t);
    json_flag(&json, "validation_edge", standing.best_t >= EDGE_T);
    json_hash(&json, "weights_hash", run->weights_hash);
    backtest_json(&run->backtest, &json);
    json_timings(&json, run, placement);
    json_end(&json);
    int status = folder_write_text(run->folder, SUMMARY_FILE, &text, error);
    text_free(&text);
    return status;
}

static void print_validation(const Run *run, FILE *out) {
    EpochRecord standing = history_standing(&run->history, run->history.epochs);
    double t = standing.best_t, min_t = run->settings.fold.min_t;
    fprintf(out, "Best epoch %lld: validation return %+.4f, ", (long long)standing.best_epoch, standing.best_return);
    if (isnan(t))
        fprintf(out, "validation_t undefined: no edge on validation\n");
    else if (t < EDGE_T)
        fprintf(out, "validation_t %.2f, under %d: no edge on validation\n", t, EDGE_T);
    else
        fprintf(out, "validation_t %.2f\n", t);
    if (!isnan(min_t) && !(t >= min_t))
        fprintf(out, "That falls short of fold.min_t, %g: the fold stays flat\n", min_t);
}

int run_print_summary(const Run *run, const Placement *placement, FILE *out, Error *error) {
    fprintf(out, "%s: %lld epochs on %s in %s, %.1f s\n", run->folder, (long long)run->history.epochs,
            placement->device, precision_name(placement), system_seconds() - run->timings.started);
    print_validation(run, out);
    backtest_print(&run->backtest, out);
    return inspect_print_flags(run->folder, out, error);
}
