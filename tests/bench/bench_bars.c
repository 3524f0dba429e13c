// bench_bars FILE...: how fast bars are read and their features made, in processor time, the best of three.
#include "env/market/features.h"

#include <stdio.h>
#include <time.h>

static double processor_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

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
        double start = processor_seconds();
        TRY(bars_read(&path, 1, &(ReadOptions){0}, &bars, error));
        double read = processor_seconds();
        int status = market_build(&bars, &(FeatureOptions){.builtin = true}, &market, error);
        reading = min_of(reading, read - start);
        features = min_of(features, processor_seconds() - read);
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
