// The course's kernel, read literally.
#include "format.cuh"

/// Two results. As 16-bit values they leave in one 32-bit store.
struct alignas(2 * sizeof(Value)) Pair {
    Value first, second;
};

/// Each thread decodes the two codes of one byte.
extern "C" __global__ void dequantize(const u8* __restrict__ packed, Scales scales, u64 count,
                                      Value* __restrict__ out) {
    const u64 index = 2 * global_thread();
    if (index >= count) return;

    const float scale = scales[index / BLOCKSIZE];
    const Pair pair = {from_float<Value>(CODE_VALUES[code_at(packed, index)] * scale),
                       from_float<Value>(CODE_VALUES[code_at(packed, index + 1)] * scale)};
    if (index + 1 < count) {
        *(Pair*)(out + index) = pair;
    } else {
        out[index] = pair.first;
    }
}
