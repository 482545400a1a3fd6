//! Writing tensors and their scales as one stream.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use common::input::has_extension;
use common::output::OutputFile;
use common::tensors::safetensors::{self, Annotations};
use common::tensors::{Dtype, Entry, npy};
use common::{InFile, Result, ensure};

/// Where results go, and in which format.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    is_npy: bool,
}

impl Destination {
    /// The format that `path` names; for a name like `/dev/null`, `.npy` only if `prefers_npy`.
    pub fn new(path: &Path, prefers_npy: bool) -> Self {
        let is_npy =
            has_extension(path, "npy") || prefers_npy && !has_extension(path, "safetensors");
        Self { path: path.to_owned(), is_npy }
    }

    /// Whether there is room for one tensor only, and none for metadata.
    pub fn is_npy(&self) -> bool {
        self.is_npy
    }

    /// The files that hold `entries`, unless the format cannot. A `.npy` file's scales go beside it,
    /// to `NAME_scale.npy` and `NAME_scale_2.npy`.
    pub fn headers(&self, entries: &[Entry], annotations: &Annotations) -> Result<Vec<Header>> {
        let headers = if self.is_npy {
            self.npy_headers(entries)
        } else {
            self.one_header(entries, annotations)
        };
        headers.in_file(&self.path)
    }

    fn npy_headers(&self, entries: &[Entry]) -> Result<Vec<Header>> {
        let beside = |ending: &str| {
            let mut name = self.path.file_stem().unwrap_or_default().to_owned();
            name.push(ending);
            self.path.with_file_name(name)
        };
        let paths = [self.path.clone(), beside("_scale.npy"), beside("_scale_2.npy")];
        let headers = paths.into_iter().zip(entries).map(|(path, entry)| {
            // NumPy has no FP8, so those codes are plain bytes.
            let dtype = if entry.dtype == Dtype::F8_E4M3 { Dtype::U8 } else { entry.dtype };
            let bytes = npy::header(&Entry { dtype, ..entry.clone() })?;
            Ok(Header { path, bytes, data_bytes: entry.bytes() })
        });
        headers.collect()
    }

    fn one_header(&self, entries: &[Entry], annotations: &Annotations) -> Result<Vec<Header>> {
        let mut names = HashSet::new();
        for Entry { name, .. } in entries {
            ensure!(names.insert(name), "the output would hold {name:?} twice");
            ensure!(name != "__metadata__", "a tensor cannot be called {name:?}");
        }
        let bytes = safetensors::header(entries, annotations)?;
        let data_bytes = entries.iter().map(Entry::bytes).sum();
        Ok(vec![Header { path: self.path.clone(), bytes, data_bytes }])
    }
}

/// The start of an output file.
#[derive(Debug)]
pub struct Header {
    /// The file.
    pub path: PathBuf,
    bytes: Vec<u8>,
    data_bytes: usize,
}

/// Takes the data of the announced tensors in order. Nothing appears before the commit.
#[derive(Debug)]
pub struct Writer {
    files: Vec<OutputFile>,
}

impl Writer {
    /// Starts the files of [`Destination::headers`].
    pub fn create(headers: &[Header]) -> Result<Self> {
        let files = headers.iter().map(|Header { path, bytes, data_bytes }| {
            let mut file = OutputFile::create(path)?;
            file.reserve((bytes.len() + data_bytes) as u64)?;
            file.write(bytes).map(|()| file)
        });
        Ok(Self { files: files.collect::<Result<_>>()? })
    }

    /// Appends values or codes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.files[0].write(bytes)
    }

    /// Appends the scales of the codes so far.
    pub fn write_scales(&mut self, scales: &[f32]) -> Result<()> {
        self.write_part(1, bytemuck::cast_slice(scales))
    }

    /// Appends to part 1 of a quantised tensor, its scales, or to part 2, its global scale.
    pub fn write_part(&mut self, part: usize, bytes: &[u8]) -> Result<()> {
        let last = self.files.len() - 1;
        self.files[part.min(last)].write(bytes)
    }

    /// Gives the files their names, the main one last, since it may replace the input.
    pub fn commit(self) -> Result<()> {
        self.files.into_iter().rev().try_for_each(OutputFile::commit)
    }
}
