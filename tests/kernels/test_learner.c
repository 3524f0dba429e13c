// The learner against a plain forward pass in double, its finite differences, and the optimiser's formulas.
#include "kernels/fp32/actor.h"
#include "tests/support/rig.h"

// No two widths alike, and with three columns of the user's an observation needs padding.
#define UNEVEN NARROW "network.aux_h1=128 network.aux_head=192 train.envs=7 train.replay_steps=4 "
enum { USER_COLUMNS = 3, WIDEST = 192, NOISE_STREAM = 100 };

// Tensors as a file has them.
typedef struct {
    Tensor tensor[TENSORS];
    double *values[TENSORS];
} Model;

static Model model_of(const Net *net, const float *parameters, int tensors) {
    Model model = {0};
    for (int index = 0; index < tensors; index++) {
        Tensor tensor = model.tensor[index] = layout_tensor(&net->layout, index);
        model.values[index] = test_calloc((size_t)tensor_size(tensor), sizeof(double));
        for (int i = 0; i < tensor_size(tensor); i++) model.values[index][i] = parameters[tensor_place(tensor, i)];
    }
    return model;
}

static void model_free(Model *model) {
    for (int index = 0; index < TENSORS; index++) test_free(model->values[index]);
}

static int find(const Model *model, const char *name) {
    int index = 0;
    while (strcmp(model->tensor[index].name, name) != 0) assert_true(++index < TENSORS);
    return index;
}

// A bias follows its matrix.
static void linear(const Model *model, const char *matrix, const double *x, double *y, bool elu) {
    int index = find(model, matrix), outputs = model->tensor[index].outputs;
    const double *weight = model->values[index];
    memcpy(y, model->values[index + 1], (size_t)outputs * sizeof *y);
    for (int in = 0; in < model->tensor[index].inputs; in++)
        for (int out = 0; out < outputs; out++) y[out] += x[in] * *weight++;
    for (int out = 0; elu && out < outputs; out++) y[out] = y[out] > 0 ? y[out] : expm1(y[out]);
}

static void encode(const Model *model, const Net *net, Pass pass, int row, double *x) {
    const float *inputs = (const float *)net->inputs[pass] + (ptrdiff_t)row * net_columns(net);
    double observation[MOST_INPUTS] = {0};
    for (int i = 0; i < net->layout.shape.inputs; i++) observation[i] = inputs[i];
    linear(model, "encoder.w", observation, x, true);
}

static void action_values(const Model *model, const Net *net, Pass pass, int row, double values[ACTIONS]) {
    const double *gain = model->values[find(model, "norm.gain")], *bias = model->values[find(model, "norm.bias")];
    double x[WIDEST] = {0}, a[WIDEST] = {0}, b[WIDEST] = {0}, mean = 0, variance = 0;
    int width = net->layout.shape.width;
    encode(model, net, pass, row, x);
    linear(model, "grn1.w", x, a, true);
    linear(model, "grn2.w", a, b, false);
    linear(model, "glu.w", b, a, false);
    for (int j = 0; j < width; j++) {
        x[j] += a[width + j] / (1 + exp(-a[j]));
        mean += x[j] / width;
    }
    for (int j = 0; j < width; j++) variance += (x[j] - mean) * (x[j] - mean) / width;
    for (int j = 0; j < width; j++) x[j] = (x[j] - mean) / sqrt(variance + 1e-5) * gain[j] + bias[j];
    linear(model, "head.w", x, a, false);
    for (int action = 0; action < ACTIONS; action++)
        values[action] = a[0] + a[1 + action] - (a[1] + a[2] + a[3] + a[4]) / 4;
}

// Both losses are sums over the batch.
static double q_loss(const Model *model, const Net *net, const double *targets) {
    double sum = 0, values[ACTIONS];
    for (int row = 0; row < net->rows[PASS_LEARN]; row++) {
        action_values(model, net, PASS_LEARN, row, values);
        double error = fabs(values[net->lessons[row].action] - targets[row]);
        sum += error < 10 ? error * error / 2 : 10 * (error - 5);
    }
    return sum;
}

