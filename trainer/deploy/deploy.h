// From a finished sweep to the one file that is traded: its winner's seeds, trained again on the newest bars.
#pragma once
#include "base/notes.h"
#include "base/text/text.h"

// The texts are as the user types them.
typedef struct {
    const char *sweep, *out;
    const char *data;  // NULL for the sweep's own file, as it is now
    const char *seeds; // NULL for the sweep's
    const char *const *sets;
    int set_count;
    bool force; // replace an earlier such file, and start afresh
    Listener listener;
} DeployRequest;

// Trains in the folder OUT.runs, from which the same request goes on after a stop, and removes that at the end.
// `result` takes a description of the file.
int deploy_winner(const DeployRequest *request, Text *result, Error *error);
