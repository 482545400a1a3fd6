//! A safetensors file or a Hugging Face model folder, with this topic's view of its configuration.

pub(crate) use common::checkpoint::name_of;
pub use common::checkpoint::{Index, has_safetensors_name};

use super::config::Config;

/// A checkpoint whose headers have been read and agree with each other.
pub type Checkpoint = common::checkpoint::Checkpoint<Config>;
/// What a model folder holds beside its tensors.
pub type Folder = common::checkpoint::Folder<Config>;
