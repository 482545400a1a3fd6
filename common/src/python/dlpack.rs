//! Reading the description of an array from a DLPack capsule.

use std::ffi::c_void;
use std::fmt;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::float::FloatType;

/// The values of `DLDeviceType` for host memory, plain or pinned, and for CUDA's, plain or managed.
const ON_HOST: [i32; 2] = [1, 3];
const ON_CARD: [i32; 2] = [2, 13];

/// An element type: `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl Dtype {
    /// `uint8`.
    pub const U8: Self = Self { code: 1, bits: 8, lanes: 1 };
    /// `uint16`.
    pub const U16: Self = Self { code: 1, bits: 16, lanes: 1 };
    /// `int8`.
    pub const I8: Self = Self { code: 0, bits: 8, lanes: 1 };
    /// `int64`.
    pub const I64: Self = Self { code: 0, bits: 64, lanes: 1 };
    /// `float64`.
    pub const F64: Self = Self { code: 2, bits: 64, lanes: 1 };
    /// `float32`.
    pub const F32: Self = Self::of(FloatType::Fp32);

    /// One of the types that kernels compute in.
    pub const fn of(float: FloatType) -> Self {
        let (code, bits) = match float {
            FloatType::Bf16 => (4, 16),
            FloatType::Fp16 => (2, 16),
            FloatType::Fp32 => (2, 32),
        };
        Self { code, bits, lanes: 1 }
    }

    pub(super) fn bytes(self) -> usize {
        (usize::from(self.bits) * usize::from(self.lanes)).div_ceil(8)
    }
}

/// The name that all three frameworks have for it.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["int", "uint", "float", "handle", "bfloat", "complex"].get(usize::from(self.code)) {
            Some(kind) => write!(f, "{kind}{}", self.bits),
            None if self.code == 6 => f.write_str("bool"),
            None => write!(f, "float{}", self.bits),
        }
    }
}

/// `DLTensor`, with which a capsule's `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    dtype: Dtype,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// An array's memory. The capsule is never marked as used, so it frees its share when it goes.
#[derive(Debug)]
pub(super) struct Exported {
    pub address: usize,
    pub shape: Vec<usize>,
    pub dtype: Dtype,
    /// `None` on the host.
    pub card: Option<usize>,
    pub is_row_major: bool,
    _capsule: Py<PyCapsule>,
}

impl Exported {
    pub fn read(capsule: Bound<PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of this name holds a `DLManagedTensor` for as long as it lives.
        let tensor =
            unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
        let axes = |first: *const i64| {
            // SAFETY: its shape, and its strides if it has any, are `rank` numbers.
            (tensor.rank > 0 && !first.is_null())
                .then(|| unsafe { std::slice::from_raw_parts(first, tensor.rank as usize) })
        };
        let shape = axes(tensor.shape).unwrap_or_default();
        let is_row_major = axes(tensor.strides).is_none_or(|strides| {
            let mut steps = shape.iter().zip(strides).rev().filter(|&(&len, _)| len != 1);
            steps
                .try_fold(1, |expected, (len, &stride)| {
                    (stride == expected).then_some(expected * len)
                })
                .is_some()
        });
        let card = ON_CARD.contains(&tensor.device_type).then_some(tensor.device_id as usize);
        if card.is_none() && !ON_HOST.contains(&tensor.device_type) {
            return Err(PyTypeError::new_err("it is neither on the host nor on a CUDA card"));
        }
        Ok(Self {
            address: tensor.data.expose_provenance() + tensor.byte_offset as usize,
            shape: shape.iter().map(|&len| len as usize).collect(),
            dtype: tensor.dtype,
            card,
            is_row_major,
            _capsule: capsule.unbind(),
        })
    }
}
