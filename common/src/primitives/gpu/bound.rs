//! The operators bound to one stream, with scratch space of their own, for cudarc's buffers.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::{DotOp, Kernel, KeyedDotOp, MapOp, ReduceOp, ScanOp};
use crate::gpu::{AsView, Gpu, KernelSource, alloc};
use crate::primitives::{Accumulator, KeyedDot, Map, Number, Reduction};
use crate::{Result, ensure};

/// A [`ReduceOp`] on one stream.
#[derive(Debug)]
pub struct Reducer<T, A>(ReduceOp<T, A>, CudaSlice<A>);

impl<T: Number, A: Accumulator + From<T::Compute>> Reducer<T, A> {
    /// The code of its first launch.
    pub fn source(reduction: Reduction, kernel: Kernel) -> KernelSource {
        ReduceOp::<T, A>::source(reduction, kernel)
    }

    /// Compiles or loads the kernels, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        reduction: Reduction,
        kernel: Kernel,
    ) -> Result<Self> {
        Ok(Self(
            ReduceOp::new(gpu, reduction, kernel)?,
            alloc(stream, ReduceOp::<T, A>::SCRATCH_LEN)?,
        ))
    }

    /// See [`ReduceOp::queue`].
    pub fn launch(&mut self, values: &CudaView<T>, result: &mut CudaViewMut<A>) -> Result<()> {
        self.0.queue(&self.1.stream().clone(), values.view(), result.view_mut(), self.1.view_mut())
    }
}

/// A [`DotOp`] on one stream.
#[derive(Debug)]
pub struct Dotter<T, A>(DotOp<T, A>, CudaSlice<A>);

impl<T: Number, A: Accumulator + From<T::Compute>> Dotter<T, A> {
    /// The code of its first launch.
    pub fn source(kernel: Kernel) -> KernelSource {
        DotOp::<T, A>::source(kernel)
    }

    /// Compiles or loads the kernels, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>, kernel: Kernel) -> Result<Self> {
        Ok(Self(DotOp::new(gpu, kernel)?, alloc(stream, DotOp::<T, A>::SCRATCH_LEN)?))
    }

    /// See [`DotOp::queue`].
    pub fn launch(
        &mut self,
        a: &CudaView<T>,
        b: &CudaView<T>,
        result: &mut CudaViewMut<A>,
    ) -> Result<()> {
        self.0.queue(
            &self.1.stream().clone(),
            [a.view(), b.view()],
            result.view_mut(),
            self.1.view_mut(),
        )
    }
}

/// A [`ScanOp`] on one stream.
#[derive(Debug)]
pub struct Scanner<T, A> {
    operator: ScanOp<T, A>,
    scratch: CudaSlice<u64>,
    max_len: usize,
}

impl<T: Number, A: Accumulator + From<T::Compute>> Scanner<T, A> {
    /// Its code.
    pub fn source(kernel: Kernel) -> KernelSource {
        ScanOp::<T, A>::source(kernel)
    }

    /// Compiles or loads the kernels, for launches on `stream` of up to `max_len` values.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        max_len: usize,
        kernel: Kernel,
    ) -> Result<Self> {
        let operator = ScanOp::new(gpu, kernel)?;
        Ok(Self { scratch: alloc(stream, operator.scratch_len(max_len))?, operator, max_len })
    }

    /// See [`ScanOp::queue`].
    pub fn launch(&mut self, values: &CudaView<T>, out: &mut CudaViewMut<A>) -> Result<()> {
        let (count, stream) = (values.len(), self.scratch.stream().clone());
        ensure!(count <= self.max_len, "{count} values are more than the {} planned", self.max_len);
        self.operator.queue(&stream, values.view(), out.view_mut(), self.scratch.view_mut())
    }
}

/// A [`MapOp`] on one stream.
#[derive(Debug)]
pub struct Mapper<T: Number>(MapOp<T>, Arc<CudaStream>);

impl<T: Number> Mapper<T> {
    /// Its code.
    pub fn source(map: &Map<T>, kernel: Kernel) -> KernelSource {
        MapOp::source(map, kernel)
    }

    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>, map: &Map<T>, kernel: Kernel) -> Result<Self> {
        Ok(Self(MapOp::new(gpu, map, kernel)?, stream.clone()))
    }

    /// See [`MapOp::queue`].
    pub fn launch(&self, arrays: &[CudaView<T>], out: &mut CudaViewMut<T>) -> Result<()> {
        self.0.queue(&self.1, &Vec::from_iter(arrays.iter().map(AsView::view)), out.view_mut())
    }
}

/// A [`KeyedDotOp`] on one stream.
#[derive(Debug)]
pub struct KeyedDotter(KeyedDotOp, Arc<CudaStream>);

impl KeyedDotter {
    /// Its code.
    pub fn source() -> KernelSource {
        KeyedDotOp::source()
    }

    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>) -> Result<Self> {
        Ok(Self(KeyedDotOp::new(gpu)?, stream.clone()))
    }

    /// See [`KeyedDotOp::queue`].
    pub fn launch(&self, problem: KeyedDot, result: &mut CudaViewMut<u32>) -> Result<()> {
        self.0.queue(&self.1, problem, result.view_mut())
    }
}
