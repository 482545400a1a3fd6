//! The `hadamard_tc` program.

use std::process::ExitCode;

use clap::Parser;
use hadamard_tc::commands::Cli;

fn main() -> ExitCode {
    common::cli::exit_code(Cli::parse().execute())
}
