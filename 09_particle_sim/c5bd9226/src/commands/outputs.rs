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
use crate::files::trajectory::TrajectoryFile;
use crate::files::{moments, scene};
use crate::moments::Moments;
use crate::resolution::radians_per_record;
use crate::settings::Precision;
use crate::{Additions, Hit, Real, Simulation, Vec3};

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
    /// Write the beam's transmission, energy, sizes and emittances at each surface, as CSV
    #[arg(long, value_name = "FILE", requires = "geometry")]
    moments: Option<PathBuf>,
    /// Plot those of the detectors, as SVG
    #[arg(long, value_name = "FILE", requires = "geometry")]
    moments_plot: Option<PathBuf>,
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
            self.moments.as_ref(),
            self.moments_plot.as_ref(),
        ])
    }
}

/// Those files while they are written, with records of `S`.
pub struct Outputs<'a, S> {
    simulation: &'a Simulation,
    positions: TrajectoryFile<S>,
    velocities: Option<TrajectoryFile<S>>,
    hits: Option<HitsFile>,
    scene: Option<OutputFile>,
    outcome: scene::Outcome,
    /// The table and the plot.
    moment_files: [Option<OutputFile>; 2],
    moments: Option<Moments<'a>>,
    /// The highest that the engine has told of, in m/s.
    speed: f64,
    memory: usize,
    progress: ProgressBar,
}

impl<'a, S: Real> Outputs<'a, S> {
    /// Opens them all, so that a bad path costs no work.
    pub fn create(
        flags: &OutputFlags,
        simulation: &'a Simulation,
        weights: &'a [f64],
    ) -> Result<Self> {
        let file = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::create).transpose();
        let (particles, records) = (simulation.particles.len(), simulation.settings.records());
        let array = |path: &Path| TrajectoryFile::create(path, particles, records);
        let hits = flags.hits.as_deref().map(|path| HitsFile::create(path, &simulation.surfaces));
        Ok(Self {
            positions: array(&flags.output)?,
            velocities: flags.velocities.as_deref().map(array).transpose()?,
            hits: hits.transpose()?,
            simulation,
            scene: file(&flags.scene)?,
            outcome: scene::Outcome::default(),
            moment_files: [file(&flags.moments)?, file(&flags.moments_plot)?],
            moments: flags
                .moments
                .as_ref()
                .or(flags.moments_plot.as_ref())
                .map(|_| Moments::new(simulation, weights)),
            speed: 0.0,
            memory: (flags.memory as usize) << 20,
            progress: ProgressBar::hidden(),
        })
    }

    /// The size of the file of positions.
    pub fn trajectory_bytes(&self) -> u64 {
        self.positions.bytes()
    }

    /// Runs the simulation into the files, and gives them their names. Also gives the highest speed
    /// that an electric field is known to have given a particle.
    pub fn fill(mut self, additions: &Additions, backend: Backend) -> Result<(Summary, f64)> {
        let simulation = self.simulation;
        let work = simulation.particles.len().saturating_mul(simulation.settings.pushes() as usize);
        self.progress = report::progress_in_steps(work);
        let delivery = Delivery {
            velocities: self.velocities.is_some(),
            memory: self.memory,
            can_seek: self.positions.can_seek() && self.velocities.iter().all(|v| v.can_seek()),
        };
        let summary = engine::track_with(simulation, additions, backend, delivery, &mut self)?;
        self.outcome.radians_per_record =
            radians_per_record(summary.worst_turn.0, &simulation.settings);
        if let Some(file) = self.scene {
            file.finish(scene::of_run(simulation, additions, &self.outcome).as_bytes())?;
        }
        let beams: Vec<_> = self.moments.iter().flat_map(Moments::beams).collect();
        for (file, format) in self.moment_files.into_iter().zip([moments::to_csv, moments::to_svg])
        {
            file.map_or(Ok(()), |file| {
                file.finish(format(&simulation.surfaces, &beams).as_bytes())
            })?;
        }
        self.hits.map_or(Ok(()), HitsFile::commit)?;
        self.velocities.map_or(Ok(()), TrajectoryFile::commit)?;
        self.positions.commit().map(|()| (summary, self.speed))
    }
}

impl<S: Real> Sink<S> for Outputs<'_, S> {
    fn records(&mut self, quantity: Quantity, first: usize, records: &[Vec3<S>]) -> Result<()> {
        let (row, particles) =
            (self.simulation.settings.records(), self.simulation.particles.len());
        for (end, place) in self.outcome.ends.iter_mut().zip([row - 1, row * particles - 1]) {
            let own = place.checked_sub(first).and_then(|index| records.get(index));
            *end =
                own.filter(|_| quantity == Quantity::Position).map_or(*end, |record| record.cast());
        }
        let file = match quantity {
            Quantity::Position => Some(&mut self.positions),
            Quantity::Velocity => self.velocities.as_mut(),
        };
        file.map_or(Ok(()), |file| file.write(first, records))
    }

    fn hits(&mut self, hits: &[Hit]) -> Result<()> {
        for hit in hits {
            self.outcome.hits = (self.outcome.hits.0 + 1, self.outcome.hits.1 + hit.time);
            self.moments.iter_mut().for_each(|moments| moments.add(hit));
        }
        self.hits.as_mut().map_or(Ok(()), |file| file.write(hits))
    }

    fn speed(&mut self, metres_per_second: f64) {
        self.speed = self.speed.max(metres_per_second);
    }

    fn progress(&mut self, steps: u64) {
        self.progress.inc(steps);
    }
}
