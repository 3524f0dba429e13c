// How every kernel is launched, and how it begins.
#pragma once
#include "kernels/device/device.h"

#include <cuda_runtime.h>

#define DEVICE static __device__ __forceinline__
#define METHOD __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

static inline void note_failure(Queue *queue, cudaError_t status) {
    if (!queue->failure) queue->failure = status;
}

// A grid whose blocks may go in clusters of neighbours along x.
struct Grid {
    dim3 blocks;
    unsigned cluster;
    Grid(dim3 all, unsigned together = 1) : blocks(all), cluster(together) {}
    Grid(int all) : Grid(dim3(all)) {}
};

template <class... Parameters, class... Arguments>
void launch(Queue *queue, void (*kernel)(Parameters...), Grid grid, int threads, size_t shared_bytes,
            const Arguments &...arguments) {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {grid.blocks, dim3(threads), shared_bytes, (cudaStream_t)queue->stream, attributes, 0};
    if (queue->overlap) {
        attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
        attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
        attributes[config.numAttrs++].val.clusterDim = {grid.cluster, 1, 1};
    }
    if (shared_bytes)
        note_failure(queue,
                     cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared_bytes));
    note_failure(queue, cudaLaunchKernelEx(&config, kernel, arguments...));
    queue->launches++;
}

// With Queue.overlap a kernel may start before what its predecessors wrote can be seen. Until it has called this, it
// reads only what is older than they are, and writes nothing. None releases its successor before it exits, which
// measures faster, since waiting blocks would hold multiprocessors.
DEVICE void await_predecessors() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
