//! The memory bandwidth and the rate of arithmetic that a card really reaches.

use cudarc::driver::{CudaFunction, PushKernelArg};

use super::{Gpu, KernelSource, alloc, grid};
use crate::timing::{gigabytes_per_second, time_gpu};
use crate::{Result, kernel_file};

const BUFFER_BYTES: usize = 1 << 30;
const THREADS: u32 = 512;
const VECTORS_PER_THREAD: usize = 2;

/// Measured rates in GB/s.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Ceilings {
    /// Reading only.
    pub read_gbps: f64,
    /// Writing only.
    pub fill_gbps: f64,
    /// Copying, counting the bytes read and those written.
    pub copy_gbps: f64,
}

impl Ceilings {
    /// The kernels that do the measuring.
    pub fn source() -> KernelSource {
        KernelSource::new(kernel_file!("ceilings.cu")).define("VECTORS", VECTORS_PER_THREAD)
    }

    /// Measures `gpu` on two buffers of 1 GiB.
    pub fn measure(gpu: &Gpu) -> Result<Self> {
        let stream = gpu.new_stream()?;
        let config = grid(BUFFER_BYTES / 16, THREADS as usize * VECTORS_PER_THREAD, THREADS)?;
        let mut buffers =
            [(alloc::<u8>(&stream, BUFFER_BYTES)?, alloc::<u8>(&stream, BUFFER_BYTES)?)];
        let mut rate = |entry: &str, bytes: usize| -> Result<f64> {
            let function = gpu.function(&Self::source(), entry)?;
            let timing = time_gpu(&stream, &mut buffers, |(first, second)| {
                // SAFETY: each kernel takes these two buffers, which the grid covers exactly.
                unsafe { stream.launch_builder(&function).arg(first).arg(second).launch(config) }?;
                Ok(())
            })?;
            Ok(gigabytes_per_second(bytes, timing.ms))
        };
        // `fill` goes first: it makes the data that the others read.
        let fill_gbps = rate("fill", BUFFER_BYTES)?;
        let (read_gbps, copy_gbps) = (rate("read", BUFFER_BYTES)?, rate("copy", 2 * BUFFER_BYTES)?);
        Ok(Self { read_gbps, fill_gbps, copy_gbps })
    }

    /// The time to read and then write that many bytes at these rates.
    pub fn floor_ms(&self, read: usize, written: usize) -> f64 {
        (read as f64 / self.read_gbps + written as f64 / self.fill_gbps) / 1e6
    }
}

/// The threads of `function` that the card gets through in a millisecond when it is full of them.
///
/// # Safety
///
/// The kernel's only argument must be a pointer, through which it touches 8 bytes at most.
pub unsafe fn threads_per_ms(gpu: &Gpu, function: &CudaFunction) -> Result<f64> {
    let threads = gpu.multiprocessors() << 14;
    let (stream, config) = (gpu.new_stream()?, grid(threads, 256, 256)?);
    let timing = time_gpu(&stream, &mut [alloc::<u64>(&stream, 1)?], |word| {
        // SAFETY: the caller vouches for the kernel, and the buffer has 8 bytes.
        unsafe { stream.launch_builder(function).arg(word).launch(config) }?;
        Ok(())
    })?;
    Ok(threads as f64 / timing.ms)
}
