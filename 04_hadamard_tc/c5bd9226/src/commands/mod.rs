//! The command line: the only part of the crate that prints.

mod bench;
mod demo;
mod flags;
mod generate;
mod rotate;
mod run;

use clap::Parser;
use common::Result;
use common::bench::BenchFlags;
use common::program::Program;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Hadamard transforms on Tensor Cores, fused with quantisation. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// Transform the tensors of a .safetensors or .npy file along their last axis
    Run(Box<run::Args>),
    /// Rotate a Llama, Mistral or Qwen model, so that it computes the same and quantises better
    Rotate(Box<rotate::Args>),
    /// Write a seeded random tensor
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
            Self::Rotate(args) => rotate::execute(args, device),
            Self::Gen(args) => generate::execute(args),
            Self::Bench(flags) => bench::execute(flags, device),
        }
    }
}
