//! A temporary file. It has no name, so nothing is left of it however the program ends.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use common::{InFile, Result};

pub struct Spill {
    file: File,
    /// For messages.
    label: PathBuf,
    length: u64,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        let label = PathBuf::from(format!("a temporary file in {}", folder.display()));
        Ok(Self { file: tempfile::tempfile_in(folder).in_file(&label)?, label, length: 0 })
    }

    /// Appends `bytes`, and gives their offset.
    pub fn append(&mut self, bytes: &[u8]) -> Result<u64> {
        self.file.write_all(bytes).in_file(&self.label)?;
        self.length += bytes.len() as u64;
        Ok(self.length - bytes.len() as u64)
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(bytes, offset).in_file(&self.label)
    }
}
