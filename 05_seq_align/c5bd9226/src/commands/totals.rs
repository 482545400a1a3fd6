//! The counts and times of a job, as its log has them.

use std::path::Path;

use common::report::{Log, warn};

use super::Job;
use crate::files::tables::Class;
use crate::mapping::InsertSize;
use crate::pipeline::{Tally, Totals};
use crate::{MAX_READ_LENGTH, Reference, Settings};

/// Logs what the job has worked out from its input.
pub fn log_setting(
    log: &mut Log,
    reference: &Reference,
    settings: Settings,
    insert: Option<&InsertSize>,
) {
    log.set("reference_bases", reference.length());
    if let Some(seeding) = settings.seeding {
        log.set("seed_length", seeding.length);
        log.set("seed_stride", seeding.stride);
    }
    if let Some(insert) = insert {
        log.measure("insert_mean", insert.mean);
        log.measure("insert_deviation", insert.deviation);
    }
}

impl Totals {
    fn per_worker(&self, ms: f64) -> f64 {
        ms / self.workers.max(1) as f64
    }

    /// Warns of what the user may not expect of the file of `reads`.
    pub(super) fn warn(&self, reads: &Path) {
        if self.reads == 0 {
            warn(format_args!("{}: it holds no reads", reads.display()));
        }
        if let count @ 1.. = self.tally.odd_names {
            warn(format_args!(
                "SAM forbids the names of {count} reads, which hold an @ or are not ASCII; other tools may refuse the output"
            ));
        }
        if let count @ 1.. = self.tally.odd_comments {
            warn(format_args!(
                "the comments of {count} reads are not tags such as BC:Z:ACGT; other tools will refuse the output"
            ));
        }
        if let count @ 1.. = self.tally.too_long {
            warn(format_args!(
                "{count} reads of over {MAX_READ_LENGTH} bases are listed as not placed"
            ));
        }
    }

    pub(super) fn log(&self, job: &mut Job, mapping_ms: f64) {
        let Tally { effort, parse_ms, format_ms, map_ms, second_ms, .. } = self.tally;
        let log = &mut job.log;
        let stages = [
            ("parse_ms", parse_ms),
            ("seed_ms", effort.seed_ms),
            ("extend_ms", effort.extend_ms),
            ("trace_ms", effort.trace_ms),
            ("format_ms", format_ms),
        ];
        stages.into_iter().for_each(|(name, ms)| log.measure(name, self.per_worker(ms)));
        log.measure("write_ms", self.write_ms);
        log.measure("mapping_ms", mapping_ms);
        log.set("reads", self.reads);
        Class::NAMES
            .into_iter()
            .zip(self.summary.classes())
            .for_each(|(name, count)| log.set(name, count));
        log.measure("reads_per_second", 1e3 * self.reads as f64 / mapping_ms);
        log.measure("gcups", effort.cells as f64 / mapping_ms / 1e6);
        if job.backend().verify && job.backend().gpu.is_some() {
            job.log_speedup(self.per_worker(second_ms), self.per_worker(map_ms));
        }
    }
}
