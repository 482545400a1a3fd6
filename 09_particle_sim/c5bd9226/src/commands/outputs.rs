//! The files that `run` writes.

use std::path::{Path, PathBuf};

use clap::value_parser;
use common::Result;
use common::cli::present;
use common::output::OutputFile;
use common::report;
use indicatif::ProgressBar;

use crate::engine::{self, Backend, Delivery, Quantity, Sink, Summary};
use crate::files::hits::HitsFile;
use crate::files::scene;
use crate::files::trajectory::TrajectoryFile;
use crate::settings::Precision;
use crate::{Hit, Real, Simulation, Vec3};

/// The flags that name them.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Outputs", about = None, long_about = None)]
pub struct OutputFlags {
    /// The positions: NumPy if FILE ends in .npy, else the course's layout; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write the velocities, in the same way
    #[arg(long, value_name = "FILE")]
    velocities: Option<PathBuf>,
    /// The type of the numbers in .npy files
    #[arg(long, value_enum, default_value_t = Precision::F32)]
    pub dtype: Precision,
    /// Write the crossings of detectors and the stops, as CSV
    #[arg(long, value_name = "FILE")]
    hits: Option<PathBuf>,
    /// Write the times, charges and outlines that visualize.py draws with, as JSON
    #[arg(long, value_name = "FILE")]
    scene: Option<PathBuf>,
    /// The MiB of records to hold at a time; the files are the same with any
    #[arg(long, value_name = "MIB", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    memory: u32,
}

impl OutputFlags {
    pub fn paths(&self) -> Vec<&Path> {
        present([
            Some(&self.output),
            self.velocities.as_ref(),
            self.hits.as_ref(),
            self.scene.as_ref(),
        ])
    }
}

/// Those files while they are written, with records of `S`.
pub struct Outputs<S> {
    positions: TrajectoryFile<S>,
    velocities: Option<TrajectoryFile<S>>,
    hits: Option<HitsFile>,
    scene: Option<OutputFile>,
    memory: usize,
    progress: ProgressBar,
}

impl<S: Real> Outputs<S> {
    /// Opens them all, so that a bad path costs no work.
    pub fn create(flags: &OutputFlags, simulation: &Simulation) -> Result<Self> {
        let (particles, records) = (simulation.particles.len(), simulation.settings.records());
        let array = |path: &Path| TrajectoryFile::create(path, particles, records);
        let hits = flags.hits.as_deref().map(|path| HitsFile::create(path, &simulation.surfaces));
        Ok(Self {
            positions: array(&flags.output)?,
            velocities: flags.velocities.as_deref().map(array).transpose()?,
            hits: hits.transpose()?,
            scene: flags.scene.as_deref().map(OutputFile::create).transpose()?,
            memory: (flags.memory as usize) << 20,
            progress: ProgressBar::hidden(),
        })
    }

    /// The size of the file of positions.
    pub fn trajectory_bytes(&self) -> u64 {
        self.positions.bytes()
    }

    /// Runs `simulation` into the files, and gives them their names.
    pub fn fill(mut self, simulation: &Simulation, backend: Backend) -> Result<Summary> {
        let work = simulation.particles.len().saturating_mul(simulation.settings.pushes() as usize);
        self.progress = report::progress_in_steps(work);
        let delivery = Delivery {
            velocities: self.velocities.is_some(),
            memory: self.memory,
            can_seek: self.positions.can_seek() && self.velocities.iter().all(|v| v.can_seek()),
        };
        let summary = engine::track(simulation, backend, delivery, &mut self)?;
        self.scene.map_or(Ok(()), |file| file.finish(scene::to_json(simulation).as_bytes()))?;
        self.hits.map_or(Ok(()), HitsFile::commit)?;
        self.velocities.map_or(Ok(()), TrajectoryFile::commit)?;
        self.positions.commit().map(|()| summary)
    }
}

impl<S: Real> Sink<S> for Outputs<S> {
    fn records(&mut self, quantity: Quantity, first: usize, records: &[Vec3<S>]) -> Result<()> {
        let file = match quantity {
            Quantity::Position => Some(&mut self.positions),
            Quantity::Velocity => self.velocities.as_mut(),
        };
        file.map_or(Ok(()), |file| file.write(first, records))
    }

    fn hits(&mut self, hits: &[Hit]) -> Result<()> {
        self.hits.as_mut().map_or(Ok(()), |file| file.write(hits))
    }

    fn progress(&mut self, steps: u64) {
        self.progress.inc(steps);
    }
}
