//! `gen`: seeded sample inputs.

use std::path::PathBuf;

use common::float::f16;
use common::output::OutputFile;
use common::parse::count;
use common::tensors::element_count;
use common::{Result, random};

use crate::array::{NumberType, write_npy};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The .npy file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The axes
    #[arg(long, value_delimiter = ',', default_value = "1000000", value_parser = count::<usize>)]
    shape: Vec<usize>,
    /// The type: floats are normally distributed, and integers are digits
    #[arg(long, value_enum, default_value = "f32")]
    dtype: NumberType,
    /// The seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn execute(Args { output, shape, dtype, seed }: &Args) -> Result<()> {
    let (len, file, seed) = (element_count(shape)?, OutputFile::create(output)?, *seed);
    match dtype {
        NumberType::F16 => write_npy(file, shape, &random::normal::<f16>(len, seed)?),
        NumberType::F32 => write_npy(file, shape, &random::normal::<f32>(len, seed)?),
        NumberType::F64 => {
            let values = random::normal::<f32>(len, seed)?.into_iter().map(f64::from);
            write_npy(file, shape, &values.collect::<Vec<_>>())
        }
        NumberType::U32 => write_npy(file, shape, &random::digits::<u32>(len, seed)?),
        NumberType::I32 => write_npy(file, shape, &random::digits::<i32>(len, seed)?),
        NumberType::U64 => write_npy(file, shape, &random::digits::<u64>(len, seed)?),
        NumberType::I64 => write_npy(file, shape, &random::digits::<i64>(len, seed)?),
    }
}
