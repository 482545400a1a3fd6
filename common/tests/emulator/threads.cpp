// A block's threads as fibres. Each runs until it ends or must wait at a barrier or a shuffle.
#include <signal.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "emulator.h"

/// Saves the caller's registers and stack pointer in `*from`, and resumes `to`. Unlike
/// `swapcontext` it makes no system call.
extern "C" __attribute__((naked, visibility("hidden"))) void switch_fibre(void** from, void* to) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

namespace {

constexpr size_t MAX_THREADS = 1024, SAVED_REGISTERS = 6;
/// The odd cache line keeps the stacks from sharing their sets in the cache.
constexpr size_t STACK_BYTES = (128 << 10) + 64;

enum State { READY, AT_BARRIER, AT_SHUFFLE, ENDED };

struct Thread {
    void* stack_pointer;
    State state;
    /// Of its barrier.
    int line;
    /// What it brings to a barrier or a shuffle, and then what it takes away.
    unsigned value, result;
    unsigned source;
};

alignas(64) char stacks[MAX_THREADS * STACK_BYTES];
const unsigned warp_size = setting("EMULATED_WARP_SIZE");

/// The launch that is running.
const Kernel* kernel;
void* const* arguments;
Dim3 places[4];
std::vector<Thread> threads;
unsigned running;
void* scheduler;
Status outcome;

void report(Status status, const std::string& cause) {
    const Dim3 block = places[BLOCK_INDEX];
    fprintf(stderr, "emulator: %s, block (%u, %u, %u), thread %u: %s\n", kernel->name.c_str(),
            block.x, block.y, block.z, running, cause.c_str());
    outcome = status;
}

void wait_as(State state) {
    threads[running].state = state;
    switch_fibre(&threads[running].stack_pointer, scheduler);
}

void thread_main() {
    kernel->entry->call(arguments);
    wait_as(ENDED);
}

Thread new_thread(size_t number) {
    void** top = reinterpret_cast<void**>(stacks + (number + 1) * STACK_BYTES);
    // As after a call, the stack is 8 bytes short of alignment when `thread_main` starts.
    top[-2] = reinterpret_cast<void*>(thread_main);
    return Thread{top - 2 - SAVED_REGISTERS, READY};
}

Dim3 place_in(Dim3 size, size_t number) {
    return {unsigned(number % size.x), unsigned(number / size.x % size.y),
            unsigned(number / size.x / size.y)};
}

/// Runs a warp until none of its lanes can go on without the rest of the block.
void run_warp(unsigned first) {
    const unsigned end = std::min<size_t>(first + warp_size, threads.size());
    for (;;) {
        unsigned shuffling = 0;
        for (running = first; running < end; running++) {
            places[THREAD_INDEX] = place_in(places[BLOCK_SIZE], running);
            switch_fibre(&scheduler, threads[running].stack_pointer);
            if (outcome != SUCCESS) return;
            shuffling += threads[running].state == AT_SHUFFLE;
        }
        running = first;
        if (shuffling == 0) return;
        if (shuffling < warp_size) {
            return report(DIVERGENCE, "only " + std::to_string(shuffling) +
                                          " lanes of its warp reach a shuffle");
        }
        for (unsigned lane = first; lane < end; lane++) {
            threads[lane].result = threads[first + threads[lane].source].value;
        }
    }
}

void run_block() {
    begin_block(*kernel->image);
    for (size_t number = 0; number < threads.size(); number++) threads[number] = new_thread(number);
    for (;;) {
        for (unsigned first = 0; first < threads.size() && outcome == SUCCESS; first += warp_size) {
            run_warp(first);
        }
        if (outcome != SUCCESS) return;
        bool any_holds = false;
        for (running = 0; running < threads.size(); running++) {
            const Thread &own = threads[running], &first = threads[0];
            if (own.state != first.state || (own.state == AT_BARRIER && own.line != first.line)) {
                return report(DIVERGENCE, "it and thread 0 do not reach the same barrier");
            }
            any_holds |= own.value;
        }
        if (threads[0].state == ENDED) return;
        for (Thread& thread : threads) thread.result = any_holds;
        pass_barrier();
    }
}

/// The checks of alignment and of array bounds that clang compiles in end in a trap.
void on_trap(int) { fail(ILLEGAL_ADDRESS, "a misaligned access, or an index outside an array"); }

}  // namespace

Status run_grid(const Kernel& own, Dim3 grid, Dim3 block, void* const* own_arguments) {
    kernel = &own, arguments = own_arguments, outcome = SUCCESS;
    places[GRID_SIZE] = grid, places[BLOCK_SIZE] = block;
    threads.resize(block.x * block.y * block.z);
    struct sigaction trap = {}, earlier;
    trap.sa_handler = on_trap, trap.sa_flags = SA_NODEFER;
    sigaction(SIGILL, &trap, &earlier);
    // The last block goes first, so that code that counts on the usual order fails.
    for (size_t number = size_t{grid.x} * grid.y * grid.z; number-- > 0 && outcome == SUCCESS;) {
        places[BLOCK_INDEX] = place_in(grid, number);
        run_block();
    }
    sigaction(SIGILL, &earlier, nullptr);
    return outcome;
}

void fail(Status status, const std::string& cause) {
    report(status, cause);
    wait_as(ENDED);
    __builtin_unreachable();
}

unsigned running_thread() { return running; }

bool is_on_stack(const char* address) {
    const char* own = stacks + running * STACK_BYTES;
    return address >= own && address < own + STACK_BYTES;
}

Dim3 emulator_place(PlaceKind kind) { return places[kind]; }

int emulator_barrier(int line, bool holds) {
    threads[running].line = line, threads[running].value = holds;
    wait_as(AT_BARRIER);
    return threads[running].result;
}

unsigned emulator_shuffle(unsigned value, unsigned lane, unsigned width) {
    if (width > warp_size) fail(DIVERGENCE, "a shuffle is wider than the warp");
    threads[running].value = value;
    threads[running].source = running % warp_size / width * width + lane % width;
    wait_as(AT_SHUFFLE);
    return threads[running].result;
}
