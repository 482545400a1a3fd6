//! `run`: the course's job.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::Result;
use common::cli::{JobFlags, value_name};
use common::report::{note, warn};
use common::table::{Reading, TextFlags};
use common::work::Work;

use super::outputs::{OutputFlags, Outputs};
use super::{DeviceFlags, Job};
use crate::engine::Summary;
use crate::fields::Field;
use crate::files::field::{self, Nature};
use crate::files::params::{Choices, Substeps};
use crate::files::particles::ParticleFile;
use crate::files::{geometry, particles};
use crate::particle::LIGHT_SPEED;
use crate::resolution::{Resolution, choose_substeps_with, forecast, skipping_note, speed_warning};
use crate::settings::{Outside, Precision};
use crate::survey::Coarseness;
use crate::{Additions, Real, Settings, Simulation};

/// The flags of `run`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// A table of `x y z vx vy vz q m` in SI units, or with a header of others: text, CSV or .npy
    #[arg(long, value_name = "FILE")]
    particles: PathBuf,
    /// The magnetic field: `Bx By Bz`, a grid, or analytic elements
    #[arg(long, value_name = "FILE", required_unless_present = "efield")]
    field: Option<PathBuf>,
    /// The electric field, in the same form
    #[arg(long, value_name = "FILE")]
    efield: Option<PathBuf>,
    /// `key = value` lines: dt, num_steps, record_interval and the other settings
    #[arg(long, value_name = "FILE", required_unless_present_all = ["dt", "num_steps"])]
    params: Option<PathBuf>,
    /// Detectors and apertures
    #[arg(long, value_name = "FILE")]
    geometry: Option<PathBuf>,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    choices: Choices,
}

impl Args {
    /// Reads the inputs, and begins the job.
    fn begin(&self, device: &DeviceFlags, reading: &mut Reading) -> Result<Begun> {
        let Self { particles, field, efield, params, geometry, .. } = self;
        let start = Instant::now();
        let choices = params
            .as_ref()
            .map_or(Ok(self.choices), |p| self.choices.or_file(p, &mut reading.warnings))?;
        let settings = choices.settings()?;
        let mut read_field = |path: &Option<PathBuf>, nature| match path {
            Some(path) => field::read_all(path, nature, reading),
            None => Ok(Default::default()),
        };
        let (magnetic, mut parts) = read_field(field, Nature::Magnetic)?;
        let (electric, more_parts) = read_field(efield, Nature::Electric)?;
        parts.extend(more_parts);
        let surfaces = geometry
            .as_deref()
            .map_or(Ok(Vec::new()), |path| geometry::read_with(path, reading))?;

        let grids = magnetic.grid_paths.iter().chain(&electric.grid_paths);
        let others = [field, efield, params, geometry].into_iter().flatten();
        let inputs: Vec<_> = grids.chain(others).chain([particles]).map(PathBuf::as_path).collect();
        let size = work(
            particles,
            &settings,
            [&magnetic.field, &electric.field],
            surfaces.len() + PART_NS * parts.len(),
        );
        let device = &device.for_work(size.unwrap_or(Work::UNKNOWN), &self.job);
        let load = || particles::read_all(particles, settings.relativistic, reading);
        let (mut job, ParticleFile { particles, start_times, weights }) =
            Job::begin_while(start, [&inputs, &self.outputs.paths()], &self.job, device, load)?;
        reading.finish()?;
        reading.log_columns(&mut job.log);
        let (magnetic, electric) = (magnetic.field, electric.field);
        let simulation = Simulation { particles, magnetic, electric, surfaces, settings };
        let additions = Additions { parts, start_times };
        additions.check(&simulation)?;
        Ok(Begun { job, simulation, additions, weights, substeps: choices.substeps })
    }
}

/// One core's time for a part that oscillates, where a surface takes 1 ns.
const PART_NS: usize = 12;

/// The size of a job, if its `particles` are in a regular file.
fn work(
    particles: &Path,
    settings: &Settings,
    fields: [&Field; 2],
    others_ns: usize,
) -> Option<Work> {
    // One core's times for a push, and for each grid, element and surface in it.
    let parts_ns = |field: &Field| 16 * field.grids.len() + 6 * field.elements.len();
    let push_ns = 0.5 + (parts_ns(fields[0]) + parts_ns(fields[1]) + others_ns) as f64;
    let count = particles::rough_count(particles).ok()?;
    Some(Work::parallel(
        count * settings.pushes() as f64 * push_ns,
        count * 12.0 * settings.records() as f64,
    ))
}

/// A job whose inputs are read.
struct Begun {
    job: Job,
    simulation: Simulation,
    additions: Additions,
    weights: Vec<f64>,
    substeps: Option<Substeps>,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let mut reading = Reading::new(&args.text);
    let begun = args.begin(device, &mut reading);
    // An unknown key may be the reason for an error.
    reading.warnings.iter().for_each(warn);
    match args.outputs.dtype {
        Precision::F32 => track::<f32>(begun?, &args.outputs),
        Precision::F64 => track::<f64>(begun?, &args.outputs),
    }
}

fn track<S: Real>(begun: Begun, flags: &OutputFlags) -> Result<()> {
    let Begun { mut job, mut simulation, additions, weights, substeps } = begun;
    if substeps == Some(Substeps::Auto) {
        simulation.settings.substeps =
            job.or_on_cpu(|backend| choose_substeps_with(&simulation, &additions, backend))?;
    }
    let (settings, start) = (&simulation.settings, Coarseness::at_start(&simulation, &additions));
    let (warnings, foreseen) = forecast(&simulation, &additions, start);
    warnings.iter().for_each(warn);

    let (bytes, (summary, speed)) = job.or_on_cpu(|backend| {
        let outputs = Outputs::<S>::create(flags, &simulation, &weights)?;
        Ok((outputs.trajectory_bytes(), outputs.fill(&additions, backend)?))
    })?;
    Resolution::from(start).late_warning(summary.worst_turn, settings).iter().for_each(warn);
    speed_warning(start.speed.0, foreseen.max(speed / LIGHT_SPEED), settings).iter().for_each(warn);
    skipping_note(summary.worst_turn.0, settings).iter().for_each(note);
    // In a beam line, the space between its parts is meant to be empty.
    let is_one_map = simulation.magnetic.elements.is_empty()
        && simulation.magnetic.grids.len() <= 1
        && additions.parts.is_empty();
    if summary.outside > 0 && settings.outside == Outside::Zero && is_one_map {
        warn(format_args!(
            "{} of the particles went outside the grid, where it gives no field; --outside stop \
             would stop them at its edge",
            summary.outside
        ));
    }
    log(&mut job, &simulation, additions.has_maps(), &summary, bytes);
    job.finish(|_| ())
}

fn log(
    job: &mut Job,
    simulation: &Simulation,
    has_maps: bool,
    summary: &Summary,
    trajectory_bytes: u64,
) {
    let Simulation { particles, surfaces, settings, .. } = simulation;
    let ms = job.own_ms(summary.time);
    let log = &mut job.log;
    log.set("particles", particles.len());
    log.set("num_steps", settings.num_steps);
    log.set("substeps", settings.substeps);
    log.set("records", settings.records());
    log.set("pusher", value_name(&settings.pusher));
    log.set("relativistic", settings.relativistic);
    log.set("precision", value_name(&settings.precision));
    log.measure("max_omega_dt", summary.worst_turn.0);
    let has_grids = simulation.grid_count() > 0 || has_maps;
    if has_grids {
        log.set("particles_outside_grid", summary.outside);
    }
    if has_grids || !surfaces.is_empty() {
        log.set("particles_stopped", summary.stopped);
        log.set("hits", summary.hits);
    }
    log.measure("simulation_time_s", ms / 1e3);
    log.measure("particle_steps_per_second", summary.particle_steps as f64 / (ms / 1e3));
    log.set("trajectory_bytes", trajectory_bytes);
    job.log_compute_time(summary.time);
    job.log_total_time();
}
