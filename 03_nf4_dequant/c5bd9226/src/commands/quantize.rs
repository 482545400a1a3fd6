//! `quantize`: a dense checkpoint to one that bitsandbytes loads.

use std::path::PathBuf;
use std::time::Instant;

use common::cli::JobFlags;
use common::report::{self, Table, significant};
use common::{Result, parse};

use super::conversion::{QUANTIZE_NS, convert, weights, work};
use super::{DeviceFlags, Job};
use crate::convert::{Selection, TensorError, plan_quantize};
use crate::files::checkpoint::Checkpoint;
use crate::{Format, QuantType};

/// The arguments of `quantize`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A model folder or a .safetensors file
    weights: PathBuf,
    /// Where to write a 4-bit checkpoint of the same kind
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The kind of 4-bit code
    #[arg(long, value_enum, default_value_t = QuantType::Nf4)]
    quant_type: QuantType,
    /// Weights per scale: a power of two from 32 to 4096
    #[arg(long, default_value_t = 64, value_parser = blocksize)]
    blocksize: usize,
    /// Keep the scales as f32 instead of quantising them too
    #[arg(long)]
    no_nested: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    job: JobFlags,
}

/// Parses a `--blocksize`.
pub fn blocksize(text: &str) -> Result<usize> {
    Format::new(QuantType::Nf4, parse::count(text)?, true).map(Format::blocksize)
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let format = Format::new(args.quant_type, args.blocksize, !args.no_nested)?;
    let source = Checkpoint::open(&args.weights)?;
    let plan = plan_quantize(&source, format, &args.selection)?;
    let device = &device.for_work(work(weights(&plan), QUANTIZE_NS), &args.job);
    let mut job = Job::begin(start, &[&args.weights], &[&args.output], &args.job, device)?;
    let errors = convert(&mut job, &source, &plan, &args.output)?.errors;

    report::note(error_table(&errors));
    job.finish(|log| {
        for TensorError { description, difference } in &errors {
            let name = &description.name;
            log.measure(&format!("relative_error.{name}"), difference.relative_norm());
            log.measure(&format!("mae.{name}"), difference.mean_abs());
            log.measure(&format!("max_error.{name}"), difference.max_abs());
        }
    })
}

fn error_table(errors: &[TensorError]) -> Table<5> {
    let mut table = Table::new(["tensor", "shape", "relative error", "mean error", "max error"]);
    for TensorError { description, difference } in errors {
        table.row([
            &description.name,
            &format!("{:?}", description.shape),
            &format!("{:.2}%", 100.0 * difference.relative_norm()),
            &significant(difference.mean_abs(), 3),
            &significant(difference.max_abs(), 3),
        ]);
    }
    table
}
