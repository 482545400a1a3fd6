//! The structs that kernels take, as the headers declare them.

use common::gpu::{Launch, StructLayout, View};
use common::layout;
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::bases::Block;
use crate::reads::Read;
use crate::scoring::{Costs, Gap};
use crate::seeds::Shape;
use crate::tasks::{Best, Candidate, CandidateRange, Task};

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Bases {
    blocks: u64,
    count: u64,
}

impl Bases {
    /// A sequence of at least two blocks, which is lent to `launch`.
    pub fn of<'a>(blocks: View<'a, Block>, launch: &mut Launch<'a>) -> Self {
        assert!(blocks.len() >= 2, "a sequence has padding");
        Self { count: blocks.len() as u64, blocks: launch.reads(blocks) }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Seeding {
    length: u32,
    stride: u32,
    buckets: u32,
}

impl From<Shape> for Seeding {
    fn from(shape: Shape) -> Self {
        Self { length: shape.seeding.length, stride: shape.seeding.stride, buckets: shape.buckets }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Index {
    pub offsets: u64,
    pub entries: u64,
    pub seeding: Seeding,
    pub is_forward_only: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Work {
    pub reference: Bases,
    pub bases: Bases,
    pub tasks: u64,
    pub bests: u64,
    pub matrices: u64,
    pub count: u32,
    pub best_count: u32,
    pub matrix_words: u32,
    pub scoring: Costs,
}

pub(super) const INDEX_LAYOUTS: [StructLayout; 3] = [
    layout!(Block as "Block" { low, high, known }),
    layout!(Bases as "Bases" { blocks, count }),
    layout!(Seeding as "Seeding" { length, stride, buckets }),
];
pub(super) const VOTE_LAYOUTS: [StructLayout; 4] = [
    layout!(Read as "Read" { start, length }),
    layout!(Index as "Index" { offsets, entries, seeding, is_forward_only }),
    layout!(Candidate as "Candidate" { diagonal, mismatches, parts, whole, before, after, is_final }),
    layout!(CandidateRange as "CandidateRange" { first, count, skipped }),
];
pub(super) const ALIGN_LAYOUTS: [StructLayout; 4] = [
    layout!(Gap as "Gap" { open, extend }),
    layout!(Costs as "Scoring" { mismatch, deletion, insertion, clip_5, clip_3 }),
    layout!(Task as "Task" { window, read_start, slot, width, length, is_reverse }),
    layout!(Work as "Work" { reference, bases, tasks, bests, matrices, count, best_count, matrix_words, scoring }),
];

macro_rules! for_kernels {
    ($($name:ty),+) => {$(
        // SAFETY: plain numbers in C's layout.
        unsafe impl DeviceRepr for $name {}
        // SAFETY: any bits are valid numbers.
        unsafe impl ValidAsZeroBits for $name {}
    )+};
}

for_kernels!(crate::Scoring, Block, Read, Task, Best, CandidateRange, Candidate);
