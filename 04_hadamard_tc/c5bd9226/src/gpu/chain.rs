//! Transforming and quantising in one launch or in two.

use std::sync::Arc;

use common::Result;
use common::float::Float;
use common::gpu::Gpu;
use cudarc::driver::{CudaStream, CudaViewMut};

use super::{Card, Config, Kernel, Problem, Quantizer, Rotator};
use crate::{Rotation, Scheme};

/// How many launches are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// One, where [that is possible](Config::can_fuse).
    Fused,
    /// Two.
    Unfused,
}

/// Gives the bits of a [`Rotator`] followed by a quantiser, for any group.
#[derive(Debug)]
pub struct Chain<T> {
    rotator: Option<Rotator<T>>,
    quantizer: Quantizer<T>,
}

impl<T: Float> Chain<T> {
    /// Compiles or loads the kernels, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        scheme: impl Into<Scheme>,
        kernel: Kernel,
        fusion: Fusion,
    ) -> Result<Self> {
        let scheme = scheme.into();
        let task = Problem { rotation, scheme: Some(scheme), dtype: T::TYPE };
        let quantizer = |rotation| Quantizer::new(gpu, stream, rotation, scheme, kernel);
        if fusion == Fusion::Fused && Config::can_fuse(task, kernel, Card::of(gpu))? {
            return Ok(Self { rotator: None, quantizer: quantizer(rotation)? });
        }
        let rotator = Rotator::new(gpu, stream, rotation, kernel)?;
        Ok(Self { rotator: Some(rotator), quantizer: quantizer(&rotation.identity())? })
    }

    /// The kernel that transforms.
    pub fn kernel(&self) -> Kernel {
        self.rotator.as_ref().map_or(self.quantizer.kernel(), Rotator::kernel)
    }

    /// Queues the work, which may overwrite `rows`.
    pub fn launch(
        &self,
        rows: &mut CudaViewMut<T>,
        codes: &mut CudaViewMut<u8>,
        scales: &mut CudaViewMut<f32>,
    ) -> Result<()> {
        self.launch_any(rows, codes, scales)
    }

    /// The same for any format, with the scales as bytes or `f32`.
    pub fn launch_any<S: bytemuck::Pod>(
        &self,
        rows: &mut CudaViewMut<T>,
        codes: &mut CudaViewMut<u8>,
        scales: &mut CudaViewMut<S>,
    ) -> Result<()> {
        self.rotator.as_ref().map_or(Ok(()), |rotator| rotator.launch_in_place(rows))?;
        self.quantizer.launch_any(&rows.as_view(), codes, scales)
    }
}
