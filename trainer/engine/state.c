// Moves a run's state between the device and named arrays, by the arena's table.
#include "base/system/system.h"
#include "trainer/engine/parts.h"

#include <stdlib.h>

// The buffers that hold parameters or an ISV are saved under their own names, as groups of arrays.
static bool holds_parameters(const Buffer *buffer) {
    return buffer->kind == BUFFER_PACKED && buffer->shape.type == ARRAY_F32;
}

static bool holds_isv(const Engine *engine, const Buffer *buffer) {
    return buffer->pointer == &engine->shop.world.producers.isv || buffer->pointer == &engine->shop.world.best_isv;
}

static bool holds_replay(const Engine *engine, const Buffer *buffer) {
    return buffer->pointer == &engine->shop.world.replay;
}

static int import_replay(const World *world, ArrayList arrays, ReplayRow *rows, Error *error) {
    int64_t count = world_replay_rows(world);
    ReplayColumns columns;
    TRY(replay_columns(&arrays, count, false, &columns, error));
    replay_from_columns(rows, (Range){0, count}, columns);
    return STATUS_OK;
}

static int tensor_count(const ParameterLayout *layout, const Buffer *buffer) {
    return buffer->shape.extent[0] == layout->end[GROUP_Q] ? Q_TENSORS : TENSORS;
}

// From the arrays to `bytes`, which start as zeros. What a new run does not name stays so.
static int unpack(const Engine *engine, const Buffer *buffer, const ArrayList *arrays, bool fresh, void *bytes,
                  Error *error) {
    const ParameterLayout *layout = &engine->shop.world.net.layout;
    if (holds_isv(engine, buffer)) return isv_import(bytes, fresh ? "isv" : buffer->name, arrays, error);
    if (holds_replay(engine, buffer)) return import_replay(&engine->shop.world, *arrays, bytes, error);
    if (holds_parameters(buffer)) {
        bool is_moment = buffer->pointer == &engine->shop.world.net.m || buffer->pointer == &engine->shop.world.net.v;
        if (fresh && is_moment) return STATUS_OK;
        return layout_import(layout, bytes, tensor_count(layout, buffer), fresh ? "weights" : buffer->name, arrays,
                             error);
    }
    if (buffer->kind != BUFFER_STATE) return STATUS_OK;
    return arrays_read(arrays, NULL, buffer->name, buffer->shape, bytes, error);
}

static int load(Engine *engine, int run, const ArrayList *arrays, bool fresh, Error *error) {
    const Arena *arena = &engine->arena;
    for (const Buffer *buffer = arena->buffers; buffer < arena->buffers + arena->count; buffer++) {
        if (buffer->offset >= arena->saved || (fresh && holds_replay(engine, buffer))) continue;
        if (fresh && buffer->kind == BUFFER_STATE && !arrays_find(arrays, NULL, buffer->name)) continue;
        size_t size = array_bytes(buffer->shape);
        void *bytes = calloc(size, 1);
        int status = bytes ? unpack(engine, buffer, arrays, fresh, bytes, error) : FAIL(error, "out of memory");
        char *to = engine->memory + (size_t)run * arena->stride + buffer->offset;
        if (!status) status = engine_copy(engine, to, bytes, size, error);
        free(bytes);
        TRY(status);
    }
    return STATUS_OK;
}

static int describe_new_run(const Engine *engine, const RunSpec *spec, ArrayList *arrays, Error *error) {
    const World *world = &engine->shop.world;
    float *weights = calloc((size_t)net_parameters(&world->net), sizeof *weights);
    if (!weights) return FAIL(error, "out of memory");
    layout_initialise(&world->net.layout, spec->seed, weights);
    int status = layout_export(&world->net.layout, weights, TENSORS, "weights", arrays, error);
    free(weights);
    TRY(status);
    Isv isv;
    isv_start(&isv, &spec->isv);
    TRY(isv_export(&isv, "isv", arrays, error));
    TRY(arrays_add(arrays, "state", "adam_powers", vector_of(ARRAY_F64, 2), (double[]){1, 1}, error));
    return world_begin(world, spec, engine->market->choices, arrays, error);
}

static int begin_run(void *context, int run, Error *error) {
    Engine *engine = context;
    ArrayList arrays = {0};
    int status = describe_new_run(engine, engine->specs + run, &arrays, error);
    if (!status) status = load(engine, run, &arrays, true, error);
    arrays_free(&arrays);
    return status;
}

static int resume_run(Engine *engine, int run, const ArrayList *arrays, Error *error) {
    int64_t step = 0;
    TRY(arrays_read(arrays, "state", "step", scalar_of(ARRAY_I64), &step, error));
    if (step < 0 || step > INT64_MAX / 2 || (run > 0 && step != engine->step))
        return REFUSE(error, "the array state/step holds %lld", (long long)step);
    engine->step = step;
    TRY(world_check(&engine->shop.world, engine->specs + run, step, arrays, error));
    return load(engine, run, arrays, false, error);
}

int engine_start(Engine *engine, const ArrayList *saved, Error *error) {
    if (!saved) TRY(system_try_parallel(engine->shape.runs, system_threads(), begin_run, engine, error));
    for (int run = 0; saved && run < engine->shape.runs; run++) TRY(resume_run(engine, run, saved + run, error));
    enqueue_start(&engine->shop, !saved);
    return engine->shop.device.ops->finish(&engine->shop.device, error);
}

int engine_snapshot(Engine *engine, Error *error) {
    Device *device = &engine->shop.device;
    return device->ops->snapshot(device, engine->snapshot, engine->memory, engine->arena.saved, engine->arena.stride,
                                 engine->shape.runs, error);
}