static double aux_loss(const Model *model, const Net *net) {
    double sum = 0, a[WIDEST] = {0}, b[WIDEST] = {0};
    for (int row = 0; row < net->rows[PASS_LEARN]; row++) {
        if (net->lessons[row].label == NO_LABEL) continue;
        encode(model, net, PASS_LEARN, row, a);
        linear(model, "aux1.w", a, b, true);
        linear(model, "aux2.w", b, a, true);
        linear(model, "aux3.w", a, b, false);
        linear(model, "aux_hidden.w", b, a, true);
        linear(model, "aux_out.w", a, b, false);
        sum += log1p(exp(net->lessons[row].label == 1 ? -b[0] : b[0]));
    }
    return sum;
}

// Returns the rows in which short has the highest online value.
static int double_dqn_targets(const Model *online, const Net *net, bool allow_short, double *targets) {
    Model target = model_of(net, net->target, Q_TENSORS);
    int tempted = 0;
    for (int row = 0; row < net->rows[PASS_LEARN]; row++) {
        double values[ACTIONS];
        action_values(online, net, PASS_NEXT, row, values);
        int best = ACTION_FLAT;
        for (int action = ACTION_LONG; action < ACTIONS; action++) best = values[action] > values[best] ? action : best;
        tempted += values[ACTION_SHORT] >= values[best];
        if (allow_short && values[ACTION_SHORT] >= values[best]) best = ACTION_SHORT;
        action_values(&target, net, PASS_NEXT, row, values);
        targets[row] = net->lessons[row].reward + net->lessons[row].discount * values[best];
    }
    model_free(&target);
    return tempted;
}

// A few steps in, with a batch whose errors lie on both sides of both Huber knees, and a third of its labels masked.
static Rig rough_rig(const char *settings) {
    Rig rig = rig_start(open_trial(settings, 1, USER_COLUMNS));
    rig_steps(rig, 3);
    rig_scramble(rig);
    for (int row = 0; row < rig.net->rows[PASS_LEARN]; row++) {
        rig.net->lessons[row].reward = (float)(row % 5 - 2) * 8;
        rig.net->lessons[row].label = row % 3 == 2 ? NO_LABEL : (float)(row % 3);
    }
    return rig;
}

// Along a direction of random signs, so that a wrong gradient is off by about the norm of its error.
static double sign_at(int direction, int i) { return noise(NOISE_STREAM + direction, i) < 0 ? -1 : 1; }

static double loss_slope(Model *model, const Net *net, const double *targets, ParameterGroup group, int index,
                         int direction) {
    const double step = 1e-7;
    double loss[2];
    for (int move = 0; move < 3; move++) { // forward, back past the start, and home
        for (int i = 0; i < tensor_size(model->tensor[index]); i++)
            model->values[index][i] += (move == 1 ? -2 : 1) * step * sign_at(direction, i);
        if (move < 2) loss[move] = group == GROUP_Q ? q_loss(model, net, targets) : aux_loss(model, net);
    }
    return (loss[0] - loss[1]) / (2 * step);
}

