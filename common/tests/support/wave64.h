// With intrinsics.h, all that the portable kernels need from a compiler, supplied for an AMD GPU
// with 64 lanes and no SDK. The `clang_` tests compile them with it. A port to another maker's GPU
// must offer the same. There is no shuffle of 64 bits and no ballot.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...) BOUNDS(__VA_ARGS__, 0)
#define BOUNDS(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define BUILT_IN static __device__ inline
#define ATOMIC_BUILT_IN BUILT_IN
#define CHECK_ATOMIC(address)

#include "intrinsics.h"

// A thread's place.
#define AXES(what)                                                           \
    make_uint3(__builtin_amdgcn_##what##_x(), __builtin_amdgcn_##what##_y(), \
               __builtin_amdgcn_##what##_z())
#define threadIdx AXES(workitem_id)
#define blockIdx AXES(workgroup_id)
#define blockDim AXES(workgroup_size)
#define gridDim make_uint3(__builtin_amdgcn_grid_size_x() / blockDim.x, 1, 1)

// Barriers and shuffles.
BUILT_IN void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
BUILT_IN void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

BUILT_IN int __syncthreads_or(int holds) {
    __shared__ int any;
    if (threadIdx.x == 0) any = 0;
    __syncthreads();
    if (holds) any = 1;
    __syncthreads();
    const int result = any;
    __syncthreads();
    return result;
}

template <typename T>
BUILT_IN T __shfl_sync(unsigned, T value, unsigned lane, unsigned width) {
    static_assert(sizeof(T) == 4, "only 32 bits can be shuffled");
    const unsigned source = threadIdx.x % 64 / width * width + lane % width;
    return intrinsics::bits_as<T>(
        __builtin_amdgcn_ds_bpermute(4 * source, intrinsics::bits_as<int>(value)));
}

template <typename T>
BUILT_IN T __shfl_xor_sync(unsigned lanes, T value, unsigned mask, unsigned width) {
    return __shfl_sync(lanes, value, threadIdx.x ^ mask, width);
}
