//! Host memory to host memory, on whichever device is at hand, with optional verification.

use std::collections::BTreeSet;
use std::time::Instant;

use common::bench::Traffic;
use common::float::{Float, FloatType};
use common::gpu::{Gpu, Transfer, alloc};
use common::timing::{Timing, elapsed_ms, time_cpu, time_gpu, time_once};
use common::{Error, Result, zeroed_vec};
use cudarc::driver::CudaSlice;

use crate::accuracy::Accuracy;
use crate::gpu::{Chain, Fusion, Kernel, Rotator};
use crate::{Quantization, Quantized, Rotation, cpu};

/// Where and how to compute. On either device, a transform is verified against its definition, and
/// a fused quantisation against transforming there and quantising on the CPU.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The bytes that one launch moves for `len` values.
pub fn traffic(len: usize, dtype: FloatType, quantization: Option<Quantization>) -> Traffic {
    let read = len * dtype.size();
    let lens = quantization.map(|quantization| quantization.output_lens(len));
    Traffic {
        read,
        written: lens.map_or(read, |(codes, scales)| codes + scales * size_of::<f32>()),
    }
}

/// What an engine has seen so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The time of computing, without transfers and verification; each piece timed once.
    pub compute_ms: f64,
    /// The worst verified result.
    pub accuracy: Accuracy,
    /// The kernels that transformed.
    pub kernels: BTreeSet<Kernel>,
}

impl Tally {
    /// Both together.
    pub fn merge(mut self, other: &Self) -> Self {
        self.kernels.extend(&other.kernels);
        let (compute_ms, accuracy) = (self.compute_ms + other.compute_ms, other.accuracy);
        Self { compute_ms, accuracy: self.accuracy.merge(accuracy), ..self }
    }
}

/// One thread's way to the device: on a GPU, a stream with its pinned buffers.
#[derive(Debug)]
pub struct Engine<'a> {
    card: Option<(&'a Gpu, Transfer)>,
    kernel: Kernel,
    verify: bool,
    tally: Tally,
}

impl<'a> Engine<'a> {
    /// Sets up the stream and buffers.
    pub fn new(Backend { gpu, kernel, verify }: Backend<'a>) -> Result<Self> {
        let card = gpu.map(|gpu| Transfer::new(gpu).map(|transfer| (gpu, transfer))).transpose()?;
        Ok(Self { card, kernel, verify, tally: Tally::default() })
    }

    /// What it has seen so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Transforms `rows`.
    pub fn rotate<T: Float>(&mut self, rotation: &Rotation, rows: &[T]) -> Result<Vec<T>> {
        let (rotated, ms) = self.rotate_and_verify(rotation, rows)?;
        self.tally.compute_ms += ms;
        Ok(rotated)
    }

    fn rotate_and_verify<T: Float>(
        &mut self,
        rotation: &Rotation,
        rows: &[T],
    ) -> Result<(Vec<T>, f64)> {
        let (rotated, ms) = if let Some((gpu, transfer)) = &mut self.card {
            let rotator = Rotator::new(gpu, transfer.stream(), rotation, self.kernel)?;
            self.tally.kernels.insert(rotator.kernel());
            let mut buffer = transfer.upload(rows)?;
            let launch = || rotator.launch_in_place(&mut buffer.as_view_mut());
            let ms = time_once(transfer.stream(), launch)?;
            (transfer.download(&buffer)?, ms)
        } else {
            let (mut rotated, start) = (zeroed_vec(rows.len())?, Instant::now());
            cpu::rotate(rotation, rows, &mut rotated)?;
            (rotated, elapsed_ms(start))
        };
        if self.verify {
            let accuracy = Accuracy::check(rotation, rows, &rotated)?;
            self.tally.accuracy = self.tally.accuracy.merge(accuracy);
        }
        Ok((rotated, ms))
    }

    /// Transforms and quantises `rows`.
    pub fn quantize<T: Float>(
        &mut self,
        rotation: &Rotation,
        quantization: Quantization,
        rows: &[T],
    ) -> Result<Quantized> {
        let quantized = if let Some((gpu, transfer)) = &mut self.card {
            let (stream, kernel) = (transfer.stream().clone(), self.kernel);
            let chain = Chain::new(gpu, &stream, rotation, quantization, kernel, Fusion::Fused)?;
            self.tally.kernels.insert(chain.kernel());
            let mut buffers = Buffers::new(transfer, quantization, rows)?;
            self.tally.compute_ms += time_once(&stream, || buffers.launch(&chain))?;
            let codes = transfer.download(&buffers.codes)?;
            Quantized { codes, scales: transfer.download(&buffers.scales)? }
        } else {
            let start = Instant::now();
            let quantized = quantize_on_cpu(rotation, quantization, rows)?;
            self.tally.compute_ms += elapsed_ms(start);
            quantized
        };
        if self.verify {
            let (rotated, _) = self.rotate_and_verify(rotation, rows)?;
            if quantized != quantize_on_cpu(&rotation.identity(), quantization, &rotated)? {
                return Err(Error::Mismatch("fused and separate quantisation differ".into()));
            }
        }
        Ok(quantized)
    }

    /// The time of [`rotate`](Self::rotate) on the device alone: a median, on a GPU with a cold
    /// cache and from one buffer into another.
    pub fn time_rotate<T: Float>(&mut self, rotation: &Rotation, rows: &[T]) -> Result<Timing> {
        let Some((gpu, transfer)) = &mut self.card else {
            let mut out = zeroed_vec(rows.len())?;
            return time_cpu(|| cpu::rotate(rotation, rows, &mut out));
        };
        let stream = transfer.stream().clone();
        let rotator = Rotator::new(gpu, &stream, rotation, self.kernel)?;
        let mut sets = (0..gpu.cold_copies(size_of_val(rows)))
            .map(|_| Ok((transfer.upload(rows)?, alloc(&stream, rows.len())?)))
            .collect::<Result<Vec<_>>>()?;
        time_gpu(&stream, &mut sets, |(input, out)| {
            rotator.launch(&input.as_view(), &mut out.as_view_mut())
        })
    }

    /// The same for [`quantize`](Self::quantize). The CPU path always fuses.
    pub fn time_quantize<T: Float>(
        &mut self,
        rotation: &Rotation,
        quantization: Quantization,
        rows: &[T],
        fusion: Fusion,
    ) -> Result<Timing> {
        let Some((gpu, transfer)) = &mut self.card else {
            let Quantized { mut codes, mut scales } =
                quantize_on_cpu(rotation, quantization, rows)?;
            return time_cpu(|| {
                cpu::quantize(rotation, quantization, rows, &mut codes, &mut scales)
            });
        };
        let stream = transfer.stream().clone();
        let chain = Chain::new(gpu, &stream, rotation, quantization, self.kernel, fusion)?;
        let mut sets = (0..gpu.cold_copies(size_of_val(rows)))
            .map(|_| Buffers::new(transfer, quantization, rows))
            .collect::<Result<Vec<_>>>()?;
        time_gpu(&stream, &mut sets, |buffers| buffers.launch(&chain))
    }
}

fn quantize_on_cpu<T: Float>(
    rotation: &Rotation,
    quantization: Quantization,
    rows: &[T],
) -> Result<Quantized> {
    quantization.check(rotation)?;
    let (codes, scales) = quantization.output_lens(rows.len());
    let (mut codes, mut scales) = (zeroed_vec(codes)?, zeroed_vec(scales)?);
    cpu::quantize(rotation, quantization, rows, &mut codes, &mut scales)?;
    Ok(Quantized { codes, scales })
}

/// Rows on the device, with room for their codes and scales.
struct Buffers<T> {
    rows: CudaSlice<T>,
    codes: CudaSlice<u8>,
    scales: CudaSlice<f32>,
}

impl<T: Float> Buffers<T> {
    fn new(transfer: &mut Transfer, quantization: Quantization, rows: &[T]) -> Result<Self> {
        let (codes, scales) = quantization.output_lens(rows.len());
        let (codes, scales) = (alloc(transfer.stream(), codes)?, alloc(transfer.stream(), scales)?);
        Ok(Self { rows: transfer.upload(rows)?, codes, scales })
    }

    fn launch(&mut self, chain: &Chain<T>) -> Result<()> {
        let Self { rows, codes, scales } = self;
        chain.launch(&mut rows.as_view_mut(), &mut codes.as_view_mut(), &mut scales.as_view_mut())
    }
}
