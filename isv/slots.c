#include "isv/slots.h"

#include "kernels/maths/maths.h"

#include <stdio.h>

enum { PLAIN_PARTS = 4, COUNT_PART = 3 };

static const struct {
    const char *suffix;
    size_t offset;
} PARTS[] = {
    {"", offsetof(Slot, value)},
    {".target", offsetof(Slot, target)},
    {".alpha", offsetof(Slot, alpha)},
    {".n", offsetof(Slot, n)},
    {".target_mean", offsetof(Slot, target_mean)},
    {".target_m2", offsetof(Slot, target_m2)},
    {".diff_mean", offsetof(Slot, diff_mean)},
    {".diff_m2", offsetof(Slot, diff_m2)},
    {".prev_target", offsetof(Slot, prev_target)},
};

int isv_find(const char *name_or_id) {
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        char id[16];
        snprintf(id, sizeof id, "%d", slot_info(slot).id);
        if (!strcmp(name_or_id, slot_info(slot).name) || !strcmp(name_or_id, id)) return slot;
    }
    return -1;
}

int isv_pin(IsvSettings *settings, int slot, double value, Error *error) {
    SlotInfo info = slot_info(slot);
    if (!(value >= info.low && value <= info.high))
        return REFUSE(error, "%s must lie between %g and %g", info.name, info.low, info.high);
    if (info.cadence == MIRRORED) {
        slot--;
        value /= -2;
    }
    if (slot + 1 < ISV_COUNT && slot_info(slot + 1).cadence == MIRRORED) {
        if (settings->pinned[slot] && settings->pin[slot] != value)
            return REFUSE(error, "%s is always -2 times %s, so pin only one of them", slot_info(slot + 1).name,
                          slot_info(slot).name);
        settings->pinned[slot + 1] = true;
        settings->pin[slot + 1] = -2 * value;
    }
    settings->pinned[slot] = true;
    settings->pin[slot] = value;
    return STATUS_OK;
}

void isv_start(Isv *isv, const IsvSettings *settings) {
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        bool given = settings->pinned[slot] || slot == ISV_HOLD_RATE_TARGET;
        double value = settings->pinned[slot] ? settings->pin[slot]
                       : given                ? settings->hold_rate_target
                                              : slot_info(slot).cold;
        isv->slot[slot] = (Slot){.value = value, .target = value, .n = given};
    }
}

static int part_count(int slot) { return slot_info(slot).rate == WIENER ? COUNT_OF(PARTS) : PLAIN_PARTS; }

// Returns the column's slot, and leaves its part in `column`.
static int locate(int *column) {
    int slot = 0;
    while (*column >= part_count(slot)) *column -= part_count(slot++);
    return slot;
}

int isv_column_count(void) {
    int count = 0;
    for (int slot = 0; slot < ISV_COUNT; slot++) count += part_count(slot);
    return count;
}

void isv_column_name(int column, char name[64]) {
    int slot = locate(&column);
    snprintf(name, 64, "%s%s", slot_info(slot).name, PARTS[column].suffix);
}

double isv_column_value(const Isv *isv, int column) {
    const Slot *slot = &isv->slot[locate(&column)];
    double value = (double)slot->n;
    if (column != COUNT_PART) memcpy(&value, (const char *)slot + PARTS[column].offset, sizeof value);
    return value;
}

int isv_export(const Isv *isv, const char *group, ArrayList *arrays, Error *error) {
    for (int column = 0; column < isv_column_count(); column++) {
        char name[64];
        double value = isv_column_value(isv, column);
        isv_column_name(column, name);
        TRY(arrays_add(arrays, group, name, scalar_of(ARRAY_F64), &value, error));
    }
    return STATUS_OK;
}

int isv_import(Isv *isv, const char *group, const ArrayList *arrays, Error *error) {
    int found = 0;
    for (int column = 0; column < isv_column_count(); column++) {
        int part = column, index = locate(&part);
        Slot *slot = &isv->slot[index];
        if (!part) *slot = (Slot){.value = slot_info(index).cold, .target = slot_info(index).cold};
        if (!arrays_find(arrays, group, slot_info(index).name)) continue;
        found++;
        char name[64];
        double value = 0;
        isv_column_name(column, name);
        TRY(arrays_read(arrays, group, name, scalar_of(ARRAY_F64), &value, error));
        if (!is_finite(value) || (part == COUNT_PART && (value < 0 || value > 0x1p53)))
            return REFUSE(error, "the array %s/%s holds %g", group, name, value);
        if (part == COUNT_PART)
            slot->n = (int64_t)value;
        else
            memcpy((char *)slot + PARTS[part].offset, &value, sizeof value);
    }
    return found ? STATUS_OK : REFUSE(error, "the arrays %s/ are missing", group);
}
