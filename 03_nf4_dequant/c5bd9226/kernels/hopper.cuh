// Inline PTX that needs sm_90a: clusters of blocks, the Tensor Memory Accelerator (TMA), and
// products by warpgroups.
#pragma once
#include "ptx.cuh"

/// A barrier for all threads of the cluster.
DEVICE void sync_cluster() {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

/// The 16 bytes at the place of `own` in the shared memory of the cluster's block `rank`.
DEVICE float4 load_from_block(const float* own, u32 rank) {
    float4 values;
    asm volatile(
        "{ .reg .u32 at; mapa.shared::cluster.u32 at, %4, %5;"
        " ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [at]; }"
        : "=f"(values.x), "=f"(values.y), "=f"(values.z), "=f"(values.w)
        : "r"(shared_address(own)), "r"(rank)
        : "memory");
    return values;
}

/// TMA's description of a matrix, which the driver makes.
struct alignas(64) TensorMap {
    u64 opaque[16];
};

/// Asks for the description to be brought into TMA's cache.
DEVICE void prefetch_map(const TensorMap& map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// A barrier in shared memory. A phase ends after so many `arrivals`, and the bytes that they
/// announce.
DEVICE void make_barrier(u64& barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals)
                 : "memory");
}

/// Lets TMA see new barriers.
DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/// Counts as one arrival.
DEVICE void arrive(u64& barrier) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

/// The same, and announces copies of so many `bytes`.
DEVICE void arrive_with_bytes(u64& barrier, u32 bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)),
        "r"(bytes)
        : "memory");
}

/// Waits for the end of `phase`, counted from 0, which must be the present one or the last.
DEVICE void wait_for_phase(u64& barrier, u32 phase) {
    asm volatile(
        "{ .reg .pred is_over; again: mbarrier.try_wait.parity.shared.b64 is_over, [%0], %1;"
        " @!is_over bra again; }" ::"r"(shared_address(&barrier)),
        "r"(phase % 2)
        : "memory");
}

/// Starts a copy of the map's box from `col` and `row` on, whose bytes count at `barrier`.
DEVICE void copy_box(void* to, const TensorMap& map, u32 col, u32 row, u64& barrier) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)),
        "l"(&map), "r"(col), "r"(row), "r"(shared_address(&barrier))
        : "memory");
}

/// Describes rows of 64 16-bit values in shared memory, 1024-byte aligned, in which the 16-byte
/// chunk c of row r lies at place c ^ r % 8. Adding 2 moves on by 16 values.
DEVICE u64 swizzled_operand(const uint4* rows) {
    constexpr u64 SWIZZLE_128 = 1ull << 62, EIGHT_ROWS = 64ull << 32;
    return SWIZZLE_128 | EIGHT_ROWS | shared_address(rows) % (1 << 18) / 16;
}

/// Orders earlier writes to registers before the products that follow.
DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

/// Makes a group of the products that were started since the last call.
DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for them, after which `sums` may be read.
template <u32 COUNT>
DEVICE void wait_for_products(float (&sums)[COUNT]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

#define TEXT(word) #word
#define NAME_OF(type) TEXT(type)
#define PLACES_4 "%6, %7, %8, %9"
#define PLACES_8 PLACES_4 ", %10, %11, %12, %13"
#define PLACES_16 PLACES_8 ", %14, %15, %16, %17, %18, %19, %20, %21"
#define PLACES_32 \
    PLACES_16 ", %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37"
#define PLACES_64                                                                      \
    PLACES_32                                                                          \
    ", %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53" \
    ", %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69"
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_8(i) SUMS_4(i), SUMS_4(i + 4)
#define SUMS_16(i) SUMS_8(i), SUMS_8(i + 8)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)

/// Starts sums (64 x N) = a (64 x 16) * b (16 x N), plus their old values if `adds`. Four warps
/// take 16 rows each, laid out as for N / 8 calls of `mma_16x8x16`. The inputs are listed as
/// outputs so that their numbers do not depend on N.
#define DEFINE_PRODUCT(N, COUNT)                                                                 \
    DEVICE void start_product(float (&sums)[COUNT], uint4 a, u64 b, u32 adds) {                  \
        asm volatile(                                                                            \
            "{ .reg .pred adds; setp.ne.u32 adds, %5, 0;"                                        \
            " wgmma.mma_async.sync.aligned.m64n" #N                                              \
            "k16.f32." NAME_OF(Value) "." NAME_OF(Value) " {" PLACES_##COUNT                     \
            "}, {%0, %1, %2, %3}, %4, adds, 1, 1, 0; }"                                          \
            : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w), "+l"(b), "+r"(adds), SUMS_##COUNT(0)); \
    }
DEFINE_PRODUCT(8, 4)
DEFINE_PRODUCT(16, 8)
DEFINE_PRODUCT(32, 16)
DEFINE_PRODUCT(64, 32)
DEFINE_PRODUCT(128, 64)
