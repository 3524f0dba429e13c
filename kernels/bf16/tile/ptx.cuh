// The instructions that the tensor-core kernels share, from sm_80 on.
//
// A fragment is a warp's 16 x 16 tile of numbers, as one uint4 a lane. With g = lane / 4 and q = lane % 4, the words x,
// y, z and w hold columns 2q and 2q + 1 of row g in the 8 x 8 blocks at (0, 0), (8, 0), (0, 8) and (8, 8). A product's
// eight accumulators lie the same way, so that rounded in order they are the next product's fragment.
#pragma once
#include "kernels/device/launch.cuh"
#include "kernels/maths/maths.h"

#include <cuda_fp16.h>

// For older cards, kernels that use these are built with empty bodies, and never launched.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define HAS_BF16 true
#else
#define HAS_BF16 false
#pragma nv_diag_suppress declared_but_not_referenced
#endif

using Fragment = uint4;
enum Format { BF16, FP16 }; // of a product's operands: 8 significant bits and fp32's range, or 11 and up to 65504
constexpr uint32_t ONES = 0x3f803f80, FP16_ONES = 0x3c003c00; // pairs

DEVICE int lane_index() { return threadIdx.x % 32; }
DEVICE uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

// Beyond fp16's range, a number becomes the largest that it has. A NaN stays one.
template <Format F = BF16> DEVICE uint32_t pack(float low, float high) {
    uint32_t pair = 0;
    if constexpr (HAS_BF16 && F == BF16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    if constexpr (HAS_BF16 && F == FP16)
#if CUDART_VERSION >= 12010
        asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;"
            : "=r"(pair)
            : "f"(clampf(high, -65504, 65504)), "f"(clampf(low, -65504, 65504)));
#endif
    return pair;
}
template <Format F = BF16> DEVICE float low(uint32_t pair) {
    return F == BF16 ? __uint_as_float(pair << 16) : __half2float(__ushort_as_half(uint16_t(pair)));
}
template <Format F = BF16> DEVICE float high(uint32_t pair) {
    return F == BF16 ? __uint_as_float(pair & 0xffff0000) : low<F>(pair >> 16);
}

// A number in bf16, and what that rounded off.
DEVICE uint32_t in_two_parts(float x) { return pack(x, x - low(pack(x, 0))); }

template <Format F = BF16> DEVICE Fragment rounded(const float *c) {
    return {pack<F>(c[0], c[1]), pack<F>(c[2], c[3]), pack<F>(c[4], c[5]), pack<F>(c[6], c[7])};
}
template <Format F = BF16> DEVICE void widen(Fragment f, float *c) {
    c[0] = low<F>(f.x);
    c[1] = high<F>(f.x);
    c[2] = low<F>(f.y);
    c[3] = high<F>(f.y);
    c[4] = low<F>(f.z);
    c[5] = high<F>(f.z);
    c[6] = low<F>(f.w);
    c[7] = high<F>(f.w);
}
template <Format FROM, Format TO> DEVICE Fragment converted(Fragment f) {
    float c[8];
    widen<FROM>(f, c);
    return rounded<TO>(c);
}

// Arithmetic on pairs.
template <Format F = BF16> DEVICE uint32_t pair_fma(uint32_t a, uint32_t b, uint32_t c) {
    if constexpr (F == BF16) asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    if constexpr (F == FP16) asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}
DEVICE uint32_t pair_negative(uint32_t a) { return a ^ 0x80008000; }
DEVICE uint32_t pair_product(uint32_t a, uint32_t b) { return pair_fma(a, b, pair_negative(0)); }
template <Format F> DEVICE uint32_t pair_min(uint32_t a, uint32_t b) {
    if constexpr (F == BF16) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    if constexpr (F == FP16) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
template <class F, class... Fragments> DEVICE Fragment by_pairs(F f, Fragments... a) {
    return {f(a.x...), f(a.y...), f(a.z...), f(a.w...)};
}

DEVICE float fast_exp(float x) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504F));
    return x;
}
// Without a comparison, since a warp has too few predicates to keep many of these in flight. A NaN stays one.
DEVICE float fast_elu(float x) {
    float below = -__saturatef(1 - fast_exp(x));
    if constexpr (HAS_BF16) asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(below));
    return x;
}
DEVICE float fast_sigmoid(float x) {
    asm("tanh.approx.f32 %0, %1;" : "=f"(x) : "f"(x * 0.5F));
    return fmaf(x, 0.5F, 0.5F);
}

// c[16 x 8] += a[16 x 16] b[16 x 8]. A lane holds column g of b: rows 2q and 2q + 1 in b0, and 8 rows on in b1.
template <Format F = BF16> DEVICE void mma(float *c, Fragment a, uint32_t b0, uint32_t b1) {
#define MMA(type)                                                                                                      \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type ".f32 "                                      \
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                               \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                      \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
    if constexpr (F == BF16) MMA(bf16);
    if constexpr (F == FP16) MMA(f16);
}
// The same for 16 columns of b.
template <Format F = BF16> DEVICE void mma(float *c, Fragment a, uint4 b) {
    mma<F>(c, a, b.x, b.y);
    mma<F>(c + 4, a, b.z, b.w);
}

// A unit from shared memory, as it lies.
DEVICE uint4 load_shared_unit(const void *unit) {
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(shared_address(unit) + 16 * lane_index()));
    return r;
}

// Four 8 x 8 blocks from shared memory, each transposed. Lanes 8i to 8i + 7 name the rows of block i.
DEVICE uint4 load_transposed(const void *row) {
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(shared_address(row))
                 : "memory");
    return r;
}

// 16 bytes from global to shared memory. It takes no cache policy: with one, ptxas 13.0 can emit an illegal
// instruction.
DEVICE void copy_async(void *to, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}
// A multiple of 16 bytes, by a block or a warpgroup of THREADS.
template <int THREADS> DEVICE void copy_by_block(void *to, const void *from, int bytes) {
    for (int at = threadIdx.x % THREADS * 16; at < bytes; at += THREADS * 16)
        copy_async((char *)to + at, (const char *)from + at);
}
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int PENDING> DEVICE void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }
