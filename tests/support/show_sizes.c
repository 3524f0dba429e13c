// Prints, as CSV, the parts of the policy `sizes` that no run's folder holds, so that tests can hold them against
// NumPy.
//
//     show_sizes bars CONFIG           each bar's risk, moves and last inputs
//     show_sizes lessons CONFIG        the first batch of each rung
//     show_sizes positions CONFIG      the test range, traded with the user's first column as the value of holding
//     show_sizes values CONFIG POLICY  each rung's value of each bar, and the policy's
#include "trainer/audit/trial.h"
#include "trainer/backtest/calibration.h"
#include "trainer/backtest/simulation.h"

#include <stdlib.h>

static void print_bar(const Dataset *dataset, int64_t bar) {
    const Quote *quote = dataset->market.quotes + bar;
    printf("%s,%lld", dataset->instruments[quote->instrument].symbol, (long long)quote->time);
}

static int show_bars(const Dataset *dataset) {
    const Market *market = &dataset->market;
    printf("symbol,time,own_sigma,beta,sigma,plain,hedged");
    for (int i = BUILTIN_FEATURES; i < market->builtin; i++) printf(",harmonic%d", i - BUILTIN_FEATURES);
    for (int i = 0; i < market->user; i++) printf(",user%d", i);
    for (int64_t bar = 0; bar < market->bars; bar++) {
        printf("\n");
        print_bar(dataset, bar);
        printf(",%.17g,%.9g,%.9g,%.9g,%.9g", market->quotes[bar].sigma, (double)market->exposures[bar].beta,
               (double)market->exposures[bar].sigma, (double)market->moves[MOVES_PLAIN][bar],
               (double)market->moves[MOVES_HEDGED][bar]);
        for (int i = BUILTIN_FEATURES; i < market->builtin; i++)
            printf(",%.9g", (double)market->features[bar * market->builtin + i]);
        for (int i = 0; i < market->user; i++) printf(",%.17g", market->raw[bar * market->user + i]);
    }
    return STATUS_OK;
}

// The first input becomes the bar's number, so that the network's rows tell which bars they show.
static int show_lessons(Trial *trial, Error *error) {
    Market *market = &trial->dataset.market;
    for (int64_t bar = 0; bar < market->bars; bar++) market->features[bar * market->builtin] = (float)bar;
    Placement placement = {.gpu = -1, .precision = PRECISION_FP32, .threads = 1};
    printf("ahead,symbol,time,next_symbol,next_time,reward,discount\n");
    for (int rung = 0; rung < ladder_rungs(&trial->settings); rung++) {
        Engine *engine = NULL;
        trial->specs[0] = ladder_spec(&trial->settings, &trial->fold.spec, rung);
        TRY(trial_engine(trial, &placement, 0, 1, NULL, &engine, error));
        const Net *net = &engine->shop.world.net;
        for (ptrdiff_t row = 0; row < net->rows[PASS_LEARN]; row++) {
            printf("%d,", trial->specs->ahead);
            print_bar(&trial->dataset, (int64_t)((const float *)net->inputs[PASS_LEARN])[row * net_columns(net)]);
            printf(",");
            print_bar(&trial->dataset, (int64_t)((const float *)net->inputs[PASS_NEXT])[row * net_columns(net)]);
            printf(",%.9g,%.9g\n", (double)net->lessons[row].reward, (double)net->lessons[row].discount);
        }
        engine_destroy(engine);
    }
    return STATUS_OK;
}

static void pass_over_fill(void *context, const Execution *execution) {
    (void)context;
    (void)execution;
}

static void print_holdings(void *context, const Portfolio *portfolio, int64_t step) {
    const Dataset *dataset = context;
    for (int i = 0; i < portfolio->count; i++) {
        const Holding *holding = &portfolio->holdings[i];
        printf("%s,%lld,%.17g,%.17g,%.17g\n", dataset->instruments[i].symbol, (long long)dataset->times[step],
               holding->account.units, holding->order.units, portfolio_equity(portfolio));
    }
}

// `values` has room for two of each bar, since the trial on validation changes those that it is given.
static int show_positions(Trial *trial, float *values, Error *error) {
    Dataset *dataset = &trial->dataset;
    const Market *market = &dataset->market;
    for (int64_t bar = 0; bar < market->bars; bar++)
        values[bar] = values[market->bars + bar] = (float)market->raw[bar * market->user];
    Policy policy;
    ValueTrial tried;
    Rules *rules = NULL;
    policy_outline(&policy, &trial->settings, dataset, &trial->fold);
    policy_follow_settings(&policy);
    TRY(values_try(&policy, dataset, values + market->bars, &tried, error));
    policy.calibration.variance = tried.variance;
    TRY(dataset_rules(dataset, &trial->settings, &rules, NULL, error));
    printf("symbol,time,held,ordered,equity\n");
    int status = simulation_trade(&(Simulation){dataset, {&policy, 1}, trial->fold.test, rules},
                                  &(Script){.value = recorded_value, .values = values},
                                  (TradeListener){pass_over_fill, print_holdings, dataset}, error);
    free(rules);
    return status;
}

// `values` has room for one of each bar for each rung, and one more.
static int show_values(const Dataset *dataset, const char *path, float *values, Error *error) {
    const Market *market = &dataset->market;
    const Range all = {0, market->bars};
    Policy policy;
    TRY(policy_load(&policy, path, error));
    policy_value_bars(&policy, market, all, values);
    printf("symbol,time,value");
    for (int rung = 0; rung < policy.voter_count; rung++) {
        for (int other = 0; other < policy.voter_count; other++) policy.voters[other].weight = other == rung;
        policy_value_bars(&policy, market, all, values + (1 + rung) * market->bars);
        printf(",rung%d", rung);
    }
    for (int64_t bar = 0; bar < market->bars; bar++) {
        printf("\n");
        print_bar(dataset, bar);
        for (int i = 0; i <= policy.voter_count; i++) printf(",%.9g", (double)values[i * market->bars + bar]);
    }
    policy_free(&policy);
    return STATUS_OK;
}

static int show(Trial *trial, char **words, Error *error) {
    TRY(settings_load(&trial->settings, words[2], NULL, 0, error));
    TRY(dataset_load(&trial->settings, NULL, &trial->dataset, error));
    TRY(fold_prepare(&trial->settings, &trial->dataset, &trial->fold, error));
    if (!strcmp(words[1], "bars")) return show_bars(&trial->dataset);
    if (!strcmp(words[1], "lessons")) return show_lessons(trial, error);
    float *values = calloc((size_t)trial->dataset.market.bars * (MOST_RUNGS + 1), sizeof *values);
    if (!values) return FAIL(error, "out of memory");
    int status =
        words[3] ? show_values(&trial->dataset, words[3], values, error) : show_positions(trial, values, error);
    free(values);
    return status;
}

int main(int count, char **words) {
    static Trial trial;
    Error error;
    int status = count < 3 ? REFUSE(&error, "give what to show, and a config") : show(&trial, words, &error);
    if (status) fprintf(stderr, "%s\n", error.text);
    fold_free(&trial.fold);
    dataset_free(&trial.dataset);
    return status;
}
