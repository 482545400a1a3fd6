// A persistent kernel: thousands of steps to a launch, with a barrier of the whole grid between
// them. All blocks must be on the card at once, which a cooperative launch ensures.
#include "steps.cuh"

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

/// Takes up to `steps` steps of the query in state `turn`, and writes the other state. `arrivals`
/// is 0.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    solve(const Network network, u32 turn, u32 steps, u32* arrivals) {
    __shared__ BlockQueue stage;
    __shared__ State state;
    if (threadIdx.x == 0) state = network.states[turn];
    for (u32 step = 1; step <= steps; step++) {
        if (threadIdx.x == 0) advance(network, state);
        __syncthreads();
        if (state.phase == DONE) break;
        take_step(network, state, stage);
        grid_barrier(arrivals, step * gridDim.x);
    }
    if (global_thread() == 0) network.states[1 - turn] = state;
}
