//! The scoring operator on cudarc's buffers.

use std::sync::Arc;

use common::Result;
use common::gpu::AsView;
use cudarc::driver::{CudaStream, CudaView, CudaViewMut};

use super::{Alignments, ScoreOp};
use crate::bases::Block;
use crate::scoring::Scoring;
use crate::tasks::{Best, Task};

/// Another name of [`ScoreOp`].
pub type Scorer = ScoreOp;

/// [`Alignments`] in those buffers.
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

impl ScoreOp {
    /// See [`queue`](Self::queue).
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        problem: &Problem,
        bests: &mut CudaViewMut<Best>,
    ) -> Result<()> {
        let Problem { reference, reads, tasks, scoring } = problem;
        let alignments = Alignments {
            reference: reference.view(),
            reads: reads.view(),
            tasks: tasks.view(),
            scoring: *scoring,
        };
        self.queue(stream, alignments, bests.view_mut())
    }
}
