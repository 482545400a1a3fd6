//! Each primitive as a piece of work that can be done, checked and timed on either device.

use std::sync::Arc;
use std::time::Instant;

use common::baseline::count_compared;
use common::bench::Traffic;
use common::gpu::{Gpu, Transfer, alloc};
use common::primitives::gpu::{Dotter, Kernel, Mapper, Reducer, Scanner};
use common::primitives::{Accumulator, Map, Number, Reduction, cpu};
use common::timing::{Timing, elapsed_ms, gigabytes_per_second, time_cpu, time_gpu, time_once};
use common::{Error, Result, zeroed_vec};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use rayon::prelude::*;

use crate::reference::PlainSum;
use crate::{Backend, Job};

/// The longest chains of additions in any path, each of which rounds by half a step at most.
const REDUCTION_ROUNDINGS: f64 = 128.0;
const SCAN_ROUNDINGS: f64 = 4096.0;

type Launch<T, R> = Box<dyn FnMut(&[CudaView<T>], &mut CudaViewMut<R>) -> Result<()>>;

/// Something that turns arrays of `T` into one of `R`.
pub trait Work<T: Number, R: Number> {
    fn output_len(&self, inputs: &[&[T]]) -> usize;
    fn on_cpu(&self, inputs: &[&[T]], out: &mut [R]) -> Result<()>;
    fn for_gpu(
        &self,
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        kernel: Kernel,
        len: usize,
    ) -> Result<Launch<T, R>>;
    /// Compares `out` with what a plain loop gives.
    fn check(&self, inputs: &[&[T]], out: &[R]) -> Result<()>;

    fn traffic(&self, inputs: &[&[T]]) -> Traffic {
        let read = inputs.iter().map(|input| size_of_val(*input)).sum();
        Traffic { read, written: self.output_len(inputs) * size_of::<R>() }
    }

    /// The result, verified if `backend` says so, and its time: a median if `repeated`.
    fn perform(
        &self,
        inputs: &[&[T]],
        backend: Backend,
        repeated: bool,
    ) -> Result<(Vec<R>, Timing)> {
        let (len, once) = (self.output_len(inputs), |ms| Timing::from_samples(vec![ms]));
        let (out, timing) = if let Some(gpu) = backend.gpu {
            let mut transfer = Transfer::new(gpu)?;
            let stream = transfer.stream().clone();
            let mut launch = self.for_gpu(gpu, &stream, backend.kernel, len)?;
            let mut launch = |(inputs, out): &mut (Vec<CudaSlice<T>>, CudaSlice<R>)| {
                launch(
                    &Vec::from_iter(inputs.iter().map(CudaSlice::as_view)),
                    &mut out.as_view_mut(),
                )
            };
            let Traffic { read, written } = self.traffic(inputs);
            let mut sets = Vec::new();
            for _ in 0..if repeated { gpu.cold_copies(read + written) } else { 1 } {
                let copies = inputs.iter().map(|input| transfer.upload(input));
                sets.push((copies.collect::<Result<_>>()?, alloc(&stream, len)?));
            }
            let first = once(time_once(&stream, || launch(&mut sets[0]))?);
            let out = transfer.download(&sets[0].1)?;
            (out, if repeated { time_gpu(&stream, &mut sets, launch)? } else { first })
        } else {
            let (mut out, start) = (zeroed_vec(len)?, Instant::now());
            self.on_cpu(inputs, &mut out)?;
            let first = once(elapsed_ms(start));
            let timing = if repeated { time_cpu(|| self.on_cpu(inputs, &mut out))? } else { first };
            (out, timing)
        };
        if backend.verify {
            self.check(inputs, &out)?;
            count_compared(out.len());
        }
        Ok((out, timing))
    }

    /// The result on the job's device, with its figures in the log.
    fn perform_in(&self, inputs: &[&[T]], job: &mut Job, repeated: bool) -> Result<Vec<R>> {
        let (out, Timing { ms, .. }) =
            job.or_on_cpu(|backend| self.perform(inputs, backend, repeated || backend.verify))?;
        let (backend, Traffic { read, written }) = (job.backend(), self.traffic(inputs));
        let on_cpu = (backend.verify && backend.gpu.is_some())
            .then(|| self.perform(inputs, Backend::default(), true));
        job.log.set("dtype", T::DTYPE.to_string());
        job.log.set("elements", inputs.iter().map(|input| input.len()).fold(out.len(), usize::max));
        job.log.measure("kernel_time_ms", ms);
        job.log.measure("bandwidth_gbps", gigabytes_per_second(read + written, ms));
        if let Some((_, cpu)) = on_cpu.transpose()? {
            job.log_speedup(cpu.ms, ms);
        }
        Ok(out)
    }
}

