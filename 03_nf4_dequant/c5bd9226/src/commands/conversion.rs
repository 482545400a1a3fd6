//! What `run` and `quantize` share: carrying out a conversion.

use std::path::Path;

use common::work::Work;
use common::{Result, report};

use super::Job;
use crate::convert::{Conversion, Outcome};
use crate::files::checkpoint::Checkpoint;

/// One core's time to decode a weight, and to quantise one.
pub const DECODE_NS: f64 = 1.4;
pub const QUANTIZE_NS: f64 = 8.0;

/// The size of a job that takes `ns` for each of so many `weights`, which have about 2.5 bytes in both forms.
pub fn work(weights: usize, ns: f64) -> Work {
    Work::parallel(weights as f64 * ns, weights as f64 * 2.5)
}

/// The weights that `plan` converts.
pub fn weights(plan: &Conversion) -> usize {
    plan.converted().iter().map(|weight| weight.elements()).sum()
}

/// Carries out a conversion of `source` with a progress bar, and logs it.
pub fn convert(
    job: &mut Job,
    source: &Checkpoint,
    plan: &Conversion,
    output: &Path,
) -> Result<Outcome> {
    for path in source.folder.iter().flat_map(|folder| &folder.left_out) {
        report::note(format_args!("not copying {}", path.display()));
    }
    plan.warnings().iter().for_each(report::warn);
    let progress = report::progress(plan.output_bytes());
    let outcome = job.or_on_cpu(|backend| {
        progress.reset();
        plan.execute(output, backend, |bytes| progress.inc(bytes as u64))
    })?;
    drop(progress);

    job.log.set("tensors_converted", plan.converted().len());
    job.log.set("weights", weights(plan));
    job.log.set("input_bytes", source.tensors().map(|t| t.entry.bytes()).sum::<usize>());
    job.log.set("output_bytes", plan.output_bytes());
    job.log_total_time();
    job.log_compute_time(outcome.time);
    Ok(outcome)
}
