// One step and one validation, stage by stage, on the subject and on the oracle.
#include "kernels/maths/random.h"
#include "trainer/audit/twins.h"

#include <stdlib.h>

// Relative L2 errors that bf16 may have. Its numbers have 8 bits, so each rounding costs up to 0.4%.
#define VALUES_BOUND 2e-2
#define LOSSES_BOUND 1e-2
#define GRADIENT_BOUND 2e-2
#define UPDATE_BOUND 2e-2

static int run_stages(Twins *twins, Stage first, Stage last, Error *error) {
    for (int twin = 0; twin < TWINS; twin++)
        for (Stage stage = first; stage <= last; stage++)
            enqueue_stage(&twins->engine[twin]->shop, stage, &twins->engine[twin]->shop.device.main);
    return twins_look(twins, error);
}

static void add_bits(const Twins *twins, const char *check, const char *prefix, AuditTable *table) {
    Worst worst = {0};
    twins_compare(twins, prefix, &worst);
    table_add(table, check, &worst, 0);
}

static int check_fp32(Twins *twins, AuditTable *table, Error *error) {
    for (Stage stage = 0; stage < STAGES; stage++) {
        TRY(run_stages(twins, stage, stage, error));
        add_bits(twins, STAGE_NAMES[stage], "", table);
    }
    for (int twin = 0; twin < TWINS; twin++) enqueue_validation(&twins->engine[twin]->shop);
    TRY(twins_look(twins, error));
    add_bits(twins, "validate", "", table);
    return STATUS_OK;
}

static const Net *net_of(const Twins *twins, int twin) { return &twins->engine[twin]->shop.world.net; }

static void add_values(const Twins *twins, const char *check, Pass first, Pass last, AuditTable *table) {
    static const char *const NAMES[PASSES] = {"act", "next", "target", "learn", "validate"};
    Worst worst = {0};
    for (int run = 0; run < twins->runs; run++)
        for (Pass pass = first; pass <= last; pass++)
            if (forward_rows(net_of(twins, ORACLE), pass))
                worst_note(&worst,
                           relative_error(SEEN(twins, SUBJECT, run, net.values[pass]),
                                          SEEN(twins, ORACLE, run, net.values[pass]),
                                          (int64_t)net_of(twins, ORACLE)->rows[pass] * ACTIONS),
                           NAMES[pass]);
    table_add(table, check, &worst, VALUES_BOUND);
}

static Losses total_losses(const Twins *twins, int twin, int run) {
    const Losses *parts = SEEN(twins, twin, run, net.losses);
    Losses total = {0};
    for (int i = 0; i < net_of(twins, twin)->loss_count; i++) {
        total.huber += parts[i].huber;
        total.entropy += parts[i].entropy;
        total.squares += parts[i].squares;
        total.labelled += parts[i].labelled;
    }
    return total;
}

static void add_losses(const Twins *twins, AuditTable *table) {
    Worst worst = {0};
    for (int run = 0; run < twins->runs; run++) {
        Losses got = total_losses(twins, SUBJECT, run), wanted = total_losses(twins, ORACLE, run);
        worst_note(&worst, relative_error(&got.huber, &wanted.huber, 1), "Q loss");
        worst_note(&worst, relative_error(&got.entropy, &wanted.entropy, 1), "aux loss");
        worst_note(&worst, relative_error(&got.squares, &wanted.squares, 1), "aux squares");
        worst_note(&worst, got.labelled == wanted.labelled ? 0 : NAN, "labelled rows");
    }
    table_add(table, "backward", &worst, LOSSES_BOUND);
}

// As the update took them.
static int add_gradients(const Twins *twins, AuditTable *table, Error *error) {
    int parameters = net_parameters(net_of(twins, ORACLE));
    float *got = malloc((size_t)parameters * sizeof *got);
    if (!got) return FAIL(error, "out of memory");
    Worst worst = {0};
    for (int run = 0; run < twins->runs; run++) {
        const uint16_t *rounded = SEEN(twins, SUBJECT, run, net.packed.gradient);
        for (int i = 0; i < parameters; i++) got[i] = float_from_bits((uint32_t)rounded[i] << 16U);
        for (int index = 0; index < TENSORS; index++) {
            Tensor tensor = layout_tensor(&net_of(twins, ORACLE)->layout, index);
            worst_note(&worst,
                       relative_error(got + tensor.offset, SEEN(twins, ORACLE, run, net.gradient) + tensor.offset,
                                      (int64_t)tensor.outputs * tensor.stride),
                       tensor.name);
        }
    }
    free(got);
    table_add(table, "gradients", &worst, GRADIENT_BOUND);
    return STATUS_OK;
}

// The error of what the update changed in one array; `before` is the oracle's image from before it.
static double change_error(const Twins *twins, const char *before, const float *got, const float *wanted, int count) {
    const float *old = (const float *)(before + ((const char *)wanted - twins->image[ORACLE]));
    double apart = 0, size = 0;
    for (int i = 0; i < count; i++) {
        double difference = (double)got[i] - wanted[i], change = (double)wanted[i] - old[i];
        apart += difference * difference;
        size += change * change;
    }
    return sqrt(apart / size);
}

