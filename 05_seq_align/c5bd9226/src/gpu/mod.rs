//! The engine on the GPU. The reference and its index stay on the card, and each worker has a
//! stream of its own, so that one's copies and formatting overlap the others' kernels.

mod align;
mod arguments;
mod bound;
mod config;
mod index;

use std::ops::Range;
use std::sync::Arc;

pub use align::{Alignments, ScoreOp};
use align::{Scratch, TraceOp};
pub use bound::{Problem, Scorer};
use bytemuck::Zeroable;
use common::Result;
use common::gpu::{AsView, Constant, Gpu, Reusable, Transfer, View, threads_per_ms};
pub use config::{Kernel, Variant, ceiling_source, index_source, vote_source};
use cudarc::driver::CudaStream;
use index::{SeedResults, Table};
use once_cell::sync::OnceCell;

use crate::bases::Block;
use crate::reads::{Read, Reads};
use crate::seeds::Shape;
use crate::settings::Search;
use crate::tasks::{self, Best, Task, Votes};

/// The memory for the matrices of one launch.
const MATRIX_BYTES: usize = 64 << 20;
/// Fewer tasks than this leave most of a card idle.
const FEW_TASKS: usize = 512;
/// Pinning is slow, so a worker pins little.
const PIECE_BYTES: usize = 512 << 10;
/// The memory that a worker's buffers grow to, with batches of the usual size.
pub const WORKER_BYTES: usize = 128 << 20;

/// The cells that the card computes in a millisecond when it does nothing else.
pub fn ceiling_cells_per_ms(gpu: &Gpu) -> Result<f64> {
    let function = gpu.function(&ceiling_source(), "cells")?;
    let [rows, steps] = config::CEILING_SHAPE;
    // SAFETY: the kernel takes one pointer, and writes one word at most.
    Ok(unsafe { threads_per_ms(gpu, &function) }? * f64::from(2 * rows * steps))
}

/// A kernel for each class of read length, kept from its first use. Asking `Gpu::function` for each
/// batch would hash the whole source under a lock that all workers share.
type ByLength<T> = [OnceCell<T>; Variant::COUNT];

/// What all workers share on the card.
pub(crate) struct DeviceIndex<'a> {
    gpu: &'a Gpu,
    kernel: Kernel,
    search: Search<'a>,
    reference: Constant<Block>,
    table: Option<Table>,
    scorers: ByLength<ScoreOp>,
    tracers: ByLength<TraceOp>,
}

impl<'a> DeviceIndex<'a> {
    /// Uploads `reference`, and indexes it if there is a `shape`.
    pub fn new(
        gpu: &'a Gpu,
        kernel: Kernel,
        search: Search<'a>,
        shape: Option<Shape>,
    ) -> Result<Self> {
        let mut transfer = Transfer::new(gpu)?;
        let (reference, stream) = (transfer.upload(search.reference.blocks())?, transfer.stream());
        let table = shape
            .map(|shape| Table::new(gpu, stream, reference.view(), shape, kernel))
            .transpose()?;
        let reference = Constant::new(reference)?;
        let (scorers, tracers) = Default::default();
        Ok(Self { gpu, kernel, search, reference, table, scorers, tracers })
    }

    fn alignments<'b>(&'b self, reads: View<'b, Block>, tasks: View<'b, Task>) -> Alignments<'b> {
        Alignments {
            reference: self.reference.view(),
            reads,
            tasks,
            scoring: self.search.settings.scoring,
        }
    }

    /// The most memory that it and workers with `working_bytes` have held.
    pub fn peak_bytes(&self, working_bytes: usize) -> usize {
        let (kept, passing) =
            self.table.as_ref().map_or((0, 0), |table| (table.bytes(), table.scratch_bytes()));
        self.reference.bytes() + kept + passing.max(working_bytes)
    }
}

pub(crate) struct Engine<'a> {
    shared: &'a DeviceIndex<'a>,
    stream: Arc<CudaStream>,
    transfer: Transfer,
    blocks: Reusable<Block>,
    reads: Reusable<Read>,
    results: SeedResults,
    tasks: Reusable<Task>,
    scratch: Scratch,
    paths: Reusable<u32>,
}

impl<'a> Engine<'a> {
    pub fn new(shared: &'a DeviceIndex<'a>) -> Result<Self> {
        let transfer = Transfer::with_piece_bytes(shared.gpu, PIECE_BYTES)?;
        let stream = transfer.stream().clone();
        Ok(Self {
            shared,
            transfer,
            blocks: Reusable::new(&stream)?,
            reads: Reusable::new(&stream)?,
            results: SeedResults {
                ranges: Reusable::new(&stream)?,
                candidates: Reusable::new(&stream)?,
                count: Reusable::new(&stream)?,
            },
            tasks: Reusable::new(&stream)?,
            scratch: Scratch { bests: Reusable::new(&stream)?, matrices: Reusable::new(&stream)? },
            paths: Reusable::new(&stream)?,
            stream,
        })
    }

