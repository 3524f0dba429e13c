#include "trainer/audit/twins.h"

#include <stdlib.h>

enum { POISON = 0xff }; // a NaN in every floating type, and -1 in every other

static size_t all_bytes(const Twins *twins, int twin) {
    return (size_t)twins->runs * twins->engine[twin]->arena.stride;
}

static size_t guard_bytes(const Buffer *buffer) {
    size_t bytes = array_bytes(buffer->shape);
    return (size_t)round_up((int64_t)bytes, GUARD_BYTES) + GUARD_BYTES - bytes;
}

static int poison(Twins *twins, int twin, Error *error) {
    Engine *engine = twins->engine[twin];
    const Arena *arena = &engine->arena;
    for (int run = 0; run < twins->runs; run++)
        for (const Buffer *buffer = arena->buffers; buffer < arena->buffers + arena->count; buffer++) {
            char *start = twins->image[twin] + (size_t)run * arena->stride + buffer->offset;
            if (buffer->kind == BUFFER_SCRATCH) memset(start, POISON, array_bytes(buffer->shape));
            memset(start + array_bytes(buffer->shape), POISON, guard_bytes(buffer));
        }
    return engine_copy(engine, engine->memory, twins->image[twin], all_bytes(twins, twin), error);
}

int twins_open(Twins *twins, const Trial *trial, const Placement *subject, const ArrayList *states, Error *error) {
    Placement placements[TWINS] = {*subject, oracle_placement()};
    *twins = (Twins){.runs = trial->runs};
    for (int twin = 0; twin < TWINS; twin++) {
        TRY(trial_engine(trial, &placements[twin], 0, trial->runs, states, &twins->engine[twin], error));
        twins->image[twin] = malloc(all_bytes(twins, twin));
        if (!twins->image[twin]) return FAIL(error, "out of memory");
    }
    TRY(twins_look(twins, error));
    for (int twin = 0; twin < TWINS; twin++) {
        TRY(poison(twins, twin, error));
        enqueue_start(&twins->engine[twin]->shop, false);
    }
    return STATUS_OK;
}

void twins_close(Twins *twins) {
    for (int twin = 0; twin < TWINS; twin++) {
        engine_destroy(twins->engine[twin]);
        free(twins->image[twin]);
    }
}

int twins_look(Twins *twins, Error *error) {
    for (int twin = 0; twin < TWINS; twin++)
        TRY(engine_copy(twins->engine[twin], twins->image[twin], twins->engine[twin]->memory, all_bytes(twins, twin),
                        error));
    return STATUS_OK;
}

const void *twins_at(const Twins *twins, int twin, int run, const void *pointer) {
    const Engine *engine = twins->engine[twin];
    return twins->image[twin] + (size_t)run * engine->arena.stride + ((const char *)pointer - engine->memory);
}

static const void *contents(const Twins *twins, int twin, int run, const Buffer *buffer) {
    return twins_at(twins, twin, run, twins->engine[twin]->memory + buffer->offset);
}

void twins_compare(const Twins *twins, const char *prefix, Worst *worst) {
    const Arena *own = &twins->engine[SUBJECT]->arena, *other = &twins->engine[ORACLE]->arena;
    int compared = 0;
    for (const Buffer *buffer = own->buffers; buffer < own->buffers + own->count; buffer++)
        for (const Buffer *twin = other->buffers; twin < other->buffers + other->count; twin++) {
            if (strncmp(buffer->name, prefix, strlen(prefix)) != 0 || strcmp(buffer->name, twin->name) != 0) continue;
            for (int run = 0; run < twins->runs; run++, compared++) {
                int64_t words = differing_words(contents(twins, SUBJECT, run, buffer),
                                                contents(twins, ORACLE, run, twin), array_bytes(buffer->shape));
                worst_note(worst, (double)words, buffer->name);
            }
        }
    if (!compared) worst_note(worst, NAN, "nothing to compare");
}

void twins_check_guards(const Twins *twins, Worst *worst) {
    char untouched[2 * GUARD_BYTES];
    memset(untouched, POISON, sizeof untouched);
    for (int twin = 0; twin < TWINS; twin++) {
        const Arena *arena = &twins->engine[twin]->arena;
        for (int run = 0; run < twins->runs; run++)
            for (const Buffer *buffer = arena->buffers; buffer < arena->buffers + arena->count; buffer++) {
                const char *guard = (const char *)contents(twins, twin, run, buffer) + array_bytes(buffer->shape);
                worst_note(worst, (double)differing_words(guard, untouched, guard_bytes(buffer)), buffer->name);
            }
    }
}

int twins_share_values(Twins *twins, Pass pass, Error *error) {
    const Net *net = &twins->engine[SUBJECT]->shop.world.net;
    for (int run = 0; run < twins->runs; run++)
        TRY(engine_copy(twins->engine[SUBJECT], IN_RUN(net, values[pass], run),
                        SEEN(twins, ORACLE, run, net.values[pass]), (size_t)net->rows[pass] * ACTIONS * sizeof(float),
                        error));
    return STATUS_OK;
}
