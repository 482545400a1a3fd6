//! One safetensors file: a u64 length, a JSON header, and the data. The `safetensors` crate checks
//! and writes the header.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use safetensors::tensor::{Metadata, TensorInfo};

use super::{Data, Entry, Stored};
use crate::input::{file_len, read_at};
use crate::{InFile, Result, ensure, invalid};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The free-form `__metadata__` of a header.
pub type Annotations = Option<HashMap<String, String>>;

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
        let mut infos: Vec<_> = header.tensors().into_iter().collect();
        infos.sort_by_key(|(name, info)| (info.data_offsets.0, name.clone()));
        let tensors = (infos.into_iter())
            .map(|(name, info)| Stored {
                entry: Entry { name, dtype: info.dtype, shape: info.shape.clone() },
                path: path.to_owned(),
                data: Data::AtOffset(data_start + info.data_offsets.0 as u64),
            })
            .collect();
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
