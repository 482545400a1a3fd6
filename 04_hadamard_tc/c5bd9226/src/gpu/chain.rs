//! Transforming and quantising in one launch or in two.

use std::sync::Arc;

use common::Result;
use common::float::Float;
use common::gpu::Gpu;
use cudarc::driver::{CudaStream, CudaViewMut};

use super::{Card, Config, Kernel, Quantizer, Rotator, Task};
use crate::{Quantization, Rotation};

/// How many launches are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// One, if the kernel that would transform can also quantise. Otherwise two, since another
    /// kernel would add in another order.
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
        quantization: Quantization,
        kernel: Kernel,
        fusion: Fusion,
    ) -> Result<Self> {
        let kernel_with = |quantization| {
            let task = Task { rotation, quantization, dtype: T::TYPE };
            Config::new(task, kernel, Card::of(gpu)).map(|config| config.kernel)
        };
        let quantizer = |rotation| Quantizer::new(gpu, stream, rotation, quantization, kernel);
        if fusion == Fusion::Fused && kernel_with(Some(quantization))? == kernel_with(None)? {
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
        self.rotator.as_ref().map_or(Ok(()), |rotator| rotator.launch_in_place(rows))?;
        self.quantizer.launch(&rows.as_view(), codes, scales)
    }
}
