//! The `trade_planning` program.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    common::cli::exit_code(trade_planning::commands::Cli::parse().execute())
}
