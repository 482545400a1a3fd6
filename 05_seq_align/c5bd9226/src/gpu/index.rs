//! The index, built on the card and searched there.

use std::sync::Arc;

use common::Result;
use common::gpu::{Gpu, alloc, grid};
use common::primitives::gpu::{Kernel, Scanner};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaViewMut, PushKernelArg, result};

use super::arguments::{Bases, Index, Seeding, address};
use super::link::Buffer;
use super::variant::{WARP_SIZE, index_source, vote_source};
use crate::bases::Block;
use crate::engine::{Ballot, Candidate, MAX_CANDIDATES};
use crate::mapping::Settings;
use crate::reads::Read;
use crate::seeds::Shape;

const THREADS: u32 = 256;

pub(super) struct Table {
    shape: Shape,
    offsets: CudaSlice<u32>,
    entries: CudaSlice<u64>,
    vote: CudaFunction,
}

/// What a search writes.
pub(super) struct Election {
    pub ballots: Buffer<Ballot>,
    pub candidates: Buffer<Candidate>,
    pub count: Buffer<u32>,
}

impl Table {
    /// Indexes `reference`, whose blocks `shape` was made for.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        reference: Bases,
        shape: Shape,
    ) -> Result<Self> {
        let kernel = |entry| gpu.function(&index_source(), entry);
        let (seeding, buckets) = (Seeding::from(shape), shape.buckets as usize);
        let per_slot = grid(shape.slots as usize, THREADS as usize, THREADS)?;
        let mut counts = alloc::<u32>(stream, buckets + 1)?;
        stream.memset_zeros(&mut counts)?;

        let (count, cap) = (kernel("count_seeds")?, kernel("cap_counts")?);
        // SAFETY: there is a count for each bucket, and the bases are read with a bound.
        unsafe {
            let mut builder = stream.launch_builder(&count);
            builder
                .arg(&reference)
                .arg(&seeding)
                .arg(&shape.slots)
                .arg(&mut counts)
                .launch(per_slot)?;
            let per_bucket = grid(buckets, THREADS as usize, THREADS)?;
            stream.launch_builder(&cap).arg(&seeding).arg(&mut counts).launch(per_bucket)?;
        }
        let mut offsets = alloc::<u32>(stream, buckets + 1)?;
        Scanner::<u32, u32>::new(gpu, stream, buckets + 1, Kernel::Vector)?
            .launch(&counts.as_view(), &mut offsets.as_view_mut())?;

        let total = stream.clone_dtoh(&offsets.slice(buckets..))?;
        stream.synchronize()?;
        let mut entries = alloc::<u64>(stream, total[0].max(1) as usize)?;
        set_all_bits(stream, &mut entries.as_view_mut())?;
        let fill = kernel("fill_buckets")?;
        let mut builder = stream.launch_builder(&fill);
        builder.arg(&reference).arg(&seeding).arg(&shape.slots);
        builder.arg(&mut counts).arg(&offsets).arg(&mut entries);
        // SAFETY: it files the seeds that were counted, into buckets of those sizes.
        unsafe { builder.launch(per_slot) }?;
        Ok(Self { shape, offsets, entries, vote: gpu.function(&vote_source(), "vote")? })
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.offsets.num_bytes() + self.entries.num_bytes()
    }

    /// The memory of the counts, which it needed while it was built.
    pub fn scratch_bytes(&self) -> usize {
        self.offsets.num_bytes()
    }

    /// Queues the search for a batch of one or more `reads`.
    pub fn vote(
        &self,
        stream: &Arc<CudaStream>,
        reference: Bases,
        settings: Settings,
        (blocks, reads): (&Buffer<Block>, &Buffer<Read>),
        election: &mut Election,
    ) -> Result<()> {
        let (bases, reads) = (Bases::of(&blocks.view(), stream), reads.view());
        let index = Index {
            offsets: address(&self.offsets, stream),
            entries: address(&self.entries, stream),
            seeding: self.shape.into(),
            is_forward_only: (!settings.both_strands).into(),
        };
        let mut ballots = election.ballots.resize(reads.len())?;
        let mut candidates = election.candidates.resize(MAX_CANDIDATES * reads.len())?;
        let mut count = election.count.resize(1)?;
        stream.memset_zeros(&mut count)?;
        let mut builder = stream.launch_builder(&self.vote);
        builder.arg(&reference).arg(&index).arg(&settings.scoring).arg(&bases).arg(&reads);
        builder.arg(&mut ballots).arg(&mut candidates).arg(&mut count);
        // SAFETY: there is a block for each read, and room for its ballot and its most candidates.
        unsafe { builder.launch(grid(reads.len(), 1, WARP_SIZE)?) }?;
        Ok(())
    }
}

fn set_all_bits(stream: &CudaStream, words: &mut CudaViewMut<u64>) -> Result<()> {
    let (start, bytes) = (address(words, stream), 8 * words.len());
    // SAFETY: those are the bytes of the buffer.
    Ok(unsafe { result::memset_d8_async(start, 0xff, bytes, stream.cu_stream()) }?)
}
