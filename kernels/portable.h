// What lets one header serve both the C11 and the CUDA compiler.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RULE static __host__ __device__ __forceinline__
#elif defined(__GNUC__)
#define RULE static inline __attribute__((always_inline, unused))
#else
#define RULE static inline
#endif

#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

#ifdef __GNUC__
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

RULE int64_t divide_up(int64_t x, int64_t unit) { return (x + unit - 1) / unit; }
RULE int64_t round_up(int64_t x, int64_t unit) { return divide_up(x, unit) * unit; }
RULE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
RULE int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

// Reads and writes of what will not be wanted again soon. On a GPU they ask L2 to drop it first, since it would
// otherwise drop the kernels' own code, and fetching that again from memory stalls every multiprocessor.
#ifdef __CUDA_ARCH__
#define READ_ONCE(place) __ldcs(&(place))
#define WRITE_ONCE(place, value) __stcs(&(place), value)
#else
#define READ_ONCE(place) (place)
#define WRITE_ONCE(place, value) ((place) = (value))
#endif

// The same for a multiple of four floats, at a multiple of 16 bytes. A GPU moves four in the time of one.
RULE void read_floats_once(float *to, const float *from, int count) {
#ifdef __CUDA_ARCH__
    for (int i = 0; i < count; i += 4) {
        float4 x = __ldcs((const float4 *)(from + i));
        to[i] = x.x, to[i + 1] = x.y, to[i + 2] = x.z, to[i + 3] = x.w;
    }
#else
    for (int i = 0; i < count; i++) to[i] = from[i];
#endif
}
RULE void write_floats_once(float *to, const float *from, int count) {
#ifdef __CUDA_ARCH__
    for (int i = 0; i < count; i += 4) __stcs((float4 *)(to + i), {from[i], from[i + 1], from[i + 2], from[i + 3]});
#else
    for (int i = 0; i < count; i++) to[i] = from[i];
#endif
}
