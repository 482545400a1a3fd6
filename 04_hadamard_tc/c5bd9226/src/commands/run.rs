//! `run`: transforming a file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use common::checkpoint::CONFIG_NAME;
use common::cli::{JobFlags, value_name};
use common::float::FloatType;
use common::input::has_extension;
use common::report::{self, Log, warn};
use common::timing::gigabytes_per_second;
use common::work::Work;
use common::{InFile, Result, invalid};

use super::flags::{QuantFlags, TransformFlags};
use super::{DeviceFlags, Job};
use crate::convert::{Conversion, Outcome, Request, Step};
use crate::files::{Destination, TensorFile};

/// One core's time to transform a value.
pub const VALUE_NS: f64 = 2.5;

/// The arguments of `run`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A .safetensors or .npy file
    input: PathBuf,
    /// Where to write, as .safetensors or .npy
    #[arg(short, long, value_name = "OUT", required_unless_present = "in_place")]
    output: Option<PathBuf>,
    /// Replace the input, once all of the result is written
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Transform this tensor and copy the others; may be repeated [default: every float tensor]
    #[arg(long = "tensor", value_name = "NAME")]
    tensors: Vec<String>,
    /// Round to this type first, and compute in it [default: the tensor's own]
    #[arg(long, value_enum)]
    dtype: Option<FloatType>,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    transform: TransformFlags,
    #[command(flatten)]
    quantization: QuantFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let request = Request {
        tensors: args.tensors.clone(),
        settings: args.transform.settings()?,
        pad: args.transform.pad,
        dtype: args.dtype,
        code: None,
        group: args.quantization.group.map(usize::from),
        clip: args.quantization.clip,
    };
    if args.input.is_dir() {
        return Err(invalid!("this is a folder; `hadamard_tc rotate` takes a whole model"))
            .in_file(&args.input);
    }
    let (source, encoding) = (TensorFile::open(&args.input)?, args.quantization.encoding());
    if request.tensors.is_empty()
        && args.input.with_file_name(CONFIG_NAME).exists()
        && source.tensors.iter().any(|tensor| tensor.entry.name.ends_with(".weight"))
    {
        warn(
            "these are a model's weights, which will no longer compute the same; `hadamard_tc rotate` on its folder keeps that",
        );
    }
    let fits_npy = encoding.is_none() && request.dtype != Some(FloatType::Bf16);
    let output = args.output.as_ref().unwrap_or(&args.input);
    let destination = Destination::new(output, fits_npy && has_extension(&args.input, "npy"));
    let plan =
        Conversion::with_encoding(&source, &request, encoding, destination).in_file(&args.input)?;
    plan.warnings().iter().for_each(warn);

    let kept_input = (!args.in_place).then_some(args.input.as_path());
    let inputs: Vec<_> = args.transform.paths().chain(kept_input).collect();
    let values: usize = plan.steps().map(|step| step.rows * step.rotation.width()).sum();
    let device =
        &device.for_work(Work::parallel(values as f64 * VALUE_NS, values as f64 * 4.0), &args.job);
    let mut job = Job::begin(start, &inputs, &plan.output_paths(), &args.job, device)?;

    let timed = args.job.log.is_some() || args.job.verify;
    let progress = report::progress(plan.output_bytes());
    let outcome = job.or_on_cpu(|backend| {
        progress.reset();
        plan.execute(backend, timed, |bytes| progress.inc(bytes as u64))
    })?;
    drop(progress);
    if outcome.broken_rows > 0 {
        warn(format_args!(
            "NaN or infinity in {} of the rows: it was in the input, or results overflow their type",
            outcome.broken_rows
        ));
    }
    log_work(&mut job.log, &plan, &outcome);
    if timed {
        log_times(&mut job, &plan, &outcome);
    }
    if args.job.verify {
        job.log.measure("max_error", outcome.tally.accuracy.max_error);
        job.log.measure("max_relative_error", outcome.tally.accuracy.relative_error);
    }
    job.log_total_time();
    job.finish(|_| ())
}

fn log_work(log: &mut Log, plan: &Conversion, outcome: &Outcome) {
    let list = |items: BTreeSet<String>| Vec::from_iter(items).join(",");
    let each = |fact: fn(&Step) -> String| list(plan.steps().map(fact).collect());
    if !outcome.tally.kernels.is_empty() {
        log.set("kernel", list(outcome.tally.kernels.iter().map(value_name).collect()));
    }
    log.set("tensors", plan.steps().count());
    log.set("copied_tensors", plan.copied());
    log.set("rows", plan.steps().map(|step| step.rows).sum::<usize>());
    log.set("size", each(|step| step.rotation.size().to_string()));
    log.set("dtype", each(|step| step.dtype.to_string()));
    log.set("matrix", each(|step| step.rotation.matrix().name().into()));
    log.measure("kernel_time_ms", outcome.tally.compute_ms);
}

/// Replaces the time of single launches with medians, and adds what follows from them.
fn log_times(job: &mut Job, plan: &Conversion, Outcome { times, .. }: &Outcome) {
    if times.device_ms == 0.0 {
        return;
    }
    let traffic = plan.steps().map(Step::traffic).sum();
    job.log.measure("kernel_time_ms", times.device_ms);
    job.log.measure("bandwidth_gbps", gigabytes_per_second(traffic, times.device_ms));
    if times.unfused_ms > 0.0 {
        job.log.measure("unfused_time_ms", times.unfused_ms);
        job.log.measure("speedup_vs_unfused", times.unfused_ms / times.device_ms);
    }
    if times.cpu_ms > 0.0 {
        job.log_speedup(times.cpu_ms, times.device_ms);
    }
}
