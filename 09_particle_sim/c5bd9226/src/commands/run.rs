//! `run`: the course's job.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::Result;
use common::cli::{JobFlags, value_name};
use common::input::file_len;
use common::report::warn;
use common::table::{Reading, TextFlags};
use common::work::Work;

use super::outputs::{OutputFlags, Outputs};
use super::{DeviceFlags, Job};
use crate::engine::Summary;
use crate::fields::Field;
use crate::files::field::{self, FieldFile, Nature};
use crate::files::params::{Choices, Substeps};
use crate::files::{geometry, particles};
use crate::resolution::{Resolution, choose_substeps};
use crate::settings::{Outside, Precision};
use crate::{Real, Settings, Simulation};

/// The flags of `run`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// A table of `x y z vx vy vz q m` in SI units: text, CSV or .npy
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
            Some(path) => field::read_with(path, nature, reading),
            None => Ok(FieldFile::default()),
        };
        let magnetic = read_field(field, Nature::Magnetic)?;
        let electric = read_field(efield, Nature::Electric)?;
        let surfaces = geometry
            .as_deref()
            .map_or(Ok(Vec::new()), |path| geometry::read_with(path, reading))?;

        let grids = magnetic.grid_paths.iter().chain(&electric.grid_paths);
        let others = [field, efield, params, geometry].into_iter().flatten();
        let inputs: Vec<_> = grids.chain(others).chain([particles]).map(PathBuf::as_path).collect();
        let size = work(particles, &settings, [&magnetic.field, &electric.field], surfaces.len());
        let device = &device.for_work(size.unwrap_or(Work::UNKNOWN), &self.job);
        let load = || particles::read_with(particles, settings.relativistic, reading);
        let (mut job, particles) =
            Job::begin_while(start, [&inputs, &self.outputs.paths()], &self.job, device, load)?;
        reading.finish()?;
        reading.log_columns(&mut job.log);
        let (magnetic, electric) = (magnetic.field, electric.field);
        let simulation = Simulation { particles, magnetic, electric, surfaces, settings };
        simulation.check()?;
        Ok(Begun { job, simulation, substeps: choices.substeps })
    }
}

/// The size of a job, if its `particles` are in a regular file.
fn work(
    particles: &Path,
    settings: &Settings,
    fields: [&Field; 2],
    surfaces: usize,
) -> Option<Work> {
    /// A particle takes about so much of a file.
    const ROW_BYTES: f64 = 100.0;
    // One core's times for a push, and for each grid, element and surface in it.
    let parts_ns = |field: &Field| 16 * field.grids.len() + 6 * field.elements.len();
    let push_ns = 0.5 + (parts_ns(fields[0]) + parts_ns(fields[1]) + surfaces) as f64;
    let count = (file_len(particles).ok()? as f64 / ROW_BYTES).ceil();
    Some(Work::parallel(
        count * settings.pushes() as f64 * push_ns,
        count * 12.0 * settings.records() as f64,
    ))
}

/// A job whose inputs are read.
struct Begun {
    job: Job,
    simulation: Simulation,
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
    let Begun { mut job, mut simulation, substeps } = begun;
    if substeps == Some(Substeps::Auto) {
        simulation.settings.substeps =
            job.or_on_cpu(|backend| choose_substeps(&simulation, backend))?;
    }
    let (settings, resolution) = (&simulation.settings, Resolution::at_start(&simulation));
    resolution.warnings(settings).iter().for_each(warn);

    let (bytes, summary) = job.or_on_cpu(|backend| {
        let outputs = Outputs::<S>::create(flags, &simulation)?;
        Ok((outputs.trajectory_bytes(), outputs.fill(&simulation, backend)?))
    })?;
    resolution.late_warning(summary.worst_turn, settings).iter().for_each(warn);
    // In a beam line, the space between its parts is meant to be empty.
    let is_one_map =
        simulation.magnetic.elements.is_empty() && simulation.magnetic.grids.len() <= 1;
    if summary.outside > 0 && settings.outside == Outside::Zero && is_one_map {
        warn(format_args!(
            "{} of the particles went outside the grid, where it gives no field; --outside stop \
             would stop them at its edge",
            summary.outside
        ));
    }
    log(&mut job, &simulation, &summary, bytes);
    job.finish(|_| ())
}

fn log(job: &mut Job, simulation: &Simulation, summary: &Summary, trajectory_bytes: u64) {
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
    let has_grids = simulation.grid_count() > 0;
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
