//! The `bilateral_filter` program.

use std::process::ExitCode;

use bilateral_filter::commands::Cli;
use clap::Parser;

fn main() -> ExitCode {
    common::cli::exit_code(Cli::parse().execute())
}
