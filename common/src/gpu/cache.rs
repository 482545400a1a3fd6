//! Compiled kernels on disk.
//!
//! An entry is the SHA-256 of an image followed by the image. It is published by renaming, so
//! concurrent runs see all of it or nothing, and one that fails its checksum is built again.

use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::{KernelSource, Target};
use crate::Result;
use crate::output::OutputFile;

/// The folder of entries. A cache that cannot be read or written costs time and nothing else.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `$LEARNING_CUDA_CACHE`, or else `learning-cuda` in the user's cache folder.
    pub fn of_user() -> Self {
        let chosen = env::var_os("LEARNING_CUDA_CACHE").map(PathBuf::from);
        Self { folder: chosen.or_else(|| Some(dirs::cache_dir()?.join("learning-cuda"))) }
    }

    /// A cache in `folder`, which is made when first needed.
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()) }
    }

    /// The image of `source` for `target` from that version of NVRTC, calling `build` on a miss.
    pub fn get_or_build(
        &self,
        source: &KernelSource,
        target: Target,
        nvrtc_version: (i32, i32),
        build: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(folder) = &self.folder else { return build() };
        let identity =
            (nvrtc_version, source.options(target), source.checked_text(), &source.headers);
        let key = Sha256::digest(format!("{identity:?}"));
        let path = folder.join(format!("{}-{key:x}", source.file.name));
        if let Some(image) = read_intact(&path) {
            return Ok(image);
        }
        let image = build()?;
        let _ = store(folder, &path, &image);
        Ok(image)
    }
}

fn read_intact(path: &Path) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (checksum, image) = entry.split_at_checked(Sha256::output_size())?;
    (checksum == &Sha256::digest(image)[..]).then(|| image.to_vec())
}

fn store(folder: &Path, path: &Path, image: &[u8]) -> Result<()> {
    fs::create_dir_all(folder)?;
    OutputFile::create(path)?.finish(&[&Sha256::digest(image)[..], image].concat())
}
