// A stand-in for libcuda and libnvrtc, for tests: it runs the portable kernels on the processor.
// The driver's entry points hold one lock, so nothing here is used by two threads at a time.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

#include "module.h"

/// The values of `CUresult` that it gives.
enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_IMAGE = 200,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    SHARED_MEMORY_RACE = 710,
    DIVERGENCE = 715,
    FORBIDDEN_IN_CAPTURE = 900,
};

/// The number that the `emulate` script has put in the variable `name`.
size_t setting(const char* name);

struct Kernel {
    std::string name;
    const ModuleEntry* entry;
    const ModuleImage* image;
};

// threads.cpp

/// Runs all blocks of a launch, and stops at the first fault.
Status run_grid(const Kernel& kernel, Dim3 grid, Dim3 block, void* const* arguments);
/// Ends the launch from within one of its threads.
[[noreturn]] void fail(Status status, const std::string& cause);
/// The running thread's number in its block.
unsigned running_thread();
/// Whether `address` is on that thread's stack.
bool is_on_stack(const char* address);

// memory.cpp

/// Poisoned device memory, or null if the card is full.
char* allocate(size_t bytes);
/// Gives an allocation's bytes back to the card's budget, as a free does when it is queued.
void discount(const char* start);
/// Makes its addresses invalid, as that free does when its turn comes.
void release(char* start);
size_t free_bytes();
/// Whether these bytes lie within one allocation.
bool is_allocated(const char* address, size_t bytes);
/// Poisons the shared memory of `image` for a new block.
void begin_block(const ModuleImage& image);
/// After a barrier, earlier accesses to shared memory cannot race with later ones.
void pass_barrier();
