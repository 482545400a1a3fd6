//! Launching the quantising kernels.

use std::marker::PhantomData;
use std::sync::Arc;

use common::float::{Float, FloatType};
use common::gpu::{Gpu, KernelSource, alloc, check_aligned, grid};
use common::{Result, ensure, kernel_file};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaView, PushKernelArg};

use super::{DeviceNested, DeviceTensor, Kernel, specialise};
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

/// Quantises tensors of one length from `T`, giving the bytes of [`crate::cpu::quantize`].
#[derive(Debug)]
pub struct Quantizer<T> {
    function: CudaFunction,
    format: Format,
    len: usize,
    weights_per_thread: usize,
    nester: Option<Nester>,
    input: PhantomData<T>,
}

impl<T: Float> Quantizer<T> {
    /// Compiles or loads the kernels, and allocates their scratch space on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        format: Format,
        len: usize,
        kernel: Kernel,
    ) -> Result<Self> {
        let weights_per_thread = match kernel {
            Kernel::Portable => format.blocksize(),
            Kernel::Tuned => rounds(format) * LANE_WEIGHTS,
        };
        let function = gpu.function(&quantize_source(format, T::TYPE, kernel), "quantize")?;
        let nester =
            format.nested().then(|| Nester::new(gpu, stream, format.blocks(len))).transpose()?;
        Ok(Self { function, format, len, weights_per_thread, nester, input: PhantomData })
    }

    /// Queues the quantising of `values`, which are 16-byte aligned, into `out`. A NaN or infinite
    /// value leaves a scale that [`DeviceTensor::download`] refuses.
    pub fn launch(
        &mut self,
        stream: &CudaStream,
        values: &CudaView<T>,
        out: &mut DeviceTensor,
    ) -> Result<()> {
        let len = self.len;
        out.check_format(self.format)?;
        ensure!(
            values.len() == len && out.len() == len,
            "the quantiser is for {len} weights, but got {} and room for {}",
            values.len(),
            out.len()
        );
        check_aligned("the input", values, stream)?;
        let config = grid(len, THREADS as usize * self.weights_per_thread, THREADS)?;
        let exact = self.nester.as_mut().map_or(&mut out.absmax, |nester| &mut nester.exact);
        let mut launch = stream.launch_builder(&self.function);
        launch.arg(values).arg(&len).arg(&mut out.packed).arg(exact);
        // SAFETY: the arguments match `quantize`; the buffers are aligned and sized for `len`
        // weights, `exact` with one scale per block, and the kernel stops at `len`.
        unsafe { launch.launch(config) }?;
        match (&mut self.nester, &mut out.nested) {
            (Some(nester), Some(nested)) => nester.launch(stream, &mut out.absmax, nested),
            _ => Ok(()),
        }
    }
}

/// The second level: the mean of the exact scales, then their 8-bit codes.
#[derive(Debug)]
struct Nester {
    sum_tiles: CudaFunction,
    nest: CudaFunction,
    table: CudaSlice<f32>,
    exact: CudaSlice<f32>,
    /// Sums of tiles of `exact`, then of tiles of those, until one tile is left.
    partial_sums: Vec<CudaSlice<f32>>,
}

impl Nester {
    fn new(gpu: &Gpu, stream: &Arc<CudaStream>, blocks: usize) -> Result<Self> {
        let next_level = |&len: &usize| (len > SUM_TILE).then(|| len.div_ceil(SUM_TILE));
        let levels = std::iter::successors(Some(blocks), next_level).skip(1);
        Ok(Self {
            sum_tiles: gpu.function(&nest_source(), "sum_tiles")?,
            nest: gpu.function(&nest_source(), "nest")?,
            table: stream.clone_htod(&scale_table())?,
            exact: alloc(stream, blocks)?,
            partial_sums: levels.map(|len| alloc(stream, len)).collect::<Result<_>>()?,
        })
    }

    /// `group_absmax` and `nested` belong to a tensor with as many blocks as `exact`.
    fn launch(
        &mut self,
        stream: &CudaStream,
        group_absmax: &mut CudaSlice<f32>,
        nested: &mut DeviceNested,
    ) -> Result<()> {
        let blocks = self.exact.len();
        let (mut terms, mut factor) = (&self.exact, mean_factor(blocks));
        for sums in self.partial_sums.iter_mut().chain([&mut nested.offset]) {
            let count = terms.len();
            let mut launch = stream.launch_builder(&self.sum_tiles);
            launch.arg(terms).arg(&count).arg(&factor).arg(&mut *sums);
            // SAFETY: the arguments match `sum_tiles`, and `sums` has one entry per tile of `terms`.
            unsafe { launch.launch(grid(count, SUM_TILE, SUM_LANES as u32)?) }?;
            (terms, factor) = (sums, 1.0);
        }

        let mut launch = stream.launch_builder(&self.nest);
        launch.arg(&self.exact).arg(&blocks).arg(&nested.offset).arg(&self.table);
        launch.arg(group_absmax).arg(&mut nested.codes).arg(&mut nested.table);
        // SAFETY: the arguments match `nest`, which has one thread per table entry; the outputs are
        // sized for `blocks` blocks, and the kernel stops there.
        unsafe { launch.launch(grid(blocks, GROUPS_PER_BLOCK * GROUP_BLOCKS, 256)?) }?;
        Ok(())
    }
}
