// Library code returns a status and leaves the cause in an Error; only main prints it.
#pragma once
#include "base/portable.h"
BEGIN_C

// The values are the program's exit statuses. A stop by signal is STATUS_SIGNAL plus the signal's number.
enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_BAD_INPUT = 2, STATUS_SKIPPED = 77, STATUS_SIGNAL = 128 };

typedef struct {
    char text[2048];
} Error;

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
// Puts "CONTEXT: " before the cause. Where both do not fit, the context loses its middle.
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

// These evaluate to the status, as in `return REFUSE(error, "%s:%d: no such key", path, line)`.
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), STATUS_FAILED)
#define REFUSE(error, ...) (error_set(error, __VA_ARGS__), STATUS_BAD_INPUT)

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        int try_status = (call);                                                                                       \
        if (try_status) return try_status;                                                                             \
    } while (0)

END_C
