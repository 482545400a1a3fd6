// The driver's streams, events and graphs, and the work that goes on them. Work is put off until
// somebody waits for it, so a missing wait shows as poison or as a freed buffer.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "driver.h"

namespace {

using Work = std::function<Status()>;
using Graph = std::vector<Work>;
using Clock = std::chrono::steady_clock;

struct Stream {
    std::deque<Work> queue;
    /// The first fault since the last wait.
    Status fault = SUCCESS;
    /// Where work goes during a capture.
    Graph* capture = nullptr;

    Status add(Work work) {
        capture ? capture->push_back(std::move(work)) : queue.push_back(std::move(work));
        return SUCCESS;
    }

    /// Does the work that is queued, or only until `is_done`.
    Status run(const bool& is_done = false) {
        while (!queue.empty() && !is_done) {
            const Work work = std::move(queue.front());
            queue.pop_front();
            const Status status = work();
            if (fault == SUCCESS) fault = status;
        }
        return std::exchange(fault, SUCCESS);
    }
};

/// One recording of an event.
struct Mark {
    Stream* stream;
    bool is_reached = false;
    Clock::time_point time;
};
using Event = std::shared_ptr<Mark>;

Status reach(const Event& mark) {
    return mark && !mark->is_reached ? mark->stream->run(mark->is_reached) : SUCCESS;
}

/// The first is the default stream. None is ever removed, since its work may outlive its handle.
std::list<Stream> streams(1);
/// The bytes of each pinned allocation.
std::map<const char*, size_t> pinned;

Stream& stream_of(Stream* handle) {
    return reinterpret_cast<uintptr_t>(handle) > 2 ? *handle : streams.front();
}

Status run_all() {
    Status first = SUCCESS;
    for (Stream& stream : streams) {
        const Status status = stream.run();
        if (first == SUCCESS) first = status;
    }
    return first;
}

bool is_pinned(const char* address) {
    auto after = pinned.upper_bound(address);
    return after != pinned.begin() && address < std::prev(after)->first + std::prev(after)->second;
}

/// `work` on those bytes of the card, which must still be allocated when its turn comes.
Work on_device(const char* address, size_t bytes, std::function<void()> work) {
    return [=] {
        if (bytes > 0 && !is_allocated(address, bytes)) return ILLEGAL_ADDRESS;
        work();
        return SUCCESS;
    };
}

Status check_limits(const Kernel& kernel, Dim3 grid, Dim3 block, size_t shared) {
    const size_t threads = size_t{block.x} * block.y * block.z;
    size_t parameter_bytes = 0;
    for (const size_t* size = kernel.entry->sizes; *size; size++) parameter_bytes += *size;
    const bool is_grid_valid = grid.x - 1 < INT32_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535;
    if (is_grid_valid && threads - 1 < kernel.entry->max_threads && shared == 0 &&
        parameter_bytes <= 4096) {
        return SUCCESS;
    }
    fprintf(stderr,
            "emulator: %s cannot have (%u, %u, %u) blocks of %zu threads, %zu dynamic shared bytes "
            "and %zu of parameters\n",
            kernel.name.c_str(), grid.x, grid.y, grid.z, threads, shared, parameter_bytes);
    return LAUNCH_OUT_OF_RESOURCES;
}

}  // namespace

ENTRY(cuStreamCreate, Stream** stream, unsigned) { return give(stream, &streams.emplace_back()); }
ENTRY(cuStreamDestroy_v2, Stream*) { return SUCCESS; }
ENTRY(cuCtxSynchronize) { return run_all(); }

ENTRY(cuStreamSynchronize, Stream* stream) {
    return stream_of(stream).capture ? FORBIDDEN_IN_CAPTURE : stream_of(stream).run();
}

ENTRY(cuEventCreate, Event** event, unsigned) { return give(event, new Event); }
ENTRY(cuEventSynchronize, Event* event) { return reach(*event); }

ENTRY(cuEventDestroy_v2, Event* event) {
    delete event;
    return SUCCESS;
}

ENTRY(cuEventRecord, Event* event, Stream* stream) {
    *event = std::make_shared<Mark>(Mark{&stream_of(stream)});
    return stream_of(stream).add([mark = *event] {
        mark->is_reached = true, mark->time = Clock::now();
        return SUCCESS;
    });
}

