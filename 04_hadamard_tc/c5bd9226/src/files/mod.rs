//! The files: tensors in and out, matrices and signs, and the record of what was done.

mod record;
mod tables;
mod writer;

use std::path::Path;

use common::input::has_extension;
use common::tensors::safetensors::{Annotations, Shard};
use common::tensors::{Stored, npy};
use common::{InFile, Result, invalid};
pub use record::Record;
pub use tables::TableFile;
pub use writer::{Destination, Header, Writer};

/// The tensors of a `.npy` file or, with any other name, a safetensors file.
#[derive(Debug)]
pub struct TensorFile {
    /// In the order of their data.
    pub tensors: Vec<Stored>,
    /// The free-form metadata.
    pub annotations: Annotations,
}

impl TensorFile {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self> {
        if has_extension(path, "npy") {
            return Ok(Self { tensors: vec![npy::open(path)?], annotations: None });
        }
        if ["npz", "pt", "pth"].iter().any(|extension| has_extension(path, extension)) {
            return Err(invalid!("only .safetensors and .npy files are read")).in_file(path);
        }
        let Shard { tensors, annotations, .. } = Shard::open(path)?;
        Ok(Self { tensors, annotations })
    }

    /// The tensor called `name`.
    pub fn find(&self, name: &str) -> Result<&Stored> {
        let found = self.tensors.iter().find(|tensor| tensor.entry.name == name);
        found.ok_or_else(|| invalid!("no tensor {name:?} among {}", self.some_names()))
    }

    /// The first few names, for a message.
    fn some_names(&self) -> String {
        const SHOWN: usize = 16;
        let names: Vec<_> = self.tensors.iter().take(SHOWN).map(|t| &t.entry.name).collect();
        match self.tensors.len().saturating_sub(SHOWN) {
            0 => format!("{names:?}"),
            more => format!("{names:?} and {more} more"),
        }
    }
}
