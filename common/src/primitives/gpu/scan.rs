//! Launching the exclusive scan.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaView, CudaViewMut, PushKernelArg};

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Gpu, KernelSource, alloc, grid};
use crate::primitives::{Accumulator, Number, check_same_len};
use crate::{Result, ensure, kernel_file};

/// Sets each `A` of an output to the sum of the `T` before its place. Floats give the same bits in
/// every run.
#[derive(Debug)]
pub struct Scanner<T, A> {
    stream: Arc<CudaStream>,
    kernel: Kernel,
    /// Each with whether it is launched as one block.
    launches: Vec<(CudaFunction, bool)>,
    max_len: usize,
    /// What tiles tell each other.
    state: CudaSlice<u64>,
    types: PhantomData<(T, A)>,
}

impl<T: Number, A: Accumulator + From<T::Compute>> Scanner<T, A> {
    fn tiling(kernel: Kernel) -> Tiling {
        Tiling { pack: if kernel == Kernel::Vector { 16 / size_of::<A>() } else { 1 }, steps: 8 }
    }

    /// Enough for a counter and a mailbox, or an offset, for each tile.
    fn state_len(kernel: Kernel, len: usize) -> usize {
        2 + 2 * len.div_ceil(Self::tiling(kernel).tile()).max(1)
    }

    /// Its code.
    pub fn source(kernel: Kernel) -> KernelSource {
        let file = match kernel {
            Kernel::Vector => kernel_file!("scan_tuned.cu"),
            _ => kernel_file!("scan_portable.cu"),
        };
        let source = Self::tiling(kernel).source::<T>(file, kernel);
        source.header(kernel_file!("scan.cuh")).define("Total", A::DEVICE_NAME)
    }

    /// Compiles or loads the kernels, for launches on `stream` of up to `max_len` values.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        max_len: usize,
        kernel: Kernel,
    ) -> Result<Self> {
        let entries: &[_] = match kernel {
            Kernel::Vector => &[("scan", false)],
            _ => &[("sum_tiles", false), ("scan_offsets", true), ("scan_tiles", false)],
        };
        let load =
            |&(entry, is_single)| Ok((gpu.function(&Self::source(kernel), entry)?, is_single));
        Ok(Self {
            launches: entries.iter().map(load).collect::<Result<_>>()?,
            state: alloc(stream, Self::state_len(kernel, max_len))?,
            stream: stream.clone(),
            kernel,
            max_len,
            types: PhantomData,
        })
    }

    /// Queues the scan of `values` into `out`, which is as long.
    pub fn launch(&mut self, values: &CudaView<T>, out: &mut CudaViewMut<A>) -> Result<()> {
        let count = values.len();
        check_same_len(count, out.len())?;
        ensure!(count <= self.max_len, "{count} values are more than the {} planned", self.max_len);
        let mut state = self.state.slice_mut(..Self::state_len(self.kernel, count));
        self.stream.memset_zeros(&mut state)?;
        for (function, is_single) in &self.launches {
            let items = if *is_single { 1 } else { count };
            let config = grid(items, Self::tiling(self.kernel).tile(), THREADS as u32)?;
            let mut launch = self.stream.launch_builder(function);
            launch.arg(values).arg(&count).arg(&mut state).arg(&mut *out);
            // SAFETY: all these kernels take such arguments. The buffers hold `count` values, and
            // the state is zeros for that many.
            unsafe { launch.launch(config) }?;
        }
        Ok(())
    }
}