static int check_update(Twins *twins, AuditTable *table, Error *error) {
    const ParameterLayout *layout = &net_of(twins, ORACLE)->layout;
    size_t bytes = (size_t)twins->runs * twins->engine[ORACLE]->arena.stride;
    char *before = malloc(bytes);
    if (!before) return FAIL(error, "out of memory");
    memcpy(before, twins->image[ORACLE], bytes);
    int status = run_stages(twins, STAGE_GRADIENTS, STAGE_UPDATE, error);
    Worst worst = {0};
    for (int run = 0; run < twins->runs; run++) {
#define NOTE_CHANGE(field, group)                                                                                      \
    worst_note(&worst,                                                                                                 \
               change_error(twins, before, SEEN(twins, SUBJECT, run, net.field), SEEN(twins, ORACLE, run, net.field),  \
                            layout->end[group]),                                                                       \
               #field)
        NOTE_CHANGE(weights, GROUP_AUX);
        NOTE_CHANGE(m, GROUP_AUX);
        NOTE_CHANGE(v, GROUP_AUX);
        NOTE_CHANGE(target, GROUP_Q);
#undef NOTE_CHANGE
        const Net *net = net_of(twins, ORACLE);
        worst_note(&worst,
                   relative_error(SEEN(twins, SUBJECT, run, net.input_squares),
                                  SEEN(twins, ORACLE, run, net.input_squares),
                                  2 * (int64_t)input_square_parts(net) * net_columns(net)),
                   "input squares");
    }
    free(before);
    TRY(status);
    TRY(add_gradients(twins, table, error));
    table_add(table, "update", &worst, UPDATE_BOUND);
    return STATUS_OK;
}

// Both act on the oracle's action values and learn from its targets, so that a near tie cannot part them.
static int check_bf16(Twins *twins, AuditTable *table, Error *error) {
    TRY(run_stages(twins, STAGE_FORWARD, STAGE_FORWARD, error));
    add_values(twins, "forward", PASS_ACT, PASS_LEARN, table);
    for (Pass pass = PASS_ACT; pass < PASS_LEARN; pass++) TRY(twins_share_values(twins, pass, error));
    TRY(run_stages(twins, STAGE_COLLECT, STAGE_BACKWARD, error));
    add_losses(twins, table);
    TRY(check_update(twins, table, error));
    TRY(run_stages(twins, STAGE_PRODUCE, STAGE_OBSERVE, error));
    Worst worst = {0};
    twins_compare(twins, "env/", &worst);
    if (!twins->engine[ORACLE]->shape.sizes) twins_compare(twins, "replay/", &worst);
    twins_compare(twins, "lessons", &worst);
    table_add(table, "collect and observe", &worst, 0);
    for (int twin = 0; twin < TWINS; twin++) {
        Workshop *shop = &twins->engine[twin]->shop;
        shop->backend.world->trade_segments(&shop->device.main, &shop->world, true);
        shop->backend.net->forward(&shop->device.main, &shop->world.net, PASS_ACT, PASS_VALIDATE);
    }
    TRY(twins_look(twins, error));
    add_values(twins, "repack and validate", PASS_ACT, PASS_VALIDATE, table);
    return STATUS_OK;
}

int audit_stages(const Trial *trial, const Placement *subject, const ArrayList *states, AuditTable *table,
                 Error *error) {
    Twins twins;
    int status = twins_open(&twins, trial, subject, states, error);
    if (!status) status = (subject->precision == PRECISION_BF16 ? check_bf16 : check_fp32)(&twins, table, error);
    if (!status) {
        Worst worst = {0};
        twins_check_guards(&twins, &worst);
        table_add(table, "guards", &worst, 0);
    }
    twins_close(&twins);
    return status;
}

static void shake(ArrayList *state) {
    for (int index = 0; index < state->count; index++) {
        const Array *array = state->items + index;
        if (strncmp(array->name, "weights/", 8) != 0 && strncmp(array->name, "target/", 7) != 0) continue;
        float *numbers = array->data;
        double size = array->shape.rank == 2 ? 0.02 : 0.2;
        for (uint32_t i = 0; i < array_bytes(array->shape) / sizeof *numbers; i++)
            numbers[i] += (float)(size * standard_normal(roll_dice(1, index, i, FOR_CHECKS)));
    }
}

int audit_after_epoch(const Trial *trial, const Placement *subject, bool shaken, AuditTable *table, Error *error) {
    ArrayList states[MOST_TRIAL_RUNS] = {{0}};
    Engine *engine = NULL;
    TRY(trial_engine(trial, subject, 0, trial->runs, NULL, &engine, error));
    int status = trial_train(engine, engine->shape.steps_per_epoch, error);
    if (!status) status = trial_export(engine, states, error);
    engine_destroy(engine);
    for (int run = 0; shaken && run < trial->runs; run++) shake(states + run);
    if (!status) status = audit_stages(trial, subject, states, table, error);
    for (int run = 0; run < trial->runs; run++) arrays_free(states + run);
    return status;
}
