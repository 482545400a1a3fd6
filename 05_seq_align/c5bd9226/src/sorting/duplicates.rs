//! Finding duplicates by Picard's rule. Within a library, of the pairs with the same two unclipped 5'
//! ends and strands, the one with the best sum of qualities stays. So does the best of the single reads
//! with one such end, unless a pair has that end too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use common::{Result, zeroed_vec};
use rayon::prelude::*;

use super::keys::Keys;
use super::libraries::Metrics;
use super::spill::Spill;
use crate::MAX_READ_LENGTH;
use crate::files::bam::BamRecord;
use crate::files::sam::flags::REVERSE;

/// In the place of the other end: for the second end of a pair, and for a single read.
const SECOND: u64 = u64::MAX - 1;
const SINGLE: u64 = u64::MAX;
/// Picard counts no quality below the first, and caps a read's sum at the second.
const QUALITY_LIMITS: (u8, u32) = (15, 16_383);
/// The ends of a run that are read at a time.
const BUFFERED_ENDS: u64 = 2048;

/// An end of a template. In their order, each duplicate follows one of its library that it repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct End {
    own: u64,
    other: u64,
    library: u32,
    /// The sum of its qualities, inverted.
    noise: u32,
    template: u64,
}

fn end_of(record: BamRecord) -> u64 {
    let position = (record.five_prime_end() + MAX_READ_LENGTH as i64) as u64;
    u64::from(record.contig()) << 33 | position << 1 | u64::from(record.has(REVERSE))
}

fn quality_sum(record: BamRecord) -> u32 {
    let counted = record
        .qualities()
        .iter()
        .map(|&quality| if (QUALITY_LIMITS.0..u8::MAX).contains(&quality) { quality } else { 0 });
    counted.map(u32::from).sum::<u32>().min(QUALITY_LIMITS.1)
}

impl End {
    pub fn of_pair(mates: [BamRecord; 2], library: u32, template: u64) -> [Self; 2] {
        let ([first, second], noise) =
            (mates.map(end_of), !(quality_sum(mates[0]) + quality_sum(mates[1])));
        let ends = [(first.min(second), first.max(second)), (first.max(second), SECOND)];
        ends.map(|(own, other)| Self { own, other, library, noise, template })
    }

    pub fn of_single(read: BamRecord, library: u32, template: u64) -> Self {
        Self { own: end_of(read), other: SINGLE, library, noise: !quality_sum(read), template }
    }
}

/// A bit for each template.
pub struct Duplicates(Vec<u64>);

impl Duplicates {
    pub fn has(&self, template: u64) -> bool {
        self.0[template as usize / 64] >> (template % 64) & 1 == 1
    }
}

/// The ends of a job, in memory and in sorted runs.
pub struct Finder {
    ends: Vec<End>,
    spill: Spill,
    runs: Vec<Range<u64>>,
    metrics: Vec<Metrics>,
}

impl Finder {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self {
            ends: Vec::new(),
            spill: Spill::new(folder)?,
            runs: Vec::new(),
            metrics: Vec::new(),
        })
    }

    /// Takes a batch that had so many `templates` before it.
    pub fn add(&mut self, keys: &Keys, templates: u64) {
        self.ends
            .extend(keys.ends.iter().map(|end| End { template: templates + end.template, ..*end }));
        self.metrics.resize(keys.metrics.len(), Metrics::default());
        self.metrics.iter_mut().zip(&keys.metrics).for_each(|(total, more)| *total += more);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.ends[..])
    }

    /// Writes those in memory as a run.
    pub fn spill(&mut self) -> Result<()> {
        self.ends.par_sort_unstable();
        let offset = self.spill.append(cast_slice(&self.ends))?;
        self.runs.push(offset..offset + self.bytes() as u64);
        self.ends.clear();
        Ok(())
    }

    /// Which of so many `templates` are duplicates, and each library's counts.
    pub fn finish(mut self, templates: u64) -> Result<(Duplicates, Vec<Metrics>)> {
        let (mut bits, mut metrics) = (
            zeroed_vec::<u64>(templates.div_ceil(64) as usize)?,
            std::mem::take(&mut self.metrics),
        );
        // For each library, both ends of its last template.
        let mut latest = vec![(SINGLE, SINGLE); metrics.len()];
        self.in_order(|End { own, other, library, template, .. }| {
            let (before, metrics) = (
                std::mem::replace(&mut latest[library as usize], (own, other)),
                &mut metrics[library as usize],
            );
            match other {
                SINGLE if before.0 == own => metrics.single_duplicates += 1,
                _ if other < SECOND && before == (own, other) => metrics.pair_duplicates += 1,
                _ => return,
            }
            bits[template as usize / 64] |= 1 << (template % 64);
        })?;
        Ok((Duplicates(bits), metrics))
    }

    fn in_order(mut self, mut visit: impl FnMut(End)) -> Result<()> {
        if self.runs.is_empty() {
            self.ends.par_sort_unstable();
            self.ends.into_iter().for_each(visit);
            return Ok(());
        }
        self.spill()?;
        let runs = self.runs.len();
        let mut buffers = vec![Vec::new().into_iter(); runs];
        let mut next_of = |run: usize| -> Result<Option<Reverse<(End, usize)>>> {
            let rest = &mut self.runs[run];
            if buffers[run].len() == 0 {
                let mut ends = vec![
                    End::zeroed();
                    ((rest.end - rest.start) / size_of::<End>() as u64).min(BUFFERED_ENDS)
                        as usize
                ];
                self.spill.read(rest.start, cast_slice_mut(&mut ends))?;
                rest.start += size_of_val(&ends[..]) as u64;
                buffers[run] = ends.into_iter();
            }
            Ok(buffers[run].next().map(|end| Reverse((end, run))))
        };
        let mut heads = (0..runs)
            .filter_map(|run| next_of(run).transpose())
            .collect::<Result<BinaryHeap<_>>>()?;
        while let Some(Reverse((end, run))) = heads.pop() {
            visit(end);
            heads.extend(next_of(run)?);
        }
        Ok(())
    }
}
