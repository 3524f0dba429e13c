// Three short epochs against the reference workload, from the same weights and dice. workload_golden.py wrote the
// expected values: a line of settings, and then lines of "STEP NAME VALUE...".
#include "base/system/system.h"
#include "tests/support/rig.h"

enum { BARS = 100, STEPS = 18, ENVS = 12 };
enum { OPENS = 100, CLOSES, SIGMAS, FEATURES, PROBES }; // streams of noise

static const double TOLERANCE = 1e-4;
// Adam's first step from moments of zero is the gradient's sign, which rounding decides where that is near 0.
static const float FIRST_V = 1e-9F;

static char *golden;
static int lines_checked;
static double worst;

// Each error counts against the expected value's own size, or `scale` where that is more.
static void expect(int step, const char *group, const char *name, const double *got, int count, double scale) {
    char key[96];
    snprintf(key, sizeof key, "\n%d %s%s ", step, group, name);
    char *at = strstr(golden, key);
    if (!at) {
        fail_msg("no line%s", key);
        return;
    }
    at += strlen(key);
    for (int i = 0; i < count; i++) {
        double wanted = strtod(at, &at),
               apart = got[i] == wanted ? 0 : fabs(got[i] - wanted) / fmax(fabs(wanted), scale);
        if (!(apart <= TOLERANCE)) fail_msg("%s[%d] is %.7g, but should be %.7g", key + 1, i, got[i], wanted);
        worst = fmax(worst, apart);
    }
    assert_int_equal(*at, '\n');
    lines_checked++;
}

// Of factor * (now - before): its norm and two products with noise, all held to a share of the norm.
static void expect_tensor(int step, const char *group, Tensor tensor, const float *now, const float *before,
                          double factor) {
    double digest[3] = {0};
    for (int i = 0; i < tensor_size(tensor); i++) {
        int place = tensor_place(tensor, i);
        double x = factor * ((double)now[place] - (before ? before[place] : 0));
        Dice dice = roll_dice(0, PROBES, (uint32_t)i, FOR_CHECKS);
        digest[0] += x * x;
        digest[1] += x * (2 * unit_interval(dice.first) - 1) * sqrt(3);
        digest[2] += x * (2 * unit_interval(dice.second) - 1) * sqrt(3);
    }
    digest[0] = sqrt(digest[0]);
    expect(step, group, tensor.name, digest, 3, digest[0]);
}

// The reference is the first release's step.
#define FIRST_LEARNER                                                                                                  \
    "network.width=256 reward.holding_charge=0 reward.drift_t=0 reward.hold_weight=0.05 train.settle_steps=none "      \
    "train.input_threshold=0 train.gamma=0.95 train.tau=0.005 train.weight_decay=1 data.memory=false "

static Rig start(void) {
    char settings[1024];
    snprintf(settings, sizeof settings, FIRST_LEARNER "data.bars=1500 %.*s", (int)strcspn(golden, "\n"), golden);
    Trial *trial = open_trial(settings, 1, 0);
    Market *market = &trial->dataset.market;
    for (int bar = 0; bar < BARS; bar++) {
        Quote *quote = market->quotes + bar;
        quote->cold = false;
        quote->open = 100 + 0.3 * noise(OPENS, bar);
        quote->close = quote->level = 100 + 0.3 * noise(CLOSES, bar);
        quote->sigma = 0.0015 + 0.0014 * noise(SIGMAS, bar);
    }
    for (int i = 0; i < BARS * BUILTIN_FEATURES; i++) market->features[i] = (float)noise(FEATURES, i);
    train_on(trial, (Range){0, BARS});
    Rig rig = rig_start(trial);
    rig_scramble(rig);
    for (int i = 0; i < net_parameters(rig.net); i++) rig.net->v[i] = FIRST_V;
    assert_int_equal(rig.world->producers.envs, ENVS);
    return rig;
}

static void expect_rewards(Rig rig, int step) {
    double rewards[ENVS];
    for (int env = 0; env < ENVS; env++)
        rewards[env] = rig.world->replay[step % rig.world->replay_steps * ENVS + env].reward;
    expect(step, "", "reward", rewards, ENVS, 0.01);
}

// Returns the labelled rows.
static double expect_loss(Rig rig, int step) {
    double huber = 0, entropy = 0, labelled = 0;
    for (const Losses *row = rig.net->losses; row < rig.net->losses + rig.net->loss_count; row++) {
        huber += row->huber;
        entropy += row->entropy;
        labelled += row->labelled;
    }
    expect(step, "", "loss", (double[]){huber / rig.net->rows[PASS_LEARN] + entropy / fmax(labelled, 1), labelled}, 2,
           0);
    return labelled;
}

static void expect_accounts(Rig rig, int step) {
    const ReplayRow *rows = rig.world->replay + step % rig.world->replay_steps * ENVS;
    for (int feature = 0; feature < 2 * ACCOUNT_FEATURES; feature++) {
        char name[16];
        double column[ENVS];
        for (int env = 0; env < ENVS; env++) {
            float account[ACCOUNT_FEATURES];
            row_get_account(rows + env, feature / ACCOUNT_FEATURES, account);
            column[env] = account[feature % ACCOUNT_FEATURES];
        }
        snprintf(name, sizeof name, "%d", feature);
        expect(step, "account/", name, column, ENVS, 0.01);
    }
}

static void training_matches_the_workload(void **state) {
    (void)state;
    size_t size = 0;
    assert_ok(system_read_file(SOURCE_DIR "/tests/trainer/workload_golden.txt", SIZE_MAX, &golden, &size, &error));
    Rig rig = start();
    const Net *net = rig.net;
    float *weights = copy_of(net->weights, net_parameters(net)),
          *target = copy_of(net->target, net->layout.end[GROUP_Q]);
    for (int step = 1; step <= STEPS; step++) {
        rig_steps(rig, 1);
        expect_rewards(rig, step);
        double labelled = expect_loss(rig, step);
        if (step != 1 && step != STEPS) continue;
        expect_accounts(rig, step);
        for (int index = 0; index < TENSORS; index++) {
            Tensor tensor = layout_tensor(&net->layout, index);
            double rows = index < Q_TENSORS ? net->rows[PASS_LEARN] : labelled;
            expect_tensor(step, "gradient/", tensor, net->gradient, NULL, 1 / rows);
            expect_tensor(step, "moved/", tensor, net->weights, weights, 1);
            if (index < Q_TENSORS) expect_tensor(step, "target/", tensor, net->target, target, 1);
        }
        for (int slot = 0; slot < ISV_LEARNING_RATE; slot++)
            if (slot != ISV_HOLD_RATE_TARGET)
                expect(step, "isv/", slot_info(slot).name, &rig.world->producers.isv->slot[slot].value, 1, 0);
    }
    int lines = 0;
    for (const char *at = golden; *at; at++) lines += *at == '\n';
    assert_int_equal(lines_checked, lines - 1);
    print_message("the largest relative error is %.1e\n", worst);
    free(weights);
    free(target);
    free(golden);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(training_matches_the_workload)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
