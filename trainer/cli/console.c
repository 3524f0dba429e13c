#include "trainer/cli/console.h"

#include "base/system/system.h"

#include <stdatomic.h>

static atomic_bool line_is_open;

void console_break(void) {
    if (atomic_exchange(&line_is_open, false)) fputc('\n', stderr);
}

static void print_line(void *context, Told kind, const char *line) {
    (void)context;
    if (kind == TOLD_PROGRESS && system_is_terminal(stderr)) {
        fprintf(stderr, "\r%s\033[K", line);
        line_is_open = true;
        return;
    }
    console_break();
    FILE *out = kind == TOLD_RESULT ? stdout : stderr;
    fprintf(out, "%s%s\n", kind == TOLD_NOTE ? "note: " : kind == TOLD_WARNING ? "warning: " : "", line);
    fflush(out);
}

Listener console_listener(void) { return (Listener){print_line, NULL}; }

int console_result(Text *text, int status, Error *error) {
    console_break();
    if (text->data) fputs(text->data, stdout);
    if (!status) status = text_check(text, error);
    text_free(text);
    return status;
}
