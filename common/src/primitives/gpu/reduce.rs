//! Launching reductions and dot products.

use std::marker::PhantomData;

use cudarc::driver::CudaStream;

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Function, Gpu, KernelSource, Launch, View, ViewMut, fill, grid};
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
pub struct ReduceOp<T, A> {
    pass: Pass,
    first: Function,
    second: Function,
    types: PhantomData<(T, A)>,
}

impl<T: Number, A: Accumulator + From<T::Compute>> ReduceOp<T, A> {
    /// The scratch space that any number of values needs.
    pub const SCRATCH_LEN: usize = MAX_PARTIALS;

    /// The code of its first launch.
    pub fn source(reduction: Reduction, kernel: Kernel) -> KernelSource {
        Pass { reduction, is_dot: false, kernel }.source::<T, A>()
    }

    /// Compiles or loads the kernels.
    pub fn new(gpu: &Gpu, reduction: Reduction, kernel: Kernel) -> Result<Self> {
        Self::of(gpu, Pass { reduction, is_dot: false, kernel })
    }

    fn of(gpu: &Gpu, pass: Pass) -> Result<Self> {
        Ok(Self {
            first: gpu.load(&pass.source::<T, A>(), "reduce")?,
            second: gpu.load(&pass.second().source::<A, A>(), "reduce")?,
            pass,
            types: PhantomData,
        })
    }

    /// Queues the reduction of `values` into the one element of `result`.
    pub fn queue(
        &self,
        stream: &CudaStream,
        values: View<T>,
        result: ViewMut<A>,
        scratch: ViewMut<A>,
    ) -> Result<()> {
        self.queue_on(stream, [values.view(), values.view()], result, scratch)
    }

    fn queue_on(
        &self,
        stream: &CudaStream,
        inputs: [View<T>; 2],
        mut result: ViewMut<A>,
        mut partials: ViewMut<A>,
    ) -> Result<()> {
        check_same_len(inputs[0].len(), inputs[1].len())?;
        ensure!(result.len() == 1, "the result is one element, not {}", result.len());
        partials.check_room(MAX_PARTIALS)?;
        let Self { pass, first, second, .. } = self;
        let (tiles, identity) =
            (inputs[0].len().div_ceil(pass.tiling::<T>().tile()), pass.reduction.identity());
        if pass.is_atomic::<A>() {
            fill(stream, result.view_mut(), 0)?;
        }
        if pass.is_atomic::<A>() || tiles <= 1 {
            // SAFETY: the blocks are one, or all add to the one result.
            return unsafe { queue_pass(stream, first, tiles, inputs, identity, result) };
        }
        let blocks = tiles.min(MAX_PARTIALS);
        // SAFETY: each launch has a result for each of its blocks.
        unsafe {
            queue_pass(stream, first, blocks, inputs, identity, partials.view_mut())?;
            queue_pass(
                stream,
                second,
                1,
                [(); 2].map(|()| partials.slice(0..blocks)),
                identity,
                result,
            )
        }
    }
}

/// # Safety
/// `function` is `reduce` for `T` and `A`, the inputs are equally long, and `results` has room for
/// all that so many `blocks` write.
unsafe fn queue_pass<T, A>(
    stream: &CudaStream,
    function: &Function,
    blocks: usize,
    [a, b]: [View<T>; 2],
    identity: A,
    results: ViewMut<A>,
) -> Result<()> {
    let (config, count) = (grid(blocks, 1, THREADS as u32)?, a.len());
    let mut launch = Launch::new();
    launch.input(a).input(b).value(&count).value(&identity).output(results);
    // SAFETY: the arguments match `reduce`, and the caller vouches for their sizes.
    unsafe { launch.queue(stream, function, config) }
}

/// Sums the products of two buffers of `T`, which are formed in `A`.
#[derive(Debug)]
pub struct DotOp<T, A>(ReduceOp<T, A>);

impl<T: Number, A: Accumulator + From<T::Compute>> DotOp<T, A> {
    /// The scratch space that any number of values needs.
    pub const SCRATCH_LEN: usize = MAX_PARTIALS;

    fn pass(kernel: Kernel) -> Pass {
        Pass { reduction: Reduction::Sum, is_dot: true, kernel }
    }

    /// The code of its first launch.
    pub fn source(kernel: Kernel) -> KernelSource {
        Self::pass(kernel).source::<T, A>()
    }

    /// Compiles or loads the kernels.
    pub fn new(gpu: &Gpu, kernel: Kernel) -> Result<Self> {
        ReduceOp::of(gpu, Self::pass(kernel)).map(Self)
    }

    /// Queues the dot product of `factors` into the one element of `result`.
    pub fn queue(
        &self,
        stream: &CudaStream,
        factors: [View<T>; 2],
        result: ViewMut<A>,
        scratch: ViewMut<A>,
    ) -> Result<()> {
        self.0.queue_on(stream, factors, result, scratch)
    }
}
