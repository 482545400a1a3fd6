// Device memory, and the check of each access. Kernels are compiled with clang's address sanitizer
// as calls, but without its library: the calls come here.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "emulator.h"

namespace {

/// Each allocation has a slot of addresses to itself, so an address tells whose it is.
constexpr size_t SLOT_BYTES = size_t{1} << 32, SLOTS = 4096, ARENA_BYTES = SLOTS * SLOT_BYTES;
/// Allocations are aligned to this, as CUDA's are, and no better.
constexpr size_t ALIGNMENT = 256;
/// A NaN in every float type.
constexpr char POISON[] = "\xf5\x7f";

char* map_slots(char* at, size_t bytes, int protection) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    return static_cast<char*>(mmap(at, bytes, protection, flags, -1, 0));
}

char* const arena = map_slots(nullptr, ARENA_BYTES, PROT_NONE);
/// 0 for a free slot.
size_t lengths[SLOTS];
size_t next_slot, used_bytes;

size_t slot_of(const char* address) {
    return (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena)) / SLOT_BYTES;
}

void poison(char* start, size_t bytes) {
    for (size_t at = 0; at < bytes; at++) start[at] = POISON[at % 2];
}

enum Access { READ, WRITE, ATOMIC, ACCESSES };
constexpr int NOBODY = -1, SEVERAL = -2;

/// Who has touched a byte of shared memory in each way since the last barrier.
struct Users {
    uint64_t interval;
    int threads[ACCESSES];
};

const ModuleImage* image;
std::vector<Users> users;
uint64_t interval = 1;

bool holds(ModuleExtent extent, const char* address, size_t bytes) {
    return address >= extent.start && address + bytes <= extent.end;
}

void check_race(size_t offset, Access access) {
    Users& own = users[offset];
    if (own.interval != interval) own = {interval, {NOBODY, NOBODY, NOBODY}};
    const int thread = running_thread();
    for (Access earlier : {READ, WRITE, ATOMIC}) {
        const bool is_other = own.threads[earlier] != NOBODY && own.threads[earlier] != thread;
        if (is_other && (earlier != access || access == WRITE)) {
            fail(SHARED_MEMORY_RACE, "another thread has used byte " + std::to_string(offset) +
                                         " of shared memory since the last barrier");
        }
    }
    const bool is_first = own.threads[access] == NOBODY || own.threads[access] == thread;
    own.threads[access] = is_first ? thread : SEVERAL;
}

inline void check(const void* pointer, size_t bytes, Access access) {
    const char* address = static_cast<const char*>(pointer);
    if (is_allocated(address, bytes) || is_on_stack(address)) return;
    if (holds(image->shared, address, bytes)) {
        for (size_t at = 0; at < bytes; at++)
            check_race(address + at - image->shared.start, access);
    } else if (bytes > 0 && (access != READ || !holds(image->whole, address, bytes))) {
        fail(ILLEGAL_ADDRESS, std::string(access == READ ? "reads " : "writes ") +
                                  std::to_string(bytes) + " bytes outside every allocation");
    }
}

}  // namespace

size_t free_bytes() { return (setting("EMULATED_MEMORY_MIB") << 20) - used_bytes; }

char* allocate(size_t bytes) {
    if (bytes > free_bytes() || bytes > SLOT_BYTES - ALIGNMENT) return nullptr;
    // Slots are taken in turn, so a stale address stays invalid for long.
    for (size_t tried = 0; tried < SLOTS; tried++) {
        const size_t slot = next_slot++ % SLOTS;
        if (lengths[slot] > 0) continue;
        char* start =
            map_slots(arena + slot * SLOT_BYTES, ALIGNMENT + bytes, PROT_READ | PROT_WRITE);
        if (start == MAP_FAILED) return nullptr;
        used_bytes += lengths[slot] = bytes;
        poison(start + ALIGNMENT, bytes);
        return start + ALIGNMENT;
    }
    return nullptr;
}

void discount(const char* start) { used_bytes -= lengths[slot_of(start)]; }

void release(char* start) {
    size_t& length = lengths[slot_of(start)];
    map_slots(start - ALIGNMENT, ALIGNMENT + length, PROT_NONE);
    length = 0;
}

bool is_allocated(const char* address, size_t bytes) {
    const size_t slot = slot_of(address);
    if (slot >= SLOTS) return false;
    const size_t offset = address - (arena + slot * SLOT_BYTES + ALIGNMENT);
    return offset < lengths[slot] && bytes <= lengths[slot] - offset;
}

void begin_block(const ModuleImage& own) {
    image = &own;
    const size_t bytes = own.shared.end - own.shared.start;
    poison(own.shared.start, bytes);
    users.resize(std::max(users.size(), bytes));
    pass_barrier();
}

void pass_barrier() { interval++; }

extern "C" {

#define CHECKS(BYTES)                                                             \
    void __asan_load##BYTES##_noabort(const void* at) { check(at, BYTES, READ); } \
    void __asan_store##BYTES##_noabort(const void* at) { check(at, BYTES, WRITE); }
CHECKS(1)
CHECKS(2)
CHECKS(4)
CHECKS(8)
CHECKS(16)
void __asan_loadN_noabort(const void* at, size_t bytes) { check(at, bytes, READ); }
void __asan_storeN_noabort(const void* at, size_t bytes) { check(at, bytes, WRITE); }
void __asan_handle_no_return() {}

void* __asan_memmove(void* to, const void* from, size_t bytes) {
    check(from, bytes, READ);
    check(to, bytes, WRITE);
    return memmove(to, from, bytes);
}

void* __asan_memcpy(void* to, const void* from, size_t bytes) {
    return __asan_memmove(to, from, bytes);
}

void* __asan_memset(void* to, int value, size_t bytes) {
    check(to, bytes, WRITE);
    return memset(to, value, bytes);
}

void emulator_atomic(const void* address, size_t bytes) { check(address, bytes, ATOMIC); }
}
