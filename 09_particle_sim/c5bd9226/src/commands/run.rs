//! `run`: the course's job.

use std::path::PathBuf;
use std::time::Instant;

use common::Result;
use common::cli::{JobFlags, present, value_name};
use common::report::warn;

use super::outputs::{OutputFlags, Outputs};
use super::{DeviceFlags, Job};
use crate::engine::Summary;
use crate::files::field::{self, FieldFile, Nature};
use crate::files::params::{Choices, Substeps};
use crate::files::{geometry, particles};
use crate::resolution::{Resolution, choose_substeps};
use crate::settings::{Outside, Precision};
use crate::{Real, Simulation};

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
    job: JobFlags,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    choices: Choices,
}

/// What the input files say.
struct Inputs {
    simulation: Simulation,
    chooses_substeps: bool,
    grid_paths: Vec<PathBuf>,
}

impl Args {
    fn read(&self, warnings: &mut Vec<String>) -> Result<Inputs> {
        let choices = match &self.params {
            Some(path) => self.choices.or_file(path, warnings)?,
            None => self.choices,
        };
        let settings = choices.settings()?;
        let mut read_field = |path: &Option<PathBuf>, nature| match path {
            Some(path) => field::read(path, nature, warnings),
            None => Ok(FieldFile::default()),
        };
        let magnetic = read_field(&self.field, Nature::Magnetic)?;
        let electric = read_field(&self.efield, Nature::Electric)?;
        let simulation = Simulation {
            surfaces: self.geometry.as_deref().map_or(Ok(Vec::new()), geometry::read)?,
            particles: particles::read(&self.particles, settings.relativistic, warnings)?,
            magnetic: magnetic.field,
            electric: electric.field,
            settings,
        };
        simulation.check()?;
        Ok(Inputs {
            simulation,
            chooses_substeps: choices.substeps == Some(Substeps::Auto),
            grid_paths: [magnetic.grid_paths, electric.grid_paths].concat(),
        })
    }
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let (start, mut warnings) = (Instant::now(), Vec::new());
    let inputs = args.read(&mut warnings);
    warnings.iter().for_each(warn);
    let inputs = inputs?;
    let Args { particles, field, efield, params, geometry, .. } = args;
    let mut paths = present([
        Some(particles),
        field.as_ref(),
        efield.as_ref(),
        params.as_ref(),
        geometry.as_ref(),
    ]);
    let grid_paths = inputs.grid_paths.clone();
    paths.extend(grid_paths.iter().map(PathBuf::as_path));
    let job = Job::begin(start, &paths, &args.outputs.paths(), &args.job, device)?;
    match args.outputs.dtype {
        Precision::F32 => track::<f32>(job, inputs, &args.outputs),
        Precision::F64 => track::<f64>(job, inputs, &args.outputs),
    }
}

fn track<S: Real>(mut job: Job, inputs: Inputs, flags: &OutputFlags) -> Result<()> {
    let mut simulation = inputs.simulation;
    let outputs = Outputs::<S>::create(flags, &simulation)?;
    if inputs.chooses_substeps {
        simulation.settings.substeps = choose_substeps(&simulation, job.backend())?;
    }
    let (settings, resolution) = (&simulation.settings, Resolution::at_start(&simulation));
    resolution.warnings(settings).iter().for_each(warn);

    let bytes = outputs.trajectory_bytes();
    let summary = outputs.fill(&simulation, job.backend())?;
    resolution.late_warning(summary.worst_turn, settings).iter().for_each(warn);
    if summary.outside > 0
        && settings.outside == Outside::Zero
        && simulation.magnetic.elements.is_empty()
    {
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
    let Simulation { particles, magnetic, electric, surfaces, settings } = simulation;
    let ms = if job.backend().gpu.is_some() { summary.time.gpu_ms } else { summary.time.cpu_ms };
    let log = &mut job.log;
    log.set("particles", particles.len());
    log.set("num_steps", settings.num_steps);
    log.set("substeps", settings.substeps);
    log.set("records", settings.records());
    log.set("pusher", value_name(&settings.pusher));
    log.set("relativistic", settings.relativistic);
    log.set("precision", value_name(&settings.precision));
    log.measure("max_omega_dt", summary.worst_turn.0);
    let has_grids = !(magnetic.grids.is_empty() && electric.grids.is_empty());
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
