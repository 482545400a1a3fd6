//! A compiled kernel with its tables, and the one launch that all kernels share.

use common::float::Float;
use common::gpu::{Constant, Function, Gpu, Launch, View, ViewMut, grid};
use common::{Result, ensure};
use cudarc::driver::CudaStream;

use super::config::Arguments;
use super::{Card, Config, Kernel, Problem};
use crate::{Rotation, Scheme};

/// The scratch memory of a kernel that needs some, before it is rounded up to whole tiles.
const SCRATCH_BYTES: usize = 32 << 20;

/// Where a launch takes NVFP4's scale of the whole tensor from.
#[derive(Debug)]
pub enum GlobalScale<'a> {
    /// The host knows it.
    Value(f32),
    /// An earlier kernel may compute it. It must be finite, and at least 2^-100.
    OnCard(View<'a, f32>),
}

#[derive(Debug)]
pub struct Launcher<T> {
    pub rotation: Rotation,
    pub config: Config,
    function: Function,
    clip: f32,
    signs: Constant<T>,
    matrix: Constant<u8>,
}

impl<T: Float> Launcher<T> {
    pub fn new(
        gpu: &Gpu,
        rotation: &Rotation,
        scheme: Option<Scheme>,
        kernel: Kernel,
    ) -> Result<Self> {
        let config =
            Config::new(Problem { rotation, scheme, dtype: T::TYPE }, kernel, Card::of(gpu))?;
        let signs = rotation.signs_before().or(rotation.signs_after()).unwrap_or_default();
        let zeros: Vec<T> =
            signs.iter().map(|&sign| T::from_f32(0f32.copysign(sign.into()))).collect();
        Ok(Self {
            function: gpu.load_with_shared(&config.source, "rotate", config.shared_bytes as u32)?,
            clip: scheme.map_or(1.0, |scheme| scheme.clip),
            signs: Constant::upload(gpu, &zeros)?,
            matrix: Constant::upload(gpu, &config.table)?,
            rotation: rotation.clone(),
            config,
        })
    }

    pub fn scratch_len(&self) -> usize {
        if self.config.needs_scratch {
            (SCRATCH_BYTES / 4).next_multiple_of(self.config.tile)
        } else {
            0
        }
    }

    /// Queues the kernel on `count` values.
    ///
    /// # Safety
    /// `count` is whole rows. `launch` holds the buffers at these three addresses, which are 16-byte
    /// aligned and have room for that many values and what the kernel makes of them. They overlap only
    /// if the output is the input.
    pub unsafe fn queue<'a>(
        &'a self,
        stream: &CudaStream,
        mut launch: Launch<'a>,
        [input, output, scales]: [u64; 3],
        count: usize,
        global_scale: GlobalScale<'a>,
        scratch: ViewMut<'a, f32>,
    ) -> Result<()> {
        scratch.check_room(self.scratch_len())?;
        if count == 0 {
            return Ok(());
        }
        let Config { tile, threads, shared_bytes, needs_scratch, .. } = self.config;
        let mut shape = grid(count, tile, threads as u32)?;
        shape.shared_mem_bytes = shared_bytes as u32;
        if needs_scratch {
            shape.grid_dim.0 = shape.grid_dim.0.min((self.scratch_len() / tile) as u32);
        }
        let (global_scale_at, global_scale) = match global_scale {
            GlobalScale::Value(value) => (0, value),
            GlobalScale::OnCard(view) => {
                ensure!(view.len() == 1, "the global scale has {} values, not one", view.len());
                (launch.reads(view), 1.0)
            }
        };
        let arguments = Arguments {
            global_scale_at,
            global_scale,
            input,
            output,
            scales,
            signs: launch.reads(self.signs.view()),
            matrix: launch.reads(self.matrix.view()),
            scratch: launch.writes(scratch),
            count: count as u64,
            scale: self.rotation.scale(),
            clip: self.clip,
        };
        // SAFETY: the caller vouches for its buffers, and the others were made or checked for this kernel.
        unsafe { launch.value(&arguments).queue(stream, &self.function, shape) }
    }
}
