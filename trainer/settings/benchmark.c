// market.benchmark, as typed and as stored: the absolute path of a file, or a line of SYMBOL=SHARE for each symbol.
#include "base/system/system.h"
#include "env/bars/bars.h"
#include "trainer/settings/keys.h"

#include <stdlib.h>
#include <string.h>

static bool looks_like_a_file(const char *path) {
    const char *dot = strrchr(system_file_name(path), '.');
    return dot && (system_path_kind(path) == PATH_FILE || names_find("csv, tsv, txt, gz, zip, parquet", dot + 1) >= 0);
}

static bool read_share(const char *text, double *share) {
    bool percent = false;
    Error unused;
    return !typed_number(typed_skip(text), false, true, share, &percent, &unused);
}

// SPY, SPY=0.6, SPY:60, SPY 60% or 60% SPY. The share is NaN where none is given. `item` is changed.
static const char *split_part(char *item, double *share) {
    char *first = strchr(item, ' '), *last = strrchr(item, '=');
    if (!last && first && first[-1] == '%') {
        *first = 0;
        return read_share(item, share) ? typed_skip(first + 1) : "";
    }
    if (!last) last = strrchr(item, ':');
    if (!last) last = strrchr(item, ' ');
    *share = NAN;
    if (!last || !read_share(last + 1, share)) return item;
    *last = 0;
    typed_trim(item);
    return item;
}

static int read_mix(const char *typed, ValueOrigin source, BenchmarkMix *mix, Error *error) {
    double total = 0;
    int shared = 0;
    for (bool more = true; more; mix->count++) {
        SettingWORD item;
        if (mix->count == MOST_BENCHMARK_PARTS)
            return REFUSE(error, "a mix has %d symbols at most, and a series of prices goes in a file", mix->count);
        TRY(typed_item(&typed, (ItemSyntax){source.comments, true, true}, item, sizeof item, &more, error));
        double *share = &mix->shares[mix->count];
        const char *symbol = split_part(item, share);
        if (strlen(symbol) >= SYMBOL_BYTES || (!*symbol && (more || mix->count)) ||
            (strchr(symbol, '/') && strspn(symbol, "0123456789/") == strlen(symbol)))
            return REFUSE(error, "give each symbol with its share, as in 60%% SPY, 40%% TLT");
        memcpy(mix->symbols[mix->count], symbol, strlen(symbol) + 1);
        shared += !isnan(*share);
        total += isnan(*share) ? 0 : *share;
    }
    double whole = fabs(total - 100) < 0.011 * mix->count ? 100 : 1;
    if (shared && (shared < mix->count || !(fabs(total / whole - 1) < 0.011)))
        return REFUSE(error, "each symbol needs a share, and they must come to 100%%, as in 60%% SPY, 40%% TLT");
    for (int i = 0; i < mix->count; i++) mix->shares[i] = shared ? mix->shares[i] / whole : 1.0 / mix->count;
    return STATUS_OK;
}

int benchmark_read(const char *typed, ValueOrigin source, char *stored, size_t size, Error *error) {
    if (!paths_read(typed, source, stored, size, error) && !strchr(stored, '\n') && looks_like_a_file(stored))
        return STATUS_OK;
    BenchmarkMix mix = {0};
    TRY(read_mix(typed, source, &mix, error));
    if (system_is_absolute(*mix.symbols)) return paths_read(typed, source, stored, size, error);
    snprintf(stored, size, "%s", names_find("auto, none", *mix.symbols) < 0 && **mix.symbols ? *mix.symbols : "auto");
    size_t length = 0;
    for (int i = 0; mix.count > 1 && i < mix.count; i++)
        length += (size_t)snprintf(stored + length, size - length, "%s%s=%s", i ? "\n" : "", mix.symbols[i],
                                   number_text(mix.shares[i]).text);
    return STATUS_OK;
}

BenchmarkKind settings_benchmark(const Settings *settings, BenchmarkMix *mix) {
    const char *line = settings->market.benchmark;
    mix->count = 0;
    if (!strcmp(line, "auto")) return BENCHMARK_AUTO;
    if (names_find("all", line) == 0) return BENCHMARK_ALL;
    if (system_is_absolute(line)) return BENCHMARK_FILE;
    bool alone = !strchr(line, '\n');
    for (; *line && mix->count < MOST_BENCHMARK_PARTS; line += strspn(line, "\n"), mix->count++) {
        const char *end = line + strcspn(line, "\n"), *equals = end;
        while (!alone && equals > line && *equals != '=') equals--;
        snprintf(mix->symbols[mix->count], SYMBOL_BYTES, "%.*s", (int)(equals - line), line);
        mix->shares[mix->count] = alone ? 1 : strtod(equals + 1, NULL);
        line = end;
    }
    return BENCHMARK_MIX;
}
