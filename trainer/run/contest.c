#include "trainer/run/contest.h"

#include <stdlib.h>

static bool same_bytes(const void *a, const void *b, size_t size) { return !memcmp(a, b, size); }

static bool same_rivals(const Fold *a, const Fold *b) {
    return same_bytes(&a->test, &b->test, sizeof a->test) &&
           same_bytes(&a->spec.scaling, &b->spec.scaling, sizeof a->spec.scaling) &&
           same_bytes(a->members, b->members, (size_t)a->spec.member_count * sizeof *a->members);
}

static void fit_all(void *context) {
    Contest *contest = context;
    for (int i = 0; i < contest->count && !contest->status && !system_stop_signal(); i++) {
        const Run *run = &contest->runs[i];
        if (contest->leaders[i] == i && range_length(run->fold.test))
            contest->status = rivals_fit(run->dataset, &run->fold, settings_threads(&run->settings),
                                         &contest->rivals[i], &contest->error);
    }
}

int contest_begin(Contest *contest, const Run *runs, int count, Error *error) {
    *contest = (Contest){.runs = runs, .count = count};
    contest->leaders = calloc((size_t)count, sizeof *contest->leaders);
    contest->rivals = calloc((size_t)count, sizeof(Rivals *));
    if (!contest->leaders || !contest->rivals) return FAIL(error, "out of memory for %d runs", count);
    // A sweep's seeds stand side by side.
    for (int i = 1; i < count; i++)
        contest->leaders[i] = same_rivals(&runs[i - 1].fold, &runs[i].fold) ? contest->leaders[i - 1] : i;
    return system_thread_start(&contest->thread, fit_all, contest, error);
}

int contest_wait(Contest *contest, Error *error) {
    if (contest->thread) system_thread_join(contest->thread);
    contest->thread = NULL;
    if (contest->status) *error = contest->error;
    return contest->status;
}

const Rivals *contest_rivals(const Contest *contest, int run) { return contest->rivals[contest->leaders[run]]; }

void contest_free(Contest *contest) {
    Error unused;
    contest_wait(contest, &unused);
    for (int i = 0; contest->rivals && i < contest->count; i++) rivals_free(contest->rivals[i]);
    free(contest->rivals);
    free(contest->leaders);
}
