//! The card's limit on arithmetic, measured.

use common::gpu::{Gpu, KernelSource, threads_per_ms};
use common::{Result, kernel_file};

use crate::real::Real;

const CHAINS: usize = 4;
const LINKS: usize = 2048;

/// The kernel that measures it.
pub fn source<R: Real>() -> KernelSource {
    KernelSource::new(kernel_file!("multiply_adds.cu"))
        .define("Real", R::DEVICE_NAME)
        .define("CHAINS", CHAINS)
        .define("LINKS", LINKS)
}

/// The fused multiply-adds that the card does in a millisecond when it does nothing else.
pub fn multiply_adds_per_ms<R: Real>(gpu: &Gpu) -> Result<f64> {
    let function = gpu.function(&source::<R>(), "multiply_adds")?;
    // SAFETY: the kernel takes a pointer to one `R`.
    Ok(unsafe { threads_per_ms(gpu, &function) }? * (CHAINS * LINKS) as f64)
}