static void check_gradients(const char *settings, int directions) {
    Rig rig = rough_rig(settings);
    const Net *net = rig.net;
    Model model = model_of(net, net->weights, TENSORS);
    double *targets = test_calloc((size_t)net->rows[PASS_LEARN], sizeof *targets), huber = 0, entropy = 0;
    bool allow_short = rig.trial->settings.market.allow_short;
    assert_true(double_dqn_targets(&model, net, allow_short, targets) > 0 || allow_short);
    rig_stages(rig, STAGE_FORWARD, STAGE_UPDATE);
    for (int i = 0; i < net->loss_count; i++) {
        huber += net->losses[i].huber;
        entropy += net->losses[i].entropy;
    }
    assert_near(huber / q_loss(&model, net, targets), 1, 1e-6);
    assert_near(entropy / aux_loss(&model, net), 1, 1e-6);

    for (int index = 0; index < TENSORS; index++)
        for (int direction = 0; direction < directions; direction++) {
            Tensor tensor = model.tensor[index];
            double got = 0, squares = 0;
            for (int i = 0; i < tensor_size(tensor); i++) {
                double gradient = net->gradient[tensor_place(tensor, i)];
                got += gradient * sign_at(direction, i);
                squares += gradient * gradient;
            }
            double wanted = loss_slope(&model, net, targets, index < Q_TENSORS ? GROUP_Q : GROUP_AUX, index, direction);
            if (!(fabs(got - wanted) < 2e-5 * sqrt(squares)))
                fail_msg("%s has the slope %.9g, but the loss has %.9g", tensor.name, got, wanted);
        }
    // The encoder's gradient was the Q loss's alone, although the aux loss does depend on it.
    assert_true(fabs(loss_slope(&model, net, targets, GROUP_AUX, find(&model, "encoder.w"), 0)) > 0.01);
    test_free(targets);
    model_free(&model);
    rig_close(rig);
}

static void gradients_match_finite_differences(void **state) {
    (void)state;
    check_gradients(UNEVEN "train.batch=13", 3);
}

static void so_they_do_without_short_and_over_three_chains(void **state) {
    (void)state;
    check_gradients(NARROW "train.envs=30 train.replay_steps=4 train.batch=515 market.allow_short=false", 1);
}

static void neither_loss_reaches_the_other_group(void **state) {
    (void)state;
    Rig rig = rough_rig(UNEVEN "train.batch=13");
    const Net *net = rig.net;
    int split = net->layout.end[GROUP_Q], all = net_parameters(net);
    size_t q_bytes = (size_t)split * sizeof(float), aux_bytes = (size_t)(all - split) * sizeof(float);
    for (ParameterGroup changed = 0; changed < GROUPS; changed++) {
        rig_stages(rig, STAGE_FORWARD, STAGE_FORWARD);
        rig_stages(rig, STAGE_BACKWARD, STAGE_GRADIENTS);
        float *before = copy_of(net->gradient, all);
        *(changed == GROUP_Q ? &net->lessons[1].reward : &net->lessons[1].label) = 0;
        rig_stages(rig, STAGE_FORWARD, STAGE_FORWARD);
        rig_stages(rig, STAGE_BACKWARD, STAGE_GRADIENTS);
        assert_int_equal(differing_words(before, net->gradient, q_bytes) > 0, changed == GROUP_Q);
        assert_int_equal(differing_words(before + split, net->gradient + split, aux_bytes) > 0, changed == GROUP_AUX);
        free(before);
    }
    rig_close(rig);
}

static void a_batch_without_labels_teaches_no_direction(void **state) {
    (void)state;
    Rig rig = rough_rig(UNEVEN "train.batch=13");
    Slot accuracy = rig.world->producers.isv->slot[ISV_AUX_ACCURACY];
    for (int row = 0; row < 13; row++) rig.net->lessons[row].label = NO_LABEL;
    rig_stages(rig, STAGE_FORWARD, STAGE_PRODUCE);
    for (int i = rig.net->layout.end[GROUP_Q]; i < net_parameters(rig.net); i++)
        assert_true(rig.net->gradient[i] == 0 && isfinite(rig.net->weights[i]));
    assert_int_equal(rig.world->producers.isv->slot[ISV_AUX_ACCURACY].n, accuracy.n);
    assert_near(rig.world->producers.isv->slot[ISV_AUX_ACCURACY].value, accuracy.value, 0);
    rig_close(rig);
}

typedef struct {
    Model weights, target, m, v;
} Adam;

