// How the threads of a block share a tile, and how they trade values. The host defines:
//   HELD             values per thread
//   HOLDERS          the threads that hold values; any others only help with H_K
//   EXCHANGE_ROUNDS  1, 2 or 4: an exchange in more rounds needs less shared memory
#pragma once
#include "rotation.cuh"

/// Reused by each step of a kernel, with barriers between.
extern __shared__ uint4 shared[];

/// The number of set bits.
DEVICE constexpr u32 bit_count(u32 mask) { return mask ? 1 + bit_count(mask & (mask - 1)) : 0; }

/// Moves the low bits of `value` to the set bits of MASK, in their order.
template <u32 MASK>
DEVICE constexpr u32 deposit(u32 value) {
    if constexpr (MASK == 0) {
        return 0;
    } else {
        constexpr u32 LOWEST = MASK & (0 - MASK), FIELD = MASK & ~(MASK + LOWEST);
        constexpr u32 FIELD_BITS = bit_count(FIELD);
        return (value * LOWEST & FIELD) | deposit<MASK & ~FIELD>(value >> FIELD_BITS);
    }
}

/// The opposite, for constants: packs the bits of `value` that `mask` selects.
DEVICE constexpr u32 extract(u32 value, u32 mask) {
    if (mask == 0) return 0;
    return mask & 1 ? (value & 1) | extract(value >> 1, mask >> 1) << 1
                    : extract(value >> 1, mask >> 1);
}

/// A way to share a tile. Of the bits of a value's index, those in IN_REGISTERS choose one of a
/// thread's registers, the lowest five of the others choose the lane, and the rest the warp.
template <u32 IN_REGISTERS>
struct Layout {
    static_assert(bit_count(IN_REGISTERS) == bit_count(HELD - 1) && IN_REGISTERS % 4 == 3);
    static constexpr u32 REGISTER_BITS = IN_REGISTERS;
    static constexpr u32 THREAD_BITS = deposit<~IN_REGISTERS & 0xfffff>(1023);
    static constexpr u32 LANE_BITS = deposit<THREAD_BITS>(31);
    /// Whether some registers lie past the end of the tile.
    static constexpr bool OVERHANGS = HOLDERS * HELD > TILE;

    /// The index of this thread's first value.
    DEVICE u32 base() { return deposit<THREAD_BITS>(threadIdx.x); }

    /// What register `r` adds to that.
    DEVICE constexpr u32 offset(u32 r) { return deposit<IN_REGISTERS>(r); }

    /// Whether register `r` of this thread is part of the tile.
    DEVICE bool holds(u32 r) { return !OVERHANGS || base() + offset(r) < TILE; }
};

/// Where the 16-byte unit `unit` goes in shared memory. The padding makes the bits of `unit` count
/// 1, 2, 4, 1, 2, 4... among the eight 16-byte banks, so lanes that differ in any three adjacent
/// bits never conflict. Being additive over bits, it leaves each register's offset a constant.
DEVICE constexpr u32 padded(u32 unit) { return unit + (unit >> 3) + (unit >> 6) + (unit >> 9); }

/// Redistributes the tile from one layout to another.
template <typename From, typename To>
DEVICE void exchange(float (&values)[HELD]) {
    constexpr u32 LEN = 4 / EXCHANGE_ROUNDS;
    struct alignas(4 * LEN) Piece {
        float values[LEN];
    };
    Piece* const sent = (Piece*)shared + padded(From::base() / 4);
    const Piece* const received = (Piece*)shared + padded(To::base() / 4);
#pragma unroll
    for (u32 first = 0; first < 4; first += LEN) {
        // After an exchange in one round, each thread overwrites only what it has read itself.
        if (EXCHANGE_ROUNDS > 1 || ORDER > 1) __syncthreads();
#pragma unroll
        for (u32 r = 0; r < HELD; r += 4) {
            Piece piece;
#pragma unroll
            for (u32 i = 0; i < LEN; i++) piece.values[i] = values[r + first + i];
            if (From::holds(r)) sent[padded(From::offset(r) / 4)] = piece;
        }
        __syncthreads();
#pragma unroll
        for (u32 r = 0; r < HELD; r += 4) {
            const Piece piece = To::holds(r) ? received[padded(To::offset(r) / 4)] : Piece{};
#pragma unroll
            for (u32 i = 0; i < LEN; i++) values[r + first + i] = piece.values[i];
        }
    }
}
