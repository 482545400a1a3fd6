//! `bench`: checks, then times, each kernel and the CPU path on 1000 steps of 2^20 particles.

use common::Result;
use common::bench::{Bench, BenchFlags, Traffic};
use common::gpu::Gpu;

use super::DeviceFlags;
use crate::engine::{self, Delivery, Quantity, Sink};
use crate::fields::{Part, Pattern};
use crate::gpu::ceilings::multiply_adds_per_ms;
use crate::samples::Sample;
use crate::settings::Precision::{self, F32, F64};
use crate::state::State;
use crate::{Additions, Hit, Settings, Simulation, Vec3, vec3};

const PARTICLES: usize = 1 << 20;
const STEPS: u64 = 1000;
/// In Hz: a tenth of a period in the run, so that the ions move much as in a static field.
const FREQUENCY: f64 = 1e5;
/// The CPU path is checked against its plain form on so many particles.
const PLAIN_PARTICLES: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq)]
enum Scene {
    /// B = (0.1, 0.2, 1) T.
    Uniform,
    /// The same with an electric field, which takes the general push.
    Crossed,
    /// The grid of [`Sample::Cloud`].
    Grid,
    /// [`Self::Crossed`] with its electric field oscillating.
    OscillatingCrossed,
    /// [`Self::Grid`] with its field oscillating.
    OscillatingGrid,
    /// A relativistic run in the dipole of [`Sample::Belt`], with its aperture.
    Dipole,
}

/// A name, a scene, a precision and a record interval.
struct Case(&'static str, Scene, Precision, u64);

const CASES: [Case; 10] = [
    Case("uniform_f32", Scene::Uniform, F32, STEPS),
    Case("uniform_f64", Scene::Uniform, F64, STEPS),
    Case("grid_f32", Scene::Grid, F32, STEPS),
    Case("grid_f64", Scene::Grid, F64, STEPS),
    Case("crossed_f32", Scene::Crossed, F32, STEPS),
    Case("crossed_f32_rf", Scene::OscillatingCrossed, F32, STEPS),
    Case("grid_f32_rf", Scene::OscillatingGrid, F32, STEPS),
    Case("dipole_f32", Scene::Dipole, F32, STEPS),
    Case("uniform_f32_recorded", Scene::Uniform, F32, 10),
    Case("grid_f32_recorded", Scene::Grid, F32, 10),
];

impl Case {
    fn problem(&self, particles: usize) -> Result<(Simulation, Additions)> {
        let &Self(_, scene, precision, record_interval) = self;
        let sample = if scene == Scene::Dipole { Sample::Belt } else { Sample::Cloud };
        let mut simulation = sample.simulation(particles, 0)?;
        simulation.settings =
            Settings { num_steps: STEPS, record_interval, precision, ..simulation.settings };
        if matches!(scene, Scene::Uniform | Scene::Crossed | Scene::OscillatingCrossed) {
            simulation.magnetic = vec3(0.1, 0.2, 1.0).into();
        }
        let (electric, mut additions) = (vec3(1e5, -2e4, 1e3), Additions::default());
        let mut oscillate = |pattern, is_electric| {
            additions.parts.push(Part { pattern, is_electric, frequency: FREQUENCY, phase: 0.0 })
        };
        match scene {
            Scene::Crossed => simulation.electric = electric.into(),
            Scene::OscillatingCrossed => oscillate(Pattern::Uniform(electric), true),
            Scene::OscillatingGrid => {
                oscillate(Pattern::Grid(simulation.magnetic.grids.remove(0)), false)
            }
            _ => (),
        }
        Ok((simulation, additions))
    }

    /// The time of the six operations that a step in a uniform field needs at least.
    fn arithmetic_ms(&self, gpu: &Gpu) -> Result<f64> {
        let rate = match self.2 {
            F32 => multiply_adds_per_ms::<f32>(gpu)?,
            F64 => multiply_adds_per_ms::<f64>(gpu)?,
        };
        Ok(6.0 * PARTICLES as f64 * STEPS as f64 / rate)
    }
}

/// For runs that are only verified.
struct Discard;

impl Sink<f32> for Discard {
    fn records(&mut self, _: Quantity, _: usize, _: &[Vec3<f32>]) -> Result<()> {
        Ok(())
    }

    fn hits(&mut self, _: &[Hit]) -> Result<()> {
        Ok(())
    }
}

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, |case| case.0.into())?;
    let gpu = device.open_gpu()?;
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    for case in cases {
        bench.case(case.0, |bench| measure(bench, case, device, gpu.as_ref()))?;
    }
    bench.finish()
}

fn measure(bench: &mut Bench, case: &Case, device: &DeviceFlags, gpu: Option<&Gpu>) -> Result<()> {
    let ((simulation, additions), (few, _)) =
        (case.problem(PARTICLES)?, case.problem(PLAIN_PARTICLES)?);
    let state_bytes =
        PARTICLES * if case.2 == F32 { size_of::<State<f32>>() } else { size_of::<State<f64>>() };
    let record_bytes = PARTICLES * simulation.settings.records() * size_of::<Vec3<f32>>();
    let traffic = Traffic { read: state_bytes, written: state_bytes + record_bytes };
    let is_recorded = case.3 < STEPS;
    let arithmetic_ms = gpu.filter(|_| case.1 == Scene::Uniform).map(|gpu| case.arithmetic_ms(gpu));
    let arithmetic_ms = arithmetic_ms.transpose()?;

    for backend in device.ladder(gpu) {
        let checked = if backend.gpu.is_some() { &simulation } else { &few };
        engine::track_with(checked, &additions, backend, Delivery::default(), &mut Discard)?;
        let (kernel, timing) =
            (backend.name(), engine::time_with(&simulation, &additions, backend)?);
        match is_recorded && case.1 == Scene::Uniform {
            true => bench.record(case.0, &kernel, traffic, timing),
            false => bench.record_against(case.0, &kernel, traffic, timing, arithmetic_ms),
        }
    }
    Ok(())
}
