// The table of all buffers. Each run has one block of memory, laid out alike, so a pointer into run 0 and the
// blocks' stride reach any run. What a resume needs comes first in a block, and is what a snapshot copies.
#pragma once
#include "base/arrays.h"
BEGIN_C

// `owner` is a struct with a `stride`, and `field` one of its pointers into run 0.
#define IN_RUN(owner, field, run)                                                                                      \
    ((__typeof__((owner)->field))((char *)(owner)->field + (size_t)(run) * (owner)->stride))

typedef enum {
    BUFFER_STATE,   // saved as it lies, under its name
    BUFFER_PACKED,  // saved, but as several named arrays, by the layer that owns it
    BUFFER_DERIVED, // starts as zeros, and follows from the settings and the state
    BUFFER_SCRATCH, // written before it is read
} BufferKind;

typedef struct {
    const char *name;
    BufferKind kind;
    ArrayShape shape;
    void *pointer; // where the owner keeps the buffer's address
    size_t offset;
} Buffer;

// Every buffer is followed by at least GUARD_BYTES that nothing may write; the audit checks them.
enum { MOST_BUFFERS = 128, GUARD_BYTES = 256 };

typedef struct {
    Buffer buffers[MOST_BUFFERS];
    int count;
    size_t saved, stride; // bytes a run: in a snapshot, and in all
} Arena;

// A buffer of structs, or of numbers that no file holds.
#define BYTES_OF(type, count) vector_of(ARRAY_TEXT, (int64_t)sizeof(type) * (count))

void arena_add(Arena *arena, const char *name, BufferKind kind, ArrayShape shape, void *pointer);
// Gives every buffer its offset.
void arena_lay_out(Arena *arena);
// Points every owner into the block at `base`.
void arena_bind(const Arena *arena, char *base);

END_C