    /// Uploads `tasks` in the order of their variants, and says which are whose.
    fn send(&mut self, tasks: &mut [Task]) -> Result<Vec<(Variant, Range<usize>)>> {
        let variant = |task: &Task| {
            Variant::for_length(self.shared.kernel, task.length.into())
                .with_uneven_gaps(self.shared.search.costs.has_uneven_gaps())
        };
        // A stable sort finds at once that reads of one length are in order.
        tasks.sort_by_key(|task| variant(task).class);
        self.transfer.upload_into(tasks, &mut self.tasks.resize(tasks.len())?)?;
        let (mut groups, mut start) = (Vec::new(), 0);
        while let Some(own) = tasks.get(start).map(variant) {
            let end = tasks.partition_point(|task| variant(task).class <= own.class);
            // A launch takes as long as one matrix however few there are, so a few join the longer ones.
            let few =
                groups.pop_if(|(_, shorter): &mut (_, Range<usize>)| shorter.len() < FEW_TASKS);
            groups.push((own, few.map_or(start, |(_, shorter)| shorter.start)..end));
            start = end;
        }
        Ok(groups)
    }
}

impl tasks::Engine for Engine<'_> {
    fn load(&mut self, reads: &Reads) -> Result<()> {
        self.transfer.upload_into(reads.blocks(), &mut self.blocks.resize(reads.blocks().len())?)
    }

    fn vote(&mut self, reads: &Reads, votes: &mut Votes) -> Result<()> {
        let DeviceIndex { reference, table, search, .. } = self.shared;
        let table = table.as_ref().expect("a search with seeds has a table");
        self.transfer.upload_into(reads.all(), &mut self.reads.resize(reads.all().len())?)?;
        let (blocks, listed) = (self.blocks.values(), self.reads.values());
        table.vote(
            &self.stream,
            reference.view(),
            search,
            (blocks.view(), listed.view()),
            &mut self.results,
        )?;
        votes.ranges.resize(reads.all().len(), Zeroable::zeroed());
        self.transfer.download_into(&self.results.ranges.values(), &mut votes.ranges)?;
        let count = votes.ranges.iter().map(|range| usize::from(range.count)).sum();
        votes.candidates.resize(count, Zeroable::zeroed());
        self.transfer.download_into(&self.results.candidates.values(), &mut votes.candidates)
    }

    fn score(&mut self, _: &Reads, tasks: &mut [Task], bests: &mut [Best]) -> Result<()> {
        let shared = self.shared;
        for (variant, range) in self.send(tasks)? {
            let scorer = shared.scorers[variant.class]
                .get_or_try_init(|| ScoreOp::new(shared.gpu, variant))?;
            let (blocks, own) = (self.blocks.values(), self.tasks.values().slice(range));
            let mut slots = self.scratch.bests.resize(bests.len())?;
            scorer.queue_with(
                &self.stream,
                shared.search.costs,
                shared.alignments(blocks.view(), own.view()),
                slots.view_mut(),
            )?;
        }
        self.transfer.download_into(&self.scratch.bests.values(), bests)
    }

    fn trace(&mut self, _: &Reads, tasks: &mut [Task], paths: &mut [u32]) -> Result<()> {
        let shared = self.shared;
        for (variant, mut rest) in self.send(tasks)? {
            let tracer = shared.tracers[variant.class]
                .get_or_try_init(|| TraceOp::new(shared.gpu, variant))?;
            while !rest.is_empty() {
                let (count, width) = fitting(variant, &tasks[rest.clone()]);
                let range = rest.start..rest.start + count;
                let (blocks, own) = (self.blocks.values(), self.tasks.values().slice(range));
                let alignments = shared.alignments(blocks.view(), own.view());
                let mut room = self.paths.resize(paths.len())?;
                // SAFETY: the variant and the width are those of these tasks, and the mapper spaces
                // their slots by the gaps that their scores leave room for.
                unsafe {
                    tracer.queue(
                        &self.stream,
                        shared.search.costs,
                        alignments,
                        width,
                        &mut self.scratch,
                        room.view_mut(),
                    )
                }?;
                rest.start += count;
            }
        }
        self.transfer.download_into(&self.paths.values(), paths)
    }

    fn device_bytes(&self) -> usize {
        let Self { blocks, reads, results, tasks, scratch, paths, .. } = self;
        let inputs = blocks.bytes() + reads.bytes() + tasks.bytes();
        let votes = results.ranges.bytes() + results.candidates.bytes();
        inputs + votes + scratch.bests.bytes() + scratch.matrices.bytes() + paths.bytes()
    }
}

/// How many of `tasks`, one at least, can keep their matrices at once, and their widest window.
fn fitting(variant: Variant, tasks: &[Task]) -> (usize, u16) {
    let widest = tasks.iter().scan(0, |width, task| {
        *width = task.width.max(*width);
        Some(*width)
    });
    let fits = |&(count, width): &_| 2 * count * variant.matrix_words(width) <= MATRIX_BYTES;
    (1..).zip(widest).take_while(fits).last().unwrap_or((1, tasks[0].width))
}
