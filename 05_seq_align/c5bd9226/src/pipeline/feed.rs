//! The batches of a job, of which the first may be looked at twice.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;

use common::{Result, invalid};

use super::worker::{in_pairs, pack};
use super::{Layout, Options};
use crate::files::sam::NO_MATE;
use crate::files::source::{Batch, Fault, Inputs, Source, Text};
use crate::mapping::InsertSize;
use crate::{Index, Reads};

/// Files of reads that are being read.
pub struct Feed {
    source: Source,
    /// Batches that were taken from the source, and are still to be mapped.
    backlog: VecDeque<Result<Batch, Fault>>,
}

impl Feed {
    /// Opens the files, for batches of about `batch_bytes` of text.
    pub fn open(options: &Options, batch_bytes: usize) -> Result<Self> {
        let source = match (options.inputs, options.layout) {
            (inputs, Layout::Regular) => Source::open(inputs, batch_bytes),
            (Inputs::Interleaved(path), Layout::Mixed) => Source::open_mixed(path, batch_bytes),
            (Inputs::Interleaved(path), Layout::Bam { keeps_groups }) => {
                Source::open_bam(path, keeps_groups, batch_bytes)
            }
            _ => Err(invalid!("pairs and single reads can be mixed only in one interleaved file")),
        };
        Ok(Self { source: source?, backlog: VecDeque::new() })
    }

    /// The insert size of the first pairs, whatever batches they come in, if there are enough.
    pub fn estimate_insert_size(
        &mut self,
        index: &Index,
        options: &Options,
    ) -> Result<Option<InsertSize>> {
        let (mut reads, mut text, wanted) =
            (Reads::default(), Text::default(), 2 * InsertSize::SAMPLE_PAIRS);
        while reads.all().len() < wanted
            && let Some(batch) = self.source.next(&AtomicBool::new(false)).transpose()
        {
            let add = |batch: &Batch| {
                let mut records = batch.records(&mut text).ok()?;
                if options.layout != Layout::Regular {
                    records = in_pairs(records, |record| record.name, NO_MATE);
                }
                pack(options, &records[..records.len().min(wanted - reads.all().len())], &mut reads)
                    .ok()
            };
            let is_faulty = batch.as_ref().ok().and_then(add).is_none();
            self.backlog.push_back(batch);
            if is_faulty {
                // The job will fail when it gets there.
                return Ok(Some(InsertSize::BROAD));
            }
        }
        Ok(InsertSize::estimate(index.mapper()?.fragment_lengths(&reads)?))
    }

    pub(super) fn bytes_taken(&self) -> u64 {
        self.source.bytes_taken()
    }

    pub(super) fn next(&mut self, is_cancelled: &AtomicBool) -> Option<Result<Batch, Fault>> {
        self.backlog.pop_front().or_else(|| self.source.next(is_cancelled).transpose())
    }
}
