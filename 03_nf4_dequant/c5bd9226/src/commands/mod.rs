//! The command line: the only part of the crate that prints.

mod bench;
mod conversion;
mod demo;
mod generate;
mod quantize;
mod run;

use clap::Parser;
use common::Result;
use common::bench::BenchFlags;
use common::program::Program;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Dequantises and quantises NF4 and FP4 weights. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// Dequantise a course weight file, a bitsandbytes .safetensors file or a model folder
    Run(run::Args),
    /// Quantise a dense .safetensors file or model folder for bitsandbytes
    Quantize(quantize::Args),
    /// Write seeded random weights
    Gen(generate::Args),
    /// Check and time the kernels and the CPU path
    Bench(BenchFlags),
}

impl Program for Command {
    type Kernel = Kernel;

    fn demo(device: &DeviceFlags) -> Result<()> {
        demo::execute(device)
    }

    fn execute(&self, device: &DeviceFlags) -> Result<()> {
        match self {
            Self::Run(args) => run::execute(args, device),
            Self::Quantize(args) => quantize::execute(args, device),
            Self::Gen(args) => generate::execute(args),
            Self::Bench(flags) => bench::execute(flags, device),
        }
    }
}
