//! Matrices and signs from files: tensors, or text.

use std::path::{Path, PathBuf};

use common::input::{data_lines, has_extension, quoted, read_text};
use common::{AtLine, InFile, Result, ensure, invalid};

use super::TensorFile;
use crate::{Matrix, Rotation, Signs};

const MAX_TEXT_BYTES: u64 = 4 << 20;

/// A file of entries that are 1 or -1: `.npy`, `.safetensors` or, with any other name, text.
#[derive(Clone, Debug)]
pub struct TableFile {
    /// The file.
    pub path: PathBuf,
    /// Which of its tensors, if it has several.
    tensor: Option<String>,
}

impl From<&str> for TableFile {
    /// From `FILE` or `FILE.safetensors:TENSOR`.
    fn from(text: &str) -> Self {
        match text.split_once(".safetensors:") {
            Some((stem, tensor)) => {
                Self { path: format!("{stem}.safetensors").into(), tensor: Some(tensor.into()) }
            }
            None => Self { path: text.into(), tensor: None },
        }
    }
}

impl TableFile {
    /// Reads a Hadamard matrix, and checks that it is one.
    pub fn read_matrix(&self) -> Result<Matrix> {
        let read = || {
            let (shape, entries) = self.read(Matrix::MAX_ORDER.pow(2))?;
            ensure!(matches!(shape[..], [a, b] if a == b), "the shape {shape:?} is not square");
            Matrix::new(self.name(), entries)
        };
        read().in_file(&self.path)
    }

    /// Reads signs, from one row or one column.
    pub fn read_signs(&self) -> Result<Signs> {
        let read = || {
            let (shape, signs) = self.read(Rotation::MAX_WIDTH)?;
            let long_axes = shape.iter().filter(|&&len| len != 1).count();
            ensure!(long_axes <= 1, "expected one row or one column of signs, not {shape:?}");
            Ok(Signs::Given { name: self.name(), signs })
        };
        read().in_file(&self.path)
    }

    /// Without the folder, which is no business of whoever gets the results.
    fn name(&self) -> String {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.tensor.as_ref().map_or(file.to_string(), |tensor| format!("{file}:{tensor}"))
    }

    /// The shape and the entries, of which there may be `limit`.
    fn read(&self, limit: usize) -> Result<(Vec<usize>, Vec<i8>)> {
        let path: &Path = &self.path;
        if !has_extension(path, "npy") && !has_extension(path, "safetensors") {
            return parse_text(&read_text(path, MAX_TEXT_BYTES)?);
        }
        let file = TensorFile::open(path)?;
        let tensor = match (&self.tensor, &file.tensors[..]) {
            (Some(name), _) => file.find(name)?,
            (None, [only]) => only,
            (None, _) => return Err(invalid!("add :NAME to choose among {}", file.some_names())),
        };
        let len = tensor.entry.elements();
        ensure!(len <= limit, "{len} entries are past the limit of {limit}");
        let values = tensor.read_as_f32(0..len)?.into_iter().enumerate();
        let entries = values.map(|(index, value)| {
            sign_of(value).ok_or_else(|| invalid!("entry {index} is {value}, not 1 or -1"))
        });
        Ok((tensor.entry.shape.clone(), entries.collect::<Result<_>>()?))
    }
}

fn sign_of(value: f32) -> Option<i8> {
    (value.abs() == 1.0).then_some(value as i8)
}

/// A row to a line, as numbers or as `+` and `-`, with `#` comments.
fn parse_text(text: &str) -> Result<(Vec<usize>, Vec<i8>)> {
    let (mut entries, mut width) = (Vec::new(), None);
    // Editors and papers turn the hyphen into a true minus or a dash.
    let text = text.replace(['\u{2212}', '\u{2013}'], "-");
    for (number, line) in data_lines(&text) {
        let row = parse_row(line).at_line(number)?;
        if !row.is_empty() {
            let first = *width.get_or_insert(row.len());
            let len = row.len();
            ensure!(len == first, "line {number}: {len} entries, but the first row has {first}");
            entries.extend(row);
        }
    }
    let width = width.ok_or_else(|| invalid!("there are no entries"))?;
    Ok((vec![entries.len() / width, width], entries))
}

fn parse_row(line: &str) -> Result<Vec<i8>> {
    let mut row = Vec::new();
    for word in line.split(|c: char| c.is_whitespace() || ",;\"[]".contains(c)) {
        if word.bytes().all(|mark| matches!(mark, b'+' | b'-')) {
            row.extend(word.bytes().map(|mark| if mark == b'+' { 1 } else { -1 }));
        } else {
            let sign = word.parse().ok().and_then(sign_of);
            row.push(sign.ok_or_else(|| invalid!("{} is not 1, -1, + or -", quoted(word)))?);
        }
    }
    Ok(row)
}
