// How the blocks of one of Hopper's clusters hand each other a layer's activations.
//
// Each block has a copy of them all, in two buffers that take turns. A warp stores its units straight into every
// block's next buffer, and a barrier there counts the bytes, so no fence waits for the weights that are in flight.
// A block cannot get two exchanges ahead of another, since each exchange needs every warp's units.
#pragma once
#include "kernels/bf16/tile/hopper.cuh"

template <int BLOCKS> struct Exchange {
    uint64_t arrived[2]; // by buffer

    // By all threads, and then await_open before the first send.
    METHOD void open() {
        if (threadIdx.x < 2)
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(arrived + threadIdx.x)));
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }
    METHOD void await_open() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

    DEVICE uint32_t in_block(const void *own, int block) {
        uint32_t there;
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(shared_address(own)), "r"(block));
        return there;
    }

    // Exchanges count from 0.
    METHOD void send(int exchange, Fragment *to, Fragment f) {
        UNROLL
        for (int block = 0; block < BLOCKS; block++)
            asm volatile(
                "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1,%2,%3,%4}, [%5];" ::"r"(
                    in_block(to, block)),
                "r"(f.x), "r"(f.y), "r"(f.z), "r"(f.w), "r"(in_block(arrived + exchange % 2, block))
                : "memory");
    }
    METHOD void receive(int exchange, int bytes) {
        if (threadIdx.x == 0) expect_bytes(arrived + exchange % 2, bytes);
        await_phase(arrived + exchange % 2, exchange / 2 % 2);
    }
};
