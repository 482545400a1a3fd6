//! The `particle_sim` program.

use std::process::ExitCode;

use clap::Parser;
use particle_sim::commands::Cli;

fn main() -> ExitCode {
    common::cli::exit_code(Cli::parse().execute())
}
