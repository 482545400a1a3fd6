//! The GPU runtime: finding a card, compiling kernels for it, and moving data.

pub mod cache;
mod ceilings;
mod device;
mod launch;
pub mod nvrtc;
mod pinned;
mod source;
mod transfer;

pub use ceilings::{Ceilings, threads_per_ms};
pub use device::{Gpu, alloc, card_count, driver_version};
pub use launch::{check_aligned, grid};
pub use pinned::Pinned;
pub use source::{Arch, KernelFile, KernelSource, Target};
pub use transfer::Transfer;
