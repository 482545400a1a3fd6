//! A quantised tensor whose parts are a framework's arrays.

use common::float::FloatType;
use common::python::{Array, Dtype, named};
use common::{Result, ensure, invalid};
use pyo3::prelude::*;

use crate::gpu::TensorView;
use crate::tensor::check_parts;
use crate::{Format, QuantizedRef};

type Object<'py> = Bound<'py, PyAny>;

/// The arrays of a tensor, checked against each other and on one device.
#[pyclass(frozen, module = "nf4_dequant._native")]
pub struct Weights {
    pub(super) format: Format,
    pub(super) shape: Vec<usize>,
    pub(super) packed: Array,
    absmax: Array,
    /// The 8-bit scales, their table and their offset.
    nested: Option<[Array; 3]>,
}

#[pymethods]
impl Weights {
    /// `nested` is the second level's scales, table and offset; `absmax` then has 8 bits.
    #[new]
    fn new(
        packed: &Object,
        absmax: &Object,
        nested: Option<(Object, Object, Object)>,
        shape: Vec<i64>,
        quant_type: &str,
        blocksize: i64,
    ) -> PyResult<Self> {
        let floats = |name, object| Array::of(name, object)?.of_type(Dtype::F32);
        let format = format(quant_type, blocksize, nested.is_some())?;
        let (absmax, nested) = match &nested {
            None => (floats("absmax", absmax)?, None),
            Some((groups, table, offset)) => {
                let codes = Array::of("absmax", absmax)?.of_type(Dtype::U8)?;
                let second =
                    [codes, floats("nested_quant_map", table)?, floats("nested_offset", offset)?];
                (floats("nested_absmax", groups)?, Some(second))
            }
        };
        let packed = Array::of("packed", packed)?;
        nested.iter().flatten().chain([&absmax]).try_for_each(|part| part.check_beside(&packed))?;
        let weights = Self { format, shape: checked_shape(&shape)?, packed, absmax, nested };
        weights.check_lengths()?;
        Ok(weights)
    }
}

impl Weights {
    fn check_lengths(&self) -> Result<()> {
        if let Some([_, table, offset]) = &self.nested {
            ensure!(table.count() == 256, "nested_quant_map has {} values, not 256", table.count());
            ensure!(offset.count() == 1, "nested_offset has {} values, not 1", offset.count());
        }
        let codes = self.nested.as_ref().map(|[codes, ..]| codes.count());
        check_parts(self.format, self.len(), self.packed.bytes(), self.absmax.count(), codes)
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn host(&self) -> Result<QuantizedRef<'_>> {
        let nested = self.nested.as_ref().map(|[codes, table, offset]| {
            (codes.host(), table.host().try_into().expect("`new` has checked it"), offset.host()[0])
        });
        QuantizedRef::new(self.format, self.len(), self.packed.host(), self.absmax.host(), nested)
    }

    pub(super) fn view(&self) -> Result<TensorView<'_>> {
        let nested = self
            .nested
            .as_ref()
            .map(|[codes, table, offset]| (codes.view(), table.view(), offset.view()));
        TensorView::new(self.format, self.len(), self.packed.view(), self.absmax.view(), nested)
    }
}

fn checked_shape(shape: &[i64]) -> Result<Vec<usize>> {
    let count = shape
        .iter()
        .try_fold(1i64, |count, &len| count.checked_mul(len.max(1)).filter(|_| len >= 0));
    count
        .map(|_| shape.iter().map(|&len| len as usize).collect())
        .ok_or_else(|| invalid!("{shape:?} is no shape"))
}

/// The format that those arguments name.
pub(super) fn format(quant_type: &str, blocksize: i64, nested: bool) -> Result<Format> {
    let blocksize =
        blocksize.try_into().map_err(|_| invalid!("blocksize {blocksize} is negative"))?;
    Format::new(named("quant_type", quant_type)?, blocksize, nested)
}

/// The type that a framework's `dtype`, or its name, stands for.
pub(super) fn float_type(name: &str) -> Result<FloatType> {
    named("dtype", name.trim_start_matches("torch."))
}
