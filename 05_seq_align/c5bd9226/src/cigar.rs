//! The steps of an alignment.

/// A kind of step in an alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A base of the read against one of the reference, equal or not.
    Match,
    /// A base of the read alone.
    Insertion,
    /// A base of the reference alone.
    Deletion,
    /// A base of the read outside the alignment.
    Clip,
}

/// Steps of one kind: an element of a CIGAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run(pub(crate) u32);

impl Run {
    pub(crate) fn new(operation: Operation, length: u32) -> Self {
        Self(length << 4 | operation as u32)
    }

    /// The kind.
    pub fn operation(self) -> Operation {
        use Operation::{Clip, Deletion, Insertion, Match};
        [Match, Insertion, Deletion, Clip][self.0 as usize % 4]
    }

    /// The number of steps.
    pub fn length(self) -> u32 {
        self.0 >> 4
    }
}
