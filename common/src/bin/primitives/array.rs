//! Arrays in files: `.npy`, or with any other name, text.

use std::path::{Path, PathBuf};

use common::float::f16;
use common::input::has_extension;
use common::output::OutputFile;
use common::primitives::Number;
use common::table::Reading;
use common::tensors::{Dtype, Entry, Stored, npy};
use common::{InFile, Result};
use rayon::prelude::*;

use crate::scalar::Scalar;
use crate::text::{Commas, Numbers};

const MAX_TEXT_BYTES: u64 = 1 << 30;

/// The types that the program computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum NumberType {
    U32,
    I32,
    U64,
    I64,
    #[value(alias = "fp16")]
    F16,
    #[value(alias = "fp32")]
    F32,
    #[value(alias = "fp64")]
    F64,
}

impl NumberType {
    pub fn is_float(self) -> bool {
        self >= Self::F16
    }

    /// The smallest type that NumPy or PyTorch would compute both in.
    pub fn promoted(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::U32, Self::I32) => Self::I64,
            (Self::I32, Self::U64) | (Self::U64, Self::I64) => Self::F64,
            (_, wider) => wider,
        }
    }
}

/// Evaluates an expression with a type name bound to the type that a `NumberType` names.
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_number!(@each $dtype, $T, $body, U32 u32, I32 i32, U64 u64, I64 i64, F16 common::float::f16, F32 f32, F64 f64)
    };
    (@each $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $dtype {
            $($crate::array::NumberType::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}

#[derive(Debug)]
enum Content {
    Npy(Stored),
    Text(Numbers),
}

/// An array whose shape and type are known.
#[derive(Debug)]
pub struct Array {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    /// Its own type, or `i32` for one that is narrower.
    pub dtype: NumberType,
    content: Content,
}

impl Array {
    /// Text is one axis of all its numbers; `-` is standard input.
    pub fn open(path: &Path, commas: Option<Commas>, reading: &mut Reading) -> Result<Self> {
        let (shape, dtype, content) = if has_extension(path, "npy") {
            let stored = npy::open(path)?;
            let dtype = match stored.entry.dtype {
                Dtype::U32 => NumberType::U32,
                Dtype::U64 => NumberType::U64,
                Dtype::I64 => NumberType::I64,
                Dtype::F16 => NumberType::F16,
                Dtype::F32 => NumberType::F32,
                Dtype::F64 => NumberType::F64,
                _ => NumberType::I32,
            };
            (stored.entry.shape.clone(), dtype, Content::Npy(stored))
        } else {
            let text = reading.text(path, MAX_TEXT_BYTES)?;
            let numbers =
                reading.in_file(path, |reading| Numbers::parse(&text, commas, reading))?;
            let (len, dtype) = match &numbers {
                Numbers::Integers(values) => (values.len(), NumberType::I64),
                Numbers::Floats(values) => (values.len(), NumberType::F64),
            };
            (vec![len], dtype, Content::Text(numbers))
        };
        Ok(Self { path: path.to_owned(), shape, dtype, content })
    }

    /// The type in a `.npy` file.
    pub fn stored_type(&self) -> Option<Dtype> {
        if let Content::Npy(stored) = &self.content { Some(stored.entry.dtype) } else { None }
    }

    /// The values, each passed through `convert` unless it is stored as `T`.
    pub fn values<T: Number>(&self, convert: fn(Scalar) -> Result<T>) -> Result<Vec<T>> {
        fn all<S: Copy + Sync, T: Send>(
            values: &[S],
            convert: impl Fn(S) -> Result<T> + Sync + Send,
        ) -> Result<Vec<T>> {
            values.par_iter().map(|&value| convert(value)).collect()
        }
        macro_rules! integers {
            ($values:expr, $S:ty) => {
                all($values, |value: $S| convert(Scalar::Integer(value.into())))
            };
        }
        let float = |value| convert(Scalar::Float(value));
        let converted = match &self.content {
            Content::Text(Numbers::Integers(values)) => integers!(values, i64),
            Content::Text(Numbers::Floats(values)) => all(values, float),
            Content::Npy(stored) => match stored.entry.dtype {
                same if same == T::DTYPE => stored.read_all(),
                Dtype::F16 => all(&stored.read_all()?, |value: f16| float(value.into())),
                Dtype::F32 => all(&stored.read_all()?, |value: f32| float(value.into())),
                Dtype::F64 => all(&stored.read_all()?, float),
                Dtype::I8 => integers!(&stored.read_all()?, i8),
                Dtype::I16 => integers!(&stored.read_all()?, i16),
                Dtype::I32 => integers!(&stored.read_all()?, i32),
                Dtype::I64 => integers!(&stored.read_all()?, i64),
                Dtype::U16 => integers!(&stored.read_all()?, u16),
                Dtype::U32 => integers!(&stored.read_all()?, u32),
                Dtype::U64 => integers!(&stored.read_all()?, u64),
                _ => integers!(&stored.read_all()?, u8),
            },
        };
        converted.in_file(&self.path)
    }
}

/// Fills `file` with a `.npy` array.
pub fn write_npy<T: Number>(mut file: OutputFile, shape: &[usize], values: &[T]) -> Result<()> {
    file.write(&npy::header(&Entry {
        name: String::new(),
        dtype: T::DTYPE,
        shape: shape.into(),
    })?)?;
    file.finish(bytemuck::cast_slice(values))
}
