//! `bench`: checks, then times, each kernel and the CPU path on nested NF4 with bf16.

use common::baseline::Difference;
use common::bench::{Bench, BenchFlags, CPU, Traffic};
use common::float::bf16;
use common::gpu::{AsView, Transfer, View, ViewMut};
use common::timing::{Timing, time_cpu, time_gpu};
use common::{Error, Result, random};
use cudarc::driver::CudaStream;

use super::DeviceFlags;
use crate::engine::{Backend, Engine};
use crate::gpu::{DeviceTensor, GemmOp, Kernel, MatvecOp, Quantizer, TensorView};
use crate::{Format, GemmShape, cpu};

const FORMAT: Format = Format::QLORA;
/// Two roundings to bf16, of the code values and of the result, by at most 2^-8 each.
const MATVEC_TOLERANCE: f64 = 1.0 / 128.0;

#[derive(Clone, Copy)]
enum Operation {
    Dequantize,
    Matvec { batch: usize },
    Gemm { batch: usize },
    Quantize,
}

/// An operation, and the rows and columns of its weights.
struct Case(Operation, usize, usize);

const CASES: [Case; 15] = [
    Case(Operation::Dequantize, 16384, 16384),
    Case(Operation::Dequantize, 4096, 14336),
    Case(Operation::Dequantize, 4096, 4096),
    Case(Operation::Matvec { batch: 1 }, 16384, 16384),
    Case(Operation::Matvec { batch: 1 }, 4096, 14336),
    Case(Operation::Matvec { batch: 8 }, 16384, 16384),
    Case(Operation::Matvec { batch: 8 }, 4096, 14336),
    Case(Operation::Gemm { batch: 16 }, 14336, 4096),
    Case(Operation::Gemm { batch: 32 }, 14336, 4096),
    Case(Operation::Gemm { batch: 64 }, 14336, 4096),
    Case(Operation::Gemm { batch: 128 }, 14336, 4096),
    Case(Operation::Gemm { batch: 256 }, 14336, 4096),
    Case(Operation::Gemm { batch: 16 }, 4096, 14336),
    Case(Operation::Gemm { batch: 64 }, 4096, 14336),
    Case(Operation::Quantize, 16384, 16384),
];

impl Case {
    fn name(&self) -> String {
        let &Self(operation, rows, cols) = self;
        match operation {
            Operation::Dequantize => format!("dequant_{rows}x{cols}"),
            Operation::Matvec { batch: 1 } => format!("matvec_{rows}x{cols}"),
            Operation::Matvec { batch } => format!("matvec_{rows}x{cols}_batch{batch}"),
            Operation::Gemm { batch } => format!("gemm_{rows}x{cols}_m{batch}"),
            Operation::Quantize => format!("quantize_{rows}x{cols}"),
        }
    }

    fn traffic(&self) -> Traffic {
        let &Self(operation, rows, cols) = self;
        let (stored, value) = (FORMAT.stored_bytes(rows * cols), size_of::<bf16>());
        match operation {
            Operation::Dequantize => Traffic { read: stored, written: rows * cols * value },
            Operation::Matvec { batch } | Operation::Gemm { batch } => {
                Traffic { read: stored + batch * cols * value, written: batch * rows * value }
            }
            Operation::Quantize => Traffic { read: rows * cols * value, written: stored },
        }
    }
}

type Record<'a> = &'a mut dyn FnMut(&str, Timing);

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, Case::name)?;
    let gpu = device.open_gpu()?;
    let backends = device.ladder(gpu.as_ref());
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    let longest = cases.iter().map(|Case(_, rows, cols)| rows * cols).max();
    let all_weights = random::normal::<bf16>(longest.unwrap_or(0), 0)?;
    for case @ &Case(operation, rows, cols) in cases {
        let (name, weights) = (case.name(), &all_weights[..rows * cols]);
        bench.case(&name, |bench| {
            let record =
                &mut |kernel: &str, timing| bench.record(&name, kernel, case.traffic(), timing);
            match operation {
                Operation::Dequantize => dequantize(weights, &backends, record),
                Operation::Matvec { batch } | Operation::Gemm { batch } => {
                    multiply(weights, GemmShape { rows, cols, batch }, &backends, record)
                }
                Operation::Quantize => quantize(weights, &backends, record),
            }
        })?;
    }
    bench.finish()
}

