//! The three things that a device does for a mapper, and the structs that the kernels declare too.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use common::Result;

use crate::mismatches::Mismatches;
use crate::reads::{Read, Reads};

/// The most candidates of a read.
pub(crate) const MAX_CANDIDATES: usize = 16;
/// Set in a diagonal of the read's reverse complement.
pub(crate) const REVERSE: u64 = 1 << 62;
/// A path is its first column, its first row, the row after its last and the number of its runs,
/// and then the runs from last to first.
pub(crate) const HEADER_WORDS: usize = 4;

/// A place where a read is worth aligning.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Candidate {
    /// Where the read would start without gaps, and perhaps [`REVERSE`].
    pub diagonal: u64,
    pub mismatches: Mismatches,
    /// Which of 32 equal parts of the read, from its 5' end, match there.
    pub parts: u32,
    /// The score of the whole read on that diagonal, and 1 if no alignment could score more.
    pub whole: i32,
    pub is_final: u32,
    /// How far its chain reaches to either side.
    pub before: u16,
    pub after: u16,
}

/// Which candidates are a read's, and how many of its seeds were too frequent to look at.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct CandidateRange {
    pub first: u32,
    pub count: u16,
    pub skipped: u16,
}

/// The candidates of a batch.
#[derive(Debug, Default)]
pub(crate) struct Votes {
    pub ranges: Vec<CandidateRange>,
    pub candidates: Vec<Candidate>,
}

/// One read against one window of the reference.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Task {
    pub(crate) window: u64,
    pub(crate) read_start: u32,
    pub(crate) slot: u32,
    pub(crate) width: u16,
    pub(crate) length: u16,
    pub(crate) is_reverse: u32,
}

impl Task {
    /// A strand of `read` against a `window` of under 2^15 bases. The result goes to `slot`.
    pub fn new(read: Read, is_reverse: bool, window: Range<u64>, slot: usize) -> Self {
        let width = i16::try_from(window.end - window.start).expect("the window is narrow enough");
        Self {
            window: window.start,
            read_start: read.start,
            slot: slot as u32,
            width: width as u16,
            length: read.length as u16,
            is_reverse: is_reverse.into(),
        }
    }

    pub(crate) fn read(&self) -> Read {
        Read { start: self.read_start, length: self.length.into() }
    }

    pub(crate) fn is_reverse(&self) -> bool {
        self.is_reverse != 0
    }

    /// The size of its matrix.
    pub fn cells(&self) -> u64 {
        u64::from(self.width) * u64::from(self.length)
    }
}

/// The best local score of a task, and the first column that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Best(u32);

impl Best {
    pub(crate) fn new(score: i16, column: u16) -> Self {
        Self((score as u32) << 16 | u32::from(!column))
    }

    /// The score.
    pub fn score(self) -> i32 {
        (self.0 >> 16) as i32
    }

    /// The column, from the window's start.
    pub fn column(self) -> u16 {
        !self.0 as u16
    }
}

/// One worker's share of a device. It may reorder the tasks that it is given.
pub(crate) trait Engine: Send {
    /// Takes the batch that the other calls will be about.
    fn load(&mut self, reads: &Reads) -> Result<()>;

    /// Finds the candidates of each read.
    fn vote(&mut self, reads: &Reads, votes: &mut Votes) -> Result<()>;

    /// Fills the slot of each task in `bests`.
    fn score(&mut self, reads: &Reads, tasks: &mut [Task], bests: &mut [Best]) -> Result<()>;

    /// Writes the best path of each task from its slot in `paths` on.
    fn trace(&mut self, reads: &Reads, tasks: &mut [Task], paths: &mut [u32]) -> Result<()>;

    /// The memory that it holds on a card.
    fn device_bytes(&self) -> usize {
        0
    }
}
