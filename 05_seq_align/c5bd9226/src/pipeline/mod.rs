//! From files of reads to SAM or the course's results, on all threads. `examples/` has a whole program.

mod feed;
mod worker;

use std::ops::AddAssign;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use common::Result;
use common::pipeline::in_order;
use common::timing::elapsed_ms;
pub use feed::Feed;
pub use worker::Output;
use worker::{Failure, Worker};

use crate::Index;
use crate::files::sam::{ReadGroup, Style};
use crate::files::source::{Batch, Fault, Inputs};
use crate::files::tables::{Similarity, Summary};
use crate::mapping::{Effort, InsertSize};
use crate::sorting::Libraries;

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
        /// In what form.
        encoding: Encoding<'a>,
    },
}

/// The form of SAM's records.
#[derive(Clone, Copy, Debug)]
pub enum Encoding<'a> {
    /// Text.
    Text,
    /// Text in BGZF.
    Zipped,
    /// BAM.
    Bam,
    /// BAM's records, not yet zipped, with their [`Keys`](crate::sorting::Keys). With libraries,
    /// duplicates can be found.
    Sortable(Option<&'a Libraries>),
}

/// How reads lie in their files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// As [`Inputs`] says.
    Regular,
    /// In one file, where two of one name in a row are a pair and any other is single. Only SAM can
    /// tell of that.
    Mixed,
    /// The same as BAM, with tags for comments.
    Bam {
        /// Whether the tags include the read's group.
        keeps_groups: bool,
    },
}

/// What is read and written.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The files of reads.
    pub inputs: &'a Inputs,
    /// How the reads lie in them.
    pub layout: Layout,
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

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.effort += other.effort;
        self.parse_ms += other.parse_ms;
        self.format_ms += other.format_ms;
        self.map_ms += other.map_ms;
        self.second_ms += other.second_ms;
        self.too_long += other.too_long;
        self.odd_names += other.odd_names;
        self.odd_comments += other.odd_comments;
    }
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

/// For jobs that follow each other, as lanes do.
impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        let device_bytes = self.tally.effort.device_bytes.max(other.tally.effort.device_bytes);
        self.reads += other.reads;
        self.summary += other.summary;
        self.tally += other.tally;
        self.tally.effort.device_bytes = device_bytes;
        self.workers = self.workers.max(other.workers);
        self.write_ms += other.write_ms;
    }
}

impl Pipeline<'_> {
    /// Maps all of `feed` on so many `threads`. `write` gets each batch's output in order, with no
    /// header, and `progress` the bytes that have been read.
    pub fn run(
        self,
        mut feed: Feed,
        threads: usize,
        progress: impl Fn(u64) + Sync,
        mut write: impl FnMut(&mut Output) -> Result<()>,
    ) -> Result<Totals> {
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
            let mut output = output.map_err(|failure| match failure {
                Failure::Input(fault) => self.options.inputs.explain(fault, reads),
                Failure::Other(error) => error,
            })?;
            let start = Instant::now();
            write(&mut output)?;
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
