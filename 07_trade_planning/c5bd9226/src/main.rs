//! The `trade_planning` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<trade_planning::commands::Command>() }
}
