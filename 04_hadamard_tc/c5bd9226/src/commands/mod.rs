//! The command line: the only part of the crate that prints.

mod bench;
mod demo;
mod flags;
mod generate;
mod run;

use clap::{Parser, Subcommand};
use common::Result;
use common::bench::BenchFlags;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Hadamard transforms on Tensor Cores, fused with FP8 or INT4. With no command, runs a short demo.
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
    /// Transform the tensors of a .safetensors or .npy file along their last axis
    Run(Box<run::Args>),
    /// Write a seeded random tensor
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
            Some(Command::Gen(args)) => generate::execute(args),
            Some(Command::Bench(flags)) => bench::execute(flags, &self.device),
        }
    }
}
