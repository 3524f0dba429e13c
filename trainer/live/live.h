// Serves a policy's decisions to a feed of bars on standard input. docs/using.md has the rules.
#pragma once
#include "trainer/policy/policy.h"

// The flags of the same names, as typed; NULL where one was not given.
typedef struct {
    const char *from, *state, *position, *equity, *feed_interval, *max_move;
    bool take_over, values, json;
} LiveOptions;

// `send` passes whole lines on at once. With `json` the notes go that way too, for as long as the feed lasts.
typedef struct {
    int (*send)(const Text *lines, Error *error);
    Listener listener;
} LiveOutput;

// Returns at the feed's end, after a signal that system_catch_signals has caught, or where the feed cannot be used.
int live_serve(const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error);