ENTRY(cuStreamWaitEvent, Stream* stream, Event* event, unsigned) {
    if (stream_of(stream).capture) return FORBIDDEN_IN_CAPTURE;
    return stream_of(stream).add([mark = *event] { return reach(mark); });
}

ENTRY(cuEventElapsedTime, float* ms, Event* start, Event* end) {
    return give(ms,
                std::chrono::duration<float, std::milli>((*end)->time - (*start)->time).count());
}

ENTRY(cuStreamBeginCapture_v2, Stream* stream, int) {
    return give(&stream_of(stream).capture, new Graph);
}
ENTRY(cuStreamEndCapture, Stream* stream, Graph** graph) {
    return give(graph, std::exchange(stream_of(stream).capture, nullptr));
}
ENTRY(cuStreamIsCapturing, Stream* stream, int* status) {
    return give(status, stream_of(stream).capture != nullptr);
}
ENTRY(cuGraphInstantiateWithFlags, Graph** runnable, Graph* graph, uint64_t) {
    return give(runnable, graph);
}
ENTRY(cuGraphExecDestroy, Graph*) { return SUCCESS; }

ENTRY(cuGraphDestroy, Graph* graph) {
    delete graph;
    return SUCCESS;
}

ENTRY(cuGraphLaunch, Graph* graph, Stream* stream) {
    for (const Work& work : *graph) stream_of(stream).add(work);
    return SUCCESS;
}

ENTRY(cuMemAllocAsync, char** address, size_t bytes, Stream* stream) {
    if (stream_of(stream).capture) return FORBIDDEN_IN_CAPTURE;
    *address = bytes > 0 ? allocate(bytes) : nullptr;
    if (!*address && bytes > 0) {
        // Frees that nobody has waited for may hold all the slots.
        if (const Status status = run_all()) return status;
        *address = allocate(bytes);
    }
    return *address || bytes == 0 ? SUCCESS : OUT_OF_MEMORY;
}

ENTRY(cuMemFreeAsync, char* address, Stream* stream) {
    if (!address) return SUCCESS;
    discount(address);
    return stream_of(stream).add(on_device(address, 1, [=] { release(address); }));
}

ENTRY(cuMemHostAlloc, char** address, size_t bytes, unsigned) {
    pinned[*address = static_cast<char*>(aligned_alloc(4096, bytes + 4096 - bytes % 4096))] = bytes;
    return SUCCESS;
}

ENTRY(cuMemFreeHost, char* address) {
    const Status status = run_all();
    pinned.erase(address);
    free(address);
    return status;
}

ENTRY(cuMemsetD8Async, char* to, uint8_t value, size_t bytes, Stream* stream) {
    return stream_of(stream).add(on_device(to, bytes, [=] { memset(to, value, bytes); }));
}

ENTRY(cuMemcpyHtoDAsync_v2, char* to, const char* from, size_t bytes, Stream* stream) {
    // Pageable memory is read at once, and pinned memory when the copy's turn comes.
    const auto staged = is_pinned(from) ? nullptr : std::make_shared<std::string>(from, bytes);
    return stream_of(stream).add(
        on_device(to, bytes, [=] { memcpy(to, staged ? staged->data() : from, bytes); }));
}

ENTRY(cuMemcpyDtoHAsync_v2, char* to, const char* from, size_t bytes, Stream* stream) {
    stream_of(stream).add(on_device(from, bytes, [=] { memcpy(to, from, bytes); }));
    return is_pinned(to) ? SUCCESS : stream_of(stream).run();
}

ENTRY(cuLaunchKernel, const Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream,
      void** arguments, void**) {
    const Dim3 grid{grid_x, grid_y, grid_z}, block{block_x, block_y, block_z};
    if (const Status status = check_limits(*kernel, grid, block, shared_bytes)) return status;
    std::vector<std::vector<char>> values;
    for (const size_t* size = kernel->entry->sizes; *size; size++) {
        const char* value = static_cast<char*>(arguments[values.size()]);
        values.emplace_back(value, value + *size);
    }
    return stream_of(stream).add([=]() mutable {
        std::vector<void*> pointers;
        for (std::vector<char>& value : values) pointers.push_back(value.data());
        return run_grid(*kernel, grid, block, pointers.data());
    });
}
