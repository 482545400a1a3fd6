// Thousands of steps to a launch, with a barrier of the whole grid between them. All blocks must be
// on the card at once, which a cooperative launch ensures.
#include "steps.cuh"

/// The host gets a say after so many steps, so that a query can be interrupted.
constexpr u32 STEPS = 1 << 12;

/// Waits until `arrivals` reaches `target`, which each block adds 1 to.
DEVICE void grid_barrier(u32* arrivals, u32 target) {
    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
        u32 arrived;
        do {
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(arrived)
                         : "l"(arrivals)
                         : "memory");
        } while (arrived < target);
    }
    __syncthreads();
}

/// Takes the next steps of the query in state `turn`, and writes the other state. `arrivals` is 0.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    solve(const Network network, u32 turn, u32* arrivals) {
    __shared__ Stage stage;
    __shared__ State state;
    if (threadIdx.x == 0) state = network.states[turn];
    for (u32 step = 1; step <= STEPS; step++) {
        if (threadIdx.x == 0) advance(network, state);
        __syncthreads();
        if (state.phase == DONE) break;
        take_step(network, state, stage);
        grid_barrier(arrivals, step * gridDim.x);
    }
    if (global_thread() == 0) network.states[1 - turn] = state;
}
