//! The index, built on the card and searched there.

use std::sync::Arc;

use common::Result;
use common::gpu::{AsView, Constant, Function, Gpu, Launch, Reusable, View, alloc, fill, grid};
use common::primitives::gpu::{Kernel as ScanKernel, Scanner};
use cudarc::driver::CudaStream;

use super::arguments::{Bases, Index, Seeding};
use super::config::{Kernel, index_source, vote_source};
use crate::bases::Block;
use crate::reads::Read;
use crate::seeds::Shape;
use crate::settings::Search;
use crate::tasks::{Candidate, CandidateRange, MAX_CANDIDATES};

const THREADS: u32 = 256;

pub(super) struct Table {
    shape: Shape,
    offsets: Constant<u32>,
    entries: Constant<u64>,
    vote: Function,
    warp_size: u32,
}

/// What a search writes.
pub(super) struct SeedResults {
    pub ranges: Reusable<CandidateRange>,
    pub candidates: Reusable<Candidate>,
    pub count: Reusable<u32>,
}

impl Table {
    /// Indexes `reference`, whose blocks `shape` was made for.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        reference: View<Block>,
        shape: Shape,
        kernel: Kernel,
    ) -> Result<Self> {
        let load = |entry| gpu.load(&index_source(), entry);
        let (seeding, buckets) = (Seeding::from(shape), shape.buckets as usize);
        let (per_slot, per_bucket) = (
            grid(shape.slots as usize, THREADS as usize, THREADS)?,
            grid(buckets, THREADS as usize, THREADS)?,
        );
        let on_seeds = || {
            let mut launch = Launch::new();
            let bases = Bases::of(reference.view(), &mut launch);
            launch.value(&bases).value(&seeding).value(&shape.slots);
            launch
        };
        let mut counts = alloc::<u32>(stream, buckets + 1)?;
        fill(stream, counts.view_mut(), 0)?;
        // SAFETY: there is a count for each bucket, and the bases are read with a bound.
        unsafe {
            on_seeds().output(counts.view_mut()).queue(stream, &load("count_seeds")?, per_slot)?;
            Launch::new().value(&seeding).output(counts.view_mut()).queue(
                stream,
                &load("cap_counts")?,
                per_bucket,
            )?;
        }
        let mut offsets = alloc::<u32>(stream, buckets + 1)?;
        let scan =
            if kernel == Kernel::Portable { ScanKernel::Portable } else { ScanKernel::Vector };
        Scanner::<u32, u32>::new(gpu, stream, buckets + 1, scan)?
            .launch(&counts.as_view(), &mut offsets.as_view_mut())?;

        let total = stream.clone_dtoh(&offsets.slice(buckets..))?;
        stream.synchronize()?;
        let mut entries = alloc::<u64>(stream, total[0].max(1) as usize)?;
        fill(stream, entries.view_mut(), 0xff)?;
        let fill_buckets = load("fill_buckets")?;
        // SAFETY: it files the seeds that were counted, into buckets of those sizes.
        unsafe {
            on_seeds()
                .output(counts.view_mut())
                .input(offsets.view())
                .output(entries.view_mut())
                .queue(stream, &fill_buckets, per_slot)
        }?;
        let vote = gpu.load(&vote_source(), "vote")?;
        let (offsets, entries) = (Constant::new(offsets)?, Constant::new(entries)?);
        Ok(Self { shape, offsets, entries, vote, warp_size: gpu.warp_size() })
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.offsets.bytes() + self.entries.bytes()
    }

    /// The memory of the counts, which it needed while it was built.
    pub fn scratch_bytes(&self) -> usize {
        self.offsets.bytes()
    }

    /// Queues the search for a batch of one or more `reads`.
    pub fn vote(
        &self,
        stream: &CudaStream,
        reference: View<Block>,
        search: &Search,
        (blocks, reads): (View<Block>, View<Read>),
        results: &mut SeedResults,
    ) -> Result<()> {
        let mut ranges = results.ranges.resize(reads.len())?;
        let mut candidates = results.candidates.resize(MAX_CANDIDATES * reads.len())?;
        let mut count = results.count.resize(1)?;
        fill(stream, count.view_mut(), 0)?;
        let (mut launch, config) = (Launch::new(), grid(reads.len(), 1, self.warp_size)?);
        let [reference, bases] = [reference, blocks].map(|blocks| Bases::of(blocks, &mut launch));
        let index = Index {
            offsets: launch.reads(self.offsets.view()),
            entries: launch.reads(self.entries.view()),
            seeding: self.shape.into(),
            is_forward_only: (!search.settings.both_strands).into(),
        };
        launch
            .value(&reference)
            .value(&index)
            .value(&search.costs)
            .value(&search.reference.first_alt());
        launch.value(&bases).input(reads);
        launch.output(ranges.view_mut()).output(candidates.view_mut()).output(count.view_mut());
        // SAFETY: there is a block for each read, and room for its range and its most candidates.
        unsafe { launch.queue(stream, &self.vote, config) }
    }
}
