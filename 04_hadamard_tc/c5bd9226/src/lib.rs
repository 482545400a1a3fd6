//! The Hadamard transform of rows, alone or fused with FP8 or INT4 quantisation.
//!
//! [`Settings`] say what is wanted, and give a checked [`Rotation`] for rows of some width. [`cpu`]
//! and [`gpu`] apply it, with or without a [`Quantization`]; [`engine`] hides which of them does,
//! and [`accuracy`] judges the result. [`files`] reads and writes, [`convert`] streams whole files,
//! and [`commands`] is the program.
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
mod quantization;
mod rotation;
pub mod samples;
mod settings;
mod signs;

pub use classical::Convention;
pub use matrix::Matrix;
pub use quantization::{Code, Quantization, Quantized};
pub use rotation::Rotation;
pub use settings::{Factor, Settings};
pub use signs::Signs;
