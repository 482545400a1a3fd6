//! Reading inputs and writing results. `docs/formats.md` describes every file.

pub mod course;
mod dicom;
mod limits;
pub mod nifti;
pub mod outputs;
pub mod picture;
mod quantities;
pub mod rtk;
pub mod scene;
pub mod shard;
mod spectrum;
mod volume;

pub use common::plot;

use crate::scene::Scene;

/// A scene from files.
#[derive(Debug)]
pub struct Loaded {
    /// What they describe.
    pub scene: Scene,
    /// Every file that was read.
    pub files: Vec<std::path::PathBuf>,
    /// One message for each key or line that was ignored.
    pub warnings: Vec<String>,
}
