// The first level of quantisation, written plainly.
#include "encode.cuh"

/// Each thread quantises one block.
extern "C" __global__ void quantize(const Value* __restrict__ values, u64 count,
                                    u8* __restrict__ packed, float* __restrict__ absmax) {
    quantize_block(values, count, global_thread(), packed, absmax);
}
