// Where the library's lines and texts reach the user.
#pragma once
#include "base/notes.h"
#include "base/text/text.h"

// Prints on standard error: notes and warnings after their label, and progress as a line that a terminal redraws.
Listener console_listener(void);
// Ends a line of progress, so that other text may follow.
void console_break(void);
// Prints the text on standard output, and frees it. Returns `status`, or else a lack of memory for the text.
int console_result(Text *text, int status, Error *error);
