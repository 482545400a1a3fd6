//! The command line: the only part of the crate that prints.

mod bam_flags;
mod bench;
mod demo;
mod flags;
mod generate;
mod lanes;
mod mem;
mod outputs;
mod request;
mod run;
mod totals;

use clap::Parser;
use common::Result;
use common::program::Program;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Maps short reads to genomes. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// The course's job: a line with the origin of each read
    Run(flags::RunArgs),
    /// Map reads or pairs, and write SAM or BAM
    Map(flags::MapArgs),
    /// Map with bwa mem's command line, and write split reads as it does
    Mem(mem::Args),
    /// Write a random reference, or reads drawn from a reference
    #[command(subcommand)]
    Gen(generate::Command),
    /// Check and time the kernels and the CPU path
    Bench(bench::Args),
}

impl Program for Command {
    type Kernel = Kernel;

    fn demo(device: &DeviceFlags) -> Result<()> {
        demo::execute(device)
    }

    fn execute(&self, device: &DeviceFlags) -> Result<()> {
        match self {
            Self::Run(args) => run::execute(&args.request(), device),
            Self::Map(args) => run::execute(&args.request()?, device),
            Self::Mem(args) => mem::execute(args, device),
            Self::Gen(command) => generate::execute(command),
            Self::Bench(args) => bench::execute(args, device),
        }
    }

    fn threads(&self) -> Option<u16> {
        if let Self::Mem(args) = self { Some(args.thread_count()) } else { None }
    }
}
