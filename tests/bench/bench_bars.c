// bench_bars FILE...: how fast bars are read and their features made, by the clock, the best of three.
// OMP_NUM_THREADS sets the threads.
#include "base/system/system.h"
#include "env/market/features.h"

#include <stdio.h>

static double megabytes(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : 0;
    if (file) fclose(file);
    return (double)size / 1e6;
}

static int measure(const char *path, Error *error) {
    double reading = INFINITY, features = INFINITY;
    long long count = 0;
    for (int round = 0; round < 3; round++) {
        Bars bars;
        Market market;
        double start = system_seconds();
        TRY(bars_read(&path, 1, &(ReadOptions){0}, &bars, error));
        double read = system_seconds();
        int status = market_build(&bars, &(FeatureOptions){.builtin = true}, NULL, 0, system_threads(), &market, error);
        reading = min_of(reading, read - start);
        features = min_of(features, system_seconds() - read);
        count = bars.count;
        bars_free(&bars);
        TRY(status);
        market_free(&market);
    }
    printf("%s\t%lld bars\tread %.3f s\t%.0f MB/s\tfeatures %.3f s\n", path, count, reading, megabytes(path) / reading,
           features);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    Error error = {"usage: bench_bars FILE..."};
    int status = argc > 1 ? STATUS_OK : STATUS_BAD_INPUT;
    for (int i = 1; i < argc && !status; i++) status = measure(argv[i], &error);
    if (status) fprintf(stderr, "%s\n", error.text);
    return status;
}
