// Seeds and the entries of the index, as in src/seeds.rs.
#pragma once
#include "bases.cuh"

/// The most entries that a bucket keeps.
constexpr u32 BUCKET_LIMIT = 256;

/// The index has the `length` bases from every `stride`th position of the reference.
struct Seeding {
    u32 length, stride, buckets;
};

/// A seed, whichever strand it was read from.
struct Seed {
    u32 bucket;
    /// More bits of its hash, and in the lowest whether its reverse complement was hashed.
    u32 tag;
};

/// Scatters the bits of `value`.
DEVICE u64 mix(u64 value) {
    value *= 0x9e3779b97f4a7c15ull;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93ull;
    return value ^ value >> 32;
}

/// Whether a seed starts `block`: all its bases must be known.
DEVICE bool has_seed(Seeding seeding, Block block) {
    return (~block.known & first_bits(seeding.length)) == 0;
}

/// The seed that starts `block`.
DEVICE Seed seed_of(Seeding seeding, Block block) {
    const u32 mask = first_bits(seeding.length), rest = 32 - seeding.length;
    const u64 forward = (u64)(block.high & mask) << 32 | (block.low & mask);
    const u64 reverse = (u64)(__brev(~block.high) >> rest) << 32 | __brev(block.low) >> rest;
    const u64 hash = mix(min(forward, reverse));
    return Seed{(u32)__umul64hi(hash, seeding.buckets),
                ((u32)hash & 0x7ffffe) | (reverse < forward)};
}

/// The tag of an entry. That of an empty one, which is all ones, is no seed's.
DEVICE u32 tag_of(u64 entry) { return entry >> 32 & 0xffffff; }
