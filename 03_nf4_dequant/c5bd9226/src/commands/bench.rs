//! `bench`: checks, then times, each kernel and the CPU path on nested NF4 with bf16.

use common::baseline::Difference;
use common::bench::{Bench, BenchFlags, CPU, Traffic};
use common::float::bf16;
use common::gpu::{Gpu, Transfer};
use common::timing::{Timing, time_cpu, time_gpu};
use common::{Error, Result, random};

use super::DeviceFlags;
use crate::engine::{Backend, Engine};
use crate::gpu::{DeviceTensor, Kernel, Matvec, Quantizer};
use crate::{Format, MatvecShape, cpu};

const FORMAT: Format = Format::QLORA;
/// Two roundings to bf16, of the code values and of the result, by at most 2^-8 each.
const MATVEC_TOLERANCE: f64 = 1.0 / 128.0;

#[derive(Clone, Copy)]
enum Operation {
    Dequantize,
    Matvec { batch: usize },
    Quantize,
}

/// An operation, and the rows and columns of its weights.
struct Case(Operation, usize, usize);

const CASES: [Case; 8] = [
    Case(Operation::Dequantize, 16384, 16384),
    Case(Operation::Dequantize, 4096, 14336),
    Case(Operation::Dequantize, 4096, 4096),
    Case(Operation::Matvec { batch: 1 }, 16384, 16384),
    Case(Operation::Matvec { batch: 1 }, 4096, 14336),
    Case(Operation::Matvec { batch: 8 }, 16384, 16384),
    Case(Operation::Matvec { batch: 8 }, 4096, 14336),
    Case(Operation::Quantize, 16384, 16384),
];

impl Case {
    fn name(&self) -> String {
        let &Self(operation, rows, cols) = self;
        match operation {
            Operation::Dequantize => format!("dequant_{rows}x{cols}"),
            Operation::Matvec { batch: 1 } => format!("matvec_{rows}x{cols}"),
            Operation::Matvec { batch } => format!("matvec_{rows}x{cols}_batch{batch}"),
            Operation::Quantize => format!("quantize_{rows}x{cols}"),
        }
    }

    fn traffic(&self) -> Traffic {
        let &Self(operation, rows, cols) = self;
        let (stored, value) = (FORMAT.stored_bytes(rows * cols), size_of::<bf16>());
        match operation {
            Operation::Dequantize => Traffic { read: stored, written: rows * cols * value },
            Operation::Matvec { batch } => {
                Traffic { read: stored + batch * cols * value, written: batch * rows * value }
            }
            Operation::Quantize => Traffic { read: rows * cols * value, written: stored },
        }
    }
}

type Rungs<'a> = [(&'a Gpu, Kernel)];
type Timings = Vec<(String, Timing)>;

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, Case::name)?;
    let gpu = device.open_gpu()?;
    let rungs = device.rungs(gpu.as_ref()).into_iter();
    let rungs: Vec<_> = rungs.filter_map(|rung| Some((rung.gpu?, rung.kernel))).collect();
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    let longest = cases.iter().map(|Case(_, rows, cols)| rows * cols).max();
    let all_weights = random::normal::<bf16>(longest.unwrap_or(0), 0)?;
    for case @ &Case(operation, rows, cols) in cases {
        let weights = &all_weights[..rows * cols];
        let timings = match operation {
            Operation::Dequantize => dequantize(weights, &rungs),
            Operation::Matvec { batch } => {
                matvec(weights, MatvecShape { rows, cols, batch }, &rungs)
            }
            Operation::Quantize => quantize(weights, &rungs),
        };
        for (kernel, timing) in timings? {
            bench.record(&case.name(), &kernel, case.traffic(), timing);
        }
    }
    bench.finish()
}

fn dequantize(weights: &[bf16], rungs: &Rungs) -> Result<Timings> {
    let tensor = cpu::quantize(weights, FORMAT)?;
    let measure = |gpu, kernel| {
        let mut engine = Engine::new(Backend { gpu, kernel, verify: true })?;
        engine.dequantize::<bf16>(&tensor, |_| Ok(()))?;
        engine.time_dequantize::<bf16>(&tensor)
    };
    let mut timings = vec![(CPU.into(), measure(None, Kernel::default())?)];
    for &(gpu, kernel) in rungs {
        timings.push((kernel.to_string(), measure(Some(gpu), kernel)?));
    }
    Ok(timings)
}

fn matvec(weights: &[bf16], shape: MatvecShape, rungs: &Rungs) -> Result<Timings> {
    let tensor = cpu::quantize(weights, FORMAT)?;
    let x = random::normal::<bf16>(shape.batch * shape.cols, 1)?;
    let mut expected = vec![bf16::ZERO; shape.batch * shape.rows];
    let mut timings =
        vec![(CPU.into(), time_cpu(|| cpu::matvec(&tensor, shape, &x, &mut expected))?)];
    for &(gpu, kernel) in rungs {
        let product = Matvec::new(gpu, FORMAT, shape, kernel)?;
        if product.kernel() != kernel && rungs.len() > 1 {
            continue;
        }
        let mut transfer = Transfer::new(gpu)?;
        let stream = transfer.stream().clone();
        let (x, mut y) = (transfer.upload(&x)?, transfer.upload(&vec![bf16::NAN; expected.len()])?);
        let mut copies = (0..gpu.cold_copies(FORMAT.stored_bytes(tensor.len())))
            .map(|_| DeviceTensor::upload(&mut transfer, &tensor))
            .collect::<Result<Vec<_>>>()?;

        product.launch(&stream, &copies[0], &x.as_view(), &mut y.as_view_mut())?;
        let error = Difference::between(&transfer.download(&y)?, &expected).relative_norm();
        if error.is_nan() || error > MATVEC_TOLERANCE {
            return Err(Error::Mismatch(format!("the {kernel} product is off by {error}")));
        }
        let timing = time_gpu(&stream, &mut copies, |weights| {
            product.launch(&stream, weights, &x.as_view(), &mut y.as_view_mut())
        })?;
        timings.push((product.kernel().to_string(), timing));
    }
    Ok(timings)
}

fn quantize(weights: &[bf16], rungs: &Rungs) -> Result<Timings> {
    let mut timings = vec![(CPU.into(), time_cpu(|| cpu::quantize(weights, FORMAT).map(drop))?)];
    for &(gpu, kernel) in rungs {
        Engine::new(Backend { gpu: Some(gpu), kernel, verify: true })?.quantize(weights, FORMAT)?;
        let mut transfer = Transfer::new(gpu)?;
        let (stream, len) = (transfer.stream().clone(), weights.len());
        let mut quantizer = Quantizer::new(gpu, &stream, FORMAT, len, kernel)?;
        let mut sets = (0..gpu.cold_copies(size_of_val(weights)))
            .map(|_| Ok((transfer.upload(weights)?, DeviceTensor::alloc(&stream, FORMAT, len)?)))
            .collect::<Result<Vec<_>>>()?;
        let timing = time_gpu(&stream, &mut sets, |(dense, out)| {
            quantizer.launch(&stream, &dense.as_view(), out)
        })?;
        timings.push((kernel.to_string(), timing));
    }
    Ok(timings)
}
