// Hopper's own instructions: memory barriers, bulk copies and wgmma.
#pragma once
#include "kernels/bf16/tile/ptx.cuh"

// For other cards, kernels that use these are built with empty bodies, and never launched.
#if !defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define HAS_WGMMA true
#else
#define HAS_WGMMA false
#pragma nv_diag_suppress declared_but_not_referenced
#endif

// True in one lane of the warp. After a test of the lane's index instead, ptxas wraps each bulk copy in a loop.
DEVICE bool elected() {
    uint32_t chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(chosen));
    return chosen;
}

// Between a thread's writes to shared memory and a barrier, after which wgmma or a bulk copy may use them.
DEVICE void fence_for_async() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// By one thread. Each takes a fence of its own, so a block shares them out among its warps.
DEVICE void open_barrier(uint64_t *barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}
// Arrives at a barrier, whose phase then ends once `bytes` have come too.
DEVICE void expect_bytes(uint64_t *barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
                 : "memory");
}
DEVICE void await_phase(const uint64_t *barrier, uint32_t parity) {
    asm volatile(
        "{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }" ::"r"(
            shared_address(barrier)),
        "r"(parity)
        : "memory");
}

// By all threads of a cluster, once they have opened their barriers. After await_cluster, any of those may be used.
DEVICE void arrive_in_cluster() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
DEVICE void await_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// Stores to a place in the shared memory of one of the cluster's blocks, and counts the bytes at a barrier there. No
// fence follows, which would wait for the weights that are in flight.
DEVICE void store_in_block(int block, Fragment *place, Fragment f, uint64_t *barrier) {
    auto there = [block](const void *own) {
        uint32_t address;
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(own)), "r"(block));
        return address;
    };
    asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1,%2,%3,%4}, [%5];" ::"r"(there(place)),
        "r"(f.x), "r"(f.y), "r"(f.z), "r"(f.w), "r"(there(barrier))
        : "memory");
}

#define BULK_COPY "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
// By one thread: a multiple of 16 bytes into shared memory, which are counted at the barrier.
DEVICE void copy_bulk(void *to, const void *from, int bytes, uint64_t *barrier) {
    asm volatile(BULK_COPY " [%0], [%1], %2, [%3];" ::"r"(shared_address(to)), "l"(from), "r"(bytes),
                 "r"(shared_address(barrier))
                 : "memory");
}

// By all threads of a block, before it copies anything under this barrier.
DEVICE void open_for_one_copier(uint64_t *barrier) {
    if (threadIdx.x == 0) open_barrier(barrier, 1);
    fence_for_async();
    __syncthreads();
}

// A ring of stages in shared memory, which some threads fill by bulk copies and some warps read. `use` counts the
// fillings from 0, over all stages.
template <int STAGES> struct RingBarriers {
    uint64_t full[STAGES], empty[STAGES];

    // By one thread: every `apart`-th stage from `first`.
    METHOD void open_share(int first, int apart, int fillers, int releasers) {
        ROLLED
        for (int stage = first; stage < STAGES; stage += apart) {
            open_barrier(full + stage, fillers);
            open_barrier(empty + stage, releasers);
        }
    }
    // By all threads of the block.
    METHOD void open(int warp, int fillers, int reading_warps) {
        if (elected()) open_share(warp, blockDim.x / 32, fillers, reading_warps);
        fence_for_async();
        __syncthreads();
    }
    // Waits until the stage is free, and announces that `bytes` will come.
    METHOD void claim(uint32_t use, int bytes) {
        await_phase(empty + use % STAGES, (use / STAGES + 1) % 2);
        expect_bytes(full + use % STAGES, bytes);
    }
    // `once` is as in READ_ONCE. Otherwise no policy is named: evict_normal measures much slower than none.
    METHOD void fill(uint32_t use, void *to, const void *from, int bytes, bool once) {
        uint32_t place = shared_address(to), barrier = shared_address(full + use % STAGES);
        uint64_t policy;
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
        if (once)
            asm volatile(BULK_COPY ".L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(place), "l"(from), "r"(bytes),
                         "r"(barrier), "l"(policy)
                         : "memory");
        else
            copy_bulk(to, from, bytes, full + use % STAGES);
    }
    METHOD void await_full(uint32_t use) { await_phase(full + use % STAGES, use / STAGES % 2); }
    // By each thread that has read the stage itself.
    METHOD void release_by_thread(uint32_t use) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(empty + use % STAGES)) : "memory");
    }
    // By a whole warp, once its wgmma products have read the stage.
    METHOD void release(uint32_t use) {
        asm volatile(
            "{ .reg .pred first; setp.eq.u32 first, %1, 0; @first mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                shared_address(empty + use % STAGES)),
            "r"(lane_index())
            : "memory");
    }
};

// An operand in shared memory, made of 8 x 8 blocks that lie `k_stride` bytes apart along k, and `stride` along m or
// n. Adding 1 to it moves it on by 16 bytes.
DEVICE uint64_t describe_operand(const void *start, int k_stride, int stride) {
    return uint64_t(stride >> 4) << 32 | uint32_t(k_stride >> 4 << 16) | (shared_address(start) & 0x3ffff) >> 4;
}

DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING> DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving work on registers across a fence or a wait.
template <int COUNT> DEVICE void pin(float *d) {
    UNROLL
    for (int i = 0; i < COUNT; i++) asm volatile("" : "+f"(d[i])::"memory");
}

// clang-format off
#define SUMS_4(as, i) as(d[i]), as(d[i + 1]), as(d[i + 2]), as(d[i + 3])
#define SUMS_16(as, i) SUMS_4(as, i), SUMS_4(as, i + 4), SUMS_4(as, i + 8), SUMS_4(as, i + 12)
#define SUMS_64(as, i) SUMS_16(as, i), SUMS_16(as, i + 16), SUMS_16(as, i + 32), SUMS_16(as, i + 48)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define SIXTY TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5)
#define WGMMA(n, type) "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." #type "." #type " "
#define A_AND_B "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b)
#define THIRTY_TWO TEN() TEN(1) TEN(2) "%30,%31"
#define WGMMA_64(type, as, adds) asm volatile(WGMMA(64, type) "{" THIRTY_TWO "}, {%32,%33,%34,%35}, %36, " \
    adds ", 1, 1, 0;" : SUMS_16(as, 0), SUMS_16(as, 16) : A_AND_B)
#define WGMMA_128(type, as, adds) asm volatile(WGMMA(128, type) "{" SIXTY "%60,%61,%62,%63}, {%64,%65,%66,%67}, %68, " \
    adds ", 1, 1, 0;" : SUMS_64(as, 0) : A_AND_B)
#define WGMMA_256(type, as, adds) asm volatile(WGMMA(256, type) "{" SIXTY TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
    "%120,%121,%122,%123,%124,%125,%126,%127}, {%128,%129,%130,%131}, %132, " adds ", 1, 1, 0;" \
    : SUMS_64(as, 0), SUMS_64(as, 64) : A_AND_B)
#define WGMMA_136(type, as, adds) asm volatile(WGMMA(136, type) "{" SIXTY "%60,%61,%62,%63,%64,%65,%66,%67}, %68, %69, " \
    adds ", 1, 1, 1, 1;" : SUMS_64(as, 0), SUMS_4(as, 64) : "l"(a), "l"(b))
#define WGMMA_72(type, as, adds) asm volatile(WGMMA(72, type) "{" TEN() TEN(1) TEN(2) "%30,%31,%32,%33,%34,%35}, %36, %37, " \
    adds ", 1, 1, 1, 1;" : SUMS_16(as, 0), SUMS_16(as, 16), SUMS_4(as, 32) : "l"(a), "l"(b))
#define WGMMA_64_SHARED(type, as, adds) asm volatile(WGMMA(64, type) "{" THIRTY_TWO "}, %32, %33, " \
    adds ", 1, 1, 1, 1;" : SUMS_16(as, 0), SUMS_16(as, 16) : "l"(a), "l"(b))
#define WGMMA_8(type, as, adds) asm volatile(WGMMA(8, type) "{%0,%1,%2,%3}, %4, %5, " adds ", 1, 1, 1, 1;" \
    : SUMS_4(as, 0) : "l"(a), "l"(b))
#define IN_FORMAT(instruction, ...) \
    { if constexpr (F == BF16) instruction(bf16, __VA_ARGS__); else instruction(f16, __VA_ARGS__); }

// d[64 x COLUMNS] = or += a[64 x 16] b[16 x COLUMNS], by a warpgroup: each warp has 16 rows, and b's blocks are [n][k].
template <int COLUMNS, Format F = BF16> DEVICE void wgmma(float *d, Fragment a, uint64_t b, bool adds) {
    if constexpr (COLUMNS == 64) { if (adds) IN_FORMAT(WGMMA_64, "+f", "1") else IN_FORMAT(WGMMA_64, "=f", "0") }
    else if constexpr (COLUMNS == 128) { if (adds) IN_FORMAT(WGMMA_128, "+f", "1") else IN_FORMAT(WGMMA_128, "=f", "0") }
    else { if (adds) IN_FORMAT(WGMMA_256, "+f", "1") else IN_FORMAT(WGMMA_256, "=f", "0") }
}

// d[64 x COLUMNS] += a[16 x 64]^T b[16 x COLUMNS], where both operands' blocks are [k][m or n].
template <int COLUMNS, Format F> DEVICE void wgmma_transposed(float *d, uint64_t a, uint64_t b) {
    if constexpr (COLUMNS == 8) IN_FORMAT(WGMMA_8, "+f", "1")
    else if constexpr (COLUMNS == 64) IN_FORMAT(WGMMA_64_SHARED, "+f", "1")
    else if constexpr (COLUMNS == 72) IN_FORMAT(WGMMA_72, "+f", "1") else IN_FORMAT(WGMMA_136, "+f", "1")
}
// clang-format on
