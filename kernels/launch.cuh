// How every kernel is launched, and how it begins.
#pragma once
#include "kernels/device.h"

#include <cuda_runtime.h>
#include <stdlib.h>
static inline int XP(const char *name, int otherwise = 0) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

#define DEVICE static __device__ __forceinline__
#define METHOD __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

static inline void note_failure(Queue *queue, cudaError_t status) {
    if (!queue->failure) queue->failure = status;
}

template <class... Parameters, class... Arguments>
void launch(Queue *queue, void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes,
            const Arguments &...arguments) {
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {grid,     dim3(threads), shared_bytes, (cudaStream_t)queue->stream,
                                 &overlap, queue->overlap};
    if (shared_bytes)
        note_failure(queue,
                     cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared_bytes));
    if (!shared_bytes) note_failure(queue, cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, threads <= 128 ? XP("X_CARVE", -1) : -1));
    note_failure(queue, cudaLaunchKernelEx(&config, kernel, arguments...));
    queue->launches++;
}

// Every kernel calls this before it touches global memory: with Queue.overlap it may have started early. None
// releases its successor before it exits, which measures faster, since waiting blocks would hold multiprocessors.
DEVICE void await_predecessors() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void release_successors(bool early) {
#if __CUDA_ARCH__ >= 900
    if (early) asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
