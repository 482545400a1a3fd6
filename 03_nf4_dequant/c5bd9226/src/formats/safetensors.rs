//! One safetensors file: a u64 length, a JSON header, and the data.
//!
//! The `safetensors` crate checks and writes the header. Data is read in ranges and not mapped, so
//! that memory does not grow with the file.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use common::float::FloatType;
use common::input::{file_len, read_at};
use common::{InFile, Result, ensure, invalid};
pub use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The free-form `__metadata__` of a header.
pub type Annotations = Option<HashMap<String, String>>;

/// What a header says about a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its key.
    pub name: String,
    /// Its element type.
    pub dtype: Dtype,
    /// Its shape.
    pub shape: Vec<usize>,
}

impl Entry {
    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of the data.
    pub fn bytes(&self) -> usize {
        self.elements() * self.dtype.bitsize() / 8
    }

    /// The element type, if it is one that we compute with.
    pub fn float_type(&self) -> Option<FloatType> {
        FloatType::ALL.into_iter().find(|&float| dtype_of(float) == self.dtype)
    }
}

/// The safetensors name of a float type.
pub fn dtype_of(float: FloatType) -> Dtype {
    match float {
        FloatType::Bf16 => Dtype::BF16,
        FloatType::Fp16 => Dtype::F16,
        FloatType::Fp32 => Dtype::F32,
    }
}

/// A tensor in a file.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Its name, type and shape.
    pub entry: Entry,
    path: PathBuf,
    offset: u64,
}

impl Stored {
    /// A range of the data, taken as `T` whatever the stored type.
    pub fn read<T: Pod>(&self, range: Range<usize>) -> Result<Vec<T>> {
        let in_bounds = range.end <= self.entry.bytes() / size_of::<T>();
        assert!(in_bounds, "a read past the end of {:?}", self.entry.name);
        read_at(&self.path, self.offset + (range.start * size_of::<T>()) as u64, range.len())
    }

    /// All of the data, taken as `T`.
    pub fn read_all<T: Pod>(&self) -> Result<Vec<T>> {
        self.read(0..self.entry.bytes() / size_of::<T>())
    }

    /// Adds the file and the tensor's name to an error about its content.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        let named = result.map_err(|error| match error {
            common::Error::File { .. } => error,
            _ => invalid!("tensor {:?}: {error}", self.entry.name),
        });
        named.in_file(&self.path)
    }
}

/// A file whose header agrees with its length.
#[derive(Debug)]
pub struct Shard {
    /// Where it is.
    pub path: PathBuf,
    /// Its `__metadata__`.
    pub annotations: Annotations,
    /// Its tensors, in the order of their data.
    pub tensors: Vec<Stored>,
}

impl Shard {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self> {
        let (data_start, header) = read_header(path).in_file(path)?;
        let mut tensors: Vec<_> = (header.tensors().into_iter())
            .map(|(name, info)| Stored {
                entry: Entry { name, dtype: info.dtype, shape: info.shape.clone() },
                path: path.to_owned(),
                offset: data_start + info.data_offsets.0 as u64,
            })
            .collect();
        tensors.sort_by(|a, b| (a.offset, &a.entry.name).cmp(&(b.offset, &b.entry.name)));
        Ok(Self { path: path.to_owned(), annotations: header.metadata().clone(), tensors })
    }
}

/// The header, and the offset at which the data starts.
fn read_header(path: &Path) -> Result<(u64, Metadata)> {
    let file_bytes = file_len(path)?;
    ensure!(file_bytes >= 8, "{file_bytes} bytes are too few for a safetensors file");
    let header_bytes: u64 = read_at(path, 0, 1)?[0];
    ensure!(
        header_bytes.to_le_bytes() != *b"version ",
        "this is a Git LFS pointer; fetch the file with `git lfs pull`"
    );
    ensure!(
        header_bytes <= MAX_HEADER_BYTES.min(file_bytes - 8),
        "not safetensors, or cut short: byte 0 gives a header of {header_bytes} bytes, but the \
         file has {file_bytes} and the limit is {MAX_HEADER_BYTES}"
    );
    let header: Metadata = serde_json::from_slice(&read_at(path, 8, header_bytes as usize)?)
        .map_err(|error| invalid!("bad safetensors header: {error}"))?;
    let data_start = 8 + header_bytes;
    let expected = data_start.saturating_add(header.data_len() as u64);
    ensure!(
        expected == file_bytes,
        "the header describes a file of {expected} bytes, but it has {file_bytes}"
    );
    Ok((data_start, header))
}

/// The start of a file in which the data of `entries` follows in their order.
pub fn header(entries: &[Entry], annotations: &Annotations) -> Result<Vec<u8>> {
    let mut end = 0;
    let infos = entries.iter().map(|entry| {
        let start = end;
        end += entry.bytes();
        let info = TensorInfo {
            dtype: entry.dtype,
            shape: entry.shape.clone(),
            data_offsets: (start, end),
        };
        (entry.name.clone(), info)
    });
    let header = Metadata::new(annotations.clone(), infos.collect())
        .map_err(|error| invalid!("cannot lay out the output: {error}"))?;
    // The annotations are a hash map; sorting makes the same input give the same bytes.
    let mut header = serde_json::to_value(header)?;
    header.sort_all_objects();
    let mut json = serde_json::to_vec(&header)?;
    json.resize(json.len().next_multiple_of(8), b' ');
    Ok([&(json.len() as u64).to_le_bytes()[..], &json].concat())
}
