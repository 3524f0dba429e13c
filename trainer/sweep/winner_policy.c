// A sweep's winning configuration as a policy.
#include "trainer/policy/ensemble.h"
#include "trainer/sweep/winner.h"

#include <stdlib.h>

int ranking_describe(const Ranking *ranking, int configuration, Notes *notes, Error *error) {
    const Configuration *picked = &ranking->configurations[configuration];
    int planned = ranking->manifest.seed_count;
    Text text = {0};
    text_printf(&text, "the ensemble has %d", picked->seed_count);
    if (picked->seed_count < planned) text_printf(&text, " of the %d", planned);
    text_printf(&text, " seed%s", planned > 1 ? "s" : "");
    for (int64_t axis = 0; axis < json_count(picked->grid); axis++) {
        const char *key = json_key(picked->grid, axis);
        text_printf(&text, "%s %s = %s", axis ? "," : " of", key, json_as_text(json_member(picked->grid, key)));
    }
    int status = text_check(&text, error);
    if (!status && notes->count < MOST_NOTES) snprintf(notes->text[notes->count++], NOTE_BYTES, "%s", text.data);
    text_free(&text);
    return status;
}

int ranking_gather(const Ranking *ranking, int configuration, int fold, ArrayList *arrays, Error *error) {
    const Configuration *picked = &ranking->configurations[configuration];
    if (!picked->seed_count)
        return REFUSE(error, "%s: no seed has finished all its folds; the sweep's own command finishes it",
                      ranking->folder);
    // Seeds differ by luck alone, so the first are as good as any.
    int count = (int)least(picked->seed_count, MOST_SEEDS), status = STATUS_OK;
    const char *runs[MOST_SEEDS];
    char(*paths)[PATH_BYTES] = malloc((size_t)count * sizeof *paths);
    if (!paths) return FAIL(error, "out of memory for the ensemble");
    for (int i = 0; i < count && !status; i++) {
        runs[i] = paths[i];
        status = system_join(paths[i], ranking->folder, picked->runs[i * ranking->fold_count + fold - 1], error);
    }
    if (!status) status = ensemble_gather(runs, count, arrays, error);
    free(paths);
    return status;
}

int ranking_policy(const Ranking *ranking, int configuration, int fold, Policy *policy, Error *error) {
    ArrayList arrays = {0};
    TRY(ranking_gather(ranking, configuration, fold, &arrays, error));
    int status = policy_import(policy, &arrays, error);
    arrays_free(&arrays);
    return status;
}

static int load_winner(Policy *policy, const char *folder, const char *const *assignments, int count, Notes *notes,
                       Error *error) {
    Ranking ranking;
    int picked = 0;
    TRY(ranking_read(&ranking, folder, error));
    int status = ranking_pick(&ranking, assignments, count, &picked, error);
    if (!status) status = ranking_describe(&ranking, picked, notes, error);
    if (!status) status = ranking_policy(&ranking, picked, ranking.fold_count, policy, error);
    ranking_free(&ranking);
    return status;
}

int policy_open(Policy *policy, const char *path, const char *const *assignments, int count, Notes *notes,
                Error *error) {
    TRY(is_sweep_folder(path) ? load_winner(policy, path, assignments, count, notes, error)
                              : policy_load(policy, path, error));
    int status = policy_change(policy, assignments, count, notes, error);
    if (status) policy_free(policy);
    return status;
}
