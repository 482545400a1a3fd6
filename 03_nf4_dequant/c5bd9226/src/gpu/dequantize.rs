//! Launching the decoding kernels.

use std::marker::PhantomData;

use common::float::{Float, FloatType};
use common::gpu::{Function, Gpu, KernelSource, ViewMut, grid};
use common::{Result, ensure, kernel_file};
use cudarc::driver::CudaStream;

use super::{Kernel, TensorView, specialise};
use crate::Format;

const THREADS: u32 = 512;
/// The tuned kernel's 16-byte stores per thread.
const VECTORS: usize = 2;
/// What one block of the tuned kernel prefetches.
const PIECE_BYTES: usize = 16 << 10;

/// The decoding kernel for a card with that much L2.
pub fn dequantize_source(
    format: Format,
    dtype: FloatType,
    kernel: Kernel,
    l2_bytes: usize,
) -> KernelSource {
    // A burst must last in L2 until it is used, and each half of L2 may keep its own copy.
    let burst_pieces = (l2_bytes / 4).div_ceil(PIECE_BYTES).max(1);
    match kernel {
        Kernel::Portable => specialise(kernel_file!("dequantize_portable.cu"), format, dtype),
        Kernel::Tuned => specialise(kernel_file!("dequantize_tuned.cu"), format, dtype)
            .define("THREADS", THREADS)
            .define("VECTORS", VECTORS)
            .define("BURST_PIECES", burst_pieces)
            .define("PIECE_BYTES", PIECE_BYTES),
    }
}

/// Decodes tensors of one format to `T`, each in one launch.
#[derive(Debug)]
pub struct DequantizeOp<T> {
    function: Function,
    format: Format,
    weights_per_thread: usize,
    output: PhantomData<T>,
}

impl<T: Float> DequantizeOp<T> {
    /// Compiles or loads the kernel.
    pub fn new(gpu: &Gpu, format: Format, kernel: Kernel) -> Result<Self> {
        let source = dequantize_source(format, T::TYPE, kernel, gpu.l2_bytes());
        let weights_per_thread = match kernel {
            Kernel::Portable => 2,
            Kernel::Tuned => VECTORS * 16 / size_of::<T>(),
        };
        let function = gpu.load(&source, "dequantize")?;
        Ok(Self { function, format, weights_per_thread, output: PhantomData })
    }

    /// Queues the decoding of `tensor` into `out`, which is as long and 16-byte aligned.
    pub fn queue(&self, stream: &CudaStream, tensor: TensorView, out: ViewMut<T>) -> Result<()> {
        let len = tensor.weights();
        tensor.check_format(self.format)?;
        ensure!(out.len() == len, "the output has room for {} of {len} weights", out.len());
        out.check_aligned("the output", 16)?;
        let config = grid(len, THREADS as usize * self.weights_per_thread, THREADS)?;
        // SAFETY: the arguments match `dequantize`; every buffer is aligned and sized for `len`
        // weights of the compiled format, and the kernel stops at `len`.
        unsafe {
            tensor.into_launch().value(&len).output(out).queue(stream, &self.function, config)
        }
    }
}
