#include "trainer/policy/explain.h"

#include "base/system/system.h"
#include "env/market/names.h"
#include "kernels/maths/reduce.h"
#include "trainer/fold/signal.h"

#include <stdlib.h>

enum { ROWS = 240, CURVE_ROWS = 48, EXPLAIN_VERSION = 1 };
_Static_assert(CURVE_ROWS *LEAN_POINTS == ROWS, "an input's curve is one batch");

typedef struct {
    const Policy *policy;
    int columns;
    const Market *market;
    float *observations; // [ROWS][columns], spread evenly over the validation bars
    float *changed;      // the same for each input
    int64_t bars[ROWS];  // of those
    double leans[ROWS];
    Explanation *explanation;
} Probe;

static void find_linear_leans(const Probe *probe, const float *observations, double leans[ROWS]) {
    const Baselines *model = &probe->policy->baselines;
    for (ptrdiff_t row = 0; row < ROWS; row++) {
        leans[row] = model->offset;
        for (int i = 0; i < probe->columns; i++)
            leans[row] += model->weights[i] * observations[row * probe->columns + i];
    }
}

static void find_leans(const Probe *probe, const float *observations, double leans[ROWS]) {
    const Policy *policy = probe->policy;
    if (probe->explanation->linear) {
        find_linear_leans(probe, observations, leans);
        return;
    }
    float values[ROWS][ACTIONS];
    int other = policy->rules.allow_short ? ACTION_SHORT : ACTION_FLAT;
    memset(leans, 0, ROWS * sizeof *leans);
    for (const Voter *voter = policy->voters; voter < policy->voters + policy->voter_count; voter++) {
        if (voter->weight == 0) continue;
        actor_values_batch(voter->actor, ROWS, observations, *values);
        for (int row = 0; row < ROWS; row++) {
            double lean = values[row][ACTION_LONG];
            if (!settings_sizes(&policy->settings)) lean = (lean - values[row][other]) / (ACTION_LONG - other);
            leans[row] += voter->weight * lean;
        }
    }
}

// A user's column goes together with its memory. Returns the input's next view, or one past all inputs.
static int next_view(const Probe *probe, int input) {
    const Market *market = probe->market;
    bool has_next = input >= market->builtin && input + market->columns < market->builtin + market->user;
    return has_next ? input + market->columns : MOST_INPUTS;
}

// The mean of a view over the rows in which the input lies between those bounds.
static float mean_view(const Probe *probe, int input, int view, double low, double high) {
    double sum = 0, count = 0;
    for (const float *row = probe->observations; row < probe->observations + (ptrdiff_t)ROWS * probe->columns;
         row += probe->columns) {
        bool within = row[input] >= low && row[input] <= high;
        sum += within ? row[view] : 0;
        count += within;
    }
    return (float)(sum / count);
}

static void draw_curve(const Probe *probe, int input, float *changed, InputRole *role) {
    ptrdiff_t columns = probe->columns;
    double sorted[ROWS], leans[ROWS];
    for (ptrdiff_t row = 0; row < ROWS; row++) {
        sorted[row] = probe->observations[row * columns + input];
        memcpy(changed + row * columns, probe->observations + row % CURVE_ROWS * LEAN_POINTS * columns,
               (size_t)columns * sizeof *changed);
    }
    qsort(sorted, ROWS, sizeof *sorted, ascending_doubles);
    for (ptrdiff_t point = 0; point < LEAN_POINTS; point++) {
        const double *fifth = sorted + point * CURVE_ROWS;
        role->points[point].value = fifth[CURVE_ROWS / 2];
        for (int view = input; view < MOST_INPUTS; view = next_view(probe, view)) {
            float value = view == input ? (float)fifth[CURVE_ROWS / 2]
                                        : mean_view(probe, input, view, fifth[0], fifth[CURVE_ROWS - 1]);
            for (ptrdiff_t row = point * CURVE_ROWS; row < (point + 1) * CURVE_ROWS; row++)
                changed[row * columns + view] = value;
        }
    }
    find_leans(probe, changed, leans);
    for (int point = 0; point < LEAN_POINTS; point++) {
        Moments moments = {0, 0, 0, 0};
        for (int row = 0; row < CURVE_ROWS; row++) moments = moments_add(moments, leans[point * CURVE_ROWS + row]);
        role->points[point].lean = moments.mean;
        role->points[point].spread = moments_deviation(moments);
    }
}

