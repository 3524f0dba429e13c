// What lets one header serve both the C11 and the CUDA compiler.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

#ifdef __MINGW32__ // where the build asks for mingw's own printf, which is C's and not Microsoft's
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

RULE int64_t divide_up(int64_t x, int64_t unit) { return (x + unit - 1) / unit; }
RULE int64_t round_up(int64_t x, int64_t unit) { return divide_up(x, unit) * unit; }
RULE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
RULE int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

// Items [begin, end).
typedef struct {
    int64_t begin, end;
} Range;

RULE int64_t range_length(Range range) { return most(range.end - range.begin, 0); }

// Reads and writes of what will not be wanted again soon. On a GPU they ask L2 to drop it first, since it would
// otherwise drop the kernels' own code, and fetching that again from memory stalls every multiprocessor.
#ifdef __CUDA_ARCH__
#define READ_ONCE(place) __ldcs(&(place))
#define WRITE_ONCE(place, value) __stcs(&(place), value)
#else
#define READ_ONCE(place) (place)
#define WRITE_ONCE(place, value) ((place) = (value))
#endif

// The same for a multiple of 16 bytes that is aligned to 16 in the device's memory, which a GPU moves 16 at a time.
RULE void read_bytes_once(void *to, const void *from, size_t bytes) {
#ifdef __CUDA_ARCH__
    for (size_t i = 0; i < bytes / 16; i++) {
        uint4 piece = __ldcs((const uint4 *)from + i);
        memcpy((char *)to + 16 * i, &piece, 16);
    }
#else
    memcpy(to, from, bytes);
#endif
}
RULE void write_bytes_once(void *to, const void *from, size_t bytes) {
#ifdef __CUDA_ARCH__
    for (size_t i = 0; i < bytes / 16; i++) {
        uint4 piece;
        memcpy(&piece, (const char *)from + 16 * i, 16);
        __stcs((uint4 *)to + i, piece);
    }
#else
    memcpy(to, from, bytes);
#endif
}
