//! Sequences as three planes of bits, so that one word compares 32 bases.

use bytemuck::{Pod, Zeroable};
use wide::u8x16;

/// The letter of each code. Flipping a code's high bit complements it.
pub const LETTERS: [u8; 5] = *b"ACTGN";
/// The code of any other letter.
pub const UNKNOWN: u8 = 4;

/// 32 bases, the first in the lowest bit. All zeros is 32 unknown bases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    /// The low bit of each code.
    pub low: u32,
    /// The high bit.
    pub high: u32,
    /// Which bases are A, C, G or T.
    pub known: u32,
}

impl Block {
    /// Packs 32 letters of either case. U counts as T.
    #[inline(always)]
    fn pack(letters: &[u8; 32]) -> Self {
        let mut block = Self::default();
        for (shift, half) in (0..).step_by(16).zip(letters.as_chunks::<16>().0) {
            let upper = u8x16::new(*half) & u8x16::splat(!0x20);
            let known = are_plain(upper) | upper.simd_eq(u8x16::splat(b'U'));
            // Bits 1 and 2 of these letters are their codes. Doubling moves them to the top.
            let times_32 = (0..5).fold(upper & known, |bits, _| bits + bits);
            block.high |= times_32.to_bitmask() << shift;
            block.low |= (times_32 + times_32).to_bitmask() << shift;
            block.known |= known.to_bitmask() << shift;
        }
        block
    }

    /// Packs the letters from `offset` on, up to 32 of them.
    #[inline(always)]
    pub(crate) fn pack_from(letters: &[u8], offset: usize) -> Self {
        if let Some(next) = letters[offset..].first_chunk() {
            return Self::pack(next);
        }
        let count = letters.len() - offset;
        // The last 32 are quicker to take than fewer.
        let Self { low, high, known } =
            Self::pack(&letters.last_chunk().copied().unwrap_or_else(|| {
                let mut padded = [0; 32];
                padded[32 - count..].copy_from_slice(&letters[offset..]);
                padded
            }));
        let rest = 32 - count;
        Self { low: low >> rest, high: high >> rest, known: known >> rest }
    }

    /// The 32 bases from `position` on, which must be a block short of the end of `blocks`.
    #[inline(always)]
    pub fn at(blocks: &[Self], position: u64) -> Self {
        let index = (position / 32) as usize;
        let (first, second) = (blocks[index], blocks[index + 1]);
        let join = |a: u32, b: u32| ((u64::from(b) << 32 | u64::from(a)) >> (position % 32)) as u32;
        Self {
            low: join(first.low, second.low),
            high: join(first.high, second.high),
            known: join(first.known, second.known),
        }
    }

    /// The other strand.
    #[inline(always)]
    pub fn reverse_complement(self) -> Self {
        Self {
            low: self.low.reverse_bits(),
            high: (!self.high).reverse_bits(),
            known: self.known.reverse_bits(),
        }
    }

    /// The places where both blocks have the same known base.
    #[inline(always)]
    pub fn matches(self, other: Self) -> u32 {
        !((self.low ^ other.low) | (self.high ^ other.high)) & self.known & other.known
    }

    /// The code of one base.
    #[inline(always)]
    pub fn code(self, bit: u32) -> u8 {
        let code = (self.low >> bit & 1) | (self.high >> bit & 1) << 1;
        if self.known >> bit & 1 == 1 { code as u8 } else { UNKNOWN }
    }

    /// The bases of both, which must not both know the same place.
    pub(crate) fn merged(self, other: Self) -> Self {
        Self {
            low: self.low | other.low,
            high: self.high | other.high,
            known: self.known | other.known,
        }
    }
}

/// Which of 16 letters in upper case are A, C, G or T.
#[inline(always)]
pub(crate) fn are_plain(upper: u8x16) -> u8x16 {
    let is = |letter| upper.simd_eq(u8x16::splat(letter));
    is(b'A') | is(b'C') | is(b'G') | is(b'T')
}

/// A word whose first `count` bits are set.
#[inline(always)]
pub(crate) fn first_bits(count: u32) -> u32 {
    ((1u64 << count.min(32)) - 1) as u32
}

/// The places of the set bits, from the lowest.
pub(crate) fn set_bits(mut word: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}

/// `letter` as SAM spells it, if it stands for a base or a choice of bases.
pub(crate) fn spelled(letter: u8) -> Option<u8> {
    match letter.to_ascii_uppercase() {
        b'U' => Some(b'T'),
        b'X' | b'.' => Some(b'N'),
        upper => b"ACGTNRYSWKMBDHV".contains(&upper).then_some(upper),
    }
}

/// The complement of a letter that is [`spelled`].
pub(crate) fn complement(letter: u8) -> u8 {
    let place = b"ACGTRYKMBVDH".iter().position(|&known| known == letter);
    place.map_or(letter, |place| b"TGCAYRMKVBHD"[place])
}

/// What is wrong with a letter that cannot be [`spelled`].
pub(crate) fn no_base(letter: u8) -> String {
    format!("'{}' is no DNA base or IUPAC code", letter.escape_ascii())
}
