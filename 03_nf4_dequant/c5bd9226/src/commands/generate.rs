//! `gen`: seeded sample inputs.

use std::path::PathBuf;

use common::float::bf16;
use common::output::{OutputFile, declare};
use common::parse::count;
use common::tensors::{Dtype, Entry, safetensors};
use common::{Result, random};

use super::quantize::blocksize;
use crate::files::checkpoint::has_safetensors_name;
use crate::files::course;
use crate::{Format, QuantType, cpu};

/// The arguments of `gen`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write: a dense bf16 matrix if it ends in .safetensors, else a course weight file
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Also write a params file to match
    #[arg(long, value_name = "FILE")]
    params: Option<PathBuf>,
    /// Rows of the matrix
    #[arg(long, default_value_t = 4096, value_parser = count::<usize>)]
    rows: usize,
    /// Columns of the matrix
    #[arg(long, default_value_t = 4096, value_parser = count::<usize>)]
    cols: usize,
    /// Weights per scale: a power of two from 32 to 4096
    #[arg(long, default_value_t = 64, value_parser = blocksize)]
    blocksize: usize,
    /// The seed of the normally distributed weights
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let outputs: Vec<_> = [&*args.output].into_iter().chain(args.params.as_deref()).collect();
    declare(&[], &outputs)?;
    let mut output = OutputFile::create(&args.output)?;
    let params = args.params.as_deref().map(OutputFile::create).transpose()?;

    let shape = [args.rows, args.cols];
    let values = random::normal::<bf16>(course::weight_count(shape)?, args.seed)?;
    if has_safetensors_name(&args.output) {
        let entry = Entry { name: "layer.weight".into(), dtype: Dtype::BF16, shape: shape.into() };
        output.write(&safetensors::header(&[entry], &None)?)?;
        output.write(bytemuck::cast_slice(&values))?;
    } else {
        let format = Format::new(QuantType::Nf4, args.blocksize, true)?;
        course::write(&mut output, shape, &cpu::quantize(&values, format)?)?;
    }
    output.commit()?;
    let text = format!("blocksize = {}\ncompute_type = \"bf16\"\n", args.blocksize);
    params.map_or(Ok(()), |file| file.finish(text.as_bytes()))
}
