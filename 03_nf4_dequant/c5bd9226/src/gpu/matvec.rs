//! Choosing and launching the fused dequantise-and-multiply kernels.

use std::marker::PhantomData;

use common::float::{Float, FloatType};
use common::gpu::{Arch, Function, Gpu, KernelSource, View, ViewMut, grid};
use common::{Result, kernel_file};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::{Kernel, TensorView, specialise};
use crate::{Format, MatvecShape};

/// The tuned kernel's table: two 16-bit values for each byte, in each of 32 banks.
const PAIR_TABLE_BYTES: usize = 256 * 32 * 4;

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
        shape.check_limits()?;
        let fits = arch >= Arch(80) && dtype != FloatType::Fp32 && shape.cols.is_multiple_of(32);
        let mut plan = if kernel == Kernel::Tuned && fits {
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
        let runs_of_64 = format.blocksize() >= 64 && shape.cols.is_multiple_of(64);
        let run_cols = if runs_of_64 { 64 } else { 32 };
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
/// `T`, which costs as much accuracy as decoding W to `T` would.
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
        weights.check_format(self.format)?;
        self.shape.check_lengths(weights.weights(), x.len(), y.len())?;
        if self.kernel() == Kernel::Tuned {
            x.check_aligned("x", 16)?;
        }
        let mut launch = weights.into_launch();
        launch.value(&(self.shape.rows as u32)).input(x).output(y);
        // SAFETY: the arguments match `matvec`; the buffers are aligned and have the format and
        // shape that it was compiled for, and it stops at `rows`.
        unsafe { launch.queue(stream, &self.function, self.plan.config) }
    }
}
