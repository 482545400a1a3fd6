//! The `photon_sim` program.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    common::cli::exit_code(photon_sim::commands::Cli::parse().execute())
}
