//! 4-bit NF4 and FP4 weights as bitsandbytes stores them: decoding, quantising, and multiplying
//! without decoding.
//!
//! [`Quantized`] is a checked tensor in host memory. [`cpu`] and [`gpu`] compute on tensors, and
//! [`engine`] hides which of them does. [`files`] reads and writes files, [`convert`] streams
//! whole checkpoints, and [`commands`] is the program.
//!
//! ```
//! use common::float::bf16;
//! use nf4_dequant::{Format, cpu};
//!
//! let weights = [0.5, -2.0, 0.0].map(bf16::from_f32);
//! let tensor = cpu::quantize(&weights, Format::QLORA)?;
//! let mut decoded = [0.0f32; 3];
//! cpu::dequantize(&tensor, 0, &mut decoded)?;
//! assert_eq!(decoded[1..], [-2.0, 0.0]);
//! # Ok::<(), common::Error>(())
//! ```

pub mod codebook;
pub mod commands;
pub mod convert;
pub mod cpu;
pub mod engine;
pub mod files;
mod format;
pub mod gpu;
#[cfg(feature = "python")]
mod python;
mod tensor;

pub use codebook::QuantType;
pub use format::{Format, GROUP_BLOCKS, GemmShape, MatvecShape};
pub use tensor::{Nested, Quantized, QuantizedRef};
