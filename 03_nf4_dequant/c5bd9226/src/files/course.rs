//! The course's weight file. Little-endian, with no magic number and no padding:
//!
//! `rows: i64, cols: i64, blocksize: i32, codes: [u8], absmax_q: [u8], absmax2: [f16],
//! code2: [f16; 256], offset: f32`

use std::path::Path;

use common::float::{Float, f16};
use common::input::{file_len, read_at};
use common::output::OutputFile;
use common::{InFile, Result, ensure, invalid};

use crate::codebook::scale_table;
use crate::{Format, GROUP_BLOCKS, Nested, QuantType, Quantized};

const HEADER_BYTES: usize = 20;
const TABLE_BYTES: usize = 512;
/// More weights than any file could hold; it keeps all sizes far from overflow.
const MAX_WEIGHTS: usize = 1 << 56;

/// The content of a weight file.
#[derive(Debug)]
pub struct CourseWeights {
    /// Rows and columns.
    pub shape: [usize; 2],
    /// The weights: NF4 with nested scales.
    pub tensor: Quantized,
    /// A sign that the file's writer understood the layout differently.
    pub warning: Option<String>,
}

/// Where the sections of a file of some number of weights start, and where it ends.
struct Sections {
    scale_codes: usize,
    group_scales: usize,
    table: usize,
    offset: usize,
    end: usize,
}

impl Sections {
    fn new(format: Format, len: usize) -> Self {
        let scale_codes = HEADER_BYTES + len.div_ceil(2);
        let group_scales = scale_codes + format.blocks(len);
        let table = group_scales + size_of::<f16>() * format.absmax_len(len);
        let offset = table + TABLE_BYTES;
        Self { scale_codes, group_scales, table, offset, end: offset + size_of::<f32>() }
    }
}

/// The input bytes that the course's bandwidth formula counts.
pub fn counted_bytes(format: Format, len: usize) -> usize {
    Sections::new(format, len).offset - HEADER_BYTES
}

/// The number of weights in a matrix of that shape, if a file can hold it.
pub fn weight_count([rows, cols]: [usize; 2]) -> Result<usize> {
    let len = rows.checked_mul(cols).filter(|&len| len <= MAX_WEIGHTS);
    len.ok_or_else(|| invalid!("{rows} x {cols} weights are more than a file can hold"))
}

/// Reads a weight file, checking its length against its header before allocating.
pub fn read(path: &Path) -> Result<CourseWeights> {
    read_unnamed(path).in_file(path)
}

fn read_unnamed(path: &Path) -> Result<CourseWeights> {
    let file_bytes = file_len(path)? as usize;
    ensure!(file_bytes >= HEADER_BYTES, "{file_bytes} bytes are too few for the 20-byte header");
    let header = read_at(path, 0, HEADER_BYTES)?;
    let (shape, format) =
        parse_header(&header).map_err(|error| foreign(&header).unwrap_or(error))?;
    let len = weight_count(shape)?;

    // Some writers pad the weights to whole groups and keep the true shape in the header.
    let padded = len.next_multiple_of(format.blocksize() * GROUP_BLOCKS);
    let layouts = [len, padded].map(|stored| Sections::new(format, stored));
    let sections = layouts.iter().find(|sections| sections.end == file_bytes).ok_or_else(|| {
        invalid!(
            "{} x {} weights in blocks of {} take {} bytes, but the file has {file_bytes}",
            shape[0],
            shape[1],
            format.blocksize(),
            layouts[0].end
        )
    })?;

    let read_f16 = |start: usize, count: usize| -> Result<Vec<f32>> {
        Ok(read_at::<f16>(path, start as u64, count)?.into_iter().map(f32::from).collect())
    };
    let table = read_f16(sections.table, 256)?;
    let swapped =
        !is_standard_table(&table) && is_standard_table(&read_f16(sections.group_scales, 256)?);
    let warning = swapped.then(|| {
        format!(
            "{}: code2 seems to stand at byte {}, where absmax2 belongs; if the writer swapped \
             them, the output is wrong",
            path.display(),
            sections.group_scales
        )
    });
    let nested = Nested {
        codes: read_at(path, sections.scale_codes as u64, format.blocks(len))?,
        table: std::array::from_fn(|entry| table[entry]),
        offset: read_at(path, sections.offset as u64, 1)?[0],
    };
    let packed = read_at(path, HEADER_BYTES as u64, len.div_ceil(2))?;
    let absmax = read_f16(sections.group_scales, format.absmax_len(len))?;
    let tensor = Quantized::new(format, len, packed, absmax, Some(nested))?;
    Ok(CourseWeights { shape, tensor, warning })
}

fn parse_header(header: &[u8]) -> Result<([usize; 2], Format)> {
    let [rows, cols]: [i64; 2] = bytemuck::pod_read_unaligned(&header[..16]);
    let blocksize: i32 = bytemuck::pod_read_unaligned(&header[16..]);
    let (Ok(rows), Ok(cols), Ok(blocksize)) =
        (rows.try_into(), cols.try_into(), blocksize.try_into())
    else {
        return Err(invalid!(
            "the header has a negative size: {rows} x {cols}, blocksize {blocksize}"
        ));
    };
    let format = Format::new(QuantType::Nf4, blocksize, true);
    Ok(([rows, cols], format.map_err(|error| invalid!("byte 16: {error}"))?))
}

/// Names the kinds of file that are taken for a weight file by mistake.
fn foreign(header: &[u8]) -> Option<common::Error> {
    if header.starts_with(b"[header]") {
        Some(invalid!(
            "this variant, with text labels such as [header], is not the course's layout"
        ))
    } else if header[8..].starts_with(b"{\"") {
        Some(invalid!("this looks like safetensors; give it a name that ends in .safetensors"))
    } else if header.starts_with(b"PK\x03\x04") {
        Some(invalid!("this is a zip or a PyTorch pickle; save the model as safetensors"))
    } else {
        None
    }
}

fn is_standard_table(table: &[f32]) -> bool {
    table.iter().zip(scale_table()).all(|(found, standard)| (found - standard).abs() < 1e-3)
}

/// Writes a weight file, which rounds the group scales and their table to f16.
pub fn write(out: &mut OutputFile, shape: [usize; 2], tensor: &Quantized) -> Result<()> {
    let format = tensor.format();
    let nested = tensor.nested().filter(|_| format.quant_type() == QuantType::Nf4);
    let nested = nested.ok_or_else(|| invalid!("a course file holds NF4 with nested scales"))?;
    ensure!(weight_count(shape)? == tensor.len(), "{} weights are not {shape:?}", tensor.len());
    let narrow =
        |wide: &[f32]| wide.iter().map(|&value| Float::from_f32(value)).collect::<Vec<f16>>();
    let absmax = narrow(tensor.absmax());
    ensure!(absmax.iter().all(|scale| scale.is_finite()), "a group scale is too large for f16");

    out.write(bytemuck::cast_slice(&shape.map(|side| side as i64)))?;
    out.write(&(format.blocksize() as i32).to_le_bytes())?;
    out.write(tensor.packed())?;
    out.write(&nested.codes)?;
    out.write(bytemuck::cast_slice(&absmax))?;
    out.write(bytemuck::cast_slice(&narrow(&nested.table)))?;
    out.write(&nested.offset.to_le_bytes())
}
