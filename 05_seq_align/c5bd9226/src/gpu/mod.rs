//! The engine on the GPU. The reference and its index stay on the card, and each worker has a
//! stream of its own, so that one's copies and formatting overlap the others' kernels.

mod align;
mod arguments;
mod index;
mod link;
mod variant;

use std::ops::Range;
use std::sync::Arc;

pub use align::{Problem, Scorer};
use align::{Scratch, Tracer};
use arguments::Bases;
use bytemuck::Zeroable;
use common::Result;
use common::gpu::{Gpu, Transfer, threads_per_ms};
use cudarc::driver::{CudaSlice, CudaStream};
use index::{Election, Table};
use link::{Buffer, Link};
use once_cell::sync::OnceCell;
pub use variant::{Kernel, Variant, ceiling_source, index_source, vote_source};

use crate::bases::Block;
use crate::engine::{self, Best, Task, Votes};
use crate::mapping::Settings;
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::seeds::Shape;

/// The memory for the matrices of one launch.
const MATRIX_BYTES: usize = 64 << 20;

/// The cells that the card computes in a millisecond when it does nothing else.
pub fn ceiling_cells_per_ms(gpu: &Gpu) -> Result<f64> {
    let function = gpu.function(&ceiling_source(), "cells")?;
    let [rows, steps] = variant::CEILING_SHAPE;
    // SAFETY: the kernel takes one pointer, and writes one word at most.
    Ok(unsafe { threads_per_ms(gpu, &function) }? * f64::from(2 * rows * steps))
}

/// A kernel for each class of read length, kept from its first use. Asking `Gpu::function` for each
/// batch would hash the whole source under a lock that all workers share.
type ByLength<T> = [OnceCell<T>; Variant::COUNT];

/// What all workers share on the card.
pub(crate) struct Resident<'a> {
    gpu: &'a Gpu,
    kernel: Kernel,
    settings: Settings,
    reference: CudaSlice<Block>,
    table: Option<Table>,
    scorers: ByLength<Scorer>,
    tracers: ByLength<Tracer>,
}

impl<'a> Resident<'a> {
    /// Uploads `reference`, and indexes it if there is a `shape`.
    pub fn new(
        gpu: &'a Gpu,
        kernel: Kernel,
        reference: &Reference,
        settings: Settings,
        shape: Option<Shape>,
    ) -> Result<Self> {
        let mut transfer = Transfer::new(gpu)?;
        let (reference, stream) = (transfer.upload(reference.blocks())?, transfer.stream());
        let bases = Bases::of(&reference.as_view(), stream);
        let table = shape.map(|shape| Table::new(gpu, stream, bases, shape)).transpose()?;
        // The workers' streams may then use it all.
        stream.synchronize()?;
        let (scorers, tracers) = Default::default();
        Ok(Self { gpu, kernel, settings, reference, table, scorers, tracers })
    }

    /// The most memory that it and workers with `working_bytes` have held.
    pub fn peak_bytes(&self, working_bytes: usize) -> usize {
        let (kept, passing) =
            self.table.as_ref().map_or((0, 0), |table| (table.bytes(), table.scratch_bytes()));
        self.reference.num_bytes() + kept + passing.max(working_bytes)
    }
}

pub(crate) struct Engine<'a> {
    resident: &'a Resident<'a>,
    stream: Arc<CudaStream>,
    link: Link,
    blocks: Buffer<Block>,
    reads: Buffer<Read>,
    election: Election,
    tasks: Buffer<Task>,
    scratch: Scratch,
    paths: Buffer<u32>,
}

impl<'a> Engine<'a> {
    pub fn new(resident: &'a Resident<'a>) -> Result<Self> {
        let stream = resident.gpu.new_stream()?;
        Ok(Self {
            resident,
            link: Link::new(&stream)?,
            blocks: Buffer::new(&stream)?,
            reads: Buffer::new(&stream)?,
            election: Election {
                ballots: Buffer::new(&stream)?,
                candidates: Buffer::new(&stream)?,
                count: Buffer::new(&stream)?,
            },
            tasks: Buffer::new(&stream)?,
            scratch: Scratch { bests: Buffer::new(&stream)?, matrices: Buffer::new(&stream)? },
            paths: Buffer::new(&stream)?,
            stream,
        })
    }

