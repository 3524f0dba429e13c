// Two engines in one state, the subject and the oracle, and the host's view of their memory.
#pragma once
#include "trainer/audit/audit.h"

enum { SUBJECT, ORACLE, TWINS };

typedef struct {
    Engine *engine[TWINS];
    char *image[TWINS]; // all of its runs' blocks, as of the last twins_look
    int runs;
} Twins;

// Starts both from `states`, with every scratch buffer and every guard full of NaN.
int twins_open(Twins *twins, const Trial *trial, const Placement *subject, const ArrayList *states, Error *error);
void twins_close(Twins *twins);
// Waits for both, and copies their memory to the images.
int twins_look(Twins *twins, Error *error);

// Where the image has what the engine has at `pointer` in run 0.
const void *twins_at(const Twins *twins, int twin, int run, const void *pointer);
#define SEEN(twins, twin, run, field)                                                                                  \
    ((const __typeof__(*(twins)->engine[twin]->shop.world.field) *)twins_at(twins, twin, run,                          \
                                                                            (twins)->engine[twin]->shop.world.field))

// Notes the bits that differ in each of the subject's buffers whose name begins with `prefix`.
void twins_compare(const Twins *twins, const char *prefix, Worst *worst);
// Notes the words written in any guard.
void twins_check_guards(const Twins *twins, Worst *worst);
// Gives the subject the oracle's action values of a pass, as of the last look.
int twins_share_values(Twins *twins, Pass pass, Error *error);
