//! The safe, typed launches.

use bytemuck::Pod;
use common::Result;
use common::float::Float;
use common::gpu::{Gpu, Launch, View, ViewMut};
use cudarc::driver::CudaStream;

use super::Kernel;
use super::launcher::{GlobalScale, Launcher};
use crate::rotation::check_len;
use crate::{Rotation, Scheme};

/// Transforms rows of `T`, in one launch. Its buffers must be 16-byte aligned.
#[derive(Debug)]
pub struct RotateOp<T>(Launcher<T>);

impl<T: Float> RotateOp<T> {
    /// Compiles or loads the kernel.
    pub fn new(gpu: &Gpu, rotation: &Rotation, kernel: Kernel) -> Result<Self> {
        Launcher::new(gpu, rotation, None, kernel).map(Self)
    }

    /// The kernel that runs, which may be a simpler one than was asked for.
    pub fn kernel(&self) -> Kernel {
        self.0.config.kernel
    }

    /// The scratch space that it needs, which is none unless a row outgrows shared memory.
    pub fn scratch_len(&self) -> usize {
        self.0.scratch_len()
    }

    /// Queues the transform of `input` into `out`.
    pub fn queue(
        &self,
        stream: &CudaStream,
        input: View<T>,
        out: ViewMut<T>,
        scratch: ViewMut<f32>,
    ) -> Result<()> {
        let (count, mut launch) = (input.len(), Launch::new());
        self.0.rotation.check_rows(count)?;
        check_len("values", out.len(), count)?;
        input.check_aligned("the input", 16)?;
        out.check_aligned("the output", 16)?;
        let addresses = [launch.reads(input), launch.writes(out), 0];
        // SAFETY: the lengths and alignments were just checked, and the borrows exclude overlap.
        unsafe { self.0.queue(stream, launch, addresses, count, GlobalScale::Value(1.0), scratch) }
    }

    /// Queues the transform of `rows` where they are, which gives the same bits.
    pub fn queue_in_place(
        &self,
        stream: &CudaStream,
        rows: ViewMut<T>,
        scratch: ViewMut<f32>,
    ) -> Result<()> {
        let (count, mut launch) = (rows.len(), Launch::new());
        self.0.rotation.check_rows(count)?;
        rows.check_aligned("the rows", 16)?;
        let address = launch.writes(rows);
        // SAFETY: the length and alignment were just checked. No kernel writes a part of its tile
        // before it has read it.
        unsafe {
            self.0.queue(
                stream,
                launch,
                [address, address, 0],
                count,
                GlobalScale::Value(1.0),
                scratch,
            )
        }
    }
}

/// Transforms and quantises rows of `T`, in one launch. It writes the same bits as a [`RotateOp`]
/// that runs the same [`kernel`](Self::kernel), followed by any correct quantiser.
#[derive(Debug)]
pub struct QuantizeOp<T> {
    launcher: Launcher<T>,
    scheme: Scheme,
}

impl<T: Float> QuantizeOp<T> {
    /// Compiles or loads the kernel.
    pub fn new(
        gpu: &Gpu,
        rotation: &Rotation,
        scheme: impl Into<Scheme>,
        kernel: Kernel,
    ) -> Result<Self> {
        let scheme = scheme.into();
        Ok(Self { launcher: Launcher::new(gpu, rotation, Some(scheme), kernel)?, scheme })
    }

    /// The kernel that runs, which may be a simpler one than was asked for.
    pub fn kernel(&self) -> Kernel {
        self.launcher.config.kernel
    }

    /// The scratch space that it needs, which is none unless a row outgrows shared memory.
    pub fn scratch_len(&self) -> usize {
        self.launcher.scratch_len()
    }

    /// What it was built for.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// Queues the work. `input` and `codes` must be 16-byte aligned.
    pub fn queue(
        &self,
        stream: &CudaStream,
        input: View<T>,
        codes: ViewMut<u8>,
        scales: ViewMut<f32>,
        scratch: ViewMut<f32>,
    ) -> Result<()> {
        self.queue_with(
            stream,
            GlobalScale::Value(self.scheme.global_scale),
            input,
            codes,
            scales,
            scratch,
        )
    }

    /// The same for any format: with the scales as bytes or `f32`, and that of the whole tensor.
    pub fn queue_with<S: Pod>(
        &self,
        stream: &CudaStream,
        global_scale: GlobalScale,
        input: View<T>,
        codes: ViewMut<u8>,
        scales: ViewMut<S>,
        scratch: ViewMut<f32>,
    ) -> Result<()> {
        let (count, mut launch) = (input.len(), Launch::new());
        self.launcher.rotation.check_rows(count)?;
        self.scheme.check_outputs::<S>(count, codes.len(), scales.len())?;
        input.check_aligned("the input", 16)?;
        codes.check_aligned("the codes", 16)?;
        scales.check_aligned("the scales", self.scheme.format.scale_bytes())?;
        let addresses = [launch.reads(input), launch.writes(codes), launch.writes(scales)];
        // SAFETY: the lengths and alignments were just checked, and the borrows exclude overlap.
        unsafe { self.launcher.queue(stream, launch, addresses, count, global_scale, scratch) }
    }
}
