//! `addcmul`, `clip` and `lerp` on files, with PyTorch's rules for types.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::cli::JobFlags;
use common::output::OutputFile;
use common::primitives::{Accumulator, Formula, Map, Number, Operand};
use common::tensors::Dtype;
use common::{InFile, Result, ensure, invalid};

use crate::array::{Array, NumberType, write_npy};
use crate::scalar::Scalar;
use crate::work::Work;
use crate::{DeviceFlags, Job, ONE_PASS};

/// An operand on the command line.
#[derive(Clone, Debug)]
enum NumberOrFile {
    Number(Scalar),
    File(PathBuf),
}

impl From<&str> for NumberOrFile {
    fn from(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::File(text.into()), Self::Number)
    }
}

#[derive(Debug, clap::Args)]
struct OutputFlags {
    /// The .npy file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    job: JobFlags,
}

#[derive(Debug, clap::Args)]
pub struct AddcmulArgs {
    /// A .npy file; all three broadcast
    input: PathBuf,
    /// A .npy file
    first: PathBuf,
    /// A .npy file
    second: PathBuf,
    /// The factor; truncated for integer arrays
    #[arg(long, default_value = "1", allow_hyphen_values = true)]
    value: Scalar,
    #[command(flatten)]
    flags: OutputFlags,
}

#[derive(Debug, clap::Args)]
pub struct ClipArgs {
    /// A .npy file
    input: PathBuf,
    /// The lower bound: a number or a .npy file
    #[arg(
        long,
        visible_alias = "lo",
        value_name = "LOW",
        allow_hyphen_values = true,
        required_unless_present = "max"
    )]
    min: Option<NumberOrFile>,
    /// The upper bound, which wins where the two cross
    #[arg(long, visible_alias = "hi", value_name = "HIGH", allow_hyphen_values = true)]
    max: Option<NumberOrFile>,
    #[command(flatten)]
    flags: OutputFlags,
}

#[derive(Debug, clap::Args)]
pub struct LerpArgs {
    /// A .npy file of floats
    start: PathBuf,
    /// Another, of the same type
    end: PathBuf,
    /// A number or a .npy file; not limited to 0..1
    #[arg(long, allow_hyphen_values = true)]
    weight: NumberOrFile,
    #[command(flatten)]
    flags: OutputFlags,
}

/// An operand whose file has been opened. Only a bound can be absent.
enum Input {
    Array(Array),
    Number(Scalar),
    Absent,
}

impl Input {
    fn file(path: &Path) -> Result<Self> {
        let array = Array::open(path, None, &mut Default::default())?;
        let known = [Dtype::F16, Dtype::F32, Dtype::F64, Dtype::I32, Dtype::I64];
        if let Some(other) = array.stored_type().filter(|dtype| !known.contains(dtype)) {
            return Err(invalid!("the type is {other}, not one of {known:?}")).in_file(path);
        }
        Ok(Self::Array(array))
    }

    fn open(argument: Option<&NumberOrFile>) -> Result<Self> {
        match argument {
            Some(NumberOrFile::File(path)) => Self::file(path),
            Some(NumberOrFile::Number(number)) => Ok(Self::Number(*number)),
            None => Ok(Self::Absent),
        }
    }

    fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }
}

/// Arrays with axes decide. Those without, and then numbers, can only turn integers into floats.
fn result_type(inputs: &[Input; 3]) -> NumberType {
    let of_arrays = |has_axes: bool| {
        let arrays = inputs.iter().filter_map(Input::array);
        let chosen = arrays.filter(|array| array.shape.is_empty() != has_axes);
        chosen.map(|array| array.dtype).reduce(NumberType::promoted)
    };
    let has_float = inputs.iter().any(|input| matches!(input, Input::Number(Scalar::Float(_))));
    let by_rank = [of_arrays(true), of_arrays(false), has_float.then_some(NumberType::F32)];
    let mut types = by_rank.into_iter().flatten();
    types.clone().find(|dtype| dtype.is_float()).or(types.next()).unwrap_or(NumberType::F32)
}

