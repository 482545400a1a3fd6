//! `rotate`: a whole language model.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use common::cli::JobFlags;
use common::float::FloatType;
use common::tensors::Entry;
use common::work::Work;
use common::{InFile, Result, report};

use super::run::VALUE_NS;
use super::{DeviceFlags, Job};
use crate::model::{Model, ModelRequest, ModelRotation};
use crate::{Code, Convention};

/// The arguments of `rotate`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A Hugging Face folder with config.json and safetensors
    model: PathBuf,
    /// The folder to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The type of the weights [default: their own]
    #[arg(long, value_enum)]
    dtype: Option<FloatType>,
    /// The seed of the residual stream's random signs
    #[arg(long, visible_alias = "seed", value_name = "N", default_value_t = 0)]
    sign_seed: u64,
    /// Rotate the residual stream in blocks of B [default: whole, or the largest that has a matrix]
    #[arg(long, value_name = "B")]
    block: Option<NonZeroUsize>,
    /// Whose matrices of order 12, 20 and 28 to use
    #[arg(long, value_enum, value_name = "NAME", default_value = "dao")]
    convention: Convention,
    /// Quantise the linear layers, as a compressed-tensors checkpoint
    #[arg(long, value_enum, value_name = "CODE")]
    quant: Option<Code>,
    /// Weights per scale [default: a row for FP8; for INT4 the first of 128, 64 and 32 that fits]
    #[arg(long, value_name = "G", requires = "quant")]
    group: Option<NonZeroUsize>,
    /// For INT4, the part of the largest magnitude that maps to 7 [default: 1]
    #[arg(long, value_name = "X", requires = "quant")]
    clip: Option<f32>,
    #[command(flatten)]
    job: JobFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let request = ModelRequest {
        sign_seed: args.sign_seed,
        convention: args.convention,
        block: args.block.map(usize::from),
        dtype: args.dtype,
        code: args.quant,
        group: args.group.map(usize::from),
        clip: args.clip,
    };
    let model = Model::open(&args.model)?;
    let plan = ModelRotation::new(&model, request).in_file(&args.model)?;
    let weights: usize = model.tensors().map(|tensor| tensor.entry.elements()).sum();
    let work = Work::parallel(weights as f64 * VALUE_NS, weights as f64 * 8.0);
    let mut job = Job::begin(
        start,
        &[&args.model],
        &[&args.output],
        &args.job,
        &device.for_work(work, &args.job),
    )?;
    for path in model.folder.iter().flat_map(|folder| &folder.left_out) {
        report::note(format_args!("not copying {}", path.display()));
    }
    plan.notes().iter().for_each(report::note);

    let output_bytes: usize = plan.entries().map(Entry::bytes).sum();
    let progress = report::progress(output_bytes);
    let tally = job.or_on_cpu(|backend| {
        progress.reset();
        plan.execute(&args.output, backend, |bytes| progress.inc(bytes as u64))
    })?;
    drop(progress);
    job.log.set("weights", weights);
    job.log.set("output_bytes", output_bytes);
    job.log.set("size", plan.residual().size());
    job.log.set("matrix", plan.residual().matrix().name());
    job.log.measure("kernel_time_ms", tally.compute_ms);
    if args.job.verify {
        job.log.measure("max_relative_error", tally.accuracy.relative_error);
    }
    job.log_total_time();
    job.finish(|_| ())
}
