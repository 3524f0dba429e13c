// Lines for the user, which library code gathers and the command line prints.
#pragma once
#include "base/portable.h"

enum { MOST_NOTES = 56, NOTE_BYTES = 768 };

// Starts as {0}.
typedef struct {
    int count;
    char text[MOST_NOTES][NOTE_BYTES];
} Notes;

// A line that is too long is cut, and one too many is dropped.
void notes_add(Notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);

// For work that takes long enough that its lines should not wait for its end. {0} hears nothing.
typedef enum { TOLD_PROGRESS, TOLD_NOTE, TOLD_WARNING, TOLD_RESULT } Told;
typedef struct {
    void (*hear)(void *context, Told kind, const char *line);
    void *context;
} Listener;

void tell(Listener listener, Told kind, const char *format, ...) PRINTF_LIKE(3, 4);
void tell_notes(Listener listener, Told kind, const Notes *notes);
