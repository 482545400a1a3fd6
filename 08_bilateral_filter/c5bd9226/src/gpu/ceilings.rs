//! The two limits of the card that matter here, measured: exponentials, and the bus.

use std::time::Instant;

use common::gpu::{Gpu, KernelSource, Pinned, alloc, threads_per_ms};
use common::timing::{Timing, elapsed_ms};
use common::{Result, kernel_file};

const CHAINS: usize = 8;
const LINKS: usize = 256;

/// The kernel that measures exponentials.
pub fn exponentials_source() -> KernelSource {
    KernelSource::new(kernel_file!("exponentials.cu"))
        .define("CHAINS", CHAINS)
        .define("LINKS", LINKS)
}

/// The exponentials that the card takes in a millisecond when it does nothing else.
pub fn exponentials_per_ms(gpu: &Gpu) -> Result<f64> {
    let function = gpu.function(&exponentials_source(), "exponentials")?;
    // SAFETY: the kernel takes a pointer to one float.
    Ok(unsafe { threads_per_ms(gpu, &function) }? * (CHAINS * LINKS) as f64)
}

/// The time to upload one buffer of `bytes` while downloading another, in pinned memory.
pub fn duplex_copy_ms(gpu: &Gpu, bytes: usize) -> Result<f64> {
    const COPIES: usize = 4;
    let (up, down) = (gpu.new_stream()?, gpu.new_stream()?);
    let (mut target, source) = (alloc::<u8>(&up, bytes)?, alloc::<u8>(&down, bytes)?);
    let mut pairs = (0..COPIES)
        .map(|_| Ok((Pinned::new(&up, bytes)?, Pinned::new(&down, bytes)?)))
        .collect::<Result<Vec<_>>>()?;
    let timing = Timing::repeat(21, || {
        let start = Instant::now();
        for (sent, received) in &mut pairs {
            sent.upload(&mut target.as_view_mut())?;
            received.download(&source.as_view())?;
        }
        up.synchronize()?;
        down.synchronize()?;
        Ok(elapsed_ms(start) / COPIES as f64)
    });
    Ok(timing?.ms)
}
