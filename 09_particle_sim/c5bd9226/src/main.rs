//! The `particle_sim` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<particle_sim::commands::Command>() }
}
