//! The `nf4_dequant` program.

use std::process::ExitCode;

use clap::Parser;
use nf4_dequant::commands::Cli;

fn main() -> ExitCode {
    common::cli::exit_code(Cli::parse().execute())
}
