//! The GPU path, as [operators](common::gpu). Each is compiled once for a format.
//!
//! ```no_run
//! use common::float::bf16;
//! use common::gpu::{AsView, Gpu, Transfer, alloc};
//! use nf4_dequant::gpu::{DequantizeOp, DeviceTensor, Kernel};
//!
//! # fn example(tensor: &nf4_dequant::Quantized) -> common::Result<()> {
//! let gpu = Gpu::open(0, None)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let weights = DeviceTensor::upload(&mut transfer, tensor)?;
//! let mut dense = alloc::<bf16>(transfer.stream(), tensor.len())?;
//! let dequantize = DequantizeOp::new(&gpu, tensor.format(), Kernel::Tuned)?;
//! dequantize.queue(transfer.stream(), weights.view(), dense.view_mut())?;
//! # Ok(()) }
//! ```

mod bound;
mod dequantize;
mod gemm;
mod matvec;
mod quantize;
mod tensor;
mod tiling;
mod view;

use std::fmt;

pub use bound::{Dequantizer, Matvec, Quantizer};
use common::float::FloatType;
use common::gpu::{KernelFile, KernelSource};
use common::kernel_file;
pub use dequantize::{DequantizeOp, dequantize_source};
pub use gemm::GemmOp;
pub use matvec::{MatvecOp, MatvecPlan, tensor_cores_serve};
pub use quantize::{QuantizeOp, nest_source, quantize_source};
pub use tensor::{DeviceNested, DeviceTensor};
pub use tiling::{Card, Tiling, top_of_range};
pub use view::{Parts, TensorView, TensorViewMut};

use crate::{Format, QuantType};

/// A kernel, from the simplest to the fastest.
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
        .shares(view::SCALES)
        .define("Value", dtype.device_name())
        .define("FP4", u8::from(format.quant_type() == QuantType::Fp4))
        .define("BLOCKSIZE", format.blocksize())
        .define("NESTED", u8::from(format.nested()))
}