pub fn addcmul(args: &AddcmulArgs, device: &DeviceFlags) -> Result<()> {
    let inputs = [Input::file(&args.input)?, Input::file(&args.first)?, Input::file(&args.second)?];
    execute(Formula::Addcmul { factor: args.value }, &inputs, &args.flags, device)
}

pub fn clip(args: &ClipArgs, device: &DeviceFlags) -> Result<()> {
    let inputs = [
        Input::file(&args.input)?,
        Input::open(args.min.as_ref())?,
        Input::open(args.max.as_ref())?,
    ];
    execute(Formula::Clip, &inputs, &args.flags, device)
}

pub fn lerp(args: &LerpArgs, device: &DeviceFlags) -> Result<()> {
    let inputs =
        [Input::file(&args.start)?, Input::file(&args.end)?, Input::open(Some(&args.weight))?];
    let arrays: Vec<_> = inputs.iter().filter_map(Input::array).collect();
    for (index, array) in arrays.iter().enumerate() {
        let is_lone_weight = index == 2 && array.shape.is_empty();
        let (own, first, path) = (array.dtype, arrays[0].dtype, array.path.display());
        ensure!(own.is_float() || is_lone_weight, "{path}: lerp needs floats, not {own:?}");
        ensure!(
            own == first || is_lone_weight,
            "{path}: the type is {own:?}, but that of the start is {first:?}"
        );
    }
    execute(Formula::Lerp, &inputs, &args.flags, device)
}

fn execute(
    formula: Formula<Scalar>,
    inputs: &[Input; 3],
    flags: &OutputFlags,
    device: &DeviceFlags,
) -> Result<()> {
    let start = Instant::now();
    let arrays = || inputs.iter().filter_map(Input::array);
    let paths: Vec<&Path> = arrays().map(|array| &*array.path).collect();
    with_number!(result_type(inputs), T => {
        let map = checked_map::<T>(formula, inputs)?;
        let mut job = Job::begin(start, &paths, &[&flags.output], &flags.job, &device.for_work(ONE_PASS, &flags.job))?;
        let file = OutputFile::create(&flags.output)?;
        let values = arrays().map(|array| array.values::<T>(|value| Ok(value.cast())));
        let values = values.collect::<Result<Vec<_>>>()?;
        let slices: Vec<_> = values.iter().map(Vec::as_slice).collect();
        write_npy(file, map.shape(), &map.perform_in(&slices, &mut job, flags.job.log.is_some())?)?;
        job.log_total_time();
        job.finish(|_| ())
    })
}

fn checked_map<T: Number>(formula: Formula<Scalar>, inputs: &[Input; 3]) -> Result<Map<T>> {
    let operand = |index: usize| -> Result<_> {
        Ok(match &inputs[index] {
            Input::Array(array) => Operand::Array(&array.shape[..]),
            Input::Number(bound) if formula == Formula::Clip => {
                Operand::Scalar(bound.fit::<T>()?.to_compute())
            }
            Input::Number(weight) => Operand::Scalar(weight.fit()?),
            Input::Absent => {
                Operand::Scalar(if index == 1 { T::Compute::LOWEST } else { T::Compute::HIGHEST })
            }
        })
    };
    let formula = match formula {
        Formula::Addcmul { factor: Scalar::Float(factor) } if !T::Compute::IS_FLOAT => {
            Formula::Addcmul { factor: Scalar::Float(factor.trunc()).fit()? }
        }
        Formula::Addcmul { factor } => Formula::Addcmul { factor: factor.fit()? },
        Formula::Clip => Formula::Clip,
        Formula::Lerp => Formula::Lerp,
    };
    Map::new(formula, [operand(0)?, operand(1)?, operand(2)?])
}
