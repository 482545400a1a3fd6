// Sequences as three planes of bits, as in src/bases.rs. One word compares 32 bases.
#pragma once
#include "prelude.cuh"

/// 32 bases, the first in the lowest bit. `low + 2 * high` is 0 to 3 for A, C, T and G.
struct Block {
    u32 low, high, known;
};

/// A sequence that is padded with unknown bases at both ends.
struct Bases {
    const Block* blocks;
    u64 count;
};

/// Where a read lies among the bases of its batch.
struct Read {
    u32 start, length;
};

/// A word whose first `count` bits are set.
DEVICE u32 first_bits(u32 count) { return count >= 32 ? ~0u : (1u << count) - 1; }

/// The 32 bases from `position` on. Any position is safe to ask for.
DEVICE Block bases_at(Bases bases, u64 position) {
    const u64 index = min(position / 32, bases.count - 2);
    const Block first = bases.blocks[index], second = bases.blocks[index + 1];
    const u32 shift = position % 32;
    return Block{__funnelshift_r(first.low, second.low, shift),
                 __funnelshift_r(first.high, second.high, shift),
                 __funnelshift_r(first.known, second.known, shift)};
}

/// The 32 bases from `offset` on, of a read or of its reverse complement.
DEVICE Block read_at(Bases bases, Read read, bool is_reverse, u32 offset) {
    const Block block =
        bases_at(bases, read.start + (is_reverse ? read.length - 32 - offset : offset));
    if (!is_reverse) return block;
    return Block{__brev(block.low), __brev(~block.high), __brev(block.known)};
}

/// The places where both blocks have the same known base.
DEVICE u32 matches(Block a, Block b) {
    return ~((a.low ^ b.low) | (a.high ^ b.high)) & a.known & b.known;
}

/// The code of one base of a block, or 4 if it is unknown.
DEVICE u32 code_at(Block block, u32 bit) {
    return block.known >> bit & 1 ? (block.low >> bit & 1) + 2 * (block.high >> bit & 1) : 4;
}
