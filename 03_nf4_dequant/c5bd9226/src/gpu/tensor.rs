//! A quantised tensor in device memory.

use std::sync::Arc;

use common::Result;
use common::gpu::{AsView, Transfer, alloc};
use cudarc::driver::{CudaSlice, CudaStream};

use super::{TensorView, TensorViewMut};
use crate::{Format, Nested, Quantized};

/// [`Nested`] on the device.
#[derive(Debug)]
pub struct DeviceNested {
    /// For each block, an index into `table`.
    pub codes: CudaSlice<u8>,
    /// 256 scales in units of their group's absmax.
    pub table: CudaSlice<f32>,
    /// One value, added to every scale.
    pub offset: CudaSlice<f32>,
}

/// [`Quantized`] on the device: buffers whose lengths fit each other.
#[derive(Debug)]
pub struct DeviceTensor {
    format: Format,
    len: usize,
    packed: CudaSlice<u8>,
    absmax: CudaSlice<f32>,
    nested: Option<DeviceNested>,
}

impl DeviceTensor {
    /// Takes over buffers that are already on the device, without copying.
    pub fn new(
        format: Format,
        len: usize,
        packed: CudaSlice<u8>,
        absmax: CudaSlice<f32>,
        nested: Option<DeviceNested>,
    ) -> Result<Self> {
        let tensor = Self { format, len, packed, absmax, nested };
        tensor.checked_view()?;
        Ok(tensor)
    }

    fn checked_view(&self) -> Result<TensorView<'_>> {
        let nested =
            self.nested.as_ref().map(|own| (own.codes.view(), own.table.view(), own.offset.view()));
        TensorView::new(self.format, self.len, self.packed.view(), self.absmax.view(), nested)
    }

    /// All of it, to read.
    pub fn view(&self) -> TensorView<'_> {
        self.checked_view().expect("`new` has checked the parts")
    }

    /// All of it, to write.
    pub fn view_mut(&mut self) -> TensorViewMut<'_> {
        let nested = self
            .nested
            .as_mut()
            .map(|own| (own.codes.view_mut(), own.table.view_mut(), own.offset.view_mut()));
        TensorViewMut::new(
            self.format,
            self.len,
            self.packed.view_mut(),
            self.absmax.view_mut(),
            nested,
        )
        .expect("`new` has checked the parts")
    }

    /// Room for `len` weights, for a [`QuantizeOp`](super::QuantizeOp) to fill.
    pub fn alloc(stream: &Arc<CudaStream>, format: Format, len: usize) -> Result<Self> {
        let nested = format.nested().then(|| -> Result<_> {
            let codes = alloc(stream, format.blocks(len))?;
            Ok(DeviceNested { codes, table: alloc(stream, 256)?, offset: alloc(stream, 1)? })
        });
        let packed = alloc(stream, len.div_ceil(2))?;
        Self::new(format, len, packed, alloc(stream, format.absmax_len(len))?, nested.transpose()?)
    }

    /// Copies a tensor to the device.
    pub fn upload(transfer: &mut Transfer, tensor: &Quantized) -> Result<Self> {
        let (packed, absmax) =
            (transfer.upload(tensor.packed())?, transfer.upload(tensor.absmax())?);
        let nested = tensor.nested().map(|Nested { codes, table, offset }| -> Result<_> {
            Ok(DeviceNested {
                codes: transfer.upload(codes)?,
                table: transfer.upload(table)?,
                offset: transfer.upload(&[*offset])?,
            })
        });
        Self::new(tensor.format(), tensor.len(), packed, absmax, nested.transpose()?)
    }

    /// Copies the tensor to the host.
    pub fn download(&self, transfer: &mut Transfer) -> Result<Quantized> {
        let (packed, absmax) = (transfer.download(&self.packed)?, transfer.download(&self.absmax)?);
        let nested = self.nested.as_ref().map(|nested| -> Result<_> {
            let table = transfer.download(&nested.table)?;
            Ok(Nested {
                codes: transfer.download(&nested.codes)?,
                table: std::array::from_fn(|entry| table[entry]),
                offset: transfer.download(&nested.offset)?[0],
            })
        });
        Quantized::new(self.format, self.len, packed, absmax, nested.transpose()?)
    }

    /// How the tensor is quantised.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of weights.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no weights.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
