// From settings to a dataset: its own bars, and those of its benchmark.
#include "base/system/system.h"
#include "trainer/fold/benchmark.h"

#include <stdlib.h>

int dataset_read_files(const Settings *settings, bool literal, Bars *bars, Error *error) {
    SettingPATHS paths;
    const char *files[sizeof paths / 2];
    int count = 0;
    memcpy(paths, settings->data.file, sizeof paths);
    for (char *path = paths; path;) {
        files[count++] = path;
        if ((path = strchr(path, '\n'))) *path++ = 0;
    }
    ReadOptions options = settings_read_options(settings);
    options.literal = literal;
    int status = bars_read(files, count, &options, bars, error);
    if (status && settings->signal_added && strstr(error->text, "data.features"))
        error_prefix(error, "data.signal is read as one of data.features");
    return status;
}

static int load_bars(const Settings *settings, Bars *bars, Error *error) {
    if (*settings->data.file) return dataset_read_files(settings, false, bars, error);
    if (!settings->data.synthetic)
        return REFUSE(error, "there are no bars: set data.file to a file of them, or data.synthetic to trend or null");
    const char *kind = settings->data.synthetic == SETTING_SYNTHETIC_TREND ? "trend" : "null";
    return bars_synthesise(kind, settings->data.bars, bars, error);
}

static int read_index(const Settings *settings, Bars *bars, Error *error) {
    ReadOptions options = settings_read_options(settings);
    return bars_read_closes(settings->data.file, &options, bars, error);
}

typedef int BarLoader(const Settings *settings, Bars *bars, Error *error);

static int load_own(const Settings *settings, BarLoader *load, const char *terms, Dataset *dataset, Error *error) {
    memset(dataset, 0, sizeof *dataset);
    double start = system_seconds();
    Bars bars;
    TRY(load(settings, &bars, error));
    double seconds = system_seconds() - start;
    int status = dataset_build(settings, terms, &bars, dataset, error);
    bars_free(&bars);
    dataset->read_seconds = seconds;
    return status;
}

static int load_benchmark(Dataset *dataset, const Settings *settings, Error *error) {
    Settings own;
    Benchmark *benchmark = &dataset->benchmark;
    int status = STATUS_OK;
    if (benchmark_needs_bars(settings, dataset, &own)) {
        benchmark->source = calloc(1, sizeof *benchmark->source);
        BenchmarkMix mix;
        BarLoader *load = settings_benchmark(settings, &mix) == BENCHMARK_FILE ? read_index : load_bars;
        status =
            benchmark->source ? load_own(&own, load, NULL, benchmark->source, error) : FAIL(error, "out of memory");
    }
    if (!status) status = benchmark_settle(settings, dataset, error);
    if (status) error_prefix(error, "market.benchmark");
    return status;
}

int dataset_load(const Settings *settings, const char *terms, Dataset *dataset, Error *error) {
    TRY(load_own(settings, load_bars, terms, dataset, error));
    int status = load_benchmark(dataset, settings, error);
    if (status) dataset_free(dataset);
    return status;
}
