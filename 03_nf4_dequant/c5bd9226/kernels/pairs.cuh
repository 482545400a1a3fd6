// Turning a byte of codes into two 16-bit values for Tensor Cores, with one look-up.
#pragma once
#include "format.cuh"
#include "ptx.cuh"

/// The table holds the code values times this, and a sum is divided by it. With it all of FP4's are
/// exact in 16 bits, and NF4's round with half the error that a decoded weight has. NF4's
/// gains are the best in [1, 2) for normally distributed weights.
template <typename T>
constexpr float NF4_GAIN = 1.436767578125f;
template <>
constexpr float NF4_GAIN<f16> = 1.3662109375f;
constexpr float GAIN = FP4 ? 3.0f : NF4_GAIN<Value>;

/// The two code values of each byte, once per bank so that look-ups never conflict.
struct PairTable {
    alignas(16) u32 pairs[256][32];

    /// All `THREADS` of the block must call.
    template <u32 THREADS>
    __device__ void fill() {
        const float value = GAIN * CODE_VALUES[threadIdx.x % 16];
#pragma unroll
        for (u32 i = threadIdx.x; i < 256 * 8; i += THREADS) {
            const u32 byte = i / 8;
            const u32 pair = pack_pair<Value>(shuffle(value, byte >> 4), shuffle(value, byte));
            ((uint4*)pairs)[i] = uint4{pair, pair, pair, pair};
        }
    }

    /// This lane's copy of the values of one byte of `word`.
    __device__ u32 look_up(u32 word, u32 byte) const {
        // One dot product picks the byte, multiplies it by the table's pitch and adds the bank.
        const u32 own_bank = shared_address(pairs) + threadIdx.x % 32 * 4;
        return __float_as_uint(shared_float(__dp4a(word, 128u << 8 * byte, own_bank)));
    }
};
