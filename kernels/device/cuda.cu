// A CUDA device: two streams for each lane, the graphs captured from them, and one more stream that drains snapshots.
#include "kernels/device/launch.cuh"

#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUDA(call)                                                                                                     \
    do {                                                                                                               \
        if (cudaError_t status = (call)) return FAIL(error, "%s failed: %s", #call, cudaGetErrorString(status));       \
    } while (0)

namespace {

constexpr int MOST_OWNED = 16;

// Nanoseconds on the device's own clock.
struct Timesheet {
    uint64_t first, in, out, busy;
};

struct Gpu {
    cudaStream_t main, drain;
    cudaEvent_t edge, snapped;
    Timesheet *timesheet;
    void *memory[MOST_OWNED], *mapped[MOST_OWNED];
    cudaGraphExec_t graphs[MOST_OWNED];
    int memory_count, mapped_count, graph_count;
};

Gpu &gpu_of(Device *device) { return *(Gpu *)device->own; }

__global__ void punch_clock(Timesheet *sheet, bool leaving) {
    await_predecessors();
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    if (leaving) {
        sheet->busy += now - sheet->in;
        sheet->out = now;
    } else {
        sheet->in = now;
        if (!sheet->first) sheet->first = now;
    }
}

int finish(Device *device, Error *error) {
    int failure = device->main.failure;
    for (const Lane &lane : device->lanes)
        if (!failure) failure = lane.main.failure ? lane.main.failure : lane.side.failure;
    if (failure) return FAIL(error, "a kernel could not be launched: %s", cudaGetErrorString((cudaError_t)failure));
    CUDA(cudaStreamSynchronize(gpu_of(device).main));
    return STATUS_OK;
}

int allocate(Device *device, size_t bytes, bool mapped, void **memory, Error *error) {
    Gpu &gpu = gpu_of(device);
    if (gpu.memory_count == MOST_OWNED || gpu.mapped_count == MOST_OWNED) return FAIL(error, "too many allocations");
    if (cudaError_t status = mapped ? cudaHostAlloc(memory, bytes, cudaHostAllocMapped) : cudaMalloc(memory, bytes))
        return FAIL(error, "cannot take %.1f MB on cuda:%d: %s", bytes / 1e6, device->index,
                    cudaGetErrorString(status));
    (mapped ? gpu.mapped[gpu.mapped_count++] : gpu.memory[gpu.memory_count++]) = *memory;
    CUDA(cudaMemsetAsync(*memory, 0, bytes, gpu.main));
    return finish(device, error);
}

int open(Device *device, Error *error) {
    Card card;
    TRY(cuda_describe(device->index, &card, error));
    device->own = calloc(1, sizeof(Gpu));
    if (!device->own) return FAIL(error, "out of memory");
    Gpu &gpu = gpu_of(device);
    CUDA(cudaStreamCreateWithFlags(&gpu.main, cudaStreamNonBlocking));
    CUDA(cudaStreamCreateWithFlags(&gpu.drain, cudaStreamNonBlocking));
    CUDA(cudaEventCreateWithFlags(&gpu.edge, cudaEventDisableTiming));
    CUDA(cudaEventCreateWithFlags(&gpu.snapped, cudaEventDisableTiming | cudaEventBlockingSync));
    device->main.stream = gpu.main;
    device->main.processors = card.processors;
    // Older code has no await_predecessors, and graphs before CUDA 12.3 have no edges for it.
    int driver = 0;
    CUDA(cudaDriverGetVersion(&driver));
    device->main.overlap = card.code >= 90 && least(driver, CUDART_VERSION) >= 12030;
    for (Lane &lane : device->lanes) {
        lane = {device->main, device->main};
        CUDA(cudaStreamCreateWithFlags((cudaStream_t *)&lane.side.stream, cudaStreamNonBlocking));
        if (&lane > device->lanes)
            CUDA(cudaStreamCreateWithFlags((cudaStream_t *)&lane.main.stream, cudaStreamNonBlocking));
    }
    return allocate(device, sizeof(Timesheet), false, (void **)&gpu.timesheet, error);
}

void close(Device *device) {
    if (!device->own) return;
    Gpu &gpu = gpu_of(device);
    cudaDeviceSynchronize();
    for (int i = 0; i < gpu.graph_count; i++) cudaGraphExecDestroy(gpu.graphs[i]);
    for (int i = 0; i < gpu.memory_count; i++) cudaFree(gpu.memory[i]);
    for (int i = 0; i < gpu.mapped_count; i++) cudaFreeHost(gpu.mapped[i]);
    if (gpu.edge) cudaEventDestroy(gpu.edge);
    if (gpu.snapped) cudaEventDestroy(gpu.snapped);
    for (const Lane &lane : device->lanes)
        for (void *stream : {lane.main.stream, lane.side.stream})
            if (stream && stream != gpu.main) cudaStreamDestroy((cudaStream_t)stream);
    for (cudaStream_t stream : {gpu.main, gpu.drain})
        if (stream) cudaStreamDestroy(stream);
    free(device->own);
}

int free_memory(Device *device, size_t *bytes, Error *error) {
    size_t total;
    CUDA(cudaSetDevice(device->index));
    CUDA(cudaMemGetInfo(bytes, &total));
    return STATUS_OK;
}

int copy(Device *device, void *to, const void *from, size_t bytes, Error *error) {
    CUDA(cudaSetDevice(device->index));
    CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu_of(device).main));
    return finish(device, error);
}

int share(Device *device, void *from, size_t bytes, void **memory, Error *error) {
    *memory = nullptr;
    if (!bytes) return STATUS_OK;
    TRY(allocate(device, bytes, false, memory, error));
    return copy(device, *memory, from, bytes, error);
}

void follow(Device *device, Queue *waiter, Queue *other) {
    note_failure(other, cudaEventRecord(gpu_of(device).edge, (cudaStream_t)other->stream));
    note_failure(waiter, cudaStreamWaitEvent((cudaStream_t)waiter->stream, gpu_of(device).edge));
}

int capture(Device *device, Graph *graph, Error *error) {
    Gpu &gpu = gpu_of(device);
    if (gpu.graph_count == MOST_OWNED) return FAIL(error, "too many graphs");
    CUDA(cudaStreamBeginCapture(gpu.main, cudaStreamCaptureModeThreadLocal));
    launch(&device->main, punch_clock, 1, 1, 0, gpu.timesheet, false);
    graph->recipe(graph->context);
    launch(&device->main, punch_clock, 1, 1, 0, gpu.timesheet, true);
    cudaGraph_t captured = nullptr;
    note_failure(&device->main, cudaStreamEndCapture(gpu.main, &captured));
    TRY(finish(device, error));
    cudaError_t instantiated = cudaGraphInstantiate(&gpu.graphs[gpu.graph_count], captured, 0);
    cudaGraphDestroy(captured);
    CUDA(instantiated);
    graph->captured = gpu.graphs[gpu.graph_count++];
    CUDA(cudaGraphUpload((cudaGraphExec_t)graph->captured, gpu.main));
    return STATUS_OK;
}

int launch_graph(Device *device, const Graph *graph, Error *error) {
    CUDA(cudaGraphLaunch((cudaGraphExec_t)graph->captured, gpu_of(device).main));
    return STATUS_OK;
}

int check(Device *device, Error *error) {
    CUDA(cudaSetDevice(device->index));
    cudaError_t status = cudaStreamQuery(gpu_of(device).main);
    if (status == cudaSuccess || status == cudaErrorNotReady) return STATUS_OK;
    return FAIL(error, "cuda:%d failed: %s", device->index, cudaGetErrorString(status));
}

int copy_beside(Device *device, void *to, const void *from, size_t bytes, Error *error) {
    CUDA(cudaSetDevice(device->index));
    CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, gpu_of(device).drain));
    CUDA(cudaStreamSynchronize(gpu_of(device).drain));
    return STATUS_OK;
}

int busy_time(Device *device, double *elapsed, double *busy, Error *error) {
    Timesheet sheet;
    TRY(copy_beside(device, &sheet, gpu_of(device).timesheet, sizeof sheet, error));
    *elapsed = sheet.out ? (sheet.out - sheet.first) * 1e-9 : 0;
    *busy = sheet.busy * 1e-9;
    return STATUS_OK;
}

int snapshot(Device *device, char *to, const char *from, size_t bytes, size_t stride, int count, Error *error) {
    Gpu &gpu = gpu_of(device);
    for (int block = 0; block < count; block++) // a 2D copy would limit the stride to 2 GB
        CUDA(cudaMemcpyAsync(to + block * bytes, from + block * stride, bytes, cudaMemcpyDeviceToDevice, gpu.main));
    CUDA(cudaEventRecord(gpu.snapped, gpu.main));
    return STATUS_OK;
}

int drain(Device *device, void *to, const void *from, size_t bytes, Error *error) {
    CUDA(cudaSetDevice(device->index));
    CUDA(cudaEventSynchronize(gpu_of(device).snapped));
    return copy_beside(device, to, from, bytes, error);
}

} // namespace

extern "C" const DeviceOps CUDA_DEVICE = {open,    close,        free_memory, allocate, share,     copy,     follow,
                                          capture, launch_graph, finish,      check,    busy_time, snapshot, drain};

int cuda_count(int *count, Error *error) {
    *count = 0;
    cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaSuccess) return STATUS_OK;
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (!driver) return FAIL(error, "no NVIDIA driver is installed");
    if (status == cudaErrorInsufficientDriver)
        return FAIL(error, "the NVIDIA driver serves CUDA %d.%d, and this build needs %d", driver / 1000,
                    driver % 1000 / 10, CUDART_VERSION / 1000);
    return FAIL(error, "%s", cudaGetErrorString(status));
}

int cuda_describe(int index, Card *card, Error *error) {
    cudaDeviceProp properties;
    CUDA(cudaSetDevice(index));
    CUDA(cudaGetDeviceProperties(&properties, index));
    snprintf(card->name, sizeof card->name, "%s", properties.name);
    card->major = properties.major;
    card->minor = properties.minor;
    card->processors = properties.multiProcessorCount;
    card->memory = properties.totalGlobalMem;
    cudaFuncAttributes attributes;
    if (cudaError_t status = cudaFuncGetAttributes(&attributes, punch_clock))
        return FAIL(error, "%s (sm_%d%d) cannot run this build, which is for %s: %s", card->name, card->major,
                    card->minor, TRAINER_CUDA_ARCHS, cudaGetErrorString(status));
    card->code = attributes.ptxVersion;
    card->has_wgmma = card->major == 9 && card->code == 90 && strstr(TRAINER_CUDA_ARCHS, "sm_90a"); // sm_90 has none
    return STATUS_OK;
}
