//! The GPU path. An operation is compiled once, then launched on the caller's stream and buffers
//! without allocating or synchronising, so it can be captured in a CUDA graph.
//!
//! ```no_run
//! use common::float::bf16;
//! use common::gpu::{Gpu, Transfer, alloc};
//! use hadamard_tc::gpu::{Kernel, Quantizer};
//! use hadamard_tc::{Code, Quantization, Settings};
//!
//! # fn example(rows: &[bf16]) -> common::Result<()> {
//! let gpu = Gpu::open(0, None)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let (input, stream) = (transfer.upload(rows)?, transfer.stream());
//! let (mut codes, mut scales) = (alloc(stream, rows.len())?, alloc(stream, rows.len() / 4096)?);
//! let (rotation, fp8) = (Settings::default().rotation(4096)?, Quantization::new(Code::Fp8, 4096));
//! let fused = Quantizer::new(&gpu, stream, &rotation, fp8, Kernel::Mma)?;
//! fused.launch(&input.as_view(), &mut codes.as_view_mut(), &mut scales.as_view_mut())?;
//! # Ok(()) }
//! ```

mod chain;
mod launcher;
mod layouts;
mod mix;
mod operations;
mod plan;
mod tuned;

pub use chain::{Chain, Fusion};
pub use operations::{Quantizer, Rotator};
pub use plan::{Card, Plan, Task};

/// A rung of the kernel ladder. One that cannot do a task gives way to the one before it.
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
