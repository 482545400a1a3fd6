//! The command line: the only part of the crate that prints.

mod bench;
mod demo;
mod generate;
mod run;
mod session;

use clap::{Parser, Subcommand};
use common::Result;
use common::bench::BenchFlags;

use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Finds maximum flows, minimum cuts and routes. With no command, runs a short demo.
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
    /// Load a network, and answer queries on it
    Run(Box<run::Args>),
    /// Write a generated network and its queries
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
