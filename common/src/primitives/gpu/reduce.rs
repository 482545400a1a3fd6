//! Launching reductions and dot products.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaView, CudaViewMut, PushKernelArg};

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Gpu, KernelSource, alloc, grid};
use crate::primitives::{Accumulator, Number, Reduction, check_same_len};
use crate::{Result, ensure, kernel_file};

/// The most results that a first launch leaves for the second. It is the same on every card, so
/// floats are added in the same order on all.
const MAX_PARTIALS: usize = 1 << 14;

/// One launch, from values of `T` to a result for each block.
#[derive(Clone, Copy, Debug)]
struct Pass {
    reduction: Reduction,
    is_dot: bool,
    kernel: Kernel,
}

impl Pass {
    fn tiling<T>(self) -> Tiling {
        match self.kernel {
            Kernel::Portable => Tiling { pack: 1, steps: 1 },
            Kernel::Shuffle => Tiling { pack: 1, steps: 4 },
            Kernel::Vector => Tiling { pack: 16 / size_of::<T>(), steps: 4 },
        }
    }

    /// Only integer sums come out the same in any order.
    fn is_atomic<A: Accumulator>(self) -> bool {
        self.kernel != Kernel::Vector && self.reduction == Reduction::Sum && !A::IS_FLOAT
    }

    /// The pass that combines this one's results.
    fn second(self) -> Self {
        Self { is_dot: false, ..self }
    }

    fn source<T: Number, A: Accumulator>(self) -> KernelSource {
        (self.tiling::<T>().source::<T>(kernel_file!("reduce.cu"), self.kernel))
            .define("Total", A::DEVICE_NAME)
            .define("OPERATION", format_args!("{:?}", self.reduction))
            .define("DOT", u8::from(self.is_dot))
            .define("TREE", u8::from(self.kernel == Kernel::Portable))
            .define("ATOMIC", u8::from(self.is_atomic::<A>()))
    }
}

/// Combines a buffer of `T` into one `A`. Floats give the same bits in every run.
#[derive(Debug)]
pub struct Reducer<T, A> {
    stream: Arc<CudaStream>,
    pass: Pass,
    first: CudaFunction,
    second: CudaFunction,
    partials: CudaSlice<A>,
    values: PhantomData<T>,
}

impl<T: Number, A: Accumulator + From<T::Compute>> Reducer<T, A> {
    /// The code of its first launch.
    pub fn source(reduction: Reduction, kernel: Kernel) -> KernelSource {
        Pass { reduction, is_dot: false, kernel }.source::<T, A>()
    }

    /// Compiles or loads the kernels, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        reduction: Reduction,
        kernel: Kernel,
    ) -> Result<Self> {
        Self::of(gpu, stream, Pass { reduction, is_dot: false, kernel })
    }

    fn of(gpu: &Gpu, stream: &Arc<CudaStream>, pass: Pass) -> Result<Self> {
        Ok(Self {
            first: gpu.function(&pass.source::<T, A>(), "reduce")?,
            second: gpu.function(&pass.second().source::<A, A>(), "reduce")?,
            partials: alloc(stream, MAX_PARTIALS)?,
            stream: stream.clone(),
            pass,
            values: PhantomData,
        })
    }

    /// Queues the reduction of `values` into the one element of `result`.
    pub fn launch(&mut self, values: &CudaView<T>, result: &mut CudaViewMut<A>) -> Result<()> {
        self.launch_on(values, values, result)
    }

    fn launch_on(
        &mut self,
        a: &CudaView<T>,
        b: &CudaView<T>,
        result: &mut CudaViewMut<A>,
    ) -> Result<()> {
        check_same_len(a.len(), b.len())?;
        ensure!(result.len() == 1, "the result is one element, not {}", result.len());
        let Self { stream, pass, first, second, partials, .. } = self;
        let (tiles, identity) =
            (a.len().div_ceil(pass.tiling::<T>().tile()), pass.reduction.identity());
        if pass.is_atomic::<A>() {
            stream.memset_zeros(result)?;
        }
        if pass.is_atomic::<A>() || tiles <= 1 {
            // SAFETY: the blocks are one, or all add to the one result.
            return unsafe { launch_pass(stream, first, tiles, [a, b], identity, result) };
        }
        let blocks = tiles.min(MAX_PARTIALS);
        // SAFETY: each launch has a result for each of its blocks.
        unsafe {
            launch_pass(stream, first, blocks, [a, b], identity, &mut partials.as_view_mut())?;
            launch_pass(stream, second, 1, [&partials.slice(..blocks); 2], identity, result)
        }
    }
}

/// # Safety
/// `function` is `reduce` for `T` and `A`, the inputs are equally long, and `results` has room for
/// all that so many `blocks` write.
unsafe fn launch_pass<T: Number, A: Accumulator>(
    stream: &CudaStream,
    function: &CudaFunction,
    blocks: usize,
    [a, b]: [&CudaView<T>; 2],
    identity: A,
    results: &mut CudaViewMut<A>,
) -> Result<()> {
    let (config, count) = (grid(blocks, 1, THREADS as u32)?, a.len());
    let mut launch = stream.launch_builder(function);
    launch.arg(a).arg(b).arg(&count).arg(&identity).arg(results);
    // SAFETY: the arguments match `reduce`, and the caller vouches for their sizes.
    unsafe { launch.launch(config) }?;
    Ok(())
}

/// Sums the products of two buffers of `T`, which are formed in `A`.
#[derive(Debug)]
pub struct Dotter<T, A>(Reducer<T, A>);

impl<T: Number, A: Accumulator + From<T::Compute>> Dotter<T, A> {
    fn pass(kernel: Kernel) -> Pass {
        Pass { reduction: Reduction::Sum, is_dot: true, kernel }
    }

    /// The code of its first launch.
    pub fn source(kernel: Kernel) -> KernelSource {
        Self::pass(kernel).source::<T, A>()
    }

    /// Compiles or loads the kernels, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>, kernel: Kernel) -> Result<Self> {
        Reducer::of(gpu, stream, Self::pass(kernel)).map(Self)
    }

    /// Queues the dot product of `a` and `b` into the one element of `result`.
    pub fn launch(
        &mut self,
        a: &CudaView<T>,
        b: &CudaView<T>,
        result: &mut CudaViewMut<A>,
    ) -> Result<()> {
        self.0.launch_on(a, b, result)
    }
}
