#include "trainer/evaluate/explanation.h"

#include "trainer/run/folder/folder.h"
#include "trainer/sweep/winner.h"

#include <stdlib.h>

// A run rests on an input of this much importance.
static const double RESTS_ON = 0.05;

// `dataset` starts as {0}, and is read when it is first needed.
static int explain_run(const char *source, Dataset *dataset, Explanation *explanation, Error *error) {
    if (folder_holds(source, EXPLAIN_FILE)) return explanation_load(source, explanation, error);
    Policy policy;
    TRY(policy_load(&policy, source, error));
    int status = dataset->count ? STATUS_OK : dataset_load(&policy.settings, policy.terms.text.data, dataset, error);
    if (!status) status = explain_policy(&policy, dataset, settings_threads(&policy.settings), explanation, error);
    policy_free(&policy);
    return status;
}

// 1 where the lean rises with the input, -1 where it falls, and 0 where that depends on the other inputs.
static int direction_of(const InputRole *role) {
    double rise = role->points[LEAN_POINTS - 1].lean - role->points[0].lean;
    return fabs(rise) > role->sway ? sign_of(rise) : 0;
}

static InputRole *role_named(Explanation *explanation, const char *name) {
    for (int i = 0; i < explanation->count; i++)
        if (!strcmp(explanation->inputs[i].name, name)) return &explanation->inputs[i];
    return NULL;
}

static void average(const Explanation *runs, Explanation *all) {
    all->count = runs->count;
    all->linear = runs->linear;
    for (int run = 0; run < all->runs; run++) all->offset += runs[run].offset / all->runs;
    for (int i = 0; i < all->count; i++) memcpy(all->inputs[i].name, runs->inputs[i].name, INPUT_NAME_BYTES);
    for (const Explanation *run = runs; run < runs + all->runs; run++)
        for (const InputRole *own = run->inputs; own < run->inputs + run->count; own++) {
            InputRole *role = role_named(all, own->name);
            if (!role) continue;
            role->importance += own->importance / all->runs;
            role->sway += own->sway / all->runs;
            for (int view = 0; view < MEMORY_VIEWS; view++)
                role->coefficients[view] += own->coefficients[view] / all->runs;
            for (int point = 0; point < LEAN_POINTS; point++) {
                role->points[point].value += own->points[point].value / all->runs;
                role->points[point].lean += own->points[point].lean / all->runs;
                role->points[point].spread += own->points[point].spread / all->runs;
            }
        }
    explanation_sort(all);
}

static bool agrees(Explanation *run, const InputRole *role) {
    const InputRole *own = role_named(run, role->name);
    return own && own->importance >= RESTS_ON && direction_of(own) * direction_of(role) >= 0;
}

// A seed agrees where most of its folds do, and a fold where most of its seeds do. `runs` is [seeds][folds].
static void count_agreement(Explanation *runs, Explanation *all, InputRole *role) {
    for (int seed = 0; seed < all->seeds; seed++) {
        int folds = 0;
        for (int fold = 0; fold < all->folds; fold++) folds += agrees(&runs[seed * all->folds + fold], role);
        role->runs += folds;
        role->seeds += 2 * folds > all->folds;
    }
    for (int fold = 0; fold < all->folds; fold++) {
        int seeds = 0;
        for (int seed = 0; seed < all->seeds; seed++) seeds += agrees(&runs[seed * all->folds + fold], role);
        role->folds += 2 * seeds > all->seeds;
    }
}

static int explain_winner(const Ranking *ranking, Dataset *dataset, Explanation *all, Error *error) {
    const Configuration *winner = ranking->configurations;
    if (!winner->seed_count) return REFUSE(error, "%s: no seed has finished all its folds", ranking->folder);
    memset(all, 0, sizeof *all);
    all->seeds = winner->seed_count;
    all->folds = ranking->fold_count;
    all->runs = all->seeds * all->folds;
    Explanation *runs = calloc((size_t)all->runs, sizeof *runs);
    if (!runs) return FAIL(error, "out of memory for %d explanations", all->runs);
    int status = STATUS_OK;
    for (int run = 0; !status && run < all->runs; run++) {
        char path[PATH_BYTES];
        status = system_join(path, ranking->folder, winner->runs[run], error);
        if (!status) status = explain_run(path, dataset, &runs[run], error);
    }
    if (!status) average(runs, all);
    for (int i = 0; !status && i < all->count; i++) count_agreement(runs, all, &all->inputs[i]);
    free(runs);
    return status;
}

