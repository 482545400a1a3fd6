//! The Hadamard transform of rows, alone or fused with quantisation to 8 or 4 bits.
//!
//! [`Settings`] say what is wanted, and give a checked [`Rotation`] for rows of some width. [`cpu`]
//! and [`gpu`] apply it, with or without a [`Scheme`] of quantisation; [`engine`] hides which of them does,
//! and [`accuracy`] judges the result. [`files`] reads and writes, [`convert`] streams whole files,
//! [`model`] rotates a language model, and [`commands`] is the program.
//!
//! ```
//! use hadamard_tc::{Settings, cpu};
//!
//! let rotation = Settings::default().rotation(4)?;
//! let mut row = [8.0f32, 0.0, 0.0, 2.0];
//! cpu::rotate_in_place(&rotation, &mut row)?;
//! assert_eq!(row, [5.0, 3.0, 3.0, 5.0]);
//! # Ok::<(), common::Error>(())
//! ```

pub mod accuracy;
mod classical;
pub mod commands;
pub mod convert;
pub mod cpu;
pub mod engine;
pub mod files;
pub mod gpu;
mod matrix;
pub mod model;
#[cfg(feature = "python")]
mod python;
mod quantization;
mod rotation;
pub mod samples;
mod scheme;
mod settings;
mod signs;

pub use classical::Convention;
pub use matrix::Matrix;
pub use quantization::{Code, Quantization, Quantized};
pub use rotation::Rotation;
pub use scheme::{Encoded, Format, Scheme};
pub use settings::{Factor, Settings};
pub use signs::Signs;
