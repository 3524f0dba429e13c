// The checksum of a checkpoint's contents. HDF5's own checksums leave out its index of chunks, and a chunk of zeros
// passes Fletcher's; this one covers all that a reader ends up with. Its values are part of the file format.
#include "checkpoints/checkpoint.h"

#include <string.h>

// One-to-one in each argument, so that no change to a single word goes unseen.
static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29U;
}

static uint64_t mix_bytes(uint64_t hash, const char *bytes, size_t size) {
    uint64_t word = 0, tail = 0;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    memcpy(&tail, bytes + at, size - at);
    return mix(mix(hash, tail), size);
}

uint64_t checkpoint_hash(const ArrayList *arrays, const char *prefix) {
    uint64_t sum = 0;
    for (int i = 0; i < arrays->count; i++) {
        const Array *array = &arrays->items[i];
        if (strncmp(array->name, prefix, strlen(prefix)) != 0) continue;
        uint64_t hash = mix(mix_bytes(1, array->name, strlen(array->name)), array->shape.type);
        for (int axis = 0; axis < array->shape.rank; axis++) hash = mix(hash, (uint64_t)array->shape.extent[axis]);
        sum += mix(mix_bytes(hash, array->data, array_bytes(array->shape)), 0);
    }
    return sum;
}