static int explain_sweep(const char *folder, Dataset *dataset, Explanation *explanation, Listener listener,
                         Error *error) {
    Ranking ranking;
    Notes notes = {0};
    TRY(ranking_read(&ranking, folder, error));
    int status = ranking.count > 1 ? ranking_describe(&ranking, 0, &notes, error) : STATUS_OK;
    tell_notes(listener, TOLD_NOTE, &notes);
    if (!status) status = explain_winner(&ranking, dataset, explanation, error);
    ranking_free(&ranking);
    return status;
}

int explain_source(const char *source, Explanation *explanation, Listener listener, Error *error) {
    Dataset dataset = {0};
    int status = is_sweep_folder(source) ? explain_sweep(source, &dataset, explanation, listener, error)
                                         : explain_run(source, &dataset, explanation, error);
    dataset_free(&dataset);
    return status;
}

static void describe_input(const Explanation *all, const InputRole *role, int name_width, Text *out) {
    static const char *const LEANS[] = {"short as it rises", "as other inputs say", "long as it rises"};
    text_printf(out, "%-*s %9.0f%%  %-19s", name_width, role->name, 100 * role->importance,
                LEANS[1 + direction_of(role)]);
    for (int point = 0; point < LEAN_POINTS; point++) text_printf(out, " %+6.2f", role->points[point].lean);
    if (all->runs)
        text_printf(out, "  %d of %d seeds, %d of %d folds", role->seeds, all->seeds, role->folds, all->folds);
    text_add(out, "\n");
}

static void describe_coefficients(const Explanation *explanation, Text *out) {
    static const char *const VIEWS[MEMORY_VIEWS] = {"", ", its fast mean", ", its slow mean", ", less its mean"};
    text_printf(out, "\nThe value is this sum, with each of your columns in standard deviations%s:\n  %+9.5f\n",
                explanation->runs ? " (the mean of the folds)" : "", explanation->offset);
    for (const InputRole *role = explanation->inputs; role < explanation->inputs + explanation->count; role++)
        for (int view = 0; view < MEMORY_VIEWS; view++)
            if (role->coefficients[view] != 0)
                text_printf(out, "  %+9.5f  %s%s\n", role->coefficients[view], role->name, VIEWS[view]);
}

void explanation_describe(const Explanation *explanation, Text *out) {
    const double least_shown = 0.01;
    int shown = 0, width = (int)strlen("input");
    double rest = 0;
    for (; shown < explanation->count && explanation->inputs[shown].importance >= least_shown; shown++)
        width = (int)most(width, (int64_t)strlen(explanation->inputs[shown].name));
    if (!shown) {
        text_add(out, "No input moves the policy's choice.\n");
        return;
    }
    text_printf(out, "%-*s %10s  %-19s %6s %6s %6s %6s %6s%s\n", width, "input", "importance", "leans", "10%", "30%",
                "50%", "70%", "90%", explanation->runs ? "  agree" : "");
    for (int i = 0; i < shown; i++) describe_input(explanation, &explanation->inputs[i], width, out);
    for (int i = shown; i < explanation->count; i++) rest += explanation->inputs[i].importance;
    if (shown < explanation->count)
        text_printf(out, "The other %d inputs have %.0f%% together.\n", explanation->count - shown, 100 * rest);
    text_add(out, "\nEach figure is what a long position is thought to be worth, in typical moves, with the input at "
                  "that percentile of\n"
                  "the validation bars. A lean smaller than the cost of a round trip leads to no trade.\n");
    if (explanation->linear) describe_coefficients(explanation, out);
}
