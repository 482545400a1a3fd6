//! The demo: a gyroradius against theory, and the samples on each device.

use common::cli::{device_name, value_name};
use common::report::{self, Table, significant};
use common::{Error, Result};

use super::DeviceFlags;
use crate::engine::{Backend, Delivery, Recording};
use crate::samples::Sample;
use crate::{Particle, Settings, Simulation, vec3};

/// Each with the steps that it takes here.
const SAMPLES: [(Sample, u64); 4] = [
    (Sample::Helices, 2000),
    (Sample::Cloud, 1000),
    (Sample::Belt, 1000),
    (Sample::Beamline, 2000),
];

/// Runs the demo.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let backend = Backend { verify: true, ..device.backend(gpu.as_ref()) };
    report::print(format_args!("On {}\n{}\n", device_name(backend.gpu), gyroradius(backend)?))?;

    let particles = if gpu.is_some() { 1 << 16 } else { 1 << 13 };
    let mut table = Table::new([
        "sample",
        "particles",
        "steps",
        "hits",
        "ms",
        "steps a second",
        "checked against",
    ]);
    for (sample, num_steps) in SAMPLES {
        let mut simulation = sample.simulation(particles, 0)?;
        simulation.settings = Settings { num_steps, record_interval: 100, ..simulation.settings };
        let summary = Recording::<f32>::of(&simulation, backend, Delivery::default())?.summary;
        let (ms, judge) = match gpu {
            Some(_) => (summary.time.gpu_ms, format!("the CPU, {:.0} ms", summary.time.cpu_ms)),
            None => (summary.time.cpu_ms, "a plain loop".into()),
        };
        table.row([
            &value_name(&sample),
            &particles,
            &num_steps,
            &summary.hits,
            &significant(ms, 3),
            &format!("{:.1e}", summary.particle_steps as f64 / ms * 1e3),
            &format!("{judge}: equal"),
        ]);
    }
    report::print(table)
}

/// Follows the course's electron through ten turns, and compares its circle with m v / q B.
fn gyroradius(backend: Backend) -> Result<String> {
    let electron = Particle::from_row([0.0, 0.0, 0.0, 1e6, 0.0, 0.0, -1.6e-19, 9.1e-31]);
    let radius = electron.mass * electron.velocity.x / -electron.charge;
    let settings = Settings::new(1e-13, 3600, 10);
    let simulation = Simulation::new(vec![electron], vec3(0.0, 0.0, 1.0), settings);
    let recording: Recording = Recording::of(&simulation, backend, Delivery::default())?;
    let errors =
        recording.positions.iter().map(|&p| (p - vec3(0.0, radius, 0.0)).length() / radius - 1.0);
    let error = errors.fold(0.0, |worst, error| error.abs().max(worst));
    let text = format!(
        "An electron in 1 T keeps to its circle of {radius:.4e} m within {:.4}%.",
        100.0 * error
    );
    if error < 1e-3 { Ok(text) } else { Err(Error::Mismatch(text)) }
}
