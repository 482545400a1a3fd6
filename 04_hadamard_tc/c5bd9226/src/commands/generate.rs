//! `gen`: seeded sample inputs.

use std::path::PathBuf;

use common::float::FloatType;
use common::parse::{count, positive};
use common::tensors::{Entry, dtype_of, element_count};
use common::{Result, with_float};

use crate::files::{Destination, Writer};
use crate::samples::with_outliers;

/// The arguments of `gen`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write: .npy, or else .safetensors with one tensor, "x"
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The axes, such as batch,seq_len,num_heads,head_dim
    #[arg(long, value_delimiter = ',', default_value = "4,512,32,128", value_parser = count::<usize>)]
    shape: Vec<usize>,
    /// The type
    #[arg(long, value_enum, default_value = "fp16")]
    dtype: FloatType,
    /// Make one channel in 512 this many times as large as the others
    #[arg(long, value_name = "GAIN", default_value_t = 1.0, value_parser = positive)]
    outliers: f64,
    /// The seed of the normally distributed values
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the command.
pub fn execute(Args { output, shape, dtype, outliers, seed }: &Args) -> Result<()> {
    let entry = Entry { name: "x".into(), dtype: dtype_of(*dtype), shape: shape.clone() };
    let (len, width) = (element_count(shape)?, shape.last().copied().unwrap_or(1));
    let headers = Destination::new(output, false).headers(&[entry], &None)?;
    with_float!(*dtype, T => {
        let values = with_outliers::<T>(len, width, *outliers as f32, *seed)?;
        let mut writer = Writer::create(&headers)?;
        writer.write(bytemuck::cast_slice(&values))?;
        writer.commit()
    })
}
