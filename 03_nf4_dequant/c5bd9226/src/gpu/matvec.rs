//! Choosing and launching the fused dequantise-and-multiply kernels.

use std::marker::PhantomData;

use common::float::{Float, FloatType};
use common::gpu::{Arch, Function, Gpu, KernelSource, View, ViewMut, grid};
use common::{Result, kernel_file};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::{Kernel, TensorView, specialise};
use crate::{Format, MatvecShape};

/// The tuned kernel's table: two 16-bit values for each byte, in each of 32 banks.
pub(super) const PAIR_TABLE_BYTES: usize = 256 * 32 * 4;

/// Whether the tuned products can multiply rows of `cols` values of `dtype` on that architecture.
pub fn tensor_cores_serve(arch: Arch, dtype: FloatType, cols: usize) -> bool {
    arch >= Arch(80) && dtype != FloatType::Fp32 && cols.is_multiple_of(32)
}

/// The columns of any row that are certain to share a scale.
pub(super) fn run_cols(format: Format, cols: usize) -> usize {
    if format.blocksize() >= 64 && cols.is_multiple_of(64) { 64 } else { 32 }
}

/// The kernel and launch shape for one product.
#[derive(Clone, Debug)]
pub struct MatvecPlan {
    /// The kernel that will run.
    pub kernel: Kernel,
    /// Its variant.
    pub source: KernelSource,
    config: LaunchConfig,
}

impl MatvecPlan {
    /// Plans for a card of that architecture and size. `Tuned` gives way to `Portable` where Tensor
    /// Cores cannot serve: before sm_80, for f32, and for rows that are no multiple of 32 long.
    pub fn new(
        format: Format,
        dtype: FloatType,
        shape: MatvecShape,
        kernel: Kernel,
        arch: Arch,
        multiprocessors: usize,
    ) -> Result<Self> {
        shape.check_limits(MatvecShape::MAX_BATCH)?;
        let mut plan = if kernel == Kernel::Tuned && tensor_cores_serve(arch, dtype, shape.cols) {
            Self::tuned(format, dtype, shape, multiprocessors)?
        } else {
            Self::portable(format, dtype, shape)?
        };
        plan.source = plan.source.define("COLS", shape.cols).define("BATCH", shape.batch);
        Ok(plan)
    }

    fn portable(format: Format, dtype: FloatType, shape: MatvecShape) -> Result<Self> {
        let (block_rows, threads) = (8, 256);
        let source = specialise(kernel_file!("matvec_portable.cu"), format, dtype)
            .define("BLOCK_ROWS", block_rows);
        Ok(Self {
            kernel: Kernel::Portable,
            source,
            config: grid(shape.rows, block_rows, threads)?,
        })
    }

    fn tuned(
        format: Format,
        dtype: FloatType,
        shape: MatvecShape,
        multiprocessors: usize,
    ) -> Result<Self> {
        let run_cols = run_cols(format, shape.cols);
        // Two tiles halve the loads of x, which pays if the card stays full or x is large. With few
        // blocks, each needs more warps and cannot afford to stop for scales often.
        let (tiles, warps, resident, max_panel_runs) = match shape {
            MatvecShape { rows, .. } if rows >= 64 * multiprocessors => (2, 8, 2, 64),
            MatvecShape { batch: ..=2, .. } => (1, 16, 2, 256),
            _ => (2, 16, 1, 256),
        };
        let block_rows = 16 * tiles;
        let row_runs = shape.cols.next_multiple_of(128 * warps) / run_cols;
        let panel_runs = row_runs.next_power_of_two().min(max_panel_runs);
        let shared_bytes = PAIR_TABLE_BYTES + block_rows * (panel_runs + 4) * size_of::<f32>();

        let source = specialise(kernel_file!("matvec_tuned.cu"), format, dtype)
            .header(kernel_file!("pairs.cuh"))
            .define("TILES", tiles)
            .define("WARPS", warps)
            .define("RESIDENT", resident)
            .define("RUN_COLS", run_cols)
            .define("PANEL_RUNS", panel_runs)
            .define("SHARED_BYTES", shared_bytes);
        let mut config = grid(shape.rows, block_rows, 32 * warps as u32)?;
        config.shared_mem_bytes = shared_bytes as u32;
        Ok(Self { kernel: Kernel::Tuned, source, config })
    }
}

/// Computes `y = x Wᵀ` for one shape straight from the codes, never writing W.
///
/// Sums are in f32 and the same from run to run. The tuned kernel rounds the sixteen code values to
/// `T`, which costs less accuracy than decoding W to `T` would.
#[derive(Debug)]
pub struct MatvecOp<T> {
    function: Function,
    format: Format,
    shape: MatvecShape,
    plan: MatvecPlan,
    values: PhantomData<T>,
}

impl<T: Float> MatvecOp<T> {
    /// Compiles or loads the kernel that [`MatvecPlan::new`] picks.
    pub fn new(gpu: &Gpu, format: Format, shape: MatvecShape, kernel: Kernel) -> Result<Self> {
        let (arch, multiprocessors) = (gpu.target().arch(), gpu.multiprocessors());
        let mut plan = MatvecPlan::new(format, T::TYPE, shape, kernel, arch, multiprocessors)?;
        // A plan counts warps of 32 lanes. The portable kernel gives each of its rows a warp of any width.
        plan.config.block_dim.0 = plan.config.block_dim.0 / 32 * gpu.warp_size();
        let function =
            gpu.load_with_shared(&plan.source, "matvec", plan.config.shared_mem_bytes)?;
        Ok(Self { function, format, shape, plan, values: PhantomData })
    }

    /// The kernel in use.
    pub fn kernel(&self) -> Kernel {
        self.plan.kernel
    }

    /// Queues the product. The tuned kernel needs `x` 16-byte aligned.
    pub fn queue(
        &self,
        stream: &CudaStream,
        weights: TensorView,
        x: View<T>,
        y: ViewMut<T>,
    ) -> Result<()> {
        self.queue_rows(stream, weights, self.shape.batch, x, None, y)
    }

    /// The same with a bias, for `batch` rows of x. Only the portable kernel takes another number
    /// than it was compiled for.
    pub(super) fn queue_rows(
        &self,
        stream: &CudaStream,
        weights: TensorView,
        batch: usize,
        x: View<T>,
        bias: Option<View<T>>,
        y: ViewMut<T>,
    ) -> Result<()> {
        let (shape, mut config) = (MatvecShape { batch, ..self.shape }, self.plan.config);
        weights.check_format(self.format)?;
        shape.check_lengths(weights.weights(), x.len(), bias.as_ref().map(View::len), y.len())?;
        let is_tuned = self.kernel() == Kernel::Tuned;
        if is_tuned {
            assert_eq!(batch, self.shape.batch);
            x.check_aligned("x", 16)?;
        }
        config.grid_dim.1 = batch.div_ceil(self.shape.batch) as u32;
        let mut launch = weights.into_launch();
        launch
            .value(&(shape.rows as u32))
            .input(x)
            .input(bias.unwrap_or_else(View::empty))
            .output(y);
        // SAFETY: the arguments match each `matvec`; the buffers are aligned and have the format and
        // shape that it was compiled for, and it stops at `rows` and `batch`. The tuned one waits.
        unsafe {
            if is_tuned {
                launch.queue_early(stream, &self.function, config)
            } else {
                launch.value(&(batch as u32)).queue(stream, &self.function, config)
            }
        }
    }
}
