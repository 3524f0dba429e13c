#include "env/world/replay_row.h"

_Static_assert(sizeof(ReplayRow) == 64, "a row is one piece of memory");

int replay_columns(ArrayList *arrays, int64_t rows, bool adding, ReplayColumns *columns, Error *error) {
    const struct {
        const char *name;
        ArrayShape shape;
        void *pointer;
    } PARTS[] = {{"bar", vector_of(ARRAY_I32, rows), &columns->bar},
                 {"action", vector_of(ARRAY_I32, rows), &columns->action},
                 {"reward", vector_of(ARRAY_F32, rows), &columns->reward},
                 {"accounts", matrix_of(ARRAY_F32, rows, 2 * (int64_t)ACCOUNT_FEATURES), &columns->accounts}};
    for (int i = 0; i < COUNT_OF(PARTS); i++) {
        const void *data = NULL;
        if (adding) TRY(arrays_add(arrays, "replay", PARTS[i].name, PARTS[i].shape, NULL, error));
        TRY(arrays_view(arrays, "replay", PARTS[i].name, PARTS[i].shape, &data, error));
        memcpy(PARTS[i].pointer, &data, sizeof data);
    }
    return STATUS_OK;
}

void replay_to_columns(const ReplayRow *rows, Range range, ReplayColumns columns) {
    for (int64_t i = range.begin; i < range.end; i++, rows++) {
        columns.bar[i] = rows->bar;
        columns.action[i] = rows->action;
        columns.reward[i] = rows->reward;
        for (int when = BEFORE_STEP; when <= AFTER_STEP; when++) row_get_account(rows, when, columns.accounts[i][when]);
    }
}

void replay_from_columns(ReplayRow *rows, Range range, ReplayColumns columns) {
    for (int64_t i = range.begin; i < range.end; i++, rows++) {
        *rows = (ReplayRow){.bar = columns.bar[i], .action = columns.action[i], .reward = columns.reward[i]};
        for (int when = BEFORE_STEP; when <= AFTER_STEP; when++) row_put_account(rows, when, columns.accounts[i][when]);
    }
}
