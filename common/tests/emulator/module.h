// What a compiled module and the emulated driver know of each other.
#pragma once

struct ModuleExtent {
    char *start, *end;
};

/// Where a module's code and constants are, and its shared memory among them.
struct ModuleImage {
    ModuleExtent whole, shared;
};

/// A kernel, exported as `entry_NAME`.
struct ModuleEntry {
    void (*call)(void* const* arguments);
    /// The bytes of each parameter, and then 0.
    const unsigned long* sizes;
    unsigned max_threads;
};

struct Dim3 {
    unsigned x, y, z;
};

enum PlaceKind { THREAD_INDEX, BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE };

extern "C" {
/// It never changes for a thread.
__attribute__((const)) Dim3 emulator_place(PlaceKind kind);
/// Waits for the block, and says whether any of its threads `holds`.
int emulator_barrier(int line, bool holds);
/// Waits for the warp, and gives the value of `lane` in this thread's run of `width` lanes.
unsigned emulator_shuffle(unsigned value, unsigned lane, unsigned width);
/// Checks an atomic access.
void emulator_atomic(const void* address, unsigned long bytes);
}
