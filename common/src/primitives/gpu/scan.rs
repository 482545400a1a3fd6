//! Launching the exclusive scan.

use std::marker::PhantomData;

use cudarc::driver::CudaStream;

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Function, Gpu, KernelSource, Launch, View, ViewMut, fill, grid};
use crate::primitives::{Accumulator, Number, check_same_len};
use crate::{Result, kernel_file};

/// Sets each `A` of an output to the sum of the `T` before its place. Floats give the same bits in
/// every run.
#[derive(Debug)]
pub struct ScanOp<T, A> {
    kernel: Kernel,
    /// Each with whether it is launched as one block.
    launches: Vec<(Function, bool)>,
    types: PhantomData<(T, A)>,
}

impl<T: Number, A: Accumulator + From<T::Compute>> ScanOp<T, A> {
    fn tiling(kernel: Kernel) -> Tiling {
        Tiling { pack: if kernel == Kernel::Vector { 16 / size_of::<A>() } else { 1 }, steps: 8 }
    }

    /// The scratch space for `len` values: a counter, and a mailbox or an offset for each tile.
    pub fn scratch_len(&self, len: usize) -> usize {
        2 + 2 * len.div_ceil(Self::tiling(self.kernel).tile()).max(1)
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

    /// Compiles or loads the kernels.
    pub fn new(gpu: &Gpu, kernel: Kernel) -> Result<Self> {
        let entries: &[_] = match kernel {
            Kernel::Vector => &[("scan", false)],
            _ => &[("sum_tiles", false), ("scan_offsets", true), ("scan_tiles", false)],
        };
        let load = |&(entry, is_single)| Ok((gpu.load(&Self::source(kernel), entry)?, is_single));
        Ok(Self {
            launches: entries.iter().map(load).collect::<Result<_>>()?,
            kernel,
            types: PhantomData,
        })
    }

    /// Queues the scan of `values` into `out`, which is as long.
    pub fn queue(
        &self,
        stream: &CudaStream,
        values: View<T>,
        out: ViewMut<A>,
        mut scratch: ViewMut<u64>,
    ) -> Result<()> {
        let (count, needed) = (values.len(), self.scratch_len(values.len()));
        check_same_len(count, out.len())?;
        scratch.check_room(needed)?;
        scratch.check_aligned("the scratch space", 16)?;
        fill(stream, scratch.slice_mut(0..needed), 0)?;
        let mut launch = Launch::new();
        launch.input(values).value(&count).output(scratch).output(out);
        for (function, is_single) in &self.launches {
            let config = grid(
                if *is_single { 1 } else { count },
                Self::tiling(self.kernel).tile(),
                THREADS as u32,
            )?;
            // SAFETY: all these kernels take such arguments. The buffers hold `count` values, and
            // the scratch space is zeros for that many.
            unsafe { launch.queue(stream, function, config) }?;
        }
        Ok(())
    }
}
