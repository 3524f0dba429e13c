// From an observation to the action of one network, or of several seeds' networks together.
#include "trainer/policy/policy.h"

void policy_observe(const Policy *policy, const Rules *rules, const Market *market, int64_t bar, const Account *account,
                    float *observation) {
    float own[ACCOUNT_FEATURES];
    account_features(rules, &policy->isv, account, &market->quotes[bar], own);
    write_observation(market, &policy->scaling, bar, own, observation);
}

void policy_values(const Policy *policy, const Rules *rules, const Market *market, int64_t bar, const Account *account,
                   float *values) {
    float observation[MOST_INPUTS];
    policy_observe(policy, rules, market, bar, account, observation);
    for (int i = 0; i < policy->voter_count; i++)
        actor_values(policy->voters[i].actor, observation, values + (size_t)i * ACTIONS);
}

void policy_mean_values(const Policy *policy, const float *values, float mean[ACTIONS]) {
    for (int action = 0; action < ACTIONS; action++) {
        double sum = 0;
        for (int i = 0; i < policy->voter_count; i++) sum += (double)values[i * ACTIONS + action];
        mean[action] = (float)(sum / policy->voter_count);
    }
}

static int voter_side(const Rules *rules, const float *values, int voter, int side) {
    return side_after(greedy_action(values + (size_t)voter * ACTIONS, rules->allow_short), side);
}

int policy_action(const Policy *policy, const Rules *rules, const float *values) {
    float mean[ACTIONS];
    policy_mean_values(policy, values, mean);
    return greedy_action(mean, rules->allow_short);
}

double policy_agreement(const Policy *policy, const Rules *rules, const float *values, int side, int action) {
    int agreeing = 0;
    for (int i = 0; i < policy->voter_count; i++)
        agreeing += voter_side(rules, values, i, side) == side_after(action, side);
    return (double)agreeing / policy->voter_count;
}

const char *flat_reason_name(int reason) {
    static const char *const NAMES[FLAT_REASONS] = {
        [FORCED_NOT] = "signal",
        [FORCED_LOT] = "lot",
        [FORCED_SESSION] = "session",
        [FORCED_RUIN] = "ruin",
        [FORCED_DRAWDOWN] = "max_drawdown",
        [FORCED_UNIVERSE] = "universe",
        [FLAT_BY_MIN_T] = "min_t",
    };
    return NAMES[reason];
}

const char *action_name(int action) {
    static const char *const NAMES[ACTIONS] = {"short", "flat", "long", "hold"};
    return NAMES[action];
}
