//! The counts and times of a job, as its log has them.

use common::report::Log;

use super::worker::Tally;
use crate::files::tables::{Class, Summary};

/// What a job came to.
pub struct Totals {
    pub reads: u64,
    pub summary: Summary,
    pub tally: Tally,
    /// Those that had a batch.
    pub workers: usize,
    pub write_ms: f64,
    pub mapping_ms: f64,
}

impl Totals {
    pub fn per_worker(&self, ms: f64) -> f64 {
        ms / self.workers.max(1) as f64
    }

    pub fn log(&self, log: &mut Log) {
        let Tally { effort, parse_ms, format_ms, .. } = self.tally;
        let stages = [
            ("parse_ms", parse_ms),
            ("seed_ms", effort.seed_ms),
            ("extend_ms", effort.extend_ms),
            ("trace_ms", effort.trace_ms),
            ("format_ms", format_ms),
        ];
        stages.into_iter().for_each(|(name, ms)| log.measure(name, self.per_worker(ms)));
        log.measure("write_ms", self.write_ms);
        log.measure("mapping_ms", self.mapping_ms);
        log.set("reads", self.reads);
        Class::NAMES
            .into_iter()
            .zip(self.summary.classes())
            .for_each(|(name, count)| log.set(name, count));
        log.measure("reads_per_second", 1e3 * self.reads as f64 / self.mapping_ms);
        log.measure("gcups", effort.cells as f64 / self.mapping_ms / 1e6);
    }
}
