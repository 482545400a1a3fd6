//! Launching the quantising kernels.

use std::marker::PhantomData;

use common::float::{Float, FloatType};
use common::gpu::{Constant, Function, Gpu, KernelSource, Launch, View, ViewMut, grid};
use common::{Result, ensure, kernel_file};
use cudarc::driver::CudaStream;

use super::{Kernel, TensorViewMut, specialise};
use crate::codebook::scale_table;
use crate::cpu::{SUM_LANES, SUM_TILE, mean_factor};
use crate::{Format, GROUP_BLOCKS};

const THREADS: u32 = 256;
/// Groups of scales per block of `nest`.
const GROUPS_PER_BLOCK: usize = 8;

/// The weights that a thread of the tuned kernel takes in each round.
const LANE_WEIGHTS: usize = 8;

/// Enough rounds to keep loads in flight, and for a warp to hold a whole block.
fn rounds(format: Format) -> usize {
    (format.blocksize() / (32 * LANE_WEIGHTS)).max(4)
}

/// The kernel for the codes and exact scales.
pub fn quantize_source(format: Format, dtype: FloatType, kernel: Kernel) -> KernelSource {
    match kernel {
        Kernel::Portable => specialise(kernel_file!("quantize_portable.cu"), format, dtype),
        Kernel::Tuned => specialise(kernel_file!("quantize_tuned.cu"), format, dtype)
            .define("THREADS", THREADS)
            .define("ROUNDS", rounds(format)),
    }
}

/// The kernels that nest the scales, which are the same for every format.
pub fn nest_source() -> KernelSource {
    specialise(kernel_file!("nest.cu"), Format::QLORA, FloatType::Fp32)
        .define("SUM_THREADS", SUM_LANES)
        .define("SUM_TILE", SUM_TILE)
        .define("GROUPS_PER_BLOCK", GROUPS_PER_BLOCK)
}

/// Quantises tensors of one format from `T`, giving the bytes of [`crate::cpu::quantize`].
#[derive(Debug)]
pub struct QuantizeOp<T> {
    function: Function,
    format: Format,
    weights_per_thread: usize,
    nester: Option<Nester>,
    input: PhantomData<T>,
}

impl<T: Float> QuantizeOp<T> {
    /// Compiles or loads the kernels.
    pub fn new(gpu: &Gpu, format: Format, kernel: Kernel) -> Result<Self> {
        let weights_per_thread = match kernel {
            Kernel::Portable => format.blocksize(),
            Kernel::Tuned => rounds(format) * LANE_WEIGHTS,
        };
        let function = gpu.load(&quantize_source(format, T::TYPE, kernel), "quantize")?;
        let nester = format.nested().then(|| Nester::new(gpu)).transpose()?;
        Ok(Self { function, format, weights_per_thread, nester, input: PhantomData })
    }

    /// The scratch space for `len` weights: if the scales are nested, the exact ones and their sums.
    pub fn scratch_len(&self, len: usize) -> usize {
        self.nester.as_ref().map_or(0, |_| levels(self.format.blocks(len)).sum())
    }

    /// Queues the quantising of `values`, which are 16-byte aligned, into `out`. A NaN or infinite
    /// value leaves a scale that [`DeviceTensor::download`](super::DeviceTensor::download) refuses.
    pub fn queue(
        &self,
        stream: &CudaStream,
        values: View<T>,
        mut out: TensorViewMut,
        mut scratch: ViewMut<f32>,
    ) -> Result<()> {
        let len = values.len();
        out.check_format(self.format)?;
        ensure!(out.weights() == len, "there are {len} weights, but room for {}", out.weights());
        values.check_aligned("the input", 16)?;
        scratch.check_room(self.scratch_len(len))?;
        scratch.check_aligned("the scratch space", 16)?;
        let config = grid(len, THREADS as usize * self.weights_per_thread, THREADS)?;
        let exact = if self.nester.is_some() { scratch.view_mut() } else { out.absmax.view_mut() };
        // SAFETY: the arguments match `quantize`; the buffers are aligned and sized for `len`
        // weights, `exact` with one scale per block, and the kernel stops at `len`.
        unsafe {
            Launch::new().input(values).value(&len).output(out.packed).output(exact).queue(
                stream,
                &self.function,
                config,
            )
        }?;
        match (&self.nester, out.nested) {
            (Some(nester), Some(nested)) => nester.queue(stream, scratch, out.absmax, nested),
            _ => Ok(()),
        }
    }
}

/// The number of exact scales, of sums of their tiles, of sums of tiles of those, until one tile is left.
fn levels(blocks: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(blocks), |&len| (len > SUM_TILE).then(|| len.div_ceil(SUM_TILE)))
}

/// The second level: the mean of the exact scales, then their 8-bit codes.
#[derive(Debug)]
struct Nester {
    sum_tiles: Function,
    nest: Function,
    table: Constant<f32>,
}

impl Nester {
    fn new(gpu: &Gpu) -> Result<Self> {
        let (sum_tiles, nest) =
            (gpu.load(&nest_source(), "sum_tiles")?, gpu.load(&nest_source(), "nest")?);
        Ok(Self { sum_tiles, nest, table: Constant::upload(gpu, &scale_table())? })
    }

    /// `scratch` has room for all [`levels`], and starts with the exact scales of the outputs' tensor.
    fn queue(
        &self,
        stream: &CudaStream,
        mut scratch: ViewMut<f32>,
        group_absmax: ViewMut<f32>,
        (codes, table, mut offset): (ViewMut<u8>, ViewMut<f32>, ViewMut<f32>),
    ) -> Result<()> {
        let (blocks, mut start) = (codes.len(), 0);
        for count in levels(blocks) {
            let [terms, rest] = scratch.split_at_mut(start + count);
            let sums = if count > SUM_TILE { rest } else { offset.view_mut() };
            let factor = if start == 0 { mean_factor(blocks) } else { 1.0 };
            let mut launch = Launch::new();
            launch
                .input(terms.slice(start..start + count))
                .value(&count)
                .value(&factor)
                .output(sums);
            // SAFETY: the arguments match `sum_tiles`, and `sums` has one entry per tile of the terms.
            unsafe {
                launch.queue(stream, &self.sum_tiles, grid(count, SUM_TILE, SUM_LANES as u32)?)
            }?;
            start += count;
        }

        let mut launch = Launch::new();
        launch.input(scratch.view()).value(&blocks).input(offset.view()).input(self.table.view());
        launch.output(group_absmax).output(codes).output(table);
        // SAFETY: the arguments match `nest`, which has one thread per table entry; the outputs are
        // sized for `blocks` blocks, and the kernel stops there.
        unsafe {
            launch.queue(stream, &self.nest, grid(blocks, GROUPS_PER_BLOCK * GROUP_BLOCKS, 256)?)
        }
    }
}
