//! The `photon_sim` program.

#[global_allocator]
static ALLOCATOR: common::shutdown::Allocator = common::shutdown::Allocator;

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<photon_sim::commands::Command>() }
}
