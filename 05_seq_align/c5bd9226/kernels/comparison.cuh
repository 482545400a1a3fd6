// One read against the reference, on any diagonal. src/ranking/comparison.rs is the CPU version.
#pragma once
#include "lookup.cuh"
#include "scoring.cuh"

/// A listed mismatch is its offset in the read, and then the two bits of the reference's base.
constexpr u32 ENTRY_BITS = 12;

struct Comparison {
    Bases reference, bases;
    Read read;

    __device__ Block of_read(u64 diagonal, u32 offset) const {
        return read_at(bases, read, diagonal & REVERSE, offset);
    }
    __device__ Block of_reference(u64 diagonal, u32 offset) const {
        return bases_at(reference, (diagonal & ~REVERSE) + offset);
    }
    __device__ u32 matches_at(u64 diagonal, u32 offset) const {
        return matches(of_read(diagonal, offset), of_reference(diagonal, offset));
    }
};

/// Where a read matches on a diagonal.
struct Cover {
    /// The bases that start 8 matches.
    u32 votes;
    /// Which of 32 equal parts of the read, from its 5' end, hold the middle of those matches.
    u32 parts;
};

DEVICE Cover cover_of(const Comparison& comparison, u64 diagonal) {
    const u32 scale = (32 << 16) / comparison.read.length;
    Cover cover{0, 0};
    for (u32 offset = 0; offset < comparison.read.length; offset += 25) {
        u32 starts = comparison.matches_at(diagonal, offset);
        starts &= starts >> 1;
        starts &= starts >> 2;
        starts &= starts >> 4;
        cover.votes += __popc(starts);
        // Each run of starts has two edges.
        for (u32 edges = starts ^ starts << 1; edges != 0; edges &= edges - 1) {
            const u32 first = (offset + __ffs(edges) + 3) * scale >> 16;
            edges &= edges - 1;
            const u32 last = (offset + __ffs(edges) + 2) * scale >> 16;
            cover.parts |= first_bits(last + 1) & ~first_bits(first);
        }
    }
    if (diagonal & REVERSE) cover.parts = __brev(cover.parts);
    return cover;
}

DEVICE i32 whole_score(const Comparison& comparison, Scoring scoring, u64 diagonal) {
    i32 same = 0, known = 0;
    for (u32 offset = 0; offset < comparison.read.length; offset += 32) {
        const Block own = comparison.of_read(diagonal, offset);
        const Block other = comparison.of_reference(diagonal, offset);
        same += __popc(matches(own, other));
        known += __popc(own.known & other.known);
    }
    return same * scoring.match - (known - same) * scoring.mismatch +
           ((i32)comparison.read.length - known) * UNKNOWN_SCORE;
}

/// A set bit and then an entry for each mismatch, as in src/mismatches.rs. It is 0 if they do not
/// fit, or if the reference has an unknown base.
DEVICE u64 list_mismatches(const Comparison& comparison, u64 diagonal) {
    const u32 length = comparison.read.length;
    u64 list = 1;
    for (u32 offset = 0; offset < length; offset += 32) {
        const Block other = comparison.of_reference(diagonal, offset);
        const u32 same = matches(comparison.of_read(diagonal, offset), other);
        for (u32 rest = ~same & first_bits(length - offset); rest != 0; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, code = code_at(other, bit);
            if (code > 3 || list >> (64 - ENTRY_BITS) != 0) return 0;
            list = list << ENTRY_BITS | (offset + bit) << 2 | code;
        }
    }
    return list;
}

/// Whether a gap costs more than the diagonal loses, and its ends are too clean to cut off.
DEVICE bool is_final(const Comparison& comparison, Scoring scoring, u64 diagonal, i32 whole) {
    const u32 length = comparison.read.length;
    const i32 loss = (i32)length * scoring.match - whole;
    if (loss == 0) return true;
    const u32 clean = (loss - 1) / scoring.match;
    const i32 gap = min(scoring.deletion.cost(1), scoring.insertion.cost(1));
    if (loss > gap || clean > min(32u, length)) return false;
    const u32 ends =
        comparison.matches_at(diagonal, 0) & comparison.matches_at(diagonal, length - clean);
    return (~ends & first_bits(clean)) == 0;
}
