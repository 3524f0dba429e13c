#include "trainer/fold/ladder.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double threshold, decay, gamma;
    int ahead, recent;
} Rung;

static int table(Rung *rungs) {
    const char *text = getenv("LADDER") ? getenv("LADDER") : "1,1,0,4,0 2,1,0,4,0 3,1,0,4,0 4.5,1,0,4,0";
    int count = 0;
    for (int n = 0; sscanf(text, " %lf,%lf,%lf,%d,%d%n", &rungs[count].threshold, &rungs[count].decay,
                           &rungs[count].gamma, &rungs[count].ahead, &rungs[count].recent, &n) == 5;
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
    Rung rungs[MOST_RUNGS + 1];
    table(rungs);
    own.seed += (uint64_t)rung << 54U; // past every seed that can be set
    own.isv.learner.threshold *= rungs[rung].threshold / 2.6;
    own.optimiser.weight_decay *= (float)rungs[rung].decay;
    if (rungs[rung].gamma > 0) own.gamma = rungs[rung].gamma;
    own.ahead = rungs[rung].ahead;
    own.recent = rungs[rung].recent;
    return own;
}
