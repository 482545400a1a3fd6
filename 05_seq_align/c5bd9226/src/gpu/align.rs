//! Launching the kernels that fill matrices and walk back through them.

use std::sync::Arc;

use common::gpu::{Gpu, grid};
use common::{Result, ensure};
use cudarc::driver::{CudaFunction, CudaStream, CudaView, CudaViewMut, PushKernelArg};

use super::arguments::{Bases, Work, address};
use super::link::Buffer;
use super::variant::{THREADS, Variant, WARP_SIZE};
use crate::bases::Block;
use crate::engine::{Best, Task};
use crate::scoring::Scoring;

/// What is aligned, on the card.
#[derive(Debug)]
pub struct Problem<'a> {
    /// The blocks of a [`Reference`](crate::Reference).
    pub reference: CudaView<'a, Block>,
    /// The blocks of some [`Reads`](crate::Reads).
    pub reads: CudaView<'a, Block>,
    /// Which of those reads go with which windows.
    pub tasks: CudaView<'a, Task>,
    /// How they are scored.
    pub scoring: Scoring,
}

impl Problem<'_> {
    fn work(&self, stream: &CudaStream, bests: &CudaViewMut<Best>) -> Result<Work> {
        self.scoring.check()?;
        ensure!(
            self.reference.len().min(self.reads.len()) >= 2,
            "the sequences lack their padding"
        );
        ensure!(self.tasks.len().max(bests.len()) < 1 << 31, "too many tasks for one launch");
        Ok(Work {
            reference: Bases::of(&self.reference, stream),
            bases: Bases::of(&self.reads, stream),
            tasks: address(&self.tasks, stream),
            bests: address(bests, stream),
            matrices: 0,
            count: self.tasks.len() as u32,
            best_count: bests.len() as u32,
            matrix_words: 0,
            scoring: self.scoring,
        })
    }
}

/// Smith-Waterman scores on the caller's stream and buffers.
#[derive(Debug)]
pub struct Scorer {
    variant: Variant,
    score: CudaFunction,
}

impl Scorer {
    /// Compiles `variant`, or takes it from the cache.
    pub fn new(gpu: &Gpu, variant: Variant) -> Result<Self> {
        Ok(Self { variant, score: gpu.function(&variant.fill_source(), "score")? })
    }

    /// Queues the tasks, whose reads must be short enough for the variant. Each fills its slot.
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        problem: &Problem,
        bests: &mut CudaViewMut<Best>,
    ) -> Result<()> {
        let (work, (threads, tasks)) = (problem.work(stream, bests)?, self.variant.block());
        let config = grid(problem.tasks.len(), tasks, threads)?;
        // SAFETY: the kernel bounds every position and slot by the lengths in `work`.
        unsafe { stream.launch_builder(&self.score).arg(&work).launch(config) }?;
        Ok(())
    }
}

/// The two kernels that find paths.
pub(super) struct Tracer {
    variant: Variant,
    trace: CudaFunction,
    walk: CudaFunction,
}

/// What a tracer works in.
pub(super) struct Scratch {
    pub bests: Buffer<Best>,
    pub matrices: Buffer<u32>,
}

impl Tracer {
    pub fn new(gpu: &Gpu, variant: Variant) -> Result<Self> {
        let trace = gpu.function(&variant.fill_source(), "trace")?;
        Ok(Self { variant, trace, walk: gpu.function(&variant.walk_source(), "walk")? })
    }

    /// Queues the tasks of `problem`.
    ///
    /// # Safety
    ///
    /// Their reads must fit the variant and their windows `width`, and `paths` must have room for
    /// the longest path of each at its slot.
    pub unsafe fn launch(
        &self,
        stream: &Arc<CudaStream>,
        problem: &Problem,
        width: u16,
        scratch: &mut Scratch,
        paths: &mut CudaViewMut<u32>,
    ) -> Result<()> {
        let (count, (threads, per_block)) = (problem.tasks.len(), self.variant.block());
        let words = self.variant.matrix_words(width);
        let matrices = scratch.matrices.resize(count.next_multiple_of(per_block) / 2 * words)?;
        let work = Work {
            matrices: address(&matrices, stream),
            matrix_words: words as u32,
            ..problem.work(stream, &scratch.bests.resize(count)?)?
        };
        let per_warp = grid(count, (THREADS / WARP_SIZE) as usize, THREADS)?;
        // SAFETY: every group of the grid has its matrices; the caller vouches for the rest.
        unsafe {
            stream
                .launch_builder(&self.trace)
                .arg(&work)
                .launch(grid(count, per_block, threads)?)?;
            stream.launch_builder(&self.walk).arg(&work).arg(paths).launch(per_warp)?;
        }
        Ok(())
    }
}
