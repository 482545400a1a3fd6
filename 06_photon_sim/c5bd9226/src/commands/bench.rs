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
        bench.case(case, |bench| measure(bench, case, &backends))?;
    }
    bench.finish()
}

fn measure(bench: &mut Bench, case: &str, backends: &[Backend]) -> Result<()> {
    let (model, traces) = (model(case)?, case.starts_with("trace"));
    let read = model.volume().map_or(0, |volume| volume.voxels().bytes().len());
    let traffic = Traffic {
        read,
        written: if traces { 4 * model.layout.pixels } else { 8 * model.layout.words() },
    };
    let mut record = |backend: Backend, timing| {
        bench.record_against(case, &backend.name(), traffic, timing, None)
    };
    if traces {
        // There is one ray tracer, which is portable.
        let mut on_each_device =
            backends.chunk_by(|a, b| a.gpu.is_some() == b.gpu.is_some()).map(|same| same[0]);
        return on_each_device.try_for_each(|backend| {
            time_tracing(&model, backend).map(|timing| record(backend, timing))
        });
    }
    let expected = engine::simulate(&model, 0..CPU_PHOTONS, Backend::default(), |_| ())?.0;
    backends.iter().try_for_each(|&backend| {
        time_transport(&model, backend, &expected.words).map(|timing| record(backend, timing))
    })
}

/// Every run is first held to the `expected` tallies.
fn time_transport(model: &Model, backend: Backend, expected: &[u64]) -> Result<Timing> {
    let simulate =
        |photons| engine::simulate(model, 0..photons, Backend { verify: false, ..backend }, |_| ());
    engine::check_same(&simulate(CPU_PHOTONS)?.0.words, expected)?;
    let photons = if backend.gpu.is_some() { PHOTONS } else { CPU_PHOTONS };
    Ok(repeat(|| Ok(simulate(photons)?.1))?.scaled((PHOTONS / photons) as f64))
}

fn time_tracing(model: &Model, backend: Backend) -> Result<Timing> {
    engine::trace(model, TRACE_SAMPLES, backend)?;
    repeat(|| Ok(engine::trace(model, TRACE_SAMPLES, Backend { verify: false, ..backend })?.1))
}

fn repeat(work: impl Fn() -> Result<ComputeTime>) -> Result<Timing> {
    Timing::repeat_briefly(REPEATS, || work().map(|time| time.gpu_ms + time.cpu_ms))
}
