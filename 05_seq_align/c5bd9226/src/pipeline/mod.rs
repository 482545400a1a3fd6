//! From files of reads to SAM or the course's results, on all threads. `examples/` has a whole program.

mod feed;
mod worker;

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use common::Result;
use common::pipeline::in_order;
use common::timing::elapsed_ms;
pub use feed::Feed;
use worker::{Failure, Output, Worker};

use crate::Index;
use crate::files::sam::{ReadGroup, Sam, Style};
use crate::files::source::{Batch, Fault, Inputs};
use crate::files::tables::{EXTENDED_HEADER, Similarity, Summary};
use crate::mapping::{Effort, InsertSize};

/// What the main output holds.
#[derive(Clone, Copy, Debug)]
pub enum Format<'a> {
    /// The course's lines of results.
    Course,
    /// SAM.
    Sam {
        /// The read group of all records.
        group: Option<&'a ReadGroup>,
        /// How the records are written.
        style: &'a Style,
    },
}

/// What is read and written.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The files of reads.
    pub inputs: &'a Inputs,
    /// Whether a read in a file of interleaved pairs may lack its mate. Only SAM can tell of that.
    pub mixes_singles: bool,
    /// The main output.
    pub format: Format<'a>,
    /// When a read counts as similar to the reference.
    pub similarity: Similarity,
    /// Whether to write the extended table too.
    pub writes_extended: bool,
    /// Whether a read that is too long is listed as not placed, and is no error.
    pub skips_long: bool,
    /// Whether to score each alignment again, base by base.
    pub verify: bool,
}

/// What all workers of a job share.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// What is read and written.
    pub options: &'a Options<'a>,
    /// What is searched.
    pub index: &'a Index<'a>,
    /// The same on another device, whose results must be equal.
    pub second: Option<&'a Index<'a>>,
    /// That of the pairs, if the reads are pairs.
    pub insert: Option<&'a InsertSize>,
}

/// What workers have done, summed.
#[derive(Debug, Default)]
pub struct Tally {
    /// The stages of mapping.
    pub effort: Effort,
    /// Parsing and packing.
    pub parse_ms: f64,
    /// Making the text of the outputs.
    pub format_ms: f64,
    /// Mapping.
    pub map_ms: f64,
    /// Mapping with the second index.
    pub second_ms: f64,
    /// The reads that were too long.
    pub too_long: u64,
    /// Those whose name SAM forbids.
    pub odd_names: u64,
    /// Those whose comment was copied, and is not tags.
    pub odd_comments: u64,
}

/// What a job came to.
pub struct Totals {
    /// How many reads there were.
    pub reads: u64,
    /// Where they went.
    pub summary: Summary,
    /// The workers' times.
    pub tally: Tally,
    /// The workers that had a batch.
    pub workers: usize,
    /// The time spent writing.
    pub write_ms: f64,
}

impl<'a> Pipeline<'a> {
    fn sam(&self) -> Option<(Sam<'a>, &'a Style)> {
        let Format::Sam { group, style } = self.options.format else { return None };
        Some((
            Sam {
                reference: self.index.reference(),
                group,
                is_paired: self.options.inputs.are_paired(),
            },
            style,
        ))
    }

    /// Maps all of `feed` on so many `threads`. `write` gets the text of the main and of the extended
    /// output in order, and `progress` the bytes that have been read.
    pub fn run(
        self,
        mut feed: Feed,
        threads: usize,
        progress: impl Fn(u64) + Sync,
        mut write: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<Totals> {
        write(
            self.sam().map(|(sam, style)| sam.header_in(style)).unwrap_or_default().as_bytes(),
            EXTENDED_HEADER.as_bytes(),
        )?;
        let spare = Mutex::new(Vec::<Output>::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut reads, mut write_ms) = (0, 0.0);

        let mut workers: Vec<Option<Worker>> = (0..threads.max(1)).map(|_| None).collect();
        let next = |is_cancelled: &AtomicBool| {
            progress(feed.bytes_taken());
            feed.next(is_cancelled)
        };
        let work = |worker: &mut _, batch: Result<Batch, Fault>| {
            // Pinned memory takes time, so only a thread that has work gets it.
            let worker: &mut Worker = match worker {
                Some(worker) => worker,
                None => worker.insert(Worker::new(self)?),
            };
            let mut output = spare().pop().unwrap_or_default();
            worker.process(&batch?, &mut output).map(|()| output)
        };
        in_order(&mut workers, 2 * threads.max(1), next, work, |output| {
            let output = output.map_err(|failure| match failure {
                Failure::Input(fault) => self.options.inputs.explain(fault, reads),
                Failure::Other(error) => error,
            })?;
            let start = Instant::now();
            write(&output.main, &output.extended)?;
            write_ms += elapsed_ms(start);
            reads += output.reads as u64;
            spare().push(output);
            Ok(())
        })?;

        let (mut summary, mut tally) = (Summary::new(self.index.reference()), Tally::default());
        let workers = workers
            .into_iter()
            .flatten()
            .map(|worker| worker.report(&mut summary, &mut tally))
            .count();
        Ok(Totals { reads, summary, tally, workers, write_ms })
    }
}
