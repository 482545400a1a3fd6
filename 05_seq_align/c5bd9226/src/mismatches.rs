//! The few mismatches of a read on a diagonal, in one word. An engine lists them while it has the
//! bases at hand, which spares the host a visit to the reference for most reads.

use bytemuck::{Pod, Zeroable};

use crate::bases::UNKNOWN;
use crate::reads::MAX_READ_LENGTH;

/// An entry is an offset in the read, and then the two bits of the reference's base there.
const ENTRY_BITS: u32 = MAX_READ_LENGTH.ilog2() + 2;

/// A set bit and then up to five entries; or, by default, zero for no list.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Mismatches(u64);

impl Mismatches {
    /// Those of a read that has none.
    pub const EMPTY: Self = Self(1);

    /// The list with one more, unless it is full or the reference's base is unknown.
    #[inline(always)]
    pub fn with(self, offset: u32, code: u8) -> Option<Self> {
        let entry = u64::from(offset << 2 | u32::from(code));
        (code != UNKNOWN && self.0.leading_zeros() >= ENTRY_BITS)
            .then_some(Self(self.0 << ENTRY_BITS | entry))
    }

    /// The offset and the code of each, in their order, if there is a list.
    #[inline(always)]
    pub fn listed(self) -> Option<impl ExactSizeIterator<Item = (u32, u8)>> {
        let count = self.0.checked_ilog2()? / ENTRY_BITS;
        Some((0..count).rev().map(move |place| {
            let entry = (self.0 >> (place * ENTRY_BITS)) as u32 % (1 << ENTRY_BITS);
            (entry >> 2, entry as u8 % 4)
        }))
    }
}
