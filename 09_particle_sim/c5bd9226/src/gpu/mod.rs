//! The GPU path: [`TrackOp`] is its [operator](common::gpu).

mod bound;
pub mod ceilings;
mod config;
mod scene;
mod sorter;
mod tracker;
mod waves;

pub use bound::{Buffers, CrossingBuffer, Tracker};
pub use config::{Lookup, Variant, Workload};
pub use tracker::{TrackOp, Views};

/// A kernel, from the simplest to the fastest. All keep the time loop inside the kernel.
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
