// A list of named, shaped host arrays: the form in which state passes between the engine and checkpoint files.
#pragma once
#include "base/error.h"
BEGIN_C

// ARRAY_TEXT is UTF-8 of rank 1, without a closing zero in its shape.
typedef enum { ARRAY_F32, ARRAY_F64, ARRAY_I32, ARRAY_I64, ARRAY_TEXT } ArrayType;

typedef struct {
    ArrayType type;
    int rank; // 0 (a scalar) to 2
    int64_t extent[2];
} ArrayShape;

typedef struct {
    char name[96]; // a path such as "weights/encoder.w"
    ArrayShape shape;
    void *data; // row-major, and followed by a zero byte
} Array;

// Starts as {0}, and owns its arrays' data.
typedef struct {
    Array *items;
    int count, capacity;
} ArrayList;

RULE ArrayShape scalar_of(ArrayType type) {
    ArrayShape shape = {type, 0, {1, 1}};
    return shape;
}
RULE ArrayShape vector_of(ArrayType type, int64_t count) {
    ArrayShape shape = {type, 1, {count, 1}};
    return shape;
}
RULE ArrayShape matrix_of(ArrayType type, int64_t rows, int64_t columns) {
    ArrayShape shape = {type, 2, {rows, columns}};
    return shape;
}

size_t array_bytes(ArrayShape shape);
// Appends a copy of `data`, or zeros where that is NULL, as "GROUP/NAME", or as NAME where `group` is NULL.
int arrays_add(ArrayList *list, const char *group, const char *name, ArrayShape shape, const void *data, Error *error);
// NULL where there is none.
const Array *arrays_find(const ArrayList *list, const char *group, const char *name);
// Points at an array's data. Refuses one that is missing or has another type or shape.
int arrays_view(const ArrayList *list, const char *group, const char *name, ArrayShape shape, const void **data,
                Error *error);
// As arrays_view, but copies the data out.
int arrays_read(const ArrayList *list, const char *group, const char *name, ArrayShape shape, void *data, Error *error);
void arrays_free(ArrayList *list);

END_C
