// What `act` and `orders` are given.
#pragma once
#include "base/notes.h"
#include "base/text/text.h"

// The flags of the same names, as typed; NULL where one was not given.
typedef struct {
    const char *from, *state, *position, *equity, *feed_interval, *max_move;
    bool take_over, values, json;

    // Of `orders` alone.
    const char *data, *positions, *deposit;
    const char *const *splits;
    int split_count;
    bool end_period;
} LiveOptions;

// `send` passes whole lines on at once, and is NULL where no answers are wanted. With `json` the notes go that way too,
// for as long as the feed lasts.
typedef struct {
    int (*send)(const Text *lines, Error *error);
    Listener listener;
} LiveOutput;
