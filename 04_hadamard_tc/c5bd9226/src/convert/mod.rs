//! Turning one file into another, in bounded memory.
//!
//! A conversion is planned from the header alone. Workers then read and compute pieces of whole
//! rows while the caller's thread writes.

mod execute;
mod plan;

use common::float::FloatType;
pub use execute::{Outcome, Times};
pub use plan::{Conversion, Step};

use crate::{Code, Format, Settings};

/// What to do with a file.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The tensors to transform; if empty, all float tensors that have an axis.
    pub tensors: Vec<String>,
    /// The transform.
    pub settings: Settings,
    /// Widen rows with zeros if their width does not suit the transform.
    pub pad: bool,
    /// Round the tensors to this type first.
    pub dtype: Option<FloatType>,
    /// Quantise the results.
    pub code: Option<Code>,
    /// Values per scale, instead of a row.
    pub group: Option<usize>,
    /// The quantisation's clip, instead of 1.
    pub clip: Option<f32>,
}

/// The format of a conversion's results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    /// Which.
    pub format: Format,
    /// NVFP4's scale of each tensor. Without it, a first pass finds the tensor's peak.
    pub global_scale: Option<f32>,
}

/// Another name of [`Conversion`].
pub type Plan<'a> = Conversion<'a>;
