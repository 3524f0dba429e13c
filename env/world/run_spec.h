// All that may differ between the runs that share one graph. It lives in device memory.
#pragma once
#include "env/market/account.h"
#include "kernels/net/optimiser.h"

enum { SEGMENT_BARS = 256 };

// What a run does with one instrument. Training decides at the closes of all but the last bar of its range, and reads
// no bar past it. Validation trades every bar of its range, deciding at the close before. Either may be empty.
typedef struct {
    Range train, validation;
    int64_t moves_end;       // the first bar whose move, for the value of holding, ends after the training range
    int64_t segments_before; // of the members before this one
    Rules rules;
} Member;

RULE int64_t member_segments(const Member *member) { return divide_up(range_length(member->validation), SEGMENT_BARS); }

typedef struct {
    uint64_t seed;
    int64_t choices, segments, validation_bars; // over all members; each 1 or more
    int64_t first_choice;                       // among the market's
    bool hedged;                                // the value of holding is learned on hedged moves
    int ahead;                                  // moves that such a lesson sums
    double gamma, epsilon_end;
    int64_t epsilon_steps;
    double crowding; // by how much instruments that move together inflate a t over their segments; 1 for one instrument
    int members_from; // the engine's to set: how many runs back the first one with the same members is
    OptimiserSettings optimiser;
    IsvSettings isv;
    Scaling scaling;
    const Member *members; // on the host, one for each of the market's instruments; they outlive the engine
    int member_count;
} RunSpec;

// Fills in the members' counts of what comes before them, and the spec's totals.
RULE void spec_take_members(RunSpec *spec, Member *members, int count, Range choices) {
    spec->members = members;
    spec->member_count = count;
    spec->first_choice = choices.begin;
    spec->choices = range_length(choices);
    spec->segments = spec->validation_bars = 0;
    for (Member *member = members; member < members + count; member++) {
        member->segments_before = spec->segments;
        spec->segments += member_segments(member);
        spec->validation_bars += range_length(member->validation);
    }
}
