//! Seeds, and the entries of the index.
//!
//! The index has the seed at every `stride`th position of the reference, and a read looks up the
//! seed at each of its own. So any exact match of `length + stride - 1` bases is found.
//!
//! An entry holds, from the top: a priority of 8 bits, the seed's tag of 24, and its position over the
//! stride in 32.

use common::{Result, ensure};

use crate::bases::{Block, first_bits};
use crate::reference::Reference;

/// The most entries that a bucket keeps.
pub(crate) const BUCKET_LIMIT: u32 = 256;
/// The place of a full bucket that no seed drew.
pub(crate) const EMPTY: u64 = !0;

/// Which seeds are indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seeding {
    /// The bases of a seed.
    pub length: u32,
    /// The distance between two seeds of the reference.
    pub stride: u32,
}

/// A seed, whichever strand it was read from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seed {
    pub bucket: u32,
    /// More bits of its hash, and in the lowest whether its reverse complement was hashed.
    pub tag: u32,
}

/// The sizes of an index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub seeding: Seeding,
    pub buckets: u32,
    /// The sampled positions, those between the contigs included.
    pub slots: u32,
}

impl Seeding {
    /// Dense seeds for a small reference, and so long that about one look-up in `rarity` hits by
    /// chance.
    pub fn suited_to(reference: &Reference, rarity: u64) -> Self {
        let fitting = (32 * reference.blocks().len() as u64).div_ceil(u32::MAX.into());
        let stride = (reference.length() >> 20).clamp(1, 4).max(fitting);
        let bits = (rarity * reference.length() / stride).next_power_of_two().ilog2();
        Self { length: bits.div_ceil(2).max(15), stride: stride as u32 }
    }

    /// The shortest exact match that is sure to be found.
    pub fn sure_match(self) -> u32 {
        self.length + self.stride - 1
    }

    pub(crate) fn shape(self, reference: &Reference) -> Result<Shape> {
        let Self { length, stride } = self;
        ensure!((11..=32).contains(&length), "a seed must have 11 to 32 bases, not {length}");
        ensure!((1..=64).contains(&stride), "the stride must be 1 to 64, not {stride}");
        let slots = 32 * (reference.blocks().len() as u64 - 2) / u64::from(stride);
        ensure!(slots < u32::MAX.into(), "a stride of {stride} is too small for this reference");
        let buckets = reference.length().div_ceil(stride.into());
        Ok(Shape { seeding: self, buckets: buckets as u32, slots: slots as u32 })
    }
}

impl Shape {
    /// The seed that starts `block`, if all its bases are known.
    #[inline(always)]
    pub fn seed(self, block: Block) -> Option<Seed> {
        self.seed_of_strands(block, block.reverse_complement())
    }

    /// The same where the caller has the block's `other` strand at hand.
    #[inline(always)]
    pub fn seed_of_strands(self, block: Block, other: Block) -> Option<Seed> {
        let (mask, rest) = (first_bits(self.seeding.length), 32 - self.seeding.length);
        let forward = u64::from(block.high & mask) << 32 | u64::from(block.low & mask);
        let reverse = u64::from(other.high >> rest) << 32 | u64::from(other.low >> rest);
        let hash = mix(forward.min(reverse));
        (!block.known & mask == 0).then_some(Seed {
            bucket: ((u128::from(hash) * u128::from(self.buckets)) >> 64) as u32,
            tag: hash as u32 & 0x7f_fffe | u32::from(reverse < forward),
        })
    }
}

/// Scatters the bits of `value`.
#[inline(always)]
pub(crate) fn mix(value: u64) -> u64 {
    let value = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    value ^ value >> 32
}

/// The tag of an entry. That of an [`EMPTY`] one is no seed's.
#[inline(always)]
pub(crate) fn tag_of(entry: u64) -> u32 {
    (entry >> 32) as u32 & 0xff_ffff
}