// From the snapshot, what lies at `offset` in a run's block.
static int drain(Engine *engine, int run, size_t offset, void *to, size_t bytes, Error *error) {
    const char *from = engine->snapshot + (size_t)run * engine->arena.saved + offset;
    return engine->shop.device.ops->drain(&engine->shop.device, to, from, bytes, error);
}

enum { PIECE_ROWS = 1 << 15 };

typedef struct {
    Engine *engine;
    int run;
    size_t offset; // of the ring, in a run's block
    ReplayColumns columns;
} ReplayExport;

static int export_piece(void *context, int index, Error *error) {
    const ReplayExport *ring = context;
    int64_t first = (int64_t)index * PIECE_ROWS;
    Range rows = {first, least(first + PIECE_ROWS, world_replay_rows(&ring->engine->shop.world))};
    size_t bytes = (size_t)range_length(rows) * sizeof(ReplayRow);
    ReplayRow *piece = malloc(PIECE_ROWS * sizeof *piece);
    if (!piece) return FAIL(error, "out of memory");
    int status = drain(ring->engine, ring->run, ring->offset + (size_t)first * sizeof *piece, piece, bytes, error);
    if (!status) replay_to_columns(piece, rows, ring->columns);
    free(piece);
    return status;
}

// Runs are exported side by side, so each has only its share of the threads.
static int export_replay(Engine *engine, int run, const Buffer *buffer, ArrayList *arrays, Error *error) {
    enum { MOST_THREADS = 8 };
    int64_t count = world_replay_rows(&engine->shop.world);
    ReplayExport ring = {engine, run, buffer->offset, {0}};
    TRY(replay_columns(arrays, count, true, &ring.columns, error));
    int threads = (int)least(divide_up(system_threads(), engine->shape.runs), MOST_THREADS);
    return system_try_parallel((int)divide_up(count, PIECE_ROWS), threads, export_piece, &ring, error);
}

static int export_buffer(Engine *engine, int run, const Buffer *buffer, ArrayList *arrays, Error *error) {
    if (holds_replay(engine, buffer)) return export_replay(engine, run, buffer, arrays, error);
    size_t size = array_bytes(buffer->shape);
    if (buffer->kind == BUFFER_STATE) {
        TRY(arrays_add(arrays, NULL, buffer->name, buffer->shape, NULL, error));
        return drain(engine, run, buffer->offset, arrays->items[arrays->count - 1].data, size, error);
    }
    if (!holds_parameters(buffer) && !holds_isv(engine, buffer)) return STATUS_OK;
    const ParameterLayout *layout = &engine->shop.world.net.layout;
    void *bytes = malloc(size);
    int status = bytes ? drain(engine, run, buffer->offset, bytes, size, error) : FAIL(error, "out of memory");
    if (!status)
        status = holds_parameters(buffer)
                     ? layout_export(layout, bytes, tensor_count(layout, buffer), buffer->name, arrays, error)
                     : isv_export(bytes, buffer->name, arrays, error);
    free(bytes);
    return status;
}

// The last update can spoil a weight before any loss has met it.
static bool all_finite(const ArrayList *arrays, int first) {
    uint32_t spoilt = 0; // as wide as a float, so that the loop takes several at a time
    for (const Array *array = arrays->items + first; array < arrays->items + arrays->count; array++) {
        const float *numbers = array->data;
        size_t count = array->shape.type == ARRAY_F32 ? array_bytes(array->shape) / sizeof(float) : 0;
        for (size_t i = 0; i < count; i++) spoilt |= !(fabsf(numbers[i]) < INFINITY);
    }
    return !spoilt;
}

int engine_export(Engine *engine, int run, ArrayList *arrays, Fault *fault, Error *error) {
    const World *world = &engine->shop.world;
    Fault producers, gradients[GROUPS];
    int64_t step = 0;
    TRY(drain(engine, run, (size_t)((char *)world->producers.step - engine->memory), &step, sizeof step, error));
    TRY(drain(engine, run, (size_t)((char *)world->producers.fault - engine->memory), &producers, sizeof producers,
              error));
    TRY(drain(engine, run, (size_t)((char *)world->net.faults - engine->memory), gradients, sizeof gradients, error));
    *fault = first_fault(&producers, gradients);
    if (fault->place) return STATUS_OK;
    int first = arrays->count;
    for (int i = 0; i < engine->arena.count; i++)
        TRY(export_buffer(engine, run, engine->arena.buffers + i, arrays, error));
    if (all_finite(arrays, first)) return STATUS_OK;
    *fault = (Fault){FAULT_STATE, step};
    while (arrays->count > first) free(arrays->items[--arrays->count].data);
    return STATUS_OK;
}

void fault_describe(Fault fault, Error *error) {
    static const char *const PLACES[FAULT_SLOT + 1] = {
        [FAULT_NONE] = "a value",
        [FAULT_Q_LOSS] = "the Q loss",
        [FAULT_AUX_LOSS] = "the aux loss",
        [FAULT_Q_GRADIENT] = "the Q network's gradient",
        [FAULT_AUX_GRADIENT] = "the aux network's gradient",
        [FAULT_VALIDATION] = "the validation return",
        [FAULT_STATE] = "a weight or a replay row",
        [FAULT_SLOT] = "the ISV slot ",
    };
    const char *slot = fault.place >= FAULT_SLOT ? slot_info((int)fault.place - FAULT_SLOT).name : "";
    error_set(error, "%s%s is not finite at step %lld", PLACES[least(fault.place, FAULT_SLOT)], slot,
              (long long)fault.step);
}
