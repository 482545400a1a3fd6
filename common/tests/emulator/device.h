// What a kernel is compiled with in the emulator: the same vocabulary as wave64.h, on the
// scheduler of threads.cpp. compile.py reads and removes `__global__` and `__launch_bounds__`.
#pragma once
#include "module.h"

#define __device__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
// Blocks run one after another, so they can take turns with one copy.
#define __shared__ static __attribute__((section("shared_memory")))

#define BUILT_IN static inline
#define ATOMIC_BUILT_IN static __attribute__((no_sanitize("kernel-address")))
#define CHECK_ATOMIC(address) emulator_atomic(address, sizeof *address)
#include "../support/intrinsics.h"

#define threadIdx emulator_place(THREAD_INDEX)
#define blockIdx emulator_place(BLOCK_INDEX)
#define blockDim emulator_place(BLOCK_SIZE)
#define gridDim emulator_place(GRID_SIZE)

#define __syncthreads() (void)emulator_barrier(__LINE__, false)
#define __syncthreads_or(holds) emulator_barrier(__LINE__, holds)
BUILT_IN void __threadfence() {}

template <typename T>
BUILT_IN T __shfl_sync(unsigned, T value, unsigned lane, unsigned width) {
    static_assert(sizeof(T) == 4, "only 32 bits can be shuffled");
    const unsigned bits = intrinsics::bits_as<unsigned>(value);
    return intrinsics::bits_as<T>(emulator_shuffle(bits, lane, width));
}

template <typename T>
BUILT_IN T __shfl_xor_sync(unsigned lanes, T value, unsigned mask, unsigned width) {
    return __shfl_sync(lanes, value, threadIdx.x ^ mask, width);
}

/// Calls a kernel with the arguments of a launch.
template <auto KERNEL>
struct Caller;

template <typename... Parameters, void (*KERNEL)(Parameters...)>
struct Caller<KERNEL> {
    static constexpr unsigned long SIZES[] = {sizeof(Parameters)..., 0};

    template <typename, int... INDEX>
    struct Unpacked {
        __attribute__((no_sanitize("kernel-address"))) static void call(void* const* arguments) {
            KERNEL(*static_cast<Parameters*>(arguments[INDEX])...);
        }
    };

    static constexpr ModuleEntry entry(unsigned max_threads = 1024, unsigned = 0) {
        return {__make_integer_seq<Unpacked, int, sizeof...(Parameters)>::call, SIZES, max_threads};
    }
};

// The linker defines these.
extern "C" __attribute__((weak, visibility("hidden"))) char __start_shared_memory[],
    __stop_shared_memory[], __ehdr_start[], _end[];
extern "C" const ModuleImage emulator_image = {{__ehdr_start, _end},
                                               {__start_shared_memory, __stop_shared_memory}};
