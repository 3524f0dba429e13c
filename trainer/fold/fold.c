// Loads the bars, cuts a fold's ranges out of them, and refuses or warns of a fold that would waste a run.
#include "trainer/fold/fold.h"

#include "base/system/system.h"

#include <inttypes.h>
#include <stdarg.h>

enum { MANY_DRAWS = 1000 };

static int read_files(const Settings *settings, Bars *bars, Error *error) {
    SettingPATHS paths;
    const char *files[sizeof paths / 2];
    int count = 0;
    memcpy(paths, settings->data.file, sizeof paths);
    for (char *path = paths; path;) {
        files[count++] = path;
        if ((path = strchr(path, '\n'))) *path++ = 0;
    }
    ReadOptions options = settings_read_options(settings);
    return bars_read(files, count, &options, bars, error);
}

static int load_bars(const Settings *settings, Bars *bars, Error *error) {
    if (*settings->data.file) return read_files(settings, bars, error);
    if (!settings->data.synthetic)
        return REFUSE(error, "there are no bars: set data.file to a file of them, or data.synthetic to trend or null");
    const char *kind = settings->data.synthetic == SETTING_SYNTHETIC_TREND ? "trend" : "null";
    return bars_synthesise(kind, settings->data.bars, bars, error);
}

int dataset_load(const Settings *settings, Dataset *dataset, Error *error) {
    memset(dataset, 0, sizeof *dataset);
    double start = system_seconds();
    Bars bars;
    TRY(load_bars(settings, &bars, error));
    dataset->hash = bars_hash(&bars);
    dataset->notes = bars.notes;
    dataset->read_seconds = system_seconds() - start;

    FeatureOptions options = settings_feature_options(settings);
    dataset->warmup = market_warmup(&bars, &options, settings->data.warmup_bars);
    int status = market_build(&bars, &options, &dataset->market, error);
    bars_free(&bars);
    dataset->feature_seconds = system_seconds() - start - dataset->read_seconds;
    return status;
}

void dataset_free(Dataset *dataset) { market_free(&dataset->market); }

// The first bar that the range does not include.
static int boundary_bar(const Settings *settings, const Market *market, const Boundary *boundary, const char *name,
                        int64_t *bar, Error *error) {
    *bar = boundary->share * market->bars / WHOLE_SHARE;
    if (boundary->share >= 0) return STATUS_OK;
    Zone zone;
    int64_t time = 0;
    TRY(zone_load(settings->data.timezone, &zone, error));
    TRY(time_parse(boundary->text, &zone, &time, error));
    for (*bar = 0; *bar < market->bars && market->quotes[*bar].time < time;) ++*bar;
    if (*bar > 0 && *bar < market->bars) return STATUS_OK;
    char first[TIME_TEXT], last[TIME_TEXT];
    return REFUSE(error, "%s (%s) lies outside the bars, which run from %s to %s%s", name, boundary->text,
                  time_format(market->quotes[0].time, first), time_format(market->quotes[market->bars - 1].time, last),
                  *bar && boundary == &settings->fold.validation_end ? "; to train with no test, write 100%" : "");
}

