//! The structs that kernels take, as the headers declare them.

use cudarc::driver::{CudaStream, CudaView, DevicePtr, DeviceRepr, ValidAsZeroBits};

use crate::bases::Block;
use crate::engine::{Ballot, Best, Candidate, Task};
use crate::reads::Read;
use crate::scoring::Scoring;
use crate::seeds::Shape;

/// Where a buffer is on the card.
pub(super) fn address<T>(buffer: &impl DevicePtr<T>, stream: &CudaStream) -> u64 {
    buffer.device_ptr(stream).0
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Bases {
    blocks: u64,
    count: u64,
}

impl Bases {
    /// A sequence of at least two blocks.
    pub fn of(blocks: &CudaView<Block>, stream: &CudaStream) -> Self {
        assert!(blocks.len() >= 2, "a sequence has padding");
        Self { blocks: address(blocks, stream), count: blocks.len() as u64 }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Seeding([u32; 3]);

impl From<Shape> for Seeding {
    fn from(shape: Shape) -> Self {
        Self([shape.seeding.length, shape.seeding.stride, shape.buckets])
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
    pub scoring: Scoring,
}

macro_rules! for_kernels {
    ($($name:ty),+) => {$(
        // SAFETY: plain numbers in C's layout.
        unsafe impl DeviceRepr for $name {}
        // SAFETY: any bits are valid numbers.
        unsafe impl ValidAsZeroBits for $name {}
    )+};
}

for_kernels!(Bases, Seeding, Index, Work, Scoring, Block, Read, Task, Best, Ballot, Candidate);
