//! Rotating a language model so that it computes the same function, as QuaRot and SpinQuant do offline.
//!
//! An RMS norm without its gains commutes with any rotation Q. So the gains are folded into the layers
//! that follow, the layers that write the residual stream are multiplied by Q, and those that read it
//! by Q's inverse. Attention is linear in its values, so each head's can be rotated too.

mod config;
mod execute;
mod plan;
mod roles;

use common::float::FloatType;
pub use config::Config;
pub use plan::ModelRotation;

use crate::{Code, Convention};

/// A Hugging Face model folder.
pub type Model = common::checkpoint::Checkpoint<Config>;

/// What to do with a model.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModelRequest {
    /// Of the residual stream's random signs.
    pub sign_seed: u64,
    /// Whose matrices to use.
    pub convention: Convention,
    /// Rotate the residual stream in blocks of this many values.
    pub block: Option<usize>,
    /// The type of the output, instead of each tensor's own.
    pub dtype: Option<FloatType>,
    /// Quantise the linear layers, but for the head.
    pub code: Option<Code>,
    /// Weights per scale. By default FP8 has a scale for each row, and INT4 for 128, 64 or 32 weights.
    pub group: Option<usize>,
    /// INT4's clip, instead of 1.
    pub clip: Option<f32>,
}
