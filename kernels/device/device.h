// Memory, queues and graphs, as one table for the CPU and one for CUDA.
#pragma once
#include "base/system/crew.h"
BEGIN_C

// Where a stage puts its work. The CPU does it at once.
typedef struct {
    void *stream;
    int threads;    // on the CPU
    int processors; // multiprocessors
    bool overlap;   // a kernel may be set up while the one before it ends
    int launches;   // of kernels, so far
    int failure;    // the first CUDA error of a launch, which `finish` reports
    Crew *crew;     // the CPU's threads
} Queue;

// Steps are taken in lanes. The first lane's main queue is in order with the device's own, and the CPU has no other
// lane.
enum { MOST_LANES = 2 }; // more measure no faster
typedef struct {
    Queue main, side;
} Lane;

typedef struct DeviceOps DeviceOps;

typedef struct {
    const DeviceOps *ops;
    int index;
    Queue main;
    Lane lanes[MOST_LANES];
    void *own; // the back end's
} Device;

// Enqueues work on the device's queues, leaving none on the others that the main one has not waited for.
typedef void (*Recipe)(void *context);
typedef struct {
    Recipe recipe;
    void *context;
    void *captured;
} Graph;

struct DeviceOps {
    int (*open)(Device *device, Error *error);
    void (*close)(Device *device);
    int (*free_memory)(Device *device, size_t *bytes, Error *error);
    // Zeroed memory, which `close` frees. The host can read and write a `mapped` allocation at the same address.
    int (*allocate)(Device *device, size_t bytes, bool mapped, void **memory, Error *error);
    // Memory on the device that holds what `from` holds, and that nothing writes.
    int (*share)(Device *device, void *from, size_t bytes, void **memory, Error *error);
    // Either way between host and device, after the main queue's work so far. Returns when done. Several threads may
    // call it.
    int (*copy)(Device *device, void *to, const void *from, size_t bytes, Error *error);

    // Later work on `waiter` follows all work so far on `other`.
    void (*follow)(Device *device, Queue *waiter, Queue *other);
    int (*capture)(Device *device, Graph *graph, Error *error);
    int (*launch)(Device *device, const Graph *graph, Error *error);
    // Waits for the main queue.
    int (*finish)(Device *device, Error *error);
    // Reports a failure without waiting. Any thread may call this and the next.
    int (*check)(Device *device, Error *error);
    // Seconds from the first graph's start to the last one's end, and those spent inside graphs.
    int (*busy)(Device *device, double *elapsed, double *busy, Error *error);

    // Enqueues a copy of the first `bytes` of each of `count` blocks, which lie `stride` apart, end to end.
    int (*snapshot)(Device *device, char *to, const char *from, size_t bytes, size_t stride, int count, Error *error);
    // Copies to the host from the latest snapshot, beside the main queue. Any thread may call it.
    int (*drain)(Device *device, void *to, const void *from, size_t bytes, Error *error);
};

extern const DeviceOps CPU_DEVICE, CUDA_DEVICE;

typedef struct {
    char name[256];
    int major, minor, processors;
    size_t memory;
    int code;       // the architecture that the loaded code was written for: 75 for the PTX, 90 for sm_90a
    bool has_wgmma; // in that code
} Card;

int cuda_count(int *count, Error *error);
// Fails where this build holds no code that the card can run.
int cuda_describe(int index, Card *card, Error *error);

END_C