// The gradient is made up, of the given size in each group. Returns what each group's clip multiplied it by.
static void check_update(Rig rig, Adam *adam, int step, const double size[GROUPS], double clips[GROUPS]) {
    const Net *net = rig.net;
    const double rows[GROUPS] = {13, 9}, rate = 0.01, decay = 0.7, most_norm = 2, tau = 0.1;
    double norms[GROUPS] = {0};
    for (int row = 0; row < 13; row++) net->losses[row].labelled = row < 9;
    for (int index = 0; index < TENSORS; index++)
        for (int i = 0, group = index >= Q_TENSORS; i < tensor_size(adam->m.tensor[index]); i++) {
            float sum = (float)(size[group] * noise(NOISE_STREAM + step * TENSORS + index, i));
            net->gradient[tensor_place(adam->m.tensor[index], i)] = sum;
            norms[group] += (double)sum * sum / (rows[group] * rows[group]);
        }
    net->norm_sums[GROUP_Q] = net->norm_sums[GROUP_AUX] = 0;
    rig_stages(rig, STAGE_UPDATE, STAGE_UPDATE);
    for (int group = 0; group < GROUPS; group++) {
        assert_near(net->norm_sums[group] / sqrt(norms[group]), 1, 1e-6);
        clips[group] = fmin(most_norm / (sqrt(norms[group]) + 1e-6), 1);
    }
    double first = 1 - pow(0.9, step), second = 1 - pow(0.999, step);
    for (int index = 0; index < TENSORS; index++) {
        Tensor tensor = adam->m.tensor[index];
        int group = index >= Q_TENSORS;
        bool decays = !strcmp(strchr(tensor.name, '.'), ".w");
        for (int i = 0; i < tensor_size(tensor); i++) {
            int place = tensor_place(tensor, i);
            double *w = adam->weights.values[index] + i, *m = adam->m.values[index] + i, *v = adam->v.values[index] + i;
            double gradient = net->gradient[place] / rows[group] * clips[group];
            *m = 0.9 * *m + 0.1 * gradient;
            *v = 0.999 * *v + 0.001 * gradient * gradient;
            *w -= rate * (*m / first / (sqrt(*v / second) + 1e-8) + (decays ? decay * *w : 0));
            assert_near(net->m[place], *m, 1e-8);
            assert_near(net->v[place], *v, 1e-5 * *v);
            assert_near(net->weights[place], *w, 3e-7);
            if (group == GROUP_AUX) continue;
            double *target = adam->target.values[index] + i;
            *target = (1 - tau) * *target + tau * *w;
            assert_near(net->target[place], *target, 3e-7);
        }
    }
}

static void the_update_clips_each_group_and_decays_matrices_alone(void **state) {
    (void)state;
    Rig rig = rig_start(open_trial(UNEVEN "train.batch=13 train.learning_rate=0.01 train.weight_decay=0.7 "
                                          "train.grad_clip=2 train.tau=0.1",
                                   1, USER_COLUMNS));
    const Net *net = rig.net;
    rig_scramble(rig);
    Adam adam = {model_of(net, net->weights, TENSORS), model_of(net, net->target, Q_TENSORS),
                 model_of(net, net->m, TENSORS), model_of(net, net->v, TENSORS)};
    double clips[GROUPS];
    check_update(rig, &adam, 1, (double[]){1, 0.05}, clips);
    assert_true(clips[GROUP_Q] < 0.5 && clips[GROUP_AUX] == 1);
    check_update(rig, &adam, 2, (double[]){0.1, 3}, clips);
    assert_true(clips[GROUP_Q] == 1 && clips[GROUP_AUX] < 0.5);
    check_update(rig, &adam, 3, (double[]){0.1, 0.05}, clips);
    model_free(&adam.weights);
    model_free(&adam.target);
    model_free(&adam.m);
    model_free(&adam.v);
    rig_close(rig);
}

