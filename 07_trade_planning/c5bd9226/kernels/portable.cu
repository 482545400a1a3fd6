// One step to a launch and one item to a thread, in plain CUDA C++.
#include "steps.cuh"

/// Takes the next step of the query in state `turn`, if it has one, and writes the other state.
extern "C" __global__ void __launch_bounds__(THREADS, 1) solve(const Network network, u32 turn) {
    __shared__ BlockQueue stage;
    State state = network.states[turn];
    if (state.phase != DONE) advance(network, state);
    if (state.phase != DONE) take_step(network, state, stage);
    if (global_thread() == 0) network.states[1 - turn] = state;
}
