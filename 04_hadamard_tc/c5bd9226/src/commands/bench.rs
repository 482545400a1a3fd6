//! `bench`: checks, then times, each kernel and the CPU path on about 2^28 normal values.

use common::bench::{Bench, BenchFlags};
use common::cli::value_name;
use common::float::FloatType::{Bf16, Fp16, Fp32};
use common::float::{Float, FloatType};
use common::gpu::Gpu;
use common::{Result, random, with_float};

use super::DeviceFlags;
use crate::Format::{Fp8, Int4, Int8, Mxfp4, Nvfp4};
use crate::engine::{Backend, Engine, scheme_traffic};
use crate::gpu::{Card, Config, Fusion, Problem};
use crate::{Format, Scheme, Settings};

const VALUES: usize = 1 << 28;

/// The type and width of the rows, and a format with a scale per row. FP4 has its own groups,
/// and rotates in blocks as long.
struct Case(FloatType, usize, Option<Format>);

const CASES: [Case; 25] = [
    Case(Bf16, 64, None),
    Case(Bf16, 128, None),
    Case(Bf16, 256, None),
    Case(Bf16, 4096, None),
    Case(Bf16, 5120, None),
    Case(Bf16, 8192, None),
    Case(Bf16, 11008, None),
    Case(Bf16, 13824, None),
    Case(Bf16, 14336, None),
    Case(Bf16, 28672, None),
    Case(Bf16, 32768, None),
    Case(Bf16, 128, Some(Fp8)),
    Case(Bf16, 4096, Some(Fp8)),
    Case(Bf16, 128, Some(Int4)),
    Case(Bf16, 4096, Some(Int4)),
    Case(Bf16, 14336, Some(Int4)),
    Case(Bf16, 4096, Some(Int8)),
    Case(Bf16, 4096, Some(Mxfp4)),
    Case(Bf16, 4096, Some(Nvfp4)),
    Case(Fp16, 128, None),
    Case(Fp16, 4096, None),
    Case(Fp16, 14336, None),
    Case(Fp16, 32768, None),
    Case(Fp32, 4096, None),
    Case(Fp32, 32768, None),
];

impl Case {
    fn name(&self) -> String {
        let Self(dtype, width, code) = self;
        format!("{}_{width}", code.as_ref().map_or(dtype.to_string(), value_name))
    }
}

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, Case::name)?;
    let gpu = device.open_gpu()?;
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    for same_type in cases.chunk_by(|a, b| a.0 == b.0) {
        with_float!(same_type[0].0, T => {
            let values = random::normal::<T>(VALUES, 0)?;
            for case in same_type {
                bench.case(&case.name(), |bench| measure(bench, case, &values, device, gpu.as_ref()))?;
            }
        });
    }
    bench.finish()
}

fn measure<T: Float>(
    bench: &mut Bench,
    case: &Case,
    values: &[T],
    device: &DeviceFlags,
    gpu: Option<&Gpu>,
) -> Result<()> {
    let &Case(dtype, width, code) = case;
    let rows = &values[..values.len() / width * width];
    let rotation = &Settings { block: code.and_then(Format::fixed_group), ..Settings::default() }
        .rotation(width)?;
    let scheme = code.map(|code| Scheme::new(code, width));
    let traffic = scheme_traffic(rows.len(), dtype, scheme);
    let mut record = |kernel: &str, timing| bench.record(&case.name(), kernel, traffic, timing);

    let mut backends = Vec::new();
    for rung in device.ladder(gpu) {
        let task = Problem { rotation, scheme, dtype };
        let config =
            rung.gpu.map(|gpu| Config::new(task, rung.kernel, Card::of(gpu))).transpose()?;
        backends.push(config.map_or(rung, |config| Backend { kernel: config.kernel, ..rung }));
    }
    backends.dedup_by_key(|backend| backend.name());
    for (index, backend) in backends.iter().enumerate() {
        let mut engine = Engine::new(*backend)?;
        let Some(scheme) = scheme else {
            engine.rotate(rotation, rows)?;
            record(&backend.name(), engine.time_rotate(rotation, rows)?);
            continue;
        };
        engine.encode(rotation, scheme, rows)?;
        let mut time = |fusion| engine.time_quantize(rotation, scheme, rows, fusion);
        record(&backend.name(), time(Fusion::Fused)?);
        if gpu.is_some() && index + 1 == backends.len() {
            record("unfused", time(Fusion::Unfused)?);
        }
    }
    Ok(())
}
