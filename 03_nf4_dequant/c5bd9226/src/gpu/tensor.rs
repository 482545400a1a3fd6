//! A quantised tensor in device memory.

use std::sync::Arc;

use common::gpu::{Transfer, alloc, check_aligned};
use common::{Result, ensure};
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr, SyncOnDrop};

use crate::tensor::check_parts;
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
    pub(super) packed: CudaSlice<u8>,
    pub(super) absmax: CudaSlice<f32>,
    pub(super) nested: Option<DeviceNested>,
}

/// `Scales` in `format.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ScalesArgument {
    absmax: CUdeviceptr,
    codes: CUdeviceptr,
    table: CUdeviceptr,
    offset: CUdeviceptr,
}

// SAFETY: four pointers, laid out as in the kernels' struct.
unsafe impl DeviceRepr for ScalesArgument {}

impl DeviceTensor {
    /// Takes over buffers that are already on the device, without copying.
    pub fn new(
        format: Format,
        len: usize,
        packed: CudaSlice<u8>,
        absmax: CudaSlice<f32>,
        nested: Option<DeviceNested>,
    ) -> Result<Self> {
        let scale_codes = nested.as_ref().map(|nested| nested.codes.len());
        check_parts(format, len, packed.len(), absmax.len(), scale_codes)?;
        check_aligned("the codes", &packed, packed.stream())?;
        check_aligned("the scales", &absmax, absmax.stream())?;
        if let Some(DeviceNested { codes, table, offset }) = &nested {
            check_aligned("the 8-bit scales", codes, codes.stream())?;
            ensure!(table.len() == 256, "the scale table has {} entries, not 256", table.len());
            ensure!(offset.len() == 1, "the offset has {} values, not 1", offset.len());
        }
        Ok(Self { format, len, packed, absmax, nested })
    }

    /// Room for `len` weights, for a [`Quantizer`](super::Quantizer) to fill.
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

    /// Refuses a kernel that was compiled for another format.
    pub(super) fn check_format(&self, compiled: Format) -> Result<()> {
        let format = self.format;
        ensure!(
            format == compiled,
            "the tensor has {format:?}, but the kernel is for {compiled:?}"
        );
        Ok(())
    }

    /// The scales as a kernel argument. Keep the guards until after the launch: where cudarc tracks
    /// events, they record it as a read.
    pub(super) fn scales_argument<'a>(
        &'a self,
        stream: &'a CudaStream,
    ) -> (ScalesArgument, Vec<SyncOnDrop<'a>>) {
        let mut guards = Vec::new();
        let mut keep = |(address, guard)| {
            guards.push(guard);
            address
        };
        let absmax = keep(self.absmax.device_ptr(stream));
        let [codes, table, offset] = self.nested.as_ref().map_or([0; 3], |nested| {
            let DeviceNested { codes, table, offset } = nested;
            [codes.device_ptr(stream), table.device_ptr(stream), offset.device_ptr(stream)]
                .map(keep)
        });
        (ScalesArgument { absmax, codes, table, offset }, guards)
    }
}
