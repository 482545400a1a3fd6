//! The `bilateral_filter` program.

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<bilateral_filter::commands::Command>() }
}