static void probe_input(void *context, int input) {
    enum { APART = 97 }; // rows: far enough that slow inputs differ too
    const Probe *probe = context;
    ptrdiff_t columns = probe->columns;
    InputRole *role = &probe->explanation->inputs[input];
    float *changed =
        memcpy(probe->changed + input * columns * ROWS, probe->observations, (size_t)columns * ROWS * sizeof *changed);
    double leans[ROWS], squares = 0;
    for (ptrdiff_t row = 0; row < ROWS; row++)
        for (int view = input; view < MOST_INPUTS; view = next_view(probe, view))
            changed[row * columns + view] = probe->observations[(row + APART) % ROWS * columns + view];
    find_leans(probe, changed, leans);
    for (int row = 0; row < ROWS; row++) squares += (leans[row] - probe->leans[row]) * (leans[row] - probe->leans[row]);
    role->sway = sqrt(squares / ROWS);
    draw_curve(probe, input, changed, role);
    for (int view = input, i = 0; probe->explanation->linear && view < MOST_INPUTS; view = next_view(probe, view))
        role->coefficients[i++] = probe->policy->baselines.weights[view];
}

static int sample_bars(Probe *probe, const Dataset *dataset, Error *error) {
    const Policy *policy = probe->policy;
    Rules *rules = NULL;
    Stretch spells;
    TRY(dataset_spells(dataset, dataset_steps(dataset, policy->validation), &spells, error));
    int status = dataset_rules(dataset, &policy->settings, &rules, NULL, error);
    int64_t total = stretch_bars(spells), seen = 0, row = 0;
    for (const Range *bars = spells.ranges; !status && bars < spells.ranges + spells.count; bars++) {
        Rules own = agent_rules(&policy->settings, rules[dataset->market.quotes[bars->begin].instrument]);
        Account flat = account_open(&own);
        for (seen += range_length(*bars); row < ROWS && row * total / ROWS < seen; row++) {
            probe->bars[row] = bars->end - seen + row * total / ROWS;
            policy_observe(policy, &own, &dataset->market, probe->bars[row], &flat,
                           probe->observations + row * probe->columns);
        }
    }
    free((void *)spells.ranges);
    free(rules);
    TRY(status);
    return total ? STATUS_OK : REFUSE(error, "these bars do not hold the policy's validation range");
}

// The user's columns go back to their own units.
static void name_inputs(const Policy *policy, const Market *market, Explanation *explanation) {
    double squares = 0;
    for (int input = 0; input < explanation->count; input++)
        squares += explanation->inputs[input].sway * explanation->inputs[input].sway;
    for (int input = 0; input < explanation->count; input++) {
        InputRole *role = &explanation->inputs[input];
        int column = input - market->builtin;
        role->importance = squares > 0 ? role->sway * role->sway / squares : 0;
        if (column < 0)
            snprintf(role->name, sizeof role->name, "%s", builtin_feature_name(input));
        else
            names_at(policy->settings.data.features, column, role->name, sizeof role->name);
        for (LeanPoint *point = role->points; column >= 0 && point < role->points + LEAN_POINTS; point++)
            point->value = policy->scaling.mean[column] + policy->scaling.deviation[column] * point->value;
    }
}

static int by_value(const void *a, const void *b) {
    return ascending_doubles(&((const LeanPoint *)a)->value, &((const LeanPoint *)b)->value);
}

// The signal is all that such a policy rests on. Its curve is what the bars of each fifth were taken to be worth.
static void trace_signal(const Probe *probe) {
    const Policy *policy = probe->policy;
    InputRole *role = probe->explanation->inputs;
    LeanPoint sample[ROWS];
    Moments all = {0, 0, 0, 0};
    int count = 0;
    for (const int64_t *bar = probe->bars; bar < probe->bars + ROWS; bar++) {
        double signal = signal_at_bar(probe->market, policy->signal, *bar);
        if (isnan(signal)) continue;
        sample[count] = (LeanPoint){signal, policy_direct_value(policy, probe->market, *bar), 0};
        all = moments_add(all, sample[count++].lean);
    }
    qsort(sample, (size_t)count, sizeof *sample, by_value);
    for (int point = 0; count >= LEAN_POINTS && point < LEAN_POINTS; point++) {
        int first = point * count / LEAN_POINTS, end = (point + 1) * count / LEAN_POINTS;
        Moments fifth = {0, 0, 0, 0};
        for (int row = first; row < end; row++) fifth = moments_add(fifth, sample[row].lean);
        role->points[point] = (LeanPoint){sample[(first + end) / 2].value, fifth.mean, moments_deviation(fifth)};
        role->sway = sqrt(2) * moments_deviation(all);
    }
    role->importance = 1;
    snprintf(role->name, sizeof role->name, "%s", policy->settings.data.signal);
    probe->explanation->count = 1;
}

static int by_importance(const void *first, const void *second) {
    const InputRole *a = first, *b = second;
    return a->importance != b->importance ? sign_of(b->importance - a->importance) : strcmp(a->name, b->name);
}

void explanation_sort(Explanation *explanation) {
    qsort(explanation->inputs, (size_t)explanation->count, sizeof *explanation->inputs, by_importance);
}

