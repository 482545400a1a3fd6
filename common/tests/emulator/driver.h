// What the driver's entry points share.
#pragma once
#include <mutex>

#include "emulator.h"

inline std::mutex driver_lock;

/// Gives `Locked<f>::call`, which is `f` under the driver's lock.
template <auto BODY>
struct Locked;

template <typename... Parameters, Status (*BODY)(Parameters...)>
struct Locked<BODY> {
    static Status call(Parameters... arguments) {
        const std::lock_guard<std::mutex> held(driver_lock);
        return BODY(arguments...);
    }
};

/// Starts the definition of an entry point. The exported name resolves to its locked form.
#define ENTRY(name, ...)                                                            \
    static Status name##_body(__VA_ARGS__);                                         \
    extern "C" void* name##_resolver() { return (void*)Locked<name##_body>::call; } \
    extern "C" Status name(__VA_ARGS__) __attribute__((ifunc(#name "_resolver")));  \
    static Status name##_body(__VA_ARGS__)

/// Hands back a result.
template <typename T, typename Value>
Status give(T* result, Value value) {
    *result = value;
    return SUCCESS;
}
