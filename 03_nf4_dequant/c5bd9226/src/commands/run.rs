//! `run`: dequantising a course file or a checkpoint.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::baseline::Difference;
use common::cli::{JobFlags, present};
use common::float::{Float, FloatType};
use common::input::{file_len, read_at};
use common::output::OutputFile;
use common::parse::positive;
use common::report::warn;
use common::timing::gigabytes_per_second;
use common::work::Work;
use common::{InFile, Result, ensure, invalid, with_float};

use super::conversion::{DECODE_NS, convert, weights, work};
use super::{DeviceFlags, Job};
use crate::Quantized;
use crate::convert::plan_dequantize;
use crate::engine::{Backend, Engine};
use crate::files::checkpoint::Checkpoint;
use crate::files::course;
use crate::files::params::CourseParams;

/// The arguments of `run`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A model folder, a .safetensors file, or (any other name) a course weight file
    weights: PathBuf,
    /// Where to write: raw values for a course file, else a dense checkpoint of the same kind
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The course's params file
    #[arg(long, value_name = "FILE")]
    params: Option<PathBuf>,
    /// The output type [default: from --params, else a checkpoint's own, else bf16]
    #[arg(long, value_enum)]
    dtype: Option<FloatType>,
    /// bitsandbytes' raw output for this course file, to log the error against
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// bitsandbytes' time for this course file on this card, to log the speed-up over
    #[arg(long, value_name = "MS", value_parser = positive)]
    baseline_ms: Option<f64>,
    #[command(flatten)]
    job: JobFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let params = args.params.as_deref().map(CourseParams::read).transpose()?;
    params.iter().flat_map(CourseParams::warnings).for_each(warn);
    let dtype = args.dtype.or(params.as_ref().and_then(|params| params.compute_type));
    let check_params =
        |blocksize, shape| params.as_ref().map_or(Ok(()), |params| params.check(blocksize, shape));
    let inputs = present([Some(&args.weights), args.params.as_ref(), args.reference.as_ref()]);
    let outputs = [args.output.as_path()];

    if Checkpoint::is_at(&args.weights) {
        ensure!(
            args.reference.is_none() && args.baseline_ms.is_none(),
            "--reference and --baseline-ms are for course files, not checkpoints"
        );
        let source = Checkpoint::open(&args.weights)?;
        let plan = plan_dequantize(&source, dtype)?;
        for weight in plan.converted() {
            check_params(weight.format.blocksize(), None)?;
        }
        let device = &device.for_work(work(weights(&plan), DECODE_NS), &args.job);
        let mut job = Job::begin(start, &inputs, &outputs, &args.job, device)?;
        convert(&mut job, &source, &plan, &args.output)?;
        return job.finish(|_| ());
    }

    // A comparison with bitsandbytes is about the GPU.
    let size = file_len(&args.weights).ok().filter(|_| args.baseline_ms.is_none());
    let device = &device.for_work(
        size.map_or(Work::UNKNOWN, |bytes| work(2 * bytes as usize, DECODE_NS)),
        &args.job,
    );
    let load = || course::read(&args.weights);
    let (mut job, course::CourseWeights { shape, tensor, warning }) =
        Job::begin_while(start, [&inputs, &outputs], &args.job, device, load)?;
    warning.into_iter().for_each(warn);
    let (blocksize, dtype) = (tensor.format().blocksize(), dtype.unwrap_or(FloatType::Bf16));
    check_params(blocksize, Some(shape))?;
    if let Some(path) = &args.reference {
        check_reference(path, tensor.len(), dtype).in_file(path)?;
    }
    job.log.set("rows", shape[0]);
    job.log.set("cols", shape[1]);
    job.log.set("blocksize", blocksize);
    job.log.set("compute_type", dtype.to_string());
    with_float!(dtype, T => decode_course::<T>(&tensor, args, &mut job))?;
    job.finish(|_| ())
}

fn check_reference(path: &Path, len: usize, dtype: FloatType) -> Result<()> {
    let (found, expected) = (file_len(path)?, (len * dtype.size()) as u64);
    ensure!(found == expected, "{len} {dtype} values take {expected} bytes, but it has {found}");
    Ok(())
}

fn decode_course<T: Float>(tensor: &Quantized, args: &Args, job: &mut Job) -> Result<()> {
    let mut output = OutputFile::create(&args.output)?;
    output.reserve((tensor.len() * size_of::<T>()) as u64)?;
    let (mut offset, mut difference) = (0, Difference::default());
    let mut write = |piece: &[T]| {
        if let Some(path) = &args.reference {
            let reference = read_at::<T>(path, offset, piece.len())?;
            difference = difference.merge(Difference::between(piece, &reference));
            offset += size_of_val(piece) as u64;
        }
        output.write(bytemuck::cast_slice(piece))
    };
    // The card is full, if at all, before the first piece.
    job.or_on_cpu(|backend| Engine::new(backend)?.dequantize(tensor, &mut write))?;
    job.log_total_time();

    if args.job.log.is_some() || args.job.verify || args.baseline_ms.is_some() {
        log_kernel_time::<T>(tensor, args.baseline_ms, job)?;
    }
    if let Some(path) = &args.reference {
        if !difference.mean_abs().is_finite() {
            return Err(invalid!("it or the output holds NaN or infinity")).in_file(path);
        }
        job.log.measure("mae", difference.mean_abs());
        job.log.measure("mae_over_range", difference.mean_abs_over_range());
        job.log.measure("max_error", difference.max_abs());
    }
    output.commit()
}

/// Repeats the decoding, because the time of a single first launch says little.
fn log_kernel_time<T: Float>(
    tensor: &Quantized,
    baseline_ms: Option<f64>,
    job: &mut Job,
) -> Result<()> {
    let time = |backend| Engine::new(backend)?.time_dequantize::<T>(tensor);
    let backend = job.backend();
    let timing = time(backend)?;
    let on_cpu = (backend.verify && backend.gpu.is_some()).then(|| time(Backend::default()));
    let bytes =
        course::counted_bytes(tensor.format(), tensor.len()) + tensor.len() * size_of::<T>();
    job.log.measure("kernel_time_ms", timing.ms);
    job.log.measure("bandwidth_gbps", gigabytes_per_second(bytes, timing.ms));
    if let Some(cpu) = on_cpu.transpose()? {
        job.log_speedup(cpu.ms, timing.ms);
    }
    if let Some(baseline_ms) = baseline_ms {
        job.log.measure("bitsandbytes_time_ms", baseline_ms);
        job.log.measure("speedup_vs_bitsandbytes", baseline_ms / timing.ms);
    }
    Ok(())
}
