//! The GPU path. Each operation is compiled once for a format, then launched on the caller's stream
//! and buffers without allocating or synchronising, so it can be captured in a CUDA graph.
//!
//! ```no_run
//! use common::float::bf16;
//! use common::gpu::{Gpu, Transfer, alloc};
//! use nf4_dequant::gpu::{Dequantizer, DeviceTensor, Kernel};
//!
//! # fn example(tensor: &nf4_dequant::Quantized) -> common::Result<()> {
//! let gpu = Gpu::open(0, None)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let weights = DeviceTensor::upload(&mut transfer, tensor)?;
//! let mut dense = alloc::<bf16>(transfer.stream(), tensor.len())?;
//! let dequantizer = Dequantizer::new(&gpu, tensor.format(), Kernel::Tuned)?;
//! dequantizer.launch(transfer.stream(), &weights, &mut dense.as_view_mut())?;
//! # Ok(()) }
//! ```

mod dequantize;
mod matvec;
mod quantize;
mod tensor;

use std::fmt;

use common::float::FloatType;
use common::gpu::{KernelFile, KernelSource};
use common::kernel_file;
pub use dequantize::{Dequantizer, dequantize_source};
pub use matvec::{Matvec, MatvecPlan};
pub use quantize::{Quantizer, nest_source, quantize_source};
pub use tensor::{DeviceNested, DeviceTensor};

use crate::{Format, QuantType};

/// A rung of the kernel ladder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// Plain C++11 without PTX; decodes one byte into one packed 32-bit store
    Portable,
    /// Tuned for the H100, correct from sm_75 on
    #[default]
    Tuned,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&common::cli::value_name(self))
    }
}

/// `file` with the topic's headers and the constants that `format.cuh` needs.
fn specialise(file: KernelFile, format: Format, dtype: FloatType) -> KernelSource {
    KernelSource::new(file)
        .header(kernel_file!("format.cuh"))
        .header(kernel_file!("encode.cuh"))
        .define("Value", dtype.device_name())
        .define("FP4", u8::from(format.quant_type() == QuantType::Fp4))
        .define("BLOCKSIZE", format.blocksize())
        .define("NESTED", u8::from(format.nested()))
}
