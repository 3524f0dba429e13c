// Decisions over many bars, to the bits of deciding one at a time. Each depends on the account that those before it
// left, but positions seldom change. So the account is guessed for a stretch, as if the last action were repeated, the
// networks take the stretch as one batch, and its decisions stand up to the first bar at which the guess was wrong.
#include "base/system/system.h"
#include "trainer/policy/policy.h"

#include <stdlib.h>

enum { LEAST_ROWS = 6, MOST_ROWS = 3072, ROWS_A_TASK = 192, ROWS_WORTH_THREADS = 1536 };

typedef struct {
    const Policy *policy;
    int rows, columns, parts;
    Account *accounts;   // [MOST_ROWS], as guessed
    float *observations; // [MOST_ROWS][columns]
    float *values;       // [voters][MOST_ROWS][ACTIONS]
} Guess;

static void value_part(void *context, int task) {
    const Guess *guess = context;
    ptrdiff_t voter = task / guess->parts, first = (ptrdiff_t)(task % guess->parts) * ROWS_A_TASK;
    actor_values_batch(guess->policy->voters[voter].actor, least(guess->rows - first, ROWS_A_TASK),
                       guess->observations + first * guess->columns,
                       guess->values + (voter * MOST_ROWS + first) * ACTIONS);
}

static void make_guess(Guess *guess, const Rules *rules, const Market *market, int64_t bar, Account account, int action,
                       int threads) {
    const Policy *policy = guess->policy;
    for (ptrdiff_t row = 0; row < guess->rows; row++, bar++) {
        guess->accounts[row] = account;
        policy_observe(policy, rules, market, bar, &account, guess->observations + row * guess->columns);
        account_carry_on(rules, &policy->isv, &account, market->quotes + bar, market->quotes + bar + 1, action);
    }
    guess->parts = (int)divide_up(guess->rows, ROWS_A_TASK);
    bool worth_threads = guess->rows * policy->voter_count >= ROWS_WORTH_THREADS;
    system_parallel(guess->parts * policy->voter_count, worth_threads ? threads : 1, value_part, guess);
}

static int choose(const Guess *guess, const Rules *rules, ptrdiff_t row) {
    float values[MOST_SEEDS * ACTIONS];
    for (ptrdiff_t voter = 0; voter < guess->policy->voter_count; voter++)
        memcpy(values + voter * ACTIONS, guess->values + (voter * MOST_ROWS + row) * ACTIONS, ACTIONS * sizeof *values);
    return policy_action(guess->policy, rules, values);
}

static bool same_bits(const Account *a, const Account *b) {
    return !memcmp((const void *)a, (const void *)b, sizeof *a);
}

static void decide(Guess *guess, const Rules *rules, const Market *market, Range bars, int threads, Account *account,
                   int8_t *actions) {
    const Policy *policy = guess->policy;
    int action = ACTION_HOLD;
    // A stretch is half as long as the guesses have been right since they were last wrong, which bounds the waste.
    for (int64_t bar = bars.begin, right_since = bar; bar < bars.end;) {
        guess->rows = (int)least(least(round_up((bar - right_since) / 2 + 1, LEAST_ROWS), MOST_ROWS), bars.end - bar);
        make_guess(guess, rules, market, bar, *account, action, threads);
        for (int row = 0; row < guess->rows; row++, bar++) {
            if (!same_bits(account, &guess->accounts[row])) {
                right_since = bar;
                break;
            }
            const Quote *now = market->quotes + bar;
            bool free = !policy->flat && !forced_flat(rules, account, now);
            if (free) action = choose(guess, rules, row);
            actions[bar] = (int8_t)(free ? action : ACTION_FLAT);
            account_carry_on(rules, &policy->isv, account, now, now + 1, actions[bar]);
        }
    }
}

int policy_decide(const Policy *policy, const Rules *rules, const Market *market, Range bars, int threads,
                  Account *account, int8_t *actions, Error *error) {
    Guess guess = {.policy = policy, .columns = observation_columns(market)};
    guess.accounts = malloc(MOST_ROWS * sizeof *guess.accounts);
    guess.observations = malloc((size_t)guess.columns * MOST_ROWS * sizeof *guess.observations);
    guess.values = malloc((size_t)policy->voter_count * MOST_ROWS * ACTIONS * sizeof *guess.values);
    bool allocated = guess.accounts && guess.observations && guess.values;
    if (allocated) decide(&guess, rules, market, bars, threads, account, actions);
    free(guess.accounts);
    free(guess.observations);
    free(guess.values);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the backtest");
}
