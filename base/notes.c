#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>

void notes_add(Notes *notes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (notes->count < MOST_NOTES) vsnprintf(notes->text[notes->count++], NOTE_BYTES, format, arguments);
    va_end(arguments);
}

void tell(Listener listener, Told kind, const char *format, ...) {
    char line[4 * NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (listener.hear) listener.hear(listener.context, kind, line);
}

void tell_notes(Listener listener, Told kind, const Notes *notes) {
    for (int i = 0; i < notes->count; i++) tell(listener, kind, "%s", notes->text[i]);
}
