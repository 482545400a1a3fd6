//! The `photon_sim` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<photon_sim::commands::Command>() }
}
