//! The GPU path. A [`Tracker`] works on the caller's stream and device buffers, and neither
//! allocates nor waits once it is made.

pub mod ceilings;
mod scene;
mod sorter;
mod tracker;
mod variant;

pub use tracker::{Buffers, CrossingBuffer, Tracker};
pub use variant::{Lookup, Variant, Workload};

/// A rung of the kernel ladder. All keep the time loop inside the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// A thread for each particle, which reads a grid's eight nodes at every step
    Portable,
    /// The same, with the particle's grid cell kept in registers
    Cached,
    /// Also sorts particles, tabulates cells, stages records, and works in a uniform field's frame
    #[default]
    Tuned,
}
