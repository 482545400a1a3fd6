//! Launching the dot product of generated vectors.

use std::sync::Arc;

use cudarc::driver::{CudaFunction, CudaStream, CudaViewMut, PushKernelArg};

use super::THREADS;
use crate::gpu::{Gpu, KernelSource, grid};
use crate::primitives::KeyedDot;
use crate::{Result, ensure, kernel_file};

const STEPS: usize = 32;

/// Answers a [`KeyedDot`]. It reads no memory, so there is one kernel.
#[derive(Debug)]
pub struct KeyedDotter {
    stream: Arc<CudaStream>,
    function: CudaFunction,
}

impl KeyedDotter {
    /// Its code.
    pub fn source() -> KernelSource {
        KernelSource::new(kernel_file!("keyed_dot.cu"))
            .define("THREADS", THREADS)
            .define("STEPS", STEPS)
    }

    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>) -> Result<Self> {
        Ok(Self { stream: stream.clone(), function: gpu.function(&Self::source(), "keyed_dot")? })
    }

    /// Queues the answer to `problem` into the one element of `result`.
    pub fn launch(&self, problem: KeyedDot, result: &mut CudaViewMut<u32>) -> Result<()> {
        ensure!(result.len() == 1, "the result is one element, not {}", result.len());
        self.stream.memset_zeros(result)?;
        let KeyedDot { len, keys: [first, second] } = problem;
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&len).arg(&first).arg(&second).arg(result);
        // SAFETY: the arguments match `keyed_dot`, which touches the one result and nothing else.
        unsafe { launch.launch(grid(len, THREADS * STEPS, THREADS as u32)?) }?;
        Ok(())
    }
}
