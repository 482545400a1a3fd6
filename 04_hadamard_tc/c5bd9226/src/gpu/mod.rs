//! The GPU path, as [operators](common::gpu). `examples/` has a whole program.

mod bound;
mod chain;
mod choice;
mod config;
mod launcher;
mod layouts;
mod mix;
mod operations;
mod tuned;

pub use bound::{Quantizer, Rotator};
pub use chain::{Chain, Fusion};
pub use config::{Card, Config, Problem, Task};
pub use launcher::GlobalScale;
pub use operations::{QuantizeOp, RotateOp};

/// Another name of [`Config`].
pub type Plan = Config;

/// A kernel, from the simplest to the fastest. One that cannot do a task gives way to the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kernel {
    /// Plain C++11 without PTX: butterflies in shared memory
    Portable,
    /// Butterflies in registers, without Tensor Cores
    Butterfly,
    /// The same, with its first stages or H_K on Tensor Cores
    #[default]
    Mma,
}
