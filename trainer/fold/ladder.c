#include "trainer/fold/ladder.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double threshold, decay; // times train.input_threshold and train.weight_decay
    int ahead;               // moves in a lesson
} Rung;

static int table(Rung *rungs) {
    const char *text = getenv("LADDER") ? getenv("LADDER") : "0,30,1 0,30,4 0,10,16 1,1,4 1.75,1,4";
    int count = 0;
    for (int n = 0;
         sscanf(text, " %lf,%lf,%d%n", &rungs[count].threshold, &rungs[count].decay, &rungs[count].ahead, &n) == 3;
         text += n)
        count++;
    return count;
}

int ladder_rungs(const Settings *settings) {
    Rung rungs[MOST_RUNGS + 1];
    return settings_sizes(settings) ? table(rungs) : 1;
}

RunSpec ladder_spec(const Settings *settings, const RunSpec *spec, int rung) {
    RunSpec own = *spec;
    if (!settings_sizes(settings)) return own;
    Rung RUNGS[MOST_RUNGS + 1];
    table(RUNGS);
    own.seed += (uint64_t)rung << 54U; // past every seed that can be set
    own.isv.learner.threshold *= RUNGS[rung].threshold;
    own.optimiser.weight_decay *= (float)RUNGS[rung].decay;
    own.ahead = RUNGS[rung].ahead;
    return own;
}
