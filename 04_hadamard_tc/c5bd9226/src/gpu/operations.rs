//! The safe, typed launches.

use std::sync::Arc;

use common::Result;
use common::float::Float;
use common::gpu::{Gpu, check_aligned};
use cudarc::driver::{CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};

use super::Kernel;
use super::launcher::{Buffers, Launcher};
use crate::rotation::check_len;
use crate::{Quantization, Rotation};

/// Transforms rows of `T`, in one launch. Its buffers must be 16-byte aligned.
#[derive(Debug)]
pub struct Rotator<T>(Launcher<T>);

impl<T: Float> Rotator<T> {
    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        kernel: Kernel,
    ) -> Result<Self> {
        Launcher::new(gpu, stream, rotation, None, kernel).map(Self)
    }

    /// The kernel that runs, which may be a lower rung than was asked for.
    pub fn kernel(&self) -> Kernel {
        self.0.plan.kernel
    }

    /// Queues the transform of `input` into `out`.
    pub fn launch(&self, input: &CudaView<T>, out: &mut CudaViewMut<T>) -> Result<()> {
        let (stream, count) = (&self.0.stream, input.len());
        self.0.rotation.check_rows(count)?;
        check_len("values", out.len(), count)?;
        check_aligned("the input", input, stream)?;
        check_aligned("the output", out, stream)?;
        let ((input, _read), (output, _write)) =
            (input.device_ptr(stream), out.device_ptr_mut(stream));
        // SAFETY: the lengths and alignments were just checked, and the borrows exclude overlap.
        unsafe { self.0.launch(Buffers { input, output, scales: 0 }, count) }
    }

    /// Queues the transform of `rows` where they are, which gives the same bits.
    pub fn launch_in_place(&self, rows: &mut CudaViewMut<T>) -> Result<()> {
        let (stream, count) = (&self.0.stream, rows.len());
        self.0.rotation.check_rows(count)?;
        check_aligned("the rows", rows, stream)?;
        let (address, _write) = rows.device_ptr_mut(stream);
        // SAFETY: the length and alignment were just checked. No kernel writes a part of its tile
        // before it has read it.
        unsafe { self.0.launch(Buffers { input: address, output: address, scales: 0 }, count) }
    }
}

/// Transforms and quantises rows of `T`, in one launch. It writes the same bits as a [`Rotator`]
/// that runs the same [`kernel`](Self::kernel), followed by any correct quantiser.
#[derive(Debug)]
pub struct Quantizer<T> {
    launcher: Launcher<T>,
    quantization: Quantization,
}

impl<T: Float> Quantizer<T> {
    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        quantization: Quantization,
        kernel: Kernel,
    ) -> Result<Self> {
        let launcher = Launcher::new(gpu, stream, rotation, Some(quantization), kernel)?;
        Ok(Self { launcher, quantization })
    }

    /// The kernel that runs, which may be a lower rung than was asked for.
    pub fn kernel(&self) -> Kernel {
        self.launcher.plan.kernel
    }

    /// Queues the work. `input` and `codes` must be 16-byte aligned.
    pub fn launch(
        &self,
        input: &CudaView<T>,
        codes: &mut CudaViewMut<u8>,
        scales: &mut CudaViewMut<f32>,
    ) -> Result<()> {
        let (stream, count) = (&self.launcher.stream, input.len());
        self.launcher.rotation.check_rows(count)?;
        self.quantization.check_outputs(count, codes.len(), scales.len())?;
        check_aligned("the input", input, stream)?;
        check_aligned("the codes", codes, stream)?;
        let (input, _read) = input.device_ptr(stream);
        let (output, _write_codes) = codes.device_ptr_mut(stream);
        let (scales, _write_scales) = scales.device_ptr_mut(stream);
        // SAFETY: the lengths and alignments were just checked, and the borrows exclude overlap.
        unsafe { self.launcher.launch(Buffers { input, output, scales }, count) }
    }
}
