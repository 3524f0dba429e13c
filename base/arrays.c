#include "base/arrays.h"

#include "base/system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const TYPE_NAMES[] = {"float32", "float64", "int32", "int64", "text"};
static const size_t TYPE_BYTES[] = {4, 8, 4, 8, 1};

size_t array_bytes(ArrayShape shape) {
    size_t bytes = TYPE_BYTES[shape.type];
    for (int axis = 0; axis < shape.rank; axis++) bytes *= (size_t)shape.extent[axis];
    return bytes;
}

// False where the name does not fit.
static bool name_array(Array *array, const char *group, const char *name) {
    int length = snprintf(array->name, sizeof array->name, "%s%s%s", group ? group : "", group ? "/" : "", name);
    return length >= 0 && (size_t)length < sizeof array->name;
}

int arrays_add(ArrayList *list, const char *group, const char *name, ArrayShape shape, const void *data, Error *error) {
    Array array = {.shape = shape};
    if (!name_array(&array, group, name)) return REFUSE(error, "the array name '%s...' is too long", array.name);
    if (list->count == list->capacity) {
        int capacity = 2 * list->capacity + 64;
        Array *items = realloc(list->items, (size_t)capacity * sizeof *items);
        if (!items) return FAIL(error, "out of memory for the array %s", array.name);
        list->items = items;
        list->capacity = capacity;
    }
    size_t bytes = array_bytes(shape);
    array.data = system_expect_filling(calloc(bytes + 1, 1), bytes);
    if (!array.data) return FAIL(error, "out of memory for the array %s (%zu bytes)", array.name, bytes);
    if (data) memcpy(array.data, data, bytes);
    list->items[list->count++] = array;
    return STATUS_OK;
}

const Array *arrays_find(const ArrayList *list, const char *group, const char *name) {
    Array wanted;
    if (!name_array(&wanted, group, name)) return NULL;
    for (int i = 0; i < list->count; i++)
        if (!strcmp(list->items[i].name, wanted.name)) return &list->items[i];
    return NULL;
}

static void describe(char text[64], ArrayShape shape) {
    int at = snprintf(text, 64, "%s", TYPE_NAMES[shape.type]);
    for (int axis = 0; axis < shape.rank; axis++)
        at += snprintf(text + at, (size_t)(64 - at), "[%lld]", (long long)shape.extent[axis]);
}

int arrays_view(const ArrayList *list, const char *group, const char *name, ArrayShape shape, const void **data,
                Error *error) {
    const Array *array = arrays_find(list, group, name);
    if (!array) return REFUSE(error, "the array %s%s%s is missing", group ? group : "", group ? "/" : "", name);
    char found[64], wanted[64];
    describe(found, array->shape);
    describe(wanted, shape);
    if (strcmp(found, wanted) != 0)
        return REFUSE(error, "the array %s is %s, but should be %s", array->name, found, wanted);
    *data = array->data;
    return STATUS_OK;
}

int arrays_read(const ArrayList *list, const char *group, const char *name, ArrayShape shape, void *data,
                Error *error) {
    const void *view = NULL;
    TRY(arrays_view(list, group, name, shape, &view, error));
    memcpy(data, view, array_bytes(shape));
    return STATUS_OK;
}

void arrays_free(ArrayList *list) {
    for (int i = 0; i < list->count; i++) free(list->items[i].data);
    free(list->items);
    *list = (ArrayList){0};
}
