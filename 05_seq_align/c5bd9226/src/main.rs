//! The `seq_align` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<seq_align::commands::Command>() }
}
