//! Launching the kernels that fill matrices and walk back through them.

use common::gpu::{AsView, Function, Gpu, Launch, Reusable, View, ViewMut, grid};
use common::{Result, ensure};
use cudarc::driver::CudaStream;

use super::arguments::{Bases, Work};
use super::config::{THREADS, Variant};
use crate::bases::Block;
use crate::scoring::{Costs, Scoring};
use crate::tasks::{Best, Task};

/// What is aligned, on the card.
#[derive(Debug)]
pub struct Alignments<'a> {
    /// The blocks of a [`Reference`](crate::Reference).
    pub reference: View<'a, Block>,
    /// The blocks of some [`Reads`](crate::Reads).
    pub reads: View<'a, Block>,
    /// Which of those reads go with which windows.
    pub tasks: View<'a, Task>,
    /// How they are scored.
    pub scoring: Scoring,
}

impl<'a> Alignments<'a> {
    /// The kernels' argument, whose buffers are lent to `launch`.
    fn work(self, costs: Costs, bests: ViewMut<'a, Best>, launch: &mut Launch<'a>) -> Result<Work> {
        costs.check()?;
        ensure!(
            self.reference.len().min(self.reads.len()) >= 2,
            "the sequences lack their padding"
        );
        ensure!(self.tasks.len().max(bests.len()) < 1 << 31, "too many tasks for one launch");
        Ok(Work {
            count: self.tasks.len() as u32,
            best_count: bests.len() as u32,
            reference: Bases::of(self.reference, launch),
            bases: Bases::of(self.reads, launch),
            tasks: launch.reads(self.tasks),
            bests: launch.writes(bests),
            matrices: 0,
            matrix_words: 0,
            scoring: costs,
        })
    }
}

/// Smith-Waterman scores, as an [operator](common::gpu).
#[derive(Debug)]
pub struct ScoreOp {
    variant: Variant,
    score: Function,
}

impl ScoreOp {
    /// Compiles `variant`, or takes it from the cache.
    pub fn new(gpu: &Gpu, variant: Variant) -> Result<Self> {
        Ok(Self { variant, score: gpu.load(&variant.fill_source(), "score")? })
    }

    /// Queues the tasks, whose reads must be short enough for the variant. Each fills its slot.
    pub fn queue(
        &self,
        stream: &CudaStream,
        alignments: Alignments,
        bests: ViewMut<Best>,
    ) -> Result<()> {
        self.queue_with(stream, alignments.scoring.into(), alignments, bests)
    }

    /// The same with other `costs`, which must suit the variant.
    pub(super) fn queue_with(
        &self,
        stream: &CudaStream,
        costs: Costs,
        alignments: Alignments,
        bests: ViewMut<Best>,
    ) -> Result<()> {
        let (mut launch, (threads, tasks)) = (Launch::new(), self.variant.block());
        let config = grid(alignments.tasks.len(), tasks, threads)?;
        let work = alignments.work(costs, bests, &mut launch)?;
        // SAFETY: the kernel bounds every position and slot by the lengths in `work`.
        unsafe { launch.value(&work).queue(stream, &self.score, config) }
    }
}

/// The two kernels that find paths.
pub(super) struct TraceOp {
    variant: Variant,
    trace: Function,
    walk: Function,
    warp_size: u32,
}

/// What they work in.
pub(super) struct Scratch {
    pub bests: Reusable<Best>,
    pub matrices: Reusable<u32>,
}

impl TraceOp {
    pub fn new(gpu: &Gpu, variant: Variant) -> Result<Self> {
        let (trace, walk) =
            (gpu.load(&variant.fill_source(), "trace")?, gpu.load(&variant.walk_source(), "walk")?);
        Ok(Self { variant, trace, walk, warp_size: gpu.warp_size() })
    }

    /// Queues the tasks, after growing `scratch` for them if need be.
    ///
    /// # Safety
    ///
    /// Their reads must fit the variant and their windows `width`, and `paths` must have room for
    /// the longest path of each at its slot.
    pub unsafe fn queue(
        &self,
        stream: &CudaStream,
        costs: Costs,
        alignments: Alignments,
        width: u16,
        scratch: &mut Scratch,
        paths: ViewMut<u32>,
    ) -> Result<()> {
        let (count, (threads, per_block)) = (alignments.tasks.len(), self.variant.block());
        let words = self.variant.matrix_words(width);
        let mut matrices =
            scratch.matrices.resize(count.next_multiple_of(per_block) / 2 * words)?;
        let (mut bests, mut launch) = (scratch.bests.resize(count)?, Launch::new());
        let work = Work {
            matrices: launch.writes(matrices.view_mut()),
            matrix_words: words as u32,
            ..alignments.work(costs, bests.view_mut(), &mut launch)?
        };
        let per_warp = grid(count, (THREADS / self.warp_size) as usize, THREADS)?;
        // SAFETY: every group of the grid has its matrices; the caller vouches for the rest.
        unsafe {
            launch.value(&work).queue(stream, &self.trace, grid(count, per_block, threads)?)?;
            launch.output(paths).queue(stream, &self.walk, per_warp)
        }
    }
}
