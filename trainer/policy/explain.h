// What a policy rests on, measured on its validation bars.
//
// A policy's lean is half of what it thinks a long position is worth over a short one, seen from a flat account, in
// typical moves; or the value of holding itself. A column and its memory are one input. An input's sway is the root
// mean square by which the lean changes when that input is taken from another bar, and its importance is its share of
// all the squared sways.
#pragma once
#include "base/text/json.h"
#include "trainer/policy/policy.h"

#define EXPLAIN_FILE "explain.json"

enum { LEAN_POINTS = 5, INPUT_NAME_BYTES = 128 };

// With the input set to `value` in every bar: the mean of the lean, and its deviation from bar to bar.
typedef struct {
    double value, lean, spread;
} LeanPoint;

typedef struct {
    char name[INPUT_NAME_BYTES];
    double importance, sway;
    LeanPoint points[LEAN_POINTS];     // at the input's 10th, 30th, 50th, 70th and 90th percentiles
    double coefficients[MEMORY_VIEWS]; // of a linear policy. A user's column has one for each view, per deviation
    int runs, seeds, folds;            // of a sweep: those that rest on it, and lean the same way
} InputRole;

// The most important input comes first.
typedef struct {
    int count;
    InputRole inputs[MOST_INPUTS];
    bool linear;
    double offset;          // of a linear policy
    int runs, seeds, folds; // 0 but for a sweep
} Explanation;

int explain_policy(const Policy *policy, const Dataset *dataset, int threads, Explanation *explanation, Error *error);
void explanation_sort(Explanation *explanation);
// The whole of explain.json, and back.
void explanation_json(const Explanation *explanation, Text *text);
int explanation_load(const char *folder, Explanation *explanation, Error *error);
// Explains the policy, and replaces FOLDER/explain.json.
int explain_write(const Policy *policy, const Dataset *dataset, int threads, const char *folder, Error *error);
