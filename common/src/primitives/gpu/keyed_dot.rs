//! Launching the dot product of generated vectors.

use cudarc::driver::CudaStream;

use super::THREADS;
use crate::gpu::{Function, Gpu, KernelSource, Launch, ViewMut, fill, grid};
use crate::primitives::KeyedDot;
use crate::{Result, ensure, kernel_file};

const STEPS: usize = 32;

/// Answers a [`KeyedDot`]. It reads no memory, so there is one kernel.
#[derive(Debug)]
pub struct KeyedDotOp(Function);

impl KeyedDotOp {
    /// Its code.
    pub fn source() -> KernelSource {
        KernelSource::new(kernel_file!("keyed_dot.cu"))
            .define("THREADS", THREADS)
            .define("STEPS", STEPS)
    }

    /// Compiles or loads the kernel.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        gpu.load(&Self::source(), "keyed_dot").map(Self)
    }

    /// Queues the answer to `problem` into the one element of `result`.
    pub fn queue(
        &self,
        stream: &CudaStream,
        problem: KeyedDot,
        mut result: ViewMut<u32>,
    ) -> Result<()> {
        ensure!(result.len() == 1, "the result is one element, not {}", result.len());
        fill(stream, result.view_mut(), 0)?;
        let KeyedDot { len, keys: [first, second] } = problem;
        let config = grid(len, THREADS * STEPS, THREADS as u32)?;
        // SAFETY: the arguments match `keyed_dot`, which touches the one result and nothing else.
        unsafe {
            Launch::new()
                .value(&len)
                .value(&first)
                .value(&second)
                .output(result)
                .queue(stream, &self.0, config)
        }
    }
}
