// The instructions that the tensor-core kernels share, from sm_80 on.
//
// A fragment is a warp's 16 x 16 tile of bf16, as one uint4 a lane. With g = lane / 4 and q = lane % 4, the words x,
// y, z and w hold columns 2q and 2q + 1 of row g in the 8 x 8 blocks at (0, 0), (8, 0), (0, 8) and (8, 8). A product's
// eight accumulators lie the same way, so that rounded in order they are the next product's fragment.
#pragma once
#include "kernels/launch.cuh"

// For older cards, kernels that use these are built with empty bodies, and never launched.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define HAS_BF16 true
#else
#define HAS_BF16 false
#pragma nv_diag_suppress declared_but_not_referenced
#endif

using Fragment = uint4;
constexpr uint32_t ONES = 0x3f803f80; // a pair of them

DEVICE int lane_index() { return threadIdx.x % 32; }
DEVICE uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

DEVICE uint32_t pack(float low, float high) {
    uint32_t pair = 0;
    if constexpr (HAS_BF16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}
DEVICE float low(uint32_t pair) { return __uint_as_float(pair << 16); }
DEVICE float high(uint32_t pair) { return __uint_as_float(pair & 0xffff0000); }

// A number in bf16, and what that rounded off.
DEVICE uint32_t in_two_parts(float x) { return pack(x, x - low(pack(x, 0))); }

DEVICE Fragment rounded(const float *c) {
    return {pack(c[0], c[1]), pack(c[2], c[3]), pack(c[4], c[5]), pack(c[6], c[7])};
}
DEVICE void widen(Fragment f, float *c) {
    c[0] = low(f.x), c[1] = high(f.x), c[2] = low(f.y), c[3] = high(f.y);
    c[4] = low(f.z), c[5] = high(f.z), c[6] = low(f.w), c[7] = high(f.w);
}

// Arithmetic on pairs of bf16.
DEVICE uint32_t pair_fma(uint32_t a, uint32_t b, uint32_t c) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}
DEVICE uint32_t pair_negative(uint32_t a) { return a ^ 0x80008000; }
DEVICE uint32_t pair_product(uint32_t a, uint32_t b) { return pair_fma(a, b, pair_negative(0)); }
DEVICE uint32_t pair_min(uint32_t a, uint32_t b) {
    asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
template <class F, class... Fragments> DEVICE Fragment by_pairs(F f, Fragments... a) {
    return {f(a.x...), f(a.y...), f(a.z...), f(a.w...)};
}

DEVICE float fast_exp(float x) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504F));
    return x;
}
DEVICE float fast_sigmoid(float x) {
    asm("tanh.approx.f32 %0, %1;" : "=f"(x) : "f"(x * 0.5F));
    return fmaf(x, 0.5F, 0.5F);
}

// c[16 x 8] += a[16 x 16] b[16 x 8]. A lane holds column g of b: rows 2q and 2q + 1 in b0, and 8 rows on in b1.
DEVICE void mma(float *c, Fragment a, uint32_t b0, uint32_t b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
// The same for 16 columns of b.
DEVICE void mma(float *c, Fragment a, uint4 b) { mma(c, a, b.x, b.y), mma(c + 4, a, b.z, b.w); }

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
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int PENDING> DEVICE void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }
