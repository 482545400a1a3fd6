//! Host memory to host memory, on whichever device is at hand, with optional verification.

use std::time::Instant;

use common::baseline::{check_identical, count_compared};
use common::float::Float;
use common::gpu::{Transfer, alloc};
use common::timing::{ComputeTime, Timing, elapsed_ms, time_cpu, time_gpu, time_once};
use common::{Error, Result, zeroed_vec};

use crate::gpu::{Dequantizer, DeviceTensor, Kernel, Quantizer};
use crate::{Format, Quantized, cpu};

/// Where and how to compute. The CPU's decoding is verified against [`Quantized::weight`].
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// One thread's way to the device: on a GPU, a stream with its pinned buffers.
#[derive(Debug)]
pub struct Engine<'a> {
    backend: Backend<'a>,
    transfer: Option<Transfer>,
    time: ComputeTime,
}

impl<'a> Engine<'a> {
    /// Sets up the stream and buffers.
    pub fn new(backend: Backend<'a>) -> Result<Self> {
        let transfer = backend.gpu.map(Transfer::new).transpose()?;
        Ok(Self { backend, transfer, time: ComputeTime::default() })
    }

    /// The time spent so far.
    pub fn time(&self) -> ComputeTime {
        self.time
    }

    /// Decodes `tensor`, on a GPU in one launch, and passes the result to `consume` in pieces.
    pub fn dequantize<T: Float>(
        &mut self,
        tensor: &Quantized,
        mut consume: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        let Backend { gpu, kernel, verify } = self.backend;
        let mut pieces = CpuPieces::new(tensor, &mut self.time.cpu_ms);
        let Some((gpu, transfer)) = gpu.zip(self.transfer.as_mut()) else {
            while pieces.next < tensor.len() {
                let first = pieces.next;
                let piece = pieces.decode(CpuPieces::<T>::LEN.min(tensor.len() - first))?;
                if verify {
                    let defined =
                        (first..first + piece.len()).map(|i| T::from_f32(tensor.weight(i)));
                    check_identical(piece, &defined.collect::<Vec<_>>(), first)?;
                }
                consume(piece)?;
            }
            return Ok(());
        };

        let dequantizer = Dequantizer::<T>::new(gpu, tensor.format(), kernel)?;
        let stream = transfer.stream().clone();
        let mut out = alloc(&stream, tensor.len())?;
        let weights = DeviceTensor::upload(transfer, tensor)?;
        self.time.gpu_ms +=
            time_once(&stream, || dequantizer.launch(&stream, &weights, &mut out.as_view_mut()))?;
        transfer.download_with(&out, |piece| {
            if verify {
                let first = pieces.next;
                check_identical(piece, pieces.decode(piece.len())?, first)?;
            }
            consume(piece)
        })
    }

    /// Decodes `tensor` into a vector.
    pub fn dequantize_to_vec<T: Float>(&mut self, tensor: &Quantized) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(tensor.len());
        self.dequantize(tensor, |piece| {
            values.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(values)
    }

    /// Quantises `values`, which must be finite.
    pub fn quantize<T: Float>(&mut self, values: &[T], format: Format) -> Result<Quantized> {
        let Backend { gpu, kernel, verify } = self.backend;
        let mut on_cpu = || {
            let start = Instant::now();
            cpu::quantize(values, format).inspect(|_| self.time.cpu_ms += elapsed_ms(start))
        };
        let Some((gpu, transfer)) = gpu.zip(self.transfer.as_mut()) else {
            let tensor = on_cpu()?;
            if verify {
                count_compared(values.len());
                cpu::check_quantized(values, &tensor)?;
            }
            return Ok(tensor);
        };

        let stream = transfer.stream().clone();
        let mut quantizer = Quantizer::new(gpu, &stream, format, values.len(), kernel)?;
        let mut out = DeviceTensor::alloc(&stream, format, values.len())?;
        let dense = transfer.upload(values)?;
        self.time.gpu_ms +=
            time_once(&stream, || quantizer.launch(&stream, &dense.as_view(), &mut out))?;
        let tensor =
            out.download(transfer).or_else(|error| cpu::check_finite(values).and(Err(error)))?;
        if verify {
            count_compared(values.len());
            if tensor != on_cpu()? {
                return Err(Error::Mismatch("the GPU and the CPU quantise differently".into()));
            }
        }
        Ok(tensor)
    }

    /// The time of decoding `tensor` on the device alone: a median, on a GPU with a cold cache.
    pub fn time_dequantize<T: Float>(&mut self, tensor: &Quantized) -> Result<Timing> {
        let Some((gpu, transfer)) = self.backend.gpu.zip(self.transfer.as_mut()) else {
            let mut out = zeroed_vec::<T>(tensor.len())?;
            return time_cpu(|| cpu::dequantize(tensor, 0, &mut out));
        };
        let dequantizer = Dequantizer::<T>::new(gpu, tensor.format(), self.backend.kernel)?;
        let stream = transfer.stream().clone();
        let copies = 0..gpu.cold_copies(tensor.format().stored_bytes(tensor.len()));
        let mut sets = copies
            .map(|_| Ok((DeviceTensor::upload(transfer, tensor)?, alloc(&stream, tensor.len())?)))
            .collect::<Result<Vec<_>>>()?;
        time_gpu(&stream, &mut sets, |(weights, out)| {
            dequantizer.launch(&stream, weights, &mut out.as_view_mut())
        })
    }
}

/// Successive pieces of a tensor from the CPU path, in one reused buffer.
struct CpuPieces<'a, T> {
    tensor: &'a Quantized,
    next: usize,
    buffer: Vec<T>,
    spent_ms: &'a mut f64,
}

impl<'a, T: Float> CpuPieces<'a, T> {
    const LEN: usize = Transfer::PIECE_BYTES / size_of::<T>();

    fn new(tensor: &'a Quantized, spent_ms: &'a mut f64) -> Self {
        Self { tensor, next: 0, buffer: Vec::new(), spent_ms }
    }

    fn decode(&mut self, len: usize) -> Result<&[T]> {
        self.buffer.resize(len, T::zeroed());
        let start = Instant::now();
        cpu::dequantize(self.tensor, self.next, &mut self.buffer)?;
        *self.spent_ms += elapsed_ms(start);
        self.next += len;
        Ok(&self.buffer)
    }
}
