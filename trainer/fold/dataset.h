// What follows from the keys of SCOPE_MARKET, and so serves every run that agrees on those.
#pragma once
#include "env/study/study.h"
#include "trainer/fold/convert.h"
#include "trainer/fold/terms.h"

enum { BENCHMARK_NAME_BYTES = 512 };

// What market.benchmark names. Its instruments are the dataset's own, or else those of `source`.
typedef struct {
    BenchmarkKind kind;
    struct Dataset *source;
    double *shares; // of each of those instruments; NULL where all in the universe have equal ones
    char name[BENCHMARK_NAME_BYTES];
    bool by_date; // the source's bars are matched by their dates in `zone`
    Zone zone;
} Benchmark;

// Folds are cut by date. A step is an index into `times`, and for one instrument it is the bar's.
typedef struct Dataset {
    Market market;
    bool basket;
    int count;
    Instrument *instruments; // [count]
    int64_t *times;          // [steps]: every time that any bar has, rising
    int64_t steps;
    int64_t first_decision; // the first step at which any instrument is warm; past the last where none ever is
    bool survivors;         // there are many instruments, and none ever ends or leaves
    int32_t *order;         // [market.bars]: the bars by time, and then by instrument
    int *groups;            // [count]: of the hedge, for the value of holding
    int signal; // the place of data.signal among the columns, or -1. Its leading empty cells are NaN in `raw`
    Benchmark benchmark;
    Terms terms;
    uint64_t hash; // bars_hash
    DateOrder date_order;
    bool averaged;
    Notes notes; // what the reader mended or doubts
    double read_seconds, feature_seconds;
} Dataset;

// Reads data.file or makes data.synthetic, and refuses settings with neither. `terms` is the text of a stored table
// that stands for market.instruments, or NULL. After a failure there is nothing to free.
int dataset_load(const Settings *settings, const char *terms, Dataset *dataset, Error *error);
// Its first part, for data.file. `literal` is that of ReadOptions.
int dataset_read_files(const Settings *settings, bool literal, Bars *bars, Error *error);
// The rest, from bars that have been read, without market.benchmark. It takes over their instruments.
int dataset_build(const Settings *settings, const char *terms, Bars *bars, Dataset *dataset, Error *error);
void dataset_free(Dataset *dataset);
// Its last part: fills in the market's choices, `first_decision` and `survivors`.
int universe_survey(Dataset *dataset, int64_t warmup_bars, Error *error);

// The first step at `time` or later.
int64_t dataset_step_at(const Dataset *dataset, int64_t time);
// The same, and quicker where it is `guess`.
static inline int64_t dataset_step_near(const Dataset *dataset, int64_t guess, int64_t time) {
    return guess < dataset->steps && dataset->times[guess] == time ? guess : dataset_step_at(dataset, time);
}
// An instrument's bars at those steps.
Range dataset_bars(const Dataset *dataset, int instrument, Range steps);
// The spells in which an instrument may be held at those steps, each with the bar that follows its last decision. The
// caller frees the ranges.
int dataset_spells(const Dataset *dataset, Range steps, Stretch *spells, Error *error);
// The part of the market's choices that are decided and filled at those steps.
Range dataset_choices(const Dataset *dataset, Range steps);
// The commonest gap in seconds between the bars before step `end`, of the instrument that has most.
int64_t dataset_interval(const Dataset *dataset, int64_t end);

// The times of a range's first and last steps. `last` is before `first` where the range is empty.
typedef struct {
    int64_t first, last;
} Period;

Period dataset_period(const Dataset *dataset, Range steps);
Range dataset_steps(const Dataset *dataset, Period period);

// Each instrument's rules, as settings_rules gives them, for the caller to free. `stated`, unless it is NULL, tells
// whether the user gave the costs of all.
int dataset_rules(const Dataset *dataset, const Settings *settings, Rules **rules, bool *stated, Error *error);
