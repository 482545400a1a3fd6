//! The card's limit on arithmetic, measured.

use common::gpu::{Gpu, KernelSource, alloc, grid};
use common::timing::time_gpu;
use common::{Result, kernel_file};
use cudarc::driver::PushKernelArg;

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
    let threads = gpu.multiprocessors() << 14;
    let function = gpu.function(&source::<R>(), "multiply_adds")?;
    let (stream, config) = (gpu.new_stream()?, grid(threads, 256, 256)?);
    let timing = time_gpu(&stream, &mut [alloc::<R>(&stream, 1)?], |never| {
        // SAFETY: the kernel takes a pointer to one `R`.
        unsafe { stream.launch_builder(&function).arg(never).launch(config) }?;
        Ok(())
    })?;
    Ok((threads * CHAINS * LINKS) as f64 / timing.ms)
}
