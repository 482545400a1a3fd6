//! The command line: the only part of the crate that prints.

mod bench;
mod conversion;
mod demo;
mod generate;
mod quantize;
mod run;

use clap::{Parser, Subcommand};
use common::Result;
use common::bench::BenchFlags;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Dequantises and quantises NF4 and FP4 weights. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    device: DeviceFlags,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Dequantise a course weight file, a bitsandbytes .safetensors file or a model folder
    Run(run::Args),
    /// Quantise a dense .safetensors file or model folder for bitsandbytes
    Quantize(quantize::Args),
    /// Write seeded random weights
    Gen(generate::Args),
    /// Check and time the kernels and the CPU path
    Bench(BenchFlags),
}

impl Cli {
    /// Carries out the command.
    pub fn execute(&self) -> Result<()> {
        self.device.start_threads()?;
        match &self.command {
            None => demo::execute(&self.device),
            Some(Command::Run(args)) => run::execute(args, &self.device),
            Some(Command::Quantize(args)) => quantize::execute(args, &self.device),
            Some(Command::Gen(args)) => generate::execute(args),
            Some(Command::Bench(flags)) => bench::execute(flags, &self.device),
        }
    }
}
