//! One `.npy` file. The `npyz` crate reads and writes the header.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use rayon::prelude::*;

use super::{Data, Dtype, Entry, Stored, element_count};
use crate::input::file_len;
use crate::{InFile, Result, ensure, invalid, zeroed_vec};

/// NumPy's own default limit.
const MAX_HEADER_BYTES: u64 = 10_000;

/// The types that both formats have, with NumPy's names less the byte order.
const TYPES: [(Dtype, &str); 12] = [
    (Dtype::BOOL, "b1"),
    (Dtype::U8, "u1"),
    (Dtype::U16, "u2"),
    (Dtype::U32, "u4"),
    (Dtype::U64, "u8"),
    (Dtype::I8, "i1"),
    (Dtype::I16, "i2"),
    (Dtype::I32, "i4"),
    (Dtype::I64, "i8"),
    (Dtype::F16, "f2"),
    (Dtype::F32, "f4"),
    (Dtype::F64, "f8"),
];

/// Reads and checks the header. The tensor is named after the file. An array in Fortran order or
/// big-endian is read whole and rearranged.
pub fn open(path: &Path) -> Result<Stored> {
    open_unnamed(path).in_file(path)
}

fn open_unnamed(path: &Path) -> Result<Stored> {
    let file_bytes = file_len(path)?;
    let mut file = File::open(path)?;
    let header = NpyHeader::from_reader((&mut file).take(MAX_HEADER_BYTES))
        .map_err(|error| invalid!("not a .npy file, or cut short: {error}"))?;
    let (dtype, endianness) = element_type(&header.dtype())?;
    let (offset, size) = (file.stream_position()?, dtype.bitsize() / 8);

    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let shape = header.shape().iter().map(|&len| len as usize).collect();
    let entry = Entry { name, dtype, shape };
    element_count(&entry.shape)?;
    let expected = offset + entry.bytes() as u64;
    ensure!(
        expected == file_bytes,
        "the header describes a file of {expected} bytes, but it has {file_bytes}"
    );

    let mut tensor = Stored { entry, path: path.to_owned(), data: Data::AtOffset(offset) };
    if header.order() == Order::Fortran || endianness == Endianness::Big {
        let mut bytes = in_row_major_order(&tensor.read_all()?, &header, size)?;
        if endianness == Endianness::Big {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        tensor.data = Data::Rearranged(Arc::new(bytes));
    }
    Ok(tensor)
}

fn element_type(dtype: &DType) -> Result<(Dtype, Endianness)> {
    if let DType::Plain(plain) = dtype
        && let Some(&(known, _)) = TYPES.iter().find(|(_, name)| plain.to_string()[1..] == **name)
    {
        return Ok((known, plain.endianness()));
    }
    Err(invalid!(
        "the element type {} is not a real number type of NumPy's; save bfloat16 as .safetensors",
        dtype.descr()
    ))
}

fn in_row_major_order(stored: &[u8], header: &NpyHeader, size: usize) -> Result<Vec<u8>> {
    let mut bytes = zeroed_vec(stored.len())?;
    bytes.par_chunks_mut(size).enumerate().for_each(|(index, element)| {
        let (mut rest, mut place) = (index as u64, 0);
        for (len, stride) in header.shape().iter().zip(header.strides()).rev() {
            place += rest % len * stride;
            rest /= len;
        }
        element.copy_from_slice(&stored[place as usize * size..][..size]);
    });
    Ok(bytes)
}

/// The start of a file in which the data of `entry` follows.
pub fn header(entry: &Entry) -> Result<Vec<u8>> {
    let (_, name) = (TYPES.iter().find(|(dtype, _)| *dtype == entry.dtype))
        .ok_or_else(|| invalid!(".npy has no {} type; write .safetensors", entry.dtype))?;
    let byte_order = if entry.dtype.bitsize() == 8 { '|' } else { '<' };
    let dtype = DType::Plain(format!("{byte_order}{name}").parse().expect("NumPy has this type"));
    let shape: Vec<u64> = entry.shape.iter().map(|&len| len as u64).collect();
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    Ok(options.writer(Vec::new()).write_header_only()?)
}
