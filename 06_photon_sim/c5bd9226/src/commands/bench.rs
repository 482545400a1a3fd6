//! `bench`: checks, then times, each kernel and the CPU path.

use common::Result;
use common::bench::{Bench, BenchFlags, Traffic};
use common::timing::{ComputeTime, Timing};

use super::DeviceFlags;
use crate::engine::{self, Backend};
use crate::model::Majorants;
use crate::physics::Spectrum;
use crate::scene::{Dose, Head};
use crate::{Model, Scene, samples};

const PHOTONS: u64 = 1_000_000_000;
/// The CPU path is timed on so many, and scaled. The kernels must match it on them exactly.
const CPU_PHOTONS: u64 = 10_000_000;
const TRACE_SAMPLES: u32 = 2;
const REPEATS: usize = 5;

const CASES: [&str; 9] = [
    "head_60kev",
    "head_80kvp",
    "head_60kev_dose",
    "course",
    "head_60kev_steel",
    "head_60kev_steel_one_majorant",
    "solids_80kvp",
    "trace_voxels",
    "trace_solids",
];

fn model(case: &str) -> Result<Model> {
    let mut scene = match case {
        "course" => samples::course(),
        "solids_80kvp" | "trace_solids" => samples::head()?,
        _ => Scene { dose: Dose::None, ..samples::benchmark_head()? },
    };
    match case {
        "head_80kvp" | "trace_voxels" => scene.source.emission = Spectrum::tube(80.0)?.into(),
        "head_60kev_dose" => scene.dose = Dose::Voxel,
        _ if case.contains("steel") => {
            scene.parts.extend(Head { fragment: true, ..Head::default() }.parts()?.pop());
        }
        _ => {}
    }
    let cells = if case.ends_with("one_majorant") { 1 } else { Majorants::CELLS };
    Model::with_cells(&Scene { photons: PHOTONS, ..scene }, cells)
}

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, |case| case.to_string())?;
    let gpu = device.open_gpu()?;
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    let backends = device.ladder(gpu.as_ref());
    for case in cases {
        let model = model(case)?;
        let (timings, written) = if case.starts_with("trace") {
            (time_tracing(&model, &backends)?, 4 * model.layout.pixels)
        } else {
            (time_transport(&model, &backends)?, 8 * model.layout.words())
        };
        let read = model.volume().map_or(0, |volume| volume.voxels().bytes().len());
        for (backend, timing) in backends.iter().zip(timings) {
            bench.record_against(case, &backend.name(), Traffic { read, written }, timing, None);
        }
    }
    bench.finish()
}

/// The CPU path comes first, and gives the tallies that all kernels are held to.
fn time_transport(model: &Model, backends: &[Backend]) -> Result<Vec<Timing>> {
    let simulate = |photons, backend: Backend| engine::simulate(model, 0..photons, backend, |_| ());
    let (expected, _) = simulate(CPU_PHOTONS, backends[0])?;
    let time = |&backend: &Backend| {
        let (backend, mut photons) = (Backend { verify: false, ..backend }, CPU_PHOTONS);
        if backend.gpu.is_some() {
            engine::check_same(&simulate(CPU_PHOTONS, backend)?.0.words, &expected.words)?;
            photons = PHOTONS;
        }
        Ok(repeat(|| Ok(simulate(photons, backend)?.1))?.scaled((PHOTONS / photons) as f64))
    };
    backends.iter().map(time).collect()
}

/// There is one ray tracer, which is portable, so only the first two backends are timed.
fn time_tracing(model: &Model, backends: &[Backend]) -> Result<Vec<Timing>> {
    let time = |&backend: &Backend| {
        engine::trace(model, TRACE_SAMPLES, backend)?;
        repeat(|| Ok(engine::trace(model, TRACE_SAMPLES, Backend { verify: false, ..backend })?.1))
    };
    backends.iter().take(2).map(time).collect()
}

fn repeat(work: impl Fn() -> Result<ComputeTime>) -> Result<Timing> {
    Timing::repeat_briefly(REPEATS, || work().map(|time| time.gpu_ms + time.cpu_ms))
}
