// The CPU as a device: work is done when it is enqueued, and a graph is its recipe, run again.
#include "base/system/system.h"
#include "kernels/device/device.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ALLOCATIONS = 8, ALIGNMENT = 256 };

typedef struct {
    void *allocations[MOST_ALLOCATIONS];
    int count;
    _Atomic double first, last, busy;
} Host;

static int open_host(Device *device, Error *error) {
    device->own = calloc(1, sizeof(Host));
    if (!device->own) return FAIL(error, "out of memory");
    TRY(crew_create(&device->main.crew, device->main.threads, error));
    device->lanes[0] = (Lane){device->main, device->main};
    return STATUS_OK;
}

static void close_host(Device *device) {
    Host *host = device->own;
    for (int i = 0; host && i < host->count; i++) free(host->allocations[i]);
    free(host);
    crew_destroy(device->main.crew);
}

static int free_memory(Device *device, size_t *bytes, Error *error) {
    (void)device;
    (void)error;
    *bytes = system_free_memory();
    return STATUS_OK;
}

static int allocate(Device *device, size_t bytes, bool mapped, void **memory, Error *error) {
    (void)mapped;
    Host *host = device->own;
    char *block = host->count < MOST_ALLOCATIONS ? calloc(bytes + ALIGNMENT, 1) : NULL;
    if (!block) return FAIL(error, "cannot take %.1f MB of memory", (double)bytes / 1e6);
    host->allocations[host->count++] = block;
    *memory = block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
    return STATUS_OK;
}

static int share(Device *device, void *from, size_t bytes, void **memory, Error *error) {
    (void)device;
    (void)bytes;
    (void)error;
    *memory = from;
    return STATUS_OK;
}

static int copy(Device *device, void *to, const void *from, size_t bytes, Error *error) {
    (void)device;
    (void)error;
    memcpy(to, from, bytes);
    return STATUS_OK;
}

static void follow(Device *device, Queue *waiter, Queue *other) {
    (void)device;
    (void)waiter;
    (void)other;
}

static int capture(Device *device, Graph *graph, Error *error) {
    (void)device;
    (void)graph;
    (void)error;
    return STATUS_OK;
}

static int launch(Device *device, const Graph *graph, Error *error) {
    (void)error;
    Host *host = device->own;
    double start = system_seconds();
    if (host->first == 0) host->first = start;
    graph->recipe(graph->context);
    host->last = system_seconds();
    host->busy = host->busy + (host->last - start);
    return STATUS_OK;
}

static int nothing_pending(Device *device, Error *error) {
    (void)device;
    (void)error;
    return STATUS_OK;
}

static int busy_time(Device *device, double *elapsed, double *busy, Error *error) {
    (void)error;
    const Host *host = device->own;
    *busy = host->busy;
    *elapsed = host->last > 0 ? host->last - host->first : 0;
    return STATUS_OK;
}

static int snapshot(Device *device, char *to, const char *from, size_t bytes, size_t stride, int count, Error *error) {
    (void)device;
    (void)error;
    for (size_t block = 0; block < (size_t)count; block++) memcpy(to + block * bytes, from + block * stride, bytes);
    return STATUS_OK;
}

const DeviceOps CPU_DEVICE = {
    .open = open_host,
    .close = close_host,
    .free_memory = free_memory,
    .allocate = allocate,
    .share = share,
    .copy = copy,
    .follow = follow,
    .capture = capture,
    .launch = launch,
    .finish = nothing_pending,
    .check = nothing_pending,
    .busy = busy_time,
    .snapshot = snapshot,
    .drain = copy,
};
