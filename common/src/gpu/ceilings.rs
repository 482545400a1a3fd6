//! The memory bandwidth and the rate of arithmetic that a card really reaches.

use cudarc::driver::CudaFunction;

use super::{AsView, Gpu, KernelSource, Launch, alloc, grid};
use crate::timing::{gigabytes_per_second, time_gpu};
use crate::{Result, kernel_file};

const MOST_BUFFER_BYTES: usize = 1 << 30;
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

    /// Measures `gpu` on two buffers of 1 GiB, or of a quarter of its free memory.
    pub fn measure(gpu: &Gpu) -> Result<Self> {
        let stream = gpu.new_stream()?;
        let bytes = (gpu.free_bytes()? / 4).clamp(1 << 20, MOST_BUFFER_BYTES) >> 20 << 20;
        let config = grid(bytes / 16, THREADS as usize * VECTORS_PER_THREAD, THREADS)?;
        let mut buffers = [(alloc::<u8>(&stream, bytes)?, alloc::<u8>(&stream, bytes)?)];
        let mut rate = |entry: &str, bytes: usize| -> Result<f64> {
            let function = gpu.load(&Self::source(), entry)?;
            let timing = time_gpu(&stream, &mut buffers, |(first, second)| {
                // SAFETY: each kernel takes these two buffers, which the grid covers exactly.
                unsafe {
                    Launch::new()
                        .output(first.view_mut())
                        .output(second.view_mut())
                        .queue(&stream, &function, config)
                }
            })?;
            Ok(gigabytes_per_second(bytes, timing.ms))
        };
        // `fill` goes first: it makes the data that the others read.
        let fill_gbps = rate("fill", bytes)?;
        Ok(Self { fill_gbps, read_gbps: rate("read", bytes)?, copy_gbps: rate("copy", 2 * bytes)? })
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
    let function = gpu.on_this_card(function.clone())?;
    let threads = gpu.multiprocessors() << 14;
    let (stream, config) = (gpu.new_stream()?, grid(threads, 256, 256)?);
    let timing = time_gpu(&stream, &mut [alloc::<u64>(&stream, 1)?], |word| {
        // SAFETY: the caller vouches for the kernel, and the buffer has 8 bytes.
        unsafe { Launch::new().output(word.view_mut()).queue(&stream, &function, config) }
    })?;
    Ok(threads as f64 / timing.ms)
}