// Files leave the padding out, so a resume is exact only while it stays zero.
static void padding_stays_zero(void **state) {
    (void)state;
    Rig rig = rough_rig(UNEVEN "train.batch=13");
    rig_steps(rig, 3);
    float *all[] = {rig.net->weights, rig.net->m, rig.net->v};
    for (int which = 0; which < COUNT_OF(all); which++) {
        for (int index = 0; index < TENSORS; index++) {
            Tensor tensor = layout_tensor(&rig.net->layout, index);
            for (int i = 0; i < tensor_size(tensor); i++) all[which][tensor_place(tensor, i)] = 0;
        }
        for (int i = 0; i < net_parameters(rig.net); i++) assert_int_equal(float_bits(all[which][i]), 0);
    }
    rig_close(rig);
}

static void a_new_network_is_uniform_within_its_fan_in(void **state) {
    (void)state;
    Rig rig = rig_start(open_trial(UNEVEN "train.batch=1", 1, USER_COLUMNS));
    for (int index = 0; index < TENSORS; index++) {
        Tensor tensor = layout_tensor(&rig.net->layout, index);
        double bound = tensor.inputs ? (tensor.outputs <= 5 ? 0.1 : 1) / sqrt(tensor.inputs) : 0, sum = 0, sizes = 0;
        int count = tensor_size(tensor);
        for (int i = 0; i < count; i++) {
            float weight = rig.net->weights[tensor_place(tensor, i)];
            assert_near(weight, !strcmp(tensor.name, "norm.gain"), bound);
            assert_true(index >= Q_TENSORS || rig.net->target[tensor_place(tensor, i)] == weight);
            sum += weight;
            sizes += fabsf(weight);
        }
        if (!tensor.inputs) continue;
        assert_near(sum / count, 0, 4 * bound / sqrt(3.0 * count));
        assert_near(sizes / count, bound / 2, 4 * bound / sqrt(12.0 * count));
    }
    rig_close(rig);
}

static void check_actor(const char *settings, int user_columns) {
    static const char *const SETS[] = {"portable", "avx2", "any"};
    Rig rig = rig_start(open_trial(settings, 1, user_columns));
    const Net *net = rig.net;
    ArrayList arrays = {0};
    rig_scramble(rig);
    rig_stages(rig, STAGE_FORWARD, STAGE_FORWARD);
    assert_ok(layout_export(&net->layout, net->weights, Q_TENSORS, "weights", &arrays, &error));
    for (int set = 0; set < COUNT_OF(SETS); set++) {
        Actor *actor = NULL;
        setenv("TRAINER_SIMD", SETS[set], true);
        assert_ok(actor_create(&actor, net->layout.shape, &arrays, "weights", &error));
        for (ptrdiff_t row = 0; row < net->rows[PASS_ACT]; row++) {
            float values[ACTIONS];
            actor_values(actor, (const float *)net->inputs[PASS_ACT] + row * net_columns(net), values);
            assert_memory_equal(values, net->values[PASS_ACT] + row * ACTIONS, sizeof values);
        }
        actor_destroy(actor);
    }
    arrays_free(&arrays);
    rig_close(rig);
}

static void the_actor_has_the_bits_of_the_batch(void **state) {
    (void)state;
    check_actor(UNEVEN "train.batch=1", USER_COLUMNS);
    check_actor(UNEVEN "train.batch=1 network.width=256", 0);
    check_actor(UNEVEN "train.batch=1 network.width=320", MOST_USER_FEATURES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(so_they_do_without_short_and_over_three_chains),
        cmocka_unit_test(neither_loss_reaches_the_other_group),
        cmocka_unit_test(a_batch_without_labels_teaches_no_direction),
        cmocka_unit_test(the_update_clips_each_group_and_decays_matrices_alone),
        cmocka_unit_test(padding_stays_zero),
        cmocka_unit_test(a_new_network_is_uniform_within_its_fan_in),
        cmocka_unit_test(the_actor_has_the_bits_of_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
