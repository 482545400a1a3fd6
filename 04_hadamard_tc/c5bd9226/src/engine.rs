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
use crate::{Encoded, Quantization, Quantized, Rotation, Scheme, cpu};

/// Where and how to compute. On either device, a transform is verified against its definition, and
/// a fused quantisation against transforming there and quantising on the CPU.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The bytes that one launch moves for `len` values.
pub fn traffic(len: usize, dtype: FloatType, quantization: Option<Quantization>) -> Traffic {
    scheme_traffic(len, dtype, quantization.map(Scheme::from))
}

/// The same for any format.
pub fn scheme_traffic(len: usize, dtype: FloatType, scheme: Option<Scheme>) -> Traffic {
    let (read, bytes) = (len * dtype.size(), scheme.map(|scheme| scheme.output_bytes(len)));
    Traffic { read, written: bytes.map_or(read, |(codes, scales)| codes + scales) }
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
        let Encoded { codes, scales } = self.encode(rotation, quantization.into(), rows)?;
        Ok(Quantized { codes, scales: bytemuck::pod_collect_to_vec(&scales) })
    }

    /// The same for any format.
    pub fn encode<T: Float>(
        &mut self,
        rotation: &Rotation,
        scheme: Scheme,
        rows: &[T],
    ) -> Result<Encoded> {
        let encoded = if let Some((gpu, transfer)) = &mut self.card {
            let (stream, kernel) = (transfer.stream().clone(), self.kernel);
            let chain = Chain::new(gpu, &stream, rotation, scheme, kernel, Fusion::Fused)?;
            self.tally.kernels.insert(chain.kernel());
            let mut buffers = Buffers::new(transfer, scheme, rows)?;
            self.tally.compute_ms += time_once(&stream, || buffers.launch(&chain))?;
            let codes = transfer.download(&buffers.codes)?;
            Encoded { codes, scales: transfer.download(&buffers.scales)? }
        } else {
            let start = Instant::now();
            let encoded = encode_on_cpu(rotation, scheme, rows)?;
            self.tally.compute_ms += elapsed_ms(start);
            encoded
        };
        if self.verify {
            let (rotated, _) = self.rotate_and_verify(rotation, rows)?;
            if encoded != encode_on_cpu(&rotation.identity(), scheme, &rotated)? {
                return Err(Error::Mismatch("fused and separate quantisation differ".into()));
            }
        }
        Ok(encoded)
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
        scheme: impl Into<Scheme>,
        rows: &[T],
        fusion: Fusion,
    ) -> Result<Timing> {
        let scheme = scheme.into();
        let Some((gpu, transfer)) = &mut self.card else {
            let Encoded { mut codes, mut scales } = encode_on_cpu(rotation, scheme, rows)?;
            return time_cpu(|| cpu::encode(rotation, scheme, rows, &mut codes, &mut scales));
        };
        let stream = transfer.stream().clone();
        let chain = Chain::new(gpu, &stream, rotation, scheme, self.kernel, fusion)?;
        let mut sets = (0..gpu.cold_copies(size_of_val(rows)))
            .map(|_| Buffers::new(transfer, scheme, rows))
            .collect::<Result<Vec<_>>>()?;
        time_gpu(&stream, &mut sets, |buffers| buffers.launch(&chain))
    }
}

fn encode_on_cpu<T: Float>(rotation: &Rotation, scheme: Scheme, rows: &[T]) -> Result<Encoded> {
    scheme.check(rotation)?;
    let (codes, scales) = scheme.output_bytes(rows.len());
    let (mut codes, mut scales) = (zeroed_vec(codes)?, zeroed_vec(scales)?);
    cpu::encode(rotation, scheme, rows, &mut codes, &mut scales)?;
    Ok(Encoded { codes, scales })
}

/// Rows on the device, with room for their codes and scales.
struct Buffers<T> {
    rows: CudaSlice<T>,
    codes: CudaSlice<u8>,
    scales: CudaSlice<u8>,
}

impl<T: Float> Buffers<T> {
    fn new(transfer: &mut Transfer, scheme: Scheme, rows: &[T]) -> Result<Self> {
        let (codes, scales) = scheme.output_bytes(rows.len());
        let (codes, scales) = (alloc(transfer.stream(), codes)?, alloc(transfer.stream(), scales)?);
        Ok(Self { rows: transfer.upload(rows)?, codes, scales })
    }

    fn launch(&mut self, chain: &Chain<T>) -> Result<()> {
        let Self { rows, codes, scales } = self;
        chain.launch_any(
            &mut rows.as_view_mut(),
            &mut codes.as_view_mut(),
            &mut scales.as_view_mut(),
        )
    }
}
