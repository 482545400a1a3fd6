//! Launching the fused product for any batch.

use common::float::Float;
use common::gpu::{Function, Gpu, Launch, View, ViewMut};
use common::{Result, ensure};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::{Card, Kernel, MatvecOp, TensorView, Tiling, tensor_cores_serve, top_of_range};
use crate::{Format, GemmShape};

/// The tiled kernels number runs of 32 weights in 32 bits.
const MAX_TILED_WEIGHTS: usize = 1 << 37;

/// Computes `y = x Wᵀ + bias` straight from the codes, for one shape of W and one range of batches.
///
/// Sums are in f32, the same from run to run, and closer to the exact ones than those with W decoded
/// to `T`. Past [`Card::crossover`] it is faster to decode W and use a dense product.
#[derive(Debug)]
pub struct GemmOp<T> {
    format: Format,
    /// With the top of its range as the batch.
    shape: GemmShape,
    method: Method<T>,
}

#[derive(Debug)]
enum Method<T> {
    /// The tuned kernel for one row of x, or the portable one for any number.
    ByRows(MatvecOp<T>),
    Tiled(Tiling, Function),
}

impl<T: Float> GemmOp<T> {
    /// Compiles or loads the kernel for all batches that have the [`top_of_range`] of `shape`'s.
    /// `Tuned` gives way to `Portable` unless [`tensor_cores_serve`].
    pub fn new(gpu: &Gpu, format: Format, shape: GemmShape, kernel: Kernel) -> Result<Self> {
        shape.check_limits(GemmShape::MAX_GEMM_BATCH)?;
        let shape = GemmShape { batch: top_of_range(shape.batch), ..shape };
        let is_tuned = kernel == Kernel::Tuned
            && tensor_cores_serve(gpu.target().arch(), T::TYPE, shape.cols)
            && shape.rows * shape.cols < MAX_TILED_WEIGHTS;
        let method = if is_tuned && shape.batch > 1 {
            let tiling = Tiling::new(shape, Card::of(gpu));
            let source = tiling.source(format, T::TYPE, shape);
            Method::Tiled(
                tiling,
                gpu.load_with_shared(&source, "gemm", tiling.shared_bytes() as u32)?,
            )
        } else {
            let few = GemmShape { batch: shape.batch.min(GemmShape::MAX_BATCH), ..shape };
            Method::ByRows(MatvecOp::new(
                gpu,
                format,
                few,
                if is_tuned { kernel } else { Kernel::Portable },
            )?)
        };
        Ok(Self { format, shape, method })
    }

    /// The kernel in use.
    pub fn kernel(&self) -> Kernel {
        if let Method::ByRows(by_rows) = &self.method { by_rows.kernel() } else { Kernel::Tuned }
    }

    /// Queues the product for all rows of `x`. The tuned kernels need `x` and `y` 16-byte aligned.
    pub fn queue(
        &self,
        stream: &CudaStream,
        weights: TensorView,
        x: View<T>,
        bias: Option<View<T>>,
        y: ViewMut<T>,
    ) -> Result<()> {
        let shape @ GemmShape { rows, cols, batch } =
            GemmShape { batch: x.len() / self.shape.cols, ..self.shape };
        shape.check_limits(GemmShape::MAX_GEMM_BATCH)?;
        let top = self.shape.batch;
        ensure!(
            top_of_range(batch) <= top,
            "x has {batch} rows, but the kernel is for up to {top}"
        );
        let (tiling, function) = match &self.method {
            Method::ByRows(by_rows) => {
                return by_rows.queue_rows(stream, weights, batch, x, bias, y);
            }
            Method::Tiled(tiling, function) => (tiling, function),
        };
        weights.check_format(self.format)?;
        shape.check_lengths(weights.weights(), x.len(), bias.as_ref().map(View::len), y.len())?;
        x.check_aligned("x", 16)?;
        y.check_aligned("y", 16)?;

        let blocks =
            [rows.div_ceil(tiling.block_rows) * tiling.splits, batch.div_ceil(tiling.block_batch)];
        let config = LaunchConfig {
            grid_dim: (blocks[0] as u32, blocks[1] as u32, 1),
            block_dim: (tiling.threads() as u32, 1, 1),
            shared_mem_bytes: tiling.shared_bytes() as u32,
        };
        let mut launch = Launch::new();
        let (packed, scales) = weights.lend(&mut launch);
        if tiling.is_hopper {
            let codes_box = [tiling.stage_cols as u32 / 2, tiling.block_rows as u32];
            launch.tensor_map(packed, cols / 2, codes_box)?.value(&scales);
            launch.tensor_map(x.cast::<u16>(), cols, [64, tiling.block_batch as u32])?;
        } else {
            launch.input(packed).value(&scales).input(x);
        }
        launch.input(bias.unwrap_or_else(View::empty)).value(&(batch as u32)).output(y);
        // SAFETY: the arguments match each `gemm`; the buffers are aligned and have the format and
        // shape that it was compiled for, and it stops at `batch`. Only Hopper's starts early, and it waits.
        unsafe { launch.queue_early(stream, function, config) }
    }
}
