//! A compiled plan with its constant buffers, and the one launch that all kernels share.

use std::sync::Arc;

use common::Result;
use common::float::Float;
use common::gpu::{Gpu, alloc, grid};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, PushKernelArg};

use super::{Card, Kernel, Plan, Task};
use crate::{Quantization, Rotation};

/// The scratch memory of a kernel that needs some, before it is rounded up to whole tiles.
const SCRATCH_BYTES: usize = 32 << 20;

/// The device addresses of a launch's input, output and scales.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Buffers {
    pub input: u64,
    pub output: u64,
    pub scales: u64,
}

/// `Job` of `rotation.cuh`.
#[repr(C)]
struct Job {
    buffers: Buffers,
    signs: u64,
    matrix: u64,
    scratch: u64,
    count: u64,
    scale: f32,
    clip: f32,
}

// SAFETY: it is plain data, laid out as the kernels declare it.
unsafe impl DeviceRepr for Job {}

#[derive(Debug)]
pub struct Launcher<T> {
    pub stream: Arc<CudaStream>,
    pub rotation: Rotation,
    pub plan: Plan,
    function: CudaFunction,
    clip: f32,
    signs: Option<CudaSlice<T>>,
    matrix: Option<CudaSlice<u8>>,
    scratch: Option<CudaSlice<f32>>,
}

impl<T: Float> Launcher<T> {
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        quantization: Option<Quantization>,
        kernel: Kernel,
    ) -> Result<Self> {
        let plan =
            Plan::new(Task { rotation, quantization, dtype: T::TYPE }, kernel, Card::of(gpu))?;
        let signs = rotation.signs_before().or(rotation.signs_after()).unwrap_or_default();
        let zeros: Vec<T> =
            signs.iter().map(|&sign| T::from_f32(0f32.copysign(sign.into()))).collect();
        let scratch_len = (SCRATCH_BYTES / 4).next_multiple_of(plan.tile);
        Ok(Self {
            function: gpu.function_with_shared(&plan.source, "rotate", plan.shared_bytes as u32)?,
            clip: quantization.map_or(1.0, |quantization| quantization.clip),
            signs: upload(stream, &zeros)?,
            matrix: upload(stream, &plan.table)?,
            scratch: plan.needs_scratch.then(|| alloc(stream, scratch_len)).transpose()?,
            stream: stream.clone(),
            rotation: rotation.clone(),
            plan,
        })
    }

    /// Queues the kernel on `count` values.
    ///
    /// # Safety
    /// `count` is whole rows. The buffers are 16-byte aligned, stay alive on the stream, and hold
    /// that many values and what the plan makes of them. They overlap only if the output is the input.
    pub unsafe fn launch(&self, buffers: Buffers, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let Self { stream, plan, .. } = self;
        let mut config = grid(count, plan.tile, plan.threads as u32)?;
        config.shared_mem_bytes = plan.shared_bytes as u32;
        if let Some(scratch) = &self.scratch {
            config.grid_dim.0 = config.grid_dim.0.min((scratch.len() / plan.tile) as u32);
        }
        let job = Job {
            buffers,
            signs: address(&self.signs, stream),
            matrix: address(&self.matrix, stream),
            scratch: address(&self.scratch, stream),
            count: count as u64,
            scale: self.rotation.scale(),
            clip: self.clip,
        };
        // SAFETY: the caller vouches for `buffers`. The others were made for this plan, and as they
        // are used on this stream alone, launches cannot meet in the scratch memory.
        unsafe { stream.launch_builder(&self.function).arg(&job).launch(config) }?;
        Ok(())
    }
}

fn upload<T: DeviceRepr>(stream: &Arc<CudaStream>, values: &[T]) -> Result<Option<CudaSlice<T>>> {
    Ok((!values.is_empty()).then(|| stream.clone_htod(values)).transpose()?)
}

/// Null for a buffer that the kernel does not use.
fn address<T>(buffer: &Option<CudaSlice<T>>, stream: &CudaStream) -> u64 {
    buffer.as_ref().map_or(0, |buffer| buffer.device_ptr(stream).0)
}
