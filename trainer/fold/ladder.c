#include "trainer/fold/ladder.h"

static const struct {
    double threshold, decay; // times train.input_threshold and train.weight_decay
    int ahead;               // moves in a lesson
} RUNGS[] = {{0, 30, 1}, {0, 30, 4}, {0, 10, 16}, {1, 1, 4}, {1.75, 1, 4}};
_Static_assert(COUNT_OF(RUNGS) <= MOST_RUNGS, "a policy has room for them");

int ladder_rungs(const Settings *settings) { return settings_have_ladder(settings) ? COUNT_OF(RUNGS) : 1; }

RunSpec ladder_spec(const Settings *settings, const RunSpec *spec, int rung) {
    RunSpec own = *spec;
    if (!settings_have_ladder(settings)) return own;
    own.seed += (uint64_t)rung << 54U; // past every seed that can be set
    own.isv.learner.threshold *= RUNGS[rung].threshold;
    own.optimiser.weight_decay *= (float)RUNGS[rung].decay;
    own.ahead = RUNGS[rung].ahead;
    return own;
}
