//! Tensors in files: [`safetensors`] and NumPy's [`npy`].
//!
//! Data is read in ranges and not mapped, so that memory does not grow with the file.

pub mod npy;
pub mod safetensors;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub use ::safetensors::Dtype;
use bytemuck::{Pod, pod_read_unaligned};
use rayon::prelude::*;

use crate::float::{FloatType, bf16, f16};
use crate::input::read_at;
use crate::{Error, InFile, Result, invalid};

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

/// The number of elements of a shape from outside, unless counting the bits of any part of it could
/// overflow.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let bits = shape.iter().try_fold(64usize, |bits, &len| bits.checked_mul(len.max(1)));
    bits.map(|_| shape.iter().product()).ok_or_else(|| invalid!("the shape {shape:?} is too large"))
}

/// The safetensors name of a float type.
pub fn dtype_of(float: FloatType) -> Dtype {
    match float {
        FloatType::Bf16 => Dtype::BF16,
        FloatType::Fp16 => Dtype::F16,
        FloatType::Fp32 => Dtype::F32,
    }
}

/// Little-endian values of any real type, rounded to `f32`.
pub fn to_f32(dtype: Dtype, bytes: &[u8]) -> Result<Vec<f32>> {
    fn each<T: Pod>(bytes: &[u8], convert: impl Fn(T) -> f32 + Sync) -> Result<Vec<f32>> {
        let values = bytes.par_chunks_exact(size_of::<T>());
        Ok(values.map(|value| convert(pod_read_unaligned(value))).collect())
    }
    match dtype {
        Dtype::BOOL | Dtype::U8 => each::<u8>(bytes, f32::from),
        Dtype::I8 => each::<i8>(bytes, f32::from),
        Dtype::U16 => each::<u16>(bytes, f32::from),
        Dtype::I16 => each::<i16>(bytes, f32::from),
        Dtype::U32 => each(bytes, |value: u32| value as f32),
        Dtype::I32 => each(bytes, |value: i32| value as f32),
        Dtype::U64 => each(bytes, |value: u64| value as f32),
        Dtype::I64 => each(bytes, |value: i64| value as f32),
        Dtype::F16 => each(bytes, f16::to_f32),
        Dtype::BF16 => each(bytes, bf16::to_f32),
        Dtype::F32 => each(bytes, |value: f32| value),
        Dtype::F64 => each(bytes, |value: f64| value as f32),
        other => Err(invalid!("cannot read numbers of the type {other}")),
    }
}

/// A tensor in a file.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Its name, type and shape.
    pub entry: Entry,
    path: PathBuf,
    data: Data,
}

/// Where the row-major, little-endian data is.
#[derive(Clone, Debug)]
enum Data {
    AtOffset(u64),
    /// The file has it in another order.
    Rearranged(Arc<Vec<u8>>),
}

impl Stored {
    /// A range of the data, taken as `T` whatever the stored type.
    pub fn read<T: Pod>(&self, range: Range<usize>) -> Result<Vec<T>> {
        let in_bounds = range.end <= self.entry.bytes() / size_of::<T>();
        assert!(in_bounds, "a read past the end of {:?}", self.entry.name);
        let bytes = range.start * size_of::<T>()..range.end * size_of::<T>();
        match &self.data {
            Data::AtOffset(offset) => read_at(&self.path, offset + bytes.start as u64, range.len()),
            Data::Rearranged(data) => Ok(bytemuck::pod_collect_to_vec(&data[bytes])),
        }
    }

    /// All of the data, taken as `T`.
    pub fn read_all<T: Pod>(&self) -> Result<Vec<T>> {
        self.read(0..self.entry.bytes() / size_of::<T>())
    }

    /// A range of the elements, which must be real numbers, rounded to `f32`.
    pub fn read_as_f32(&self, range: Range<usize>) -> Result<Vec<f32>> {
        let size = self.entry.dtype.bitsize() / 8;
        self.blame(to_f32(self.entry.dtype, &self.read(range.start * size..range.end * size)?))
    }

    /// Adds the file and the tensor's name to an error about its content.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        let named = result.map_err(|error| match error {
            Error::File { .. } => error,
            _ if error.is_out_of_memory() || error.is_timeout() => error,
            _ => invalid!("tensor {:?}: {error}", self.entry.name),
        });
        named.in_file(&self.path)
    }
}
