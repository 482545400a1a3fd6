//! The `seq_align` program.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    common::cli::exit_code(seq_align::commands::Cli::parse().execute())
}
