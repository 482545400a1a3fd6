//! The `seq_align` program.

use std::env;
use std::process::ExitCode;

use clap::Parser;

/// The card's queues of work. Each of the usual eight takes the driver time to make and to remove.
const QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

fn main() -> ExitCode {
    let cli = seq_align::commands::Cli::parse();
    if cli.is_bound_by_host() && env::var_os(QUEUES).is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { env::set_var(QUEUES, "2") };
    }
    common::cli::exit_code(cli.execute())
}
