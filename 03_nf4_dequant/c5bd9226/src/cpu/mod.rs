//! The CPU path, on rayon's threads. Decoding and quantising give the same bits as the GPU.

mod definition;
mod dequantize;
mod matvec;
mod quantize;

pub use definition::check_quantized;
pub use dequantize::{dequantize, dequantize_borrowed};
pub use matvec::{gemm, matvec};
pub use quantize::quantize;
pub(crate) use quantize::{SUM_LANES, SUM_TILE, check_finite, mean_factor};

/// Weights per parallel task: whole blocks of any size.
const TASK_LEN: usize = 1 << 16;
