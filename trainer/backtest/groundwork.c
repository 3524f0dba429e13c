#include "trainer/backtest/groundwork.h"

#include "base/system/system.h"
#include "trainer/backtest/baselines.h"
#include "trainer/backtest/books/benchmark.h"

#include <stdlib.h>

// Each instrument's least fee is one more job.
enum { JOB_LINEAR, JOB_MOMENTUM, JOB_BENCHMARK, JOBS };

typedef struct {
    const Simulation *simulation;
    Groundwork *groundwork;
} Laying;

bool groundwork_is_common(const Settings *settings) { return settings_portfolio(settings).sizing != SIZING_ALONE; }

// The step is that of the traded bars, with enough before them to show it.
static int find_least_fee(const Simulation *simulation, int instrument, double *fee, Error *error) {
    enum { TELLING_BARS = 1024 };
    const Dataset *dataset = simulation->dataset;
    Range traded = dataset_bars(dataset, instrument, simulation->steps);
    Range seen = {most(least(traded.begin, traded.end - TELLING_BARS), dataset->instruments[instrument].bars.begin),
                  traded.end};
    double step = 0;
    if (range_length(traded)) TRY(study_price_step(&dataset->market, seen, &step, error));
    *fee = step / 2;
    return STATUS_OK;
}

static int do_job(void *context, int job, Error *error) {
    const Simulation *simulation = ((Laying *)context)->simulation;
    Groundwork *groundwork = ((Laying *)context)->groundwork;
    if (job >= JOBS) return find_least_fee(simulation, job - JOBS, &groundwork->least_fees[job - JOBS], error);
    if (job == JOB_BENCHMARK) return benchmark_hold(simulation, &groundwork->hold, groundwork->benchmark, error);
    if (!groundwork->has_baselines) return STATUS_OK;
    Script script = job == JOB_LINEAR ? linear_script(&simulation->relay.policies->settings) : momentum_script();
    return books_keep(simulation, &script, NULL, job == JOB_LINEAR ? &groundwork->linear : &groundwork->momentum,
                      error);
}

int groundwork_lay(const Simulation *simulation, int threads, Groundwork *groundwork, Error *error) {
    int instruments = simulation->dataset->count;
    groundwork->least_fees = calloc((size_t)instruments, sizeof *groundwork->least_fees);
    groundwork->benchmark = calloc((size_t)range_length(simulation->steps) + 1, sizeof *groundwork->benchmark);
    if (!groundwork->least_fees || !groundwork->benchmark) return FAIL(error, "out of memory for the backtest");
    groundwork->has_baselines = true;
    for (int i = 0; i < simulation->relay.count; i++)
        groundwork->has_baselines &= simulation->relay.policies[i].baselines.span > 0;
    return system_try_parallel(JOBS + instruments, threads, do_job, &(Laying){simulation, groundwork}, error);
}

void groundwork_free(Groundwork *groundwork) {
    free(groundwork->least_fees);
    free(groundwork->benchmark);
    free(groundwork->hold.standings);
    free(groundwork->momentum.standings);
    free(groundwork->linear.standings);
    *groundwork = (Groundwork){0};
}
