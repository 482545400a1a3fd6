//! What `run` and `quantize` share: carrying out a conversion.

use std::path::Path;

use common::{Result, report};

use super::Job;
use crate::convert::{Outcome, Plan};
use crate::files::checkpoint::Checkpoint;

/// Carries out a conversion of `source` with a progress bar, and logs it.
pub fn convert(job: &mut Job, source: &Checkpoint, plan: &Plan, output: &Path) -> Result<Outcome> {
    for path in source.folder.iter().flat_map(|folder| &folder.left_out) {
        report::note(format_args!("not copying {}", path.display()));
    }
    let progress = report::progress(plan.output_bytes());
    let outcome = plan.execute(output, job.backend(), |bytes| progress.inc(bytes as u64))?;
    drop(progress);

    let converted = plan.converted();
    job.log.set("tensors_converted", converted.len());
    job.log.set("weights", converted.iter().map(|weight| weight.elements()).sum::<usize>());
    job.log.set("input_bytes", source.tensors().map(|t| t.entry.bytes()).sum::<usize>());
    job.log.set("output_bytes", plan.output_bytes());
    job.log_total_time();
    job.log_compute_time(outcome.time);
    Ok(outcome)
}
