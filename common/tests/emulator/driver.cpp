// The emulated card, its context and its modules.
#include "driver.h"

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

size_t setting(const char* name) { return std::stoull(getenv(name)); }

namespace {

int the_context, the_pool;

/// By their numbers in `CUdevice_attribute`.
enum Attribute {
    WARP_SIZE = 10,
    MULTIPROCESSORS = 16,
    HAS_WATCHDOG = 17,
    L2_BYTES = 38,
    MAJOR = 75,
    MINOR = 76,
    MOST_SHARED_BYTES = 97,
    HAS_POOLS = 115,
};

const std::map<Status, const char*> DESCRIPTIONS = {
    {INVALID_VALUE, "invalid argument"},
    {OUT_OF_MEMORY, "out of memory"},
    {INVALID_IMAGE, "the image is not the emulator's"},
    {NOT_FOUND, "there is no such kernel"},
    {ILLEGAL_ADDRESS, "an access is out of bounds or misaligned"},
    {LAUNCH_OUT_OF_RESOURCES, "the launch is past the limits"},
    {SHARED_MEMORY_RACE, "threads race in shared memory"},
    {DIVERGENCE, "a barrier or a shuffle is divergent"},
    {FORBIDDEN_IN_CAPTURE, "a graph cannot capture an allocation or a wait"},
};

}  // namespace

ENTRY(cuInit, unsigned) { return SUCCESS; }
ENTRY(cuDriverGetVersion, int* version) { return give(version, 12000); }
ENTRY(cuGetErrorString, Status status, const char** text) {
    return give(text, DESCRIPTIONS.at(status));
}
ENTRY(cuGetErrorName, Status status, const char** text) {
    return give(text, DESCRIPTIONS.at(status));
}

ENTRY(cuDeviceGetCount, int* count) { return give(count, 1); }
ENTRY(cuDeviceGet, int* device, int ordinal) {
    return ordinal == 0 ? give(device, 0) : INVALID_VALUE;
}

ENTRY(cuDeviceGetName, char* name, int bytes, int) {
    snprintf(name, bytes, "Emulator with %zu lanes", setting("EMULATED_WARP_SIZE"));
    return SUCCESS;
}

ENTRY(cuDeviceGetAttribute, int* value, Attribute attribute, int) {
    const size_t capability = setting("EMULATED_CAPABILITY");
    const std::map<Attribute, size_t> values = {
        {WARP_SIZE, setting("EMULATED_WARP_SIZE")},
        {MULTIPROCESSORS, 2},
        {HAS_WATCHDOG, 1},
        {L2_BYTES, 1 << 10},
        {MAJOR, capability / 10},
        {MINOR, capability % 10},
        {MOST_SHARED_BYTES, 48 << 10},
        {HAS_POOLS, 1},
    };
    return values.count(attribute) ? give(value, values.at(attribute)) : INVALID_VALUE;
}

ENTRY(cuDevicePrimaryCtxRetain, int** context, int) { return give(context, &the_context); }
ENTRY(cuDevicePrimaryCtxRelease_v2, int) { return SUCCESS; }
ENTRY(cuCtxGetCurrent, int** context) { return give(context, &the_context); }
ENTRY(cuCtxSetCurrent, int*) { return SUCCESS; }
ENTRY(cuDeviceGetDefaultMemPool, int** pool, int) { return give(pool, &the_pool); }
ENTRY(cuMemPoolGetAttribute, int*, int, void*) { return SUCCESS; }
ENTRY(cuMemPoolSetAttribute, int*, int, void*) { return SUCCESS; }

ENTRY(cuMemGetInfo_v2, size_t* free, size_t* total) {
    *free = free_bytes();
    return give(total, setting("EMULATED_MEMORY_MIB") << 20);
}

/// An image is a shared library, whose section headers come last.
ENTRY(cuModuleLoadData, void** module, const Elf64_Ehdr* image) {
    static unsigned count;
    const auto path = std::filesystem::temp_directory_path() /
                      ("emulated-" + std::to_string(getpid()) + "-" + std::to_string(count++));
    const size_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
    std::ofstream(path).write(reinterpret_cast<const char*>(image), bytes);
    *module = dlopen(path.c_str(), RTLD_NOW);
    std::filesystem::remove(path);
    if (!*module) fprintf(stderr, "emulator: %s\n", dlerror());
    return *module ? SUCCESS : INVALID_IMAGE;
}

/// It stays loaded, as work that was put off may still need it.
ENTRY(cuModuleUnload, void*) { return SUCCESS; }

ENTRY(cuModuleGetFunction, const Kernel** function, void* module, const char* name) {
    static std::map<const ModuleEntry*, Kernel> kernels;
    const auto* entry =
        static_cast<ModuleEntry*>(dlsym(module, (std::string("entry_") + name).c_str()));
    if (!entry) return NOT_FOUND;
    const Kernel kernel{name, entry, static_cast<ModuleImage*>(dlsym(module, "emulator_image"))};
    return give(function, &kernels.emplace(entry, kernel).first->second);
}

// The only attribute in use is the limit on dynamic shared memory. Portable kernels have none.
ENTRY(cuFuncGetAttribute, int* value, int, const Kernel*) { return give(value, 0); }
ENTRY(cuFuncSetAttribute, const Kernel*, int, int bytes) {
    return bytes == 0 ? SUCCESS : INVALID_VALUE;
}
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const Kernel*, int, size_t,
      unsigned) {
    return give(blocks, 2);
}