int explain_policy(const Policy *policy, const Dataset *dataset, int threads, Explanation *explanation, Error *error) {
    const Market *market = &dataset->market;
    memset(explanation, 0, sizeof *explanation);
    explanation->count = market->builtin + market->columns;
    explanation->linear = settings_policy(&policy->settings) == POLICY_LINEAR;
    explanation->offset = explanation->linear ? policy->baselines.offset : 0;
    Probe probe = {
        .policy = policy, .market = market, .columns = observation_columns(market), .explanation = explanation};
    size_t batch = (size_t)probe.columns * ROWS;
    float *memory = calloc(batch * (size_t)(1 + explanation->count), sizeof *memory);
    if (!memory) return FAIL(error, "out of memory for the explanation");
    probe.observations = memory;
    probe.changed = probe.observations + batch;
    int status = sample_bars(&probe, dataset, error);
    if (!status && policy->signal >= 0) trace_signal(&probe);
    if (!status && policy->signal < 0) {
        find_leans(&probe, probe.observations, probe.leans);
        system_parallel(explanation->count, threads, probe_input, &probe);
        name_inputs(policy, market, explanation);
        explanation_sort(explanation);
    }
    free(memory);
    return status;
}

static void json_counts(Json *json, const char *key, int runs, int seeds, int folds) {
    json_begin_object(json, key);
    json_integer(json, "runs", runs);
    json_integer(json, "seeds", seeds);
    json_integer(json, "folds", folds);
    json_end(json);
}

static void json_coefficients(Json *json, const InputRole *role) {
    json_begin_array(json, "coefficients");
    for (int view = 0; view < MEMORY_VIEWS; view++) json_number(json, NULL, role->coefficients[view]);
    json_end(json);
}

void explanation_json(const Explanation *explanation, Text *text) {
    Json json = {.text = text, .one_line = true};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-explain");
    json_integer(&json, "format_version", EXPLAIN_VERSION);
    if (explanation->runs) json_counts(&json, "of", explanation->runs, explanation->seeds, explanation->folds);
    if (explanation->linear) json_number(&json, "offset", explanation->offset);
    json_begin_array(&json, "inputs");
    for (const InputRole *role = explanation->inputs; role < explanation->inputs + explanation->count; role++) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", role->name);
        json_number(&json, "importance", role->importance);
        json_number(&json, "sway", role->sway);
        if (explanation->runs) json_counts(&json, "agree", role->runs, role->seeds, role->folds);
        if (explanation->linear) json_coefficients(&json, role);
        json_begin_array(&json, "lean");
        for (const LeanPoint *point = role->points; point < role->points + LEAN_POINTS; point++) {
            json_begin_array(&json, NULL);
            json_number(&json, NULL, point->value);
            json_number(&json, NULL, point->lean);
            json_number(&json, NULL, point->spread);
            json_end(&json);
        }
        json_end(&json);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}

int explanation_load(const char *folder, Explanation *explanation, Error *error) {
    JsonValue *file = NULL;
    TRY(json_load(folder, EXPLAIN_FILE, &file, error));
    const JsonValue *inputs = json_member(file, "inputs");
    int64_t version = json_as_integer(json_member(file, "format_version"));
    memset(explanation, 0, sizeof *explanation);
    explanation->linear = json_member(file, "offset");
    if (explanation->linear) explanation->offset = json_as_number(json_member(file, "offset"));
    explanation->count = (int)least(json_count(inputs), MOST_INPUTS);
    for (int i = 0; i < explanation->count; i++) {
        const JsonValue *input = json_element(inputs, i);
        InputRole *role = &explanation->inputs[i];
        snprintf(role->name, sizeof role->name, "%s", json_as_text(json_member(input, "name")));
        role->importance = json_as_number(json_member(input, "importance"));
        role->sway = json_as_number(json_member(input, "sway"));
        for (int view = 0; explanation->linear && view < MEMORY_VIEWS; view++)
            role->coefficients[view] = json_as_number(json_element(json_member(input, "coefficients"), view));
        for (int point = 0; point < LEAN_POINTS; point++) {
            const JsonValue *parts = json_element(json_member(input, "lean"), point);
            role->points[point] =
                (LeanPoint){json_as_number(json_element(parts, 0)), json_as_number(json_element(parts, 1)),
                            json_as_number(json_element(parts, 2))};
        }
    }
    json_release(file);
    if (version == EXPLAIN_VERSION) return STATUS_OK;
    return REFUSE(error, "%s: " EXPLAIN_FILE " is foreign or newer: this program reads format_version %d", folder,
                  EXPLAIN_VERSION);
}

int explain_write(const Policy *policy, const Dataset *dataset, int threads, const char *folder, Error *error) {
    char path[PATH_BYTES];
    Explanation explanation;
    Text text = {0};
    TRY(system_join(path, folder, EXPLAIN_FILE, error));
    TRY(explain_policy(policy, dataset, threads, &explanation, error));
    explanation_json(&explanation, &text);
    int status = text_check(&text, error);
    if (!status) status = system_replace_file(path, text.data, text.length, error);
    text_free(&text);
    return status;
}
