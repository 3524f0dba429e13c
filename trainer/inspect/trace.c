// Reads isv.csv and metrics.csv. Columns go by name, so the traces of other releases read too.
#include "trainer/inspect/trace.h"

#include "base/system/system.h"
#include "kernels/maths/maths.h"
#include "trainer/run/folder/folder.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 1024, NO_FIELD = -1, EPOCH_FIELD = -2, READING_PARTS = sizeof(SlotReading) / sizeof(double) };
#define MOST_TRACE_BYTES ((size_t)1 << 31)

typedef struct {
    bool isv; // otherwise metrics.csv, which only adds to the epochs that isv.csv gave
    int columns;
    int fields[MOST_COLUMNS]; // offsets in an Epoch
} TraceColumns;

static const char *const SUFFIXES[READING_PARTS] = {"", ".target", ".alpha", ".n"};

static int slot_field(int slot, int part) {
    return (int)(offsetof(Epoch, slot) + slot * sizeof(SlotReading) + part * sizeof(double));
}

static int isv_field(const char *name) {
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        size_t length = strlen(slot_info(slot).name);
        for (int part = 0; part < READING_PARTS && !strncmp(name, slot_info(slot).name, length); part++)
            if (!strcmp(name + length, SUFFIXES[part])) return slot_field(slot, part);
    }
    return NO_FIELD;
}

static int metrics_field(const char *name) {
#define X(metric, meaning)                                                                                             \
    if (!strcmp(name, #metric)) return offsetof(Epoch, metrics.metric);
    EPOCH_METRICS(X)
#undef X
    return NO_FIELD;
}

// Ends the cell at `*cursor`, which then points at the next one, or is NULL.
static char *next_cell(char **cursor) {
    char *cell = *cursor;
    if ((*cursor = strchr(cell, ','))) *(*cursor)++ = 0;
    return cell;
}

static int read_header(TraceColumns *table, char *line, Error *error) {
    if (!strncmp(line, "\uFEFF", 3)) line += 3;
    for (; line; table->columns++) {
        if (table->columns == MOST_COLUMNS) return REFUSE(error, "there are more than %d columns", MOST_COLUMNS);
        const char *name = next_cell(&line);
        table->fields[table->columns] = !strcmp(name, "epoch") ? EPOCH_FIELD
                                        : table->isv           ? isv_field(name)
                                                               : metrics_field(name);
    }
    if (table->fields[0] != EPOCH_FIELD) return REFUSE(error, "the first column must be epoch");
    return STATUS_OK;
}

// A slot has all of its columns or none.
static int find_traced_slots(Trace *trace, const TraceColumns *table, Error *error) {
    bool any = false;
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        int missing = -1;
        for (int part = 0; part < READING_PARTS; part++) {
            int column = 0;
            while (column < table->columns && table->fields[column] != slot_field(slot, part)) column++;
            if (column == table->columns) missing = part;
            trace->traced[slot] |= column < table->columns;
        }
        any |= trace->traced[slot];
        if (trace->traced[slot] && missing >= 0)
            return REFUSE(error, "the column %s%s is missing", slot_info(slot).name, SUFFIXES[missing]);
    }
    return any ? STATUS_OK : REFUSE(error, "no column is a slot's");
}

static int add_epoch(Trace *trace, Error *error) {
    if (trace->count == trace->capacity) {
        trace->capacity = 2 * trace->capacity + 32;
        Epoch *grown = realloc(trace->epochs, (size_t)trace->capacity * sizeof *grown);
        if (!grown) return FAIL(error, "out of memory");
        trace->epochs = grown;
    }
    Epoch *epoch = &trace->epochs[trace->count++];
    for (int slot = 0; slot < ISV_COUNT; slot++) epoch->slot[slot] = (SlotReading){.value = slot_info(slot).cold};
#define X(metric, meaning) epoch->metrics.metric = NAN;
    EPOCH_METRICS(X)
#undef X
    return STATUS_OK;
}

static int read_row(Trace *trace, const TraceColumns *table, char *line, int row, Error *error) {
    if (table->isv) TRY(add_epoch(trace, error));
    if (row >= trace->count) return STATUS_OK;
    for (int column = 0; column < table->columns; column++) {
        if (!line) return REFUSE(error, "the row has %d cells, and the header %d", column, table->columns);
        char *cell = next_cell(&line), *end = cell;
        int field = table->fields[column];
        if (field == NO_FIELD) continue;
        double value = *cell ? strtod(cell, &end) : NAN;
        if (*end || (table->isv && !is_finite(value))) return REFUSE(error, "'%.40s' is not a number", cell);
        if (field == EPOCH_FIELD && value != row + 1) return REFUSE(error, "this should be epoch %d", row + 1);
        if (field >= 0) memcpy((char *)&trace->epochs[row] + field, &value, sizeof value);
    }
    return line ? REFUSE(error, "the row has more cells than the header") : STATUS_OK;
}

static int read_table(Trace *trace, const char *name, bool isv, Error *error) {
    char path[PATH_BYTES], *bytes = NULL;
    size_t size = 0;
    TRY(system_join(path, trace->folder, name, error));
    if (!isv && system_path_kind(path) == PATH_MISSING) return STATUS_OK;
    TRY(system_read_file(path, MOST_TRACE_BYTES, &bytes, &size, error));
    TraceColumns table = {.isv = isv};
    int status = STATUS_OK, number = 0;
    // A line without its end is still being written.
    for (char *line = bytes, *end = NULL; !status && (end = strchr(line, '\n')); line = end + 1, number++) {
        end[end > line && end[-1] == '\r' ? -1 : 0] = 0;
        status = number ? read_row(trace, &table, line, number - 1, error) : read_header(&table, line, error);
        if (!status && isv && !number) status = find_traced_slots(trace, &table, error);
    }
    if (status) error_prefix(error, "%s:%d", path, number);
    free(bytes);
    return status;
}

int trace_read(Trace *trace, const char *folder, Error *error) {
    memset(trace, 0, sizeof *trace);
    if (!(trace->folder = malloc(strlen(folder) + 1))) return FAIL(error, "out of memory");
    memcpy(trace->folder, folder, strlen(folder) + 1);
    char path[PATH_BYTES];
    TRY(system_join(path, folder, CONFIG_FILE, error));
    TRY(folder_check_version(folder, error));
    TRY(settings_load(&trace->settings, path, NULL, 0, error));
    TRY(settings_isv(&trace->settings, &trace->isv, error));
    // Asked first, so that a run that ends meanwhile is not called finished with an epoch unread.
    trace->finished = folder_holds(folder, SUMMARY_FILE);
    bool failed = folder_holds(folder, FAULT_FILE);
    TRY(read_table(trace, ISV_FILE, true, error));
    TRY(read_table(trace, METRICS_FILE, false, error));
    trace->finished = failed || (trace->finished && trace->count >= settings_epochs(&trace->settings));
    return STATUS_OK;
}

void trace_free(Trace *trace) {
    free(trace->folder);
    free(trace->epochs);
}