/// The sum of one array, or of the products of two, by a plain loop.
pub fn plain_sum<T: Number, A: Accumulator + From<T::Compute>>(inputs: &[&[T]]) -> PlainSum<A> {
    let wide = |value: &T| A::from(value.to_compute());
    let factor = |index: usize| inputs.get(1).map_or(A::from_i128(1), |other| wide(&other[index]));
    let terms = inputs[0].iter().enumerate();
    terms.fold(PlainSum::default(), |sum, (index, value)| sum.plus(wide(value), factor(index)))
}

impl<T: Number, A: Accumulator + From<T::Compute>> Work<T, A> for Reduction {
    fn output_len(&self, _: &[&[T]]) -> usize {
        1
    }

    fn on_cpu(&self, inputs: &[&[T]], out: &mut [A]) -> Result<()> {
        out[0] = cpu::reduce(*self, inputs[0]);
        Ok(())
    }

    fn for_gpu(
        &self,
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        kernel: Kernel,
        _: usize,
    ) -> Result<Launch<T, A>> {
        let mut reducer = Reducer::new(gpu, stream, *self, kernel)?;
        Ok(Box::new(move |inputs, out| reducer.launch(&inputs[0], out)))
    }

    fn check(&self, inputs: &[&[T]], out: &[A]) -> Result<()> {
        if *self == Self::Sum {
            return plain_sum(inputs).check(out[0], REDUCTION_ROUNDINGS);
        }
        let values = inputs[0].iter().map(|value| A::from(value.to_compute()));
        check_equal(0, out[0], values.fold(self.identity(), |a, b| self.combine(a, b)))
    }
}

/// The dot product.
pub struct Dot;

impl<T: Number, A: Accumulator + From<T::Compute>> Work<T, A> for Dot {
    fn output_len(&self, _: &[&[T]]) -> usize {
        1
    }

    fn on_cpu(&self, inputs: &[&[T]], out: &mut [A]) -> Result<()> {
        cpu::dot(inputs[0], inputs[1]).map(|dot| out[0] = dot)
    }

    fn for_gpu(
        &self,
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        kernel: Kernel,
        _: usize,
    ) -> Result<Launch<T, A>> {
        let mut dotter = Dotter::new(gpu, stream, kernel)?;
        Ok(Box::new(move |inputs, out| dotter.launch(&inputs[0], &inputs[1], out)))
    }

    fn check(&self, inputs: &[&[T]], out: &[A]) -> Result<()> {
        plain_sum(inputs).check(out[0], REDUCTION_ROUNDINGS)
    }
}

/// The exclusive sum.
pub struct Scan;

impl<T: Number, A: Accumulator + From<T::Compute>> Work<T, A> for Scan {
    fn output_len(&self, inputs: &[&[T]]) -> usize {
        inputs[0].len()
    }

    fn on_cpu(&self, inputs: &[&[T]], out: &mut [A]) -> Result<()> {
        cpu::exclusive_sum(inputs[0], out)
    }

    fn for_gpu(
        &self,
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        kernel: Kernel,
        len: usize,
    ) -> Result<Launch<T, A>> {
        let mut scanner = Scanner::new(gpu, stream, len, kernel)?;
        Ok(Box::new(move |inputs, out| scanner.launch(&inputs[0], out)))
    }

    fn check(&self, inputs: &[&[T]], out: &[A]) -> Result<()> {
        let mut sum = PlainSum::default();
        for (value, &actual) in inputs[0].iter().zip(out) {
            sum.check(actual, SCAN_ROUNDINGS)?;
            sum = sum.plus(value.to_compute().into(), A::from_i128(1));
        }
        Ok(())
    }
}

impl<T: Number> Work<T, T> for Map<T> {
    fn output_len(&self, _: &[&[T]]) -> usize {
        Map::output_len(self)
    }

    fn on_cpu(&self, inputs: &[&[T]], out: &mut [T]) -> Result<()> {
        cpu::map(self, inputs, out)
    }

    fn for_gpu(
        &self,
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        kernel: Kernel,
        _: usize,
    ) -> Result<Launch<T, T>> {
        let mapper = Mapper::new(gpu, stream, self, kernel)?;
        Ok(Box::new(move |inputs, out| mapper.launch(inputs, out)))
    }

    fn check(&self, inputs: &[&[T]], out: &[T]) -> Result<()> {
        let elements = out.par_iter().enumerate();
        elements.try_for_each(|(index, &actual)| {
            check_equal(index, actual, self.element(inputs, index))
        })
    }
}

fn check_equal<T: Number>(index: usize, actual: T, expected: T) -> Result<()> {
    if actual == expected || actual.is_nan() && expected.is_nan() {
        return Ok(());
    }
    Err(Error::Mismatch(format!("value {index} is {actual}, expected {expected}")))
}
