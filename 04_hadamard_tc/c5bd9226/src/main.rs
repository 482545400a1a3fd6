//! The `hadamard_tc` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<hadamard_tc::commands::Command>() }
}