static int cut_ranges(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error) {
    const Market *market = &dataset->market;
    int64_t bars = market->bars, embargo = settings->fold.embargo_bars, count = settings->fold.count;
    int64_t train_end = 0, validation_end = 0;
    TRY(boundary_bar(settings, market, &settings->fold.train_end, "fold.train_end", &train_end, error));
    TRY(boundary_bar(settings, market, &settings->fold.validation_end, "fold.validation_end", &validation_end, error));
    if (train_end > validation_end)
        return REFUSE(error, "fold.train_end (%s) must come before fold.validation_end (%s)",
                      settings->fold.train_end.text, settings->fold.validation_end.text);
    if (train_end - dataset->warmup < 2)
        return REFUSE(error,
                      "too few bars to train on: of %" PRId64 ", fold.train_end (%s) leaves %" PRId64
                      ", and the warm-up takes %" PRId64 ". Use more bars, or lower data.warmup_bars",
                      bars, settings->fold.train_end.text, train_end, dataset->warmup);
    if (validation_end - train_end <= embargo)
        return REFUSE(error,
                      "too few bars to validate on: %" PRId64 " lie between fold.train_end and "
                      "fold.validation_end, and fold.embargo_bars takes %" PRId64,
                      validation_end - train_end, embargo);
    bool tested = settings->fold.validation_end.share != WHOLE_SHARE;
    int64_t test_begin = tested ? validation_end + embargo : bars, test_bars = bars - test_begin;
    if (tested && test_bars < count)
        return REFUSE(error,
                      "too few bars to test on: %" PRId64
                      " follow fold.validation_end, fold.embargo_bars takes %" PRId64 ", and fold.count is %" PRId64,
                      bars - validation_end, embargo, count);

    // The parts differ by one bar at most, and leave no gap, so that their ledgers join into one curve.
    int64_t shift = test_bars * (settings->fold.index - 1) / count;
    fold->spec.train =
        (Range){dataset->warmup + (settings->fold.window == WINDOW_ROLLING ? shift : 0), train_end + shift};
    fold->spec.validation = (Range){train_end + shift + embargo, validation_end + shift};
    fold->test = (Range){test_begin + shift, test_begin + test_bars * settings->fold.index / count};
    return STATUS_OK;
}

static int check_tradable(const Settings *settings, const Market *market, const RunSpec *spec, Error *error) {
    double highest = 0;
    bool ever_open = false;
    for (int64_t bar = spec->train.begin; bar < spec->train.end; bar++) {
        highest = max_of(highest, market->quotes[bar].close);
        ever_open |= !market->quotes[bar].shut;
    }
    if (!ever_open)
        return REFUSE(error,
                      "market.session (%s in %s) leaves no training bar in which a position could be held; check "
                      "market.session_zone and data.timezone, or set it to none for daily bars",
                      settings->market.session, settings->market.session_zone);
    const Rules *rules = &spec->rules;
    double worth = rules->lot * highest * rules->multiplier;
    if (rules->units > 0 || rules->leverage * rules->capital >= worth) return STATUS_OK;
    return REFUSE(
        error,
        "market.capital (%.10g) at risk.leverage %.10g cannot buy one lot, which is worth %.2f at the "
        "training range's highest close (%.10g). It needs a capital of %.0f, or else more leverage or a fixed "
        "risk.units",
        rules->capital, rules->leverage, worth, highest, ceil(worth / rules->leverage));
}

static void warn(Fold *fold, const char *format, ...) PRINTF_LIKE(2, 3);
static void warn(Fold *fold, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fold->warnings.text[fold->warnings.count++], NOTE_BYTES, format, arguments);
    va_end(arguments);
}

static void find_warnings(const Settings *settings, const Market *market, Fold *fold) {
    Range train = fold->spec.train;
    double rows =
        (double)settings->run.epochs * (double)settings->train.steps_per_epoch * (double)settings->train.batch;
    double draws = rows / (double)(train.end - train.begin);
    if (draws >= MANY_DRAWS)
        warn(fold,
             "each of the %" PRId64 " training bars would be drawn about %.0f times, so the network may learn "
             "them by heart. Use more bars, or lower train.batch, run.epochs or train.steps_per_epoch",
             train.end - train.begin, draws);
    if (!market->builtin && !market->user)
        warn(fold, "data.builtin_features is false and data.features is empty, so the agent sees only its account");
    char leak[NOTE_BYTES];
    if (market_leaks(market, settings->data.features, train.begin, train.end, leak)) warn(fold, "%s", leak);
}

int fold_prepare(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error) {
    const Market *market = &dataset->market;
    memset(fold, 0, sizeof *fold);
    fold->spec = settings_run_spec(settings);
    TRY(cut_ranges(settings, dataset, fold, error));
    TRY(check_tradable(settings, market, &fold->spec, error));
    Range train = fold->spec.train;
    TRY(market_scaling(market, settings->data.features, train.begin, train.end, &fold->spec.scaling, error));
    find_warnings(settings, market, fold);
    return STATUS_OK;
}