    /// Uploads `tasks` in the order of their variants, and says which are whose.
    fn send(&mut self, tasks: &mut [Task]) -> Result<Vec<(Variant, Range<usize>)>> {
        let variant = |task: &Task| Variant::for_length(self.resident.kernel, task.length.into());
        // A stable sort finds at once that reads of one length are in order.
        tasks.sort_by_key(|task| variant(task).class);
        self.link.upload(tasks, &mut self.tasks)?;
        let (mut groups, mut start) = (Vec::new(), 0);
        while let Some(own) = tasks.get(start).map(variant) {
            let end = tasks.partition_point(|task| variant(task).class <= own.class);
            groups.push((own, start..end));
            start = end;
        }
        Ok(groups)
    }
}

fn problem<'a>(
    resident: &'a Resident,
    blocks: &'a Buffer<Block>,
    tasks: &'a Buffer<Task>,
    range: Range<usize>,
) -> Problem<'a> {
    Problem {
        reference: resident.reference.as_view(),
        reads: blocks.view(),
        tasks: tasks.view().slice(range),
        scoring: resident.settings.scoring,
    }
}

impl engine::Engine for Engine<'_> {
    fn load(&mut self, reads: &Reads) -> Result<()> {
        self.link.upload(reads.blocks(), &mut self.blocks)
    }

    fn vote(&mut self, reads: &Reads, votes: &mut Votes) -> Result<()> {
        let Resident { reference, table, settings, .. } = self.resident;
        let table = table.as_ref().expect("a search with seeds has a table");
        self.link.upload(reads.all(), &mut self.reads)?;
        let reference = Bases::of(&reference.as_view(), &self.stream);
        let batch = (&self.blocks, &self.reads);
        table.vote(&self.stream, reference, *settings, batch, &mut self.election)?;
        votes.ballots.resize(reads.all().len(), Zeroable::zeroed());
        self.link.download(&self.election.ballots, &mut votes.ballots)?;
        let count = votes.ballots.iter().map(|ballot| usize::from(ballot.count)).sum();
        votes.candidates.resize(count, Zeroable::zeroed());
        self.link.download(&self.election.candidates, &mut votes.candidates)
    }

    fn score(&mut self, _: &Reads, tasks: &mut [Task], bests: &mut [Best]) -> Result<()> {
        let resident = self.resident;
        for (variant, range) in self.send(tasks)? {
            let scorer = resident.scorers[variant.class]
                .get_or_try_init(|| Scorer::new(resident.gpu, variant))?;
            let problem = problem(resident, &self.blocks, &self.tasks, range);
            scorer.launch(&self.stream, &problem, &mut self.scratch.bests.resize(bests.len())?)?;
        }
        self.link.download(&self.scratch.bests, bests)
    }

    fn trace(&mut self, _: &Reads, tasks: &mut [Task], paths: &mut [u32]) -> Result<()> {
        let resident = self.resident;
        for (variant, mut rest) in self.send(tasks)? {
            let tracer = resident.tracers[variant.class]
                .get_or_try_init(|| Tracer::new(resident.gpu, variant))?;
            while !rest.is_empty() {
                let (count, width) = fitting(variant, &tasks[rest.clone()]);
                let range = rest.start..rest.start + count;
                let problem = problem(resident, &self.blocks, &self.tasks, range);
                let mut room = self.paths.resize(paths.len())?;
                // SAFETY: the variant and the width are those of these tasks, and the mapper spaces
                // their slots by the gaps that their scores leave room for.
                unsafe {
                    tracer.launch(&self.stream, &problem, width, &mut self.scratch, &mut room)
                }?;
                rest.start += count;
            }
        }
        self.link.download(&self.paths, paths)
    }

    fn device_bytes(&self) -> usize {
        let Self { blocks, reads, election, tasks, scratch, paths, .. } = self;
        let inputs = blocks.bytes() + reads.bytes() + tasks.bytes();
        let votes = election.ballots.bytes() + election.candidates.bytes();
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
