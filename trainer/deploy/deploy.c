#include "trainer/deploy/deploy.h"

#include "base/system/system.h"
#include "checkpoints/checkpoint.h"
#include "trainer/stored/stored.h"
#include "trainer/sweep/shard.h"
#include "trainer/sweep/winner.h"

typedef struct {
    const DeployRequest *request;
    Settings settings;
    Text seeds;
    int64_t validation_seconds; // from the sweep's last training bar to its last validation bar
    char folder[PATH_BYTES];
} Deployment;

static int check_out(const DeployRequest *request, Error *error) {
    const char *out = request->out;
    PathKind kind = system_path_kind(out);
    if (kind == PATH_FOLDER || !*system_file_name(out)) return REFUSE(error, "--out must name a file, not '%s'", out);
    if (kind == PATH_MISSING) return STATUS_OK;
    ArrayList arrays = {0};
    bool deployed = !checkpoint_peek(out, "best", "policy/seeds", &arrays, NULL, error) && arrays.count;
    arrays_free(&arrays);
    if (!deployed) return REFUSE(error, "%s exists, and deploy did not write it: choose another name with --out", out);
    return request->force ? STATUS_OK : REFUSE(error, "%s holds a policy already; --force replaces it", out);
}

static int read_winner(Deployment *deployment, const Ranking *ranking, Error *error) {
    const DeployRequest *request = deployment->request;
    int picked = 0;
    Notes notes = {0};
    Policy policy;
    TRY(ranking_pick(ranking, request->sets, request->set_count, &picked, error));
    TRY(ranking_describe(ranking, picked, &notes, error));
    TRY(ranking_policy(ranking, picked, ranking->fold_count, &policy, error));
    tell_notes(request->listener, TOLD_NOTE, &notes);
    deployment->settings = policy.settings;
    deployment->validation_seconds = policy.validation.last - policy.train.last;
    for (int i = 0; i < policy.seed_count; i++)
        text_printf(&deployment->seeds, "%s%lld", i ? "," : "",
                    (long long)policy.voters[(ptrdiff_t)i * policy.voter_count / policy.seed_count].seed);
    policy_free(&policy);
    return text_check(&deployment->seeds, error);
}

// The epoch is chosen on as long a time as in the sweep, which now ends at the last bar.
static int move_validation(Deployment *deployment, Error *error) {
    Dataset dataset;
    char time[TIME_TEXT];
    TRY(dataset_load(&deployment->settings, NULL, &dataset, error));
    int64_t last = dataset.times[dataset.steps - 1];
    int64_t step = dataset_step_at(&dataset, last - deployment->validation_seconds + 1);
    time_format(dataset.times[least(step, dataset.steps - 1)], time);
    dataset_free(&dataset);
    if (step) return assign_key(&deployment->settings, KEY_fold_train_end, time, error);
    return REFUSE(error, "these bars span less time than the sweep validated on: give more, or --set fold.train_end");
}

static int plan_settings(Deployment *deployment, Error *error) {
    const DeployRequest *request = deployment->request;
    Settings *settings = &deployment->settings;
    if (settings->fold.window == WINDOW_ROLLING && settings->fold.count > 1 && !request->data)
        tell(request->listener, TOLD_WARNING,
             "the sweep's window rolled, and this trains from the first bar: for a window, give its bars as --data");
    // The sweep's shards may each have named a GPU.
    if (strcmp(settings->run.device, "cpu") != 0) TRY(assign_key(settings, KEY_run_device, "auto", error));
    TRY(assign_key(settings, KEY_fold_index, "1", error));
    TRY(assign_key(settings, KEY_fold_count, "1", error));
    TRY(assign_key(settings, KEY_fold_validation_end, "100%", error));
    if (request->data) TRY(assign_key(settings, KEY_data_file, request->data, error));
    settings->named[KEY_fold_train_end] = false;
    for (int i = 0; i < request->set_count; i++) TRY(settings_assign(settings, request->sets[i], error));
    if (!settings->named[KEY_fold_train_end]) TRY(move_validation(deployment, error));
    return settings_check(settings, error);
}

static int train_seeds(const Deployment *deployment, Error *error) {
    const DeployRequest *request = deployment->request;
    const SweepRequest sweep = {.folder = deployment->folder,
                                .seeds = request->seeds ? request->seeds : deployment->seeds.data,
                                .force = request->force,
                                .listener = request->listener};
    Shard *shard = NULL;
    Text unused = {0};
    TRY(shard_open(&shard, &deployment->settings, &sweep, error));
    int status = shard_train(shard, error);
    if (!status) status = shard_report(shard, &unused, error);
    text_free(&unused);
    shard_close(shard);
    return status;
}

static int describe(const char *out, const ArrayList *arrays, Text *result, Error *error) {
    Policy policy;
    char first[TIME_TEXT], last[TIME_TEXT];
    TRY(policy_import(&policy, arrays, error));
    text_printf(result, "%s: %d seed%s as one policy\n", out, policy.seed_count, policy.seed_count > 1 ? "s" : "");
    text_printf(result, "  trained on  %s to %s\n", time_format(policy.train.first, first),
                time_format(policy.train.last, last));
    text_printf(result, "  chosen on   %s to %s, with a median validation_t of %.2f\n",
                time_format(policy.validation.first, first), time_format(policy.validation.last, last),
                policy.validation_t);
    if (policy.flat) text_add(result, "That is under fold.min_t, so it will stay flat.\n");
    text_add(result, "It has no test of its own: the evidence for it is the sweep's report.\n");
    policy_free(&policy);
    return STATUS_OK;
}

static int write_policy(const Deployment *deployment, Text *result, Error *error) {
    const char *out = deployment->request->out;
    Ranking ranking;
    ArrayList arrays = {0};
    TRY(ranking_read(&ranking, deployment->folder, error));
    int status = ranking_gather(&ranking, 0, ranking.fold_count, &arrays, error);
    ranking_free(&ranking);
    if (!status) status = check_out(deployment->request, error);
    if (!status) status = stored_write(out, "best", &arrays, error);
    if (!status) status = describe(out, &arrays, result, error);
    arrays_free(&arrays);
    return status;
}

static int deploy(Deployment *deployment, Text *result, Error *error) {
    const DeployRequest *request = deployment->request;
    if (!is_sweep_folder(request->sweep))
        return REFUSE(error, "%s holds no sweep.json: deploy takes the folder of a sweep", request->sweep);
    if (snprintf(deployment->folder, PATH_BYTES, "%s.runs", request->out) >= PATH_BYTES)
        return REFUSE(error, "--out: the path is too long");
    TRY(check_out(request, error));
    Ranking ranking;
    TRY(ranking_read(&ranking, request->sweep, error));
    int status = read_winner(deployment, &ranking, error);
    ranking_free(&ranking);
    TRY(status);
    TRY(plan_settings(deployment, error));
    TRY(train_seeds(deployment, error));
    TRY(write_policy(deployment, result, error));
    return sweep_remove(deployment->folder, error);
}

int deploy_winner(const DeployRequest *request, Text *result, Error *error) {
    Deployment deployment = {.request = request};
    int status = deploy(&deployment, result, error);
    text_free(&deployment.seeds);
    return status;
}