fn dequantize(weights: &[bf16], backends: &[Backend], record: Record) -> Result<()> {
    let tensor = cpu::quantize(weights, FORMAT)?;
    for &backend in backends {
        let mut engine = Engine::new(backend)?;
        engine.dequantize::<bf16>(&tensor, |_| Ok(()))?;
        record(&backend.name(), engine.time_dequantize::<bf16>(&tensor)?);
    }
    Ok(())
}

/// The operator of a case that multiplies.
enum Product {
    Matvec(MatvecOp<bf16>),
    Gemm(GemmOp<bf16>),
}

impl Product {
    fn kernel(&self) -> Kernel {
        match self {
            Self::Matvec(operator) => operator.kernel(),
            Self::Gemm(operator) => operator.kernel(),
        }
    }

    fn queue(
        &self,
        stream: &CudaStream,
        weights: TensorView,
        x: View<bf16>,
        y: ViewMut<bf16>,
    ) -> Result<()> {
        match self {
            Self::Matvec(operator) => operator.queue(stream, weights, x, y),
            Self::Gemm(operator) => operator.queue(stream, weights, x, None, y),
        }
    }
}

fn multiply(
    weights: &[bf16],
    shape: GemmShape,
    backends: &[Backend],
    record: Record,
) -> Result<()> {
    let tensor = cpu::quantize(weights, FORMAT)?;
    let x = random::normal::<bf16>(shape.batch * shape.cols, 1)?;
    let mut expected = vec![bf16::ZERO; shape.batch * shape.rows];
    cpu::gemm(tensor.borrowed(), shape, &x, None, &mut expected)?;
    for &Backend { gpu, kernel, .. } in backends {
        let Some(gpu) = gpu else {
            record(CPU, time_cpu(|| cpu::gemm(tensor.borrowed(), shape, &x, None, &mut expected))?);
            continue;
        };
        let product = if shape.batch <= GemmShape::MAX_BATCH {
            Product::Matvec(MatvecOp::new(gpu, FORMAT, shape, kernel)?)
        } else {
            Product::Gemm(GemmOp::new(gpu, FORMAT, shape, kernel)?)
        };
        if product.kernel() != kernel
            && backends.iter().any(|other| other.gpu.is_some() && other.kernel == product.kernel())
        {
            continue;
        }
        let mut transfer = Transfer::new(gpu)?;
        let stream = transfer.stream().clone();
        let (x, mut y) = (transfer.upload(&x)?, transfer.upload(&vec![bf16::NAN; expected.len()])?);
        let mut copies = (0..gpu.cold_copies(FORMAT.stored_bytes(tensor.len())))
            .map(|_| DeviceTensor::upload(&mut transfer, &tensor))
            .collect::<Result<Vec<_>>>()?;

        product.queue(&stream, copies[0].view(), x.view(), y.view_mut())?;
        let error = Difference::between(&transfer.download(&y)?, &expected).relative_norm();
        if error.is_nan() || error > MATVEC_TOLERANCE {
            return Err(Error::Mismatch(format!("the {kernel} product is off by {error}")));
        }
        let timing = time_gpu(&stream, &mut copies, |weights| {
            product.queue(&stream, weights.view(), x.view(), y.view_mut())
        })?;
        record(&product.kernel().to_string(), timing);
    }
    Ok(())
}

fn quantize(weights: &[bf16], backends: &[Backend], record: Record) -> Result<()> {
    for &backend @ Backend { gpu, kernel, .. } in backends {
        let Some(gpu) = gpu else {
            record(CPU, time_cpu(|| cpu::quantize(weights, FORMAT).map(drop))?);
            continue;
        };
        Engine::new(backend)?.quantize(weights, FORMAT)?;
        let mut transfer = Transfer::new(gpu)?;
        let (stream, len) = (transfer.stream().clone(), weights.len());
        let mut quantizer = Quantizer::new(gpu, &stream, FORMAT, len, kernel)?;
        let mut sets = (0..gpu.cold_copies(size_of_val(weights)))
            .map(|_| Ok((transfer.upload(weights)?, DeviceTensor::alloc(&stream, FORMAT, len)?)))
            .collect::<Result<Vec<_>>>()?;
        let timing = time_gpu(&stream, &mut sets, |(dense, out)| {
            quantizer.launch(&stream, &dense.as_view(), out)
        })?;
        record(&kernel.to_string(), timing);
    }
    Ok(())
}
