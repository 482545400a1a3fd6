//! The command line: the only part of the crate that prints.

mod bench;
mod demo;
mod generate;
mod job;
mod options;
mod outputs;
mod queue;
mod totals;
mod worker;

use clap::{Parser, Subcommand};
use common::Result;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;

/// Maps short reads to genomes. With no command, runs a short demo.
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
    /// The course's job: a line with the origin of each read
    Run(options::RunArgs),
    /// Map reads or pairs, and write SAM
    Map(options::MapArgs),
    /// Write a random reference, or reads drawn from a reference
    #[command(subcommand)]
    Gen(generate::Command),
    /// Check and time the kernels and the CPU path
    Bench(bench::Args),
}

impl Cli {
    /// Whether it maps with seeds, which keeps the host busier than the card.
    pub fn is_bound_by_host(&self) -> bool {
        match &self.command {
            Some(Command::Run(args)) => !args.request().is_exhaustive(),
            Some(Command::Map(args)) => !args.request().is_exhaustive(),
            _ => false,
        }
    }

    /// Carries out the command.
    pub fn execute(&self) -> Result<()> {
        self.device.start_threads()?;
        match &self.command {
            None => demo::execute(&self.device),
            Some(Command::Run(args)) => job::execute(&args.request(), &self.device),
            Some(Command::Map(args)) => job::execute(&args.request(), &self.device),
            Some(Command::Gen(command)) => generate::execute(command),
            Some(Command::Bench(args)) => bench::execute(args, &self.device),
        }
    }
}
