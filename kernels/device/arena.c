#include "kernels/device/arena.h"

#include <stdlib.h>
#include <string.h>

void arena_add(Arena *arena, const char *name, BufferKind kind, ArrayShape shape, void *pointer) {
    if (arena->count == MOST_BUFFERS) abort(); // the tables are fixed, so any test finds this
    arena->buffers[arena->count++] = (Buffer){name, kind, shape, pointer, 0};
}

static size_t place(Arena *arena, BufferKind kind, size_t offset) {
    for (Buffer *buffer = arena->buffers; buffer < arena->buffers + arena->count; buffer++) {
        if (buffer->kind != kind) continue;
        buffer->offset = offset;
        offset += (size_t)round_up((int64_t)array_bytes(buffer->shape), GUARD_BYTES) + GUARD_BYTES;
    }
    return offset;
}

void arena_lay_out(Arena *arena) {
    arena->saved = place(arena, BUFFER_PACKED, place(arena, BUFFER_STATE, 0));
    arena->stride = place(arena, BUFFER_SCRATCH, place(arena, BUFFER_DERIVED, arena->saved));
}

void arena_bind(const Arena *arena, char *base) {
    for (int i = 0; i < arena->count; i++) {
        char *address = base + arena->buffers[i].offset;
        memcpy(arena->buffers[i].pointer, &address, sizeof address);
    }
}
