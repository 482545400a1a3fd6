//! `sum`, `dot` and `scan` on files.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::cli::{JobFlags, value_name};
use common::output::OutputFile;
use common::parse::count;
use common::primitives::{Accumulator, Number, Reduction};
use common::report::{self, warn};
use common::table::{Reading, TextFlags};
use common::{InFile, Result, ensure, invalid};

use crate::array::{Array, NumberType, write_npy};
use crate::scalar::Scalar;
use crate::text::Commas;
use crate::work::{Dot, Scan, Work, plain_sum};
use crate::{DeviceFlags, Job, ONE_PASS, exercise, judge};

/// How files are read and added up.
#[derive(Debug, clap::Args)]
struct InputFlags {
    /// Convert the values to this type first [default: the file's own; i64 or f64 for text]
    #[arg(long, value_enum)]
    dtype: Option<NumberType>,
    /// Take the values as u32, and wrap at 32 bits
    #[arg(long, conflicts_with = "dtype")]
    wrapping: bool,
    /// What a comma between digits means in text, if that is not evident
    #[arg(long, value_enum, value_name = "MEANING")]
    commas: Option<Commas>,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
}

#[derive(Debug, clap::Args)]
pub struct SumArgs {
    /// A .npy file, or text; - is standard input
    file: Option<PathBuf>,
    /// What to find
    #[arg(long, value_enum, default_value = "sum", requires = "file")]
    op: Reduction,
    /// With no file, how many digits to sum
    #[arg(long, value_name = "N", default_value_t = exercise::DIGITS, value_parser = count::<usize>)]
    #[arg(conflicts_with_all = ["file", "dtype", "wrapping"])]
    count: usize,
    #[command(flatten)]
    flags: InputFlags,
}

#[derive(Debug, clap::Args)]
pub struct DotArgs {
    /// A .npy file, or text
    #[arg(requires = "b")]
    a: Option<PathBuf>,
    /// Another, with as many values
    b: Option<PathBuf>,
    #[command(flatten)]
    flags: InputFlags,
}

#[derive(Debug, clap::Args)]
pub struct ScanArgs {
    /// A .npy file, or text; - is standard input
    file: PathBuf,
    /// The .npy file to write, of the same shape
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    flags: InputFlags,
}

#[derive(Clone, Copy)]
enum Task<'a> {
    Reduce(Reduction),
    Dot,
    Scan(&'a Path),
}

pub fn sum(args: &SumArgs, device: &DeviceFlags) -> Result<()> {
    match &args.file {
        Some(file) => execute(Task::Reduce(args.op), &[file], &args.flags, device),
        None => exercise::execute(args.count, &args.flags.job, device),
    }
}

pub fn dot(args: &DotArgs, device: &DeviceFlags) -> Result<()> {
    match (&args.a, &args.b) {
        (Some(a), Some(b)) => execute(Task::Dot, &[a, b], &args.flags, device),
        _ => judge::execute(&args.flags.job, device),
    }
}

pub fn scan(args: &ScanArgs, device: &DeviceFlags) -> Result<()> {
    execute(Task::Scan(&args.output), &[&args.file], &args.flags, device)
}

fn execute(task: Task, paths: &[&Path], flags: &InputFlags, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let mut reading = Reading::new(&flags.text);
    let arrays = paths.iter().map(|path| Array::open(path, flags.commas, &mut reading));
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    reading.finish()?;
    check_shapes(task, &arrays)?;
    let output = if let Task::Scan(path) = task { path } else { Path::new("-") };
    let mut job =
        Job::begin(start, paths, &[output], &flags.job, &device.for_work(ONE_PASS, &flags.job))?;
    reading.log_columns(&mut job.log);
    if flags.wrapping {
        compute::<u32, u32>(task, &arrays, flags, &mut job)?;
    } else {
        with_number!(flags.dtype.unwrap_or(common_type(&arrays)), T => {
            compute::<T, <T as Number>::Wide>(task, &arrays, flags, &mut job)?;
        });
    }
    job.log_total_time();
    job.finish(|_| ())
}

/// Integers beside floats go to f64, where NumPy takes them, since f16 and f32 would round them.
fn common_type(arrays: &[Array]) -> NumberType {
    let (first, last) = (arrays[0].dtype, arrays[arrays.len() - 1].dtype);
    if first.is_float() == last.is_float() { first.promoted(last) } else { NumberType::F64 }
}

fn check_shapes(task: Task, arrays: &[Array]) -> Result<()> {
    let len = |array: &Array| array.shape.iter().product::<usize>();
    match (task, arrays) {
        (Task::Reduce(op), [array]) if op != Reduction::Sum && len(array) == 0 => {
            Err(invalid!("there are no values, so there is no {}", value_name(&op)))
                .in_file(&array.path)
        }
        (_, [a, b]) => {
            // Two matrices of different shapes would be paired up in a way that nobody means.
            let is_vector =
                |array: &Array| array.shape.iter().filter(|&&len| len != 1).count() <= 1;
            ensure!(
                a.shape == b.shape || len(a) == len(b) && (is_vector(a) || is_vector(b)),
                "{} has the shape {:?}, but {} has {:?}",
                a.path.display(),
                a.shape,
                b.path.display(),
                b.shape
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

fn compute<T: Number, A: Accumulator + From<T::Compute>>(
    task: Task,
    arrays: &[Array],
    flags: &InputFlags,
    job: &mut Job,
) -> Result<()> {
    let values = arrays.iter().map(|array| array.values::<T>(Scalar::fit));
    let values = values.collect::<Result<Vec<_>>>()?;
    let inputs: Vec<&[T]> = values.iter().map(Vec::as_slice).collect();
    if inputs[0].is_empty() {
        warn(format_args!("{} holds no values", arrays[0].path.display()));
    }
    let is_sum = !matches!(task, Task::Reduce(Reduction::Min | Reduction::Max));
    let may_wrap = !A::IS_FLOAT && !flags.wrapping && inputs.len() * size_of::<T>() >= 8;
    if is_sum && may_wrap && plain_sum::<T, A>(&inputs).has_wrapped() {
        warn("the sum does not fit 64 bits and wraps; --dtype f64 gives its size");
    }
    let repeated = flags.job.log.is_some();
    let result: Vec<A> = match task {
        Task::Reduce(op) => op.perform_in(&inputs, job, repeated)?,
        Task::Dot => Dot.perform_in(&inputs, job, repeated)?,
        Task::Scan(path) => {
            let file = OutputFile::create(path)?;
            return write_npy::<A>(
                file,
                &arrays[0].shape,
                &Scan.perform_in(&inputs, job, repeated)?,
            );
        }
    };
    report::print(format_args!("{:?}", result[0]))
}
