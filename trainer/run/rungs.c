#include "trainer/run/rungs.h"

#include <stdio.h>

EpochRecord rungs_merge_records(const EpochRecord *records, int rungs) {
    EpochRecord merged = *records;
    for (int rung = 1; rung < rungs; rung++) {
        const EpochRecord *record = records + rung;
        if (!merged.fault.place) merged.fault = record->fault;
#define MERGE(member) merged.member += (record->member - merged.member) / (rung + 1);
#define X(name, meaning) MERGE(metrics.name)
        EPOCH_METRICS(X)
#undef X
        for (int slot = 0; slot < ISV_COUNT; slot++) {
            MERGE(isv.slot[slot].value)
            MERGE(isv.slot[slot].target)
        }
#undef MERGE
    }
    return merged;
}

int rungs_add(const ArrayList *own, int rung, ArrayList *arrays, Error *error) {
    for (const Array *array = own->items; array < own->items + own->count; array++) {
        char name[sizeof array->name + 16];
        const char *last = strrchr(array->name, '/');
        snprintf(name, sizeof name, "%.*s/%d%s", (int)(last - array->name), array->name, rung + 1, last);
        TRY(arrays_add(arrays, NULL, name, array->shape, array->data, error));
    }
    return STATUS_OK;
}

int rungs_export(Engine *engine, int run, int rungs, ArrayList *arrays, Fault *fault, Error *error) {
    TRY(engine_export(engine, run * rungs, arrays, fault, error));
    for (int rung = 1; rung < rungs && !fault->place; rung++) {
        ArrayList own = {0};
        int status = engine_export(engine, run * rungs + rung, &own, fault, error);
        if (!status) status = rungs_add(&own, rung, arrays, error);
        arrays_free(&own);
        TRY(status);
    }
    return STATUS_OK;
}

int rungs_split(ArrayList *saved, int rungs, Error *error) {
    for (int rung = 1; rung < rungs; rung++) {
        char mark[16], name[sizeof saved->items->name];
        int length = snprintf(mark, sizeof mark, "/%d/", rung + 1);
        for (const Array *array = saved->items; array < saved->items + saved->count; array++) {
            const char *at = strstr(array->name, mark);
            if (!at) continue;
            snprintf(name, sizeof name, "%.*s/%s", (int)(at - array->name), array->name, at + length);
            TRY(arrays_add(saved + rung, NULL, name, array->shape, array->data, error));
        }
    }
    return STATUS_OK;
}
