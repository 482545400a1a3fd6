//! The command line: the only part of the crate that prints.

mod bench;
mod ctdi;
mod demo;
mod generate;
mod merge;
mod series;
mod simulate;
mod sweep;
mod trace;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Parser;
use common::bench::BenchFlags;
use common::cli::JobFlags;
use common::parse::{count, positive_count};
use common::program::Program;
use common::table::{Reading, TextFlags};
use common::work::Work;
use common::{Result, report};

use crate::files::{self, Loaded};
use crate::gpu::Kernel;
use crate::scene::{Physics, Scene};

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Simulates X-ray images and doses by Monte Carlo. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// Count photons behind the course's layers, with absorption only
    Run(simulate::RunArgs),
    /// Simulate a TOML scene with full physics: images, doses and their errors
    Scene(simulate::SceneArgs),
    /// Simulate all the views of a scene's scan, and add up their doses
    Scan(simulate::ScanArgs),
    /// Find CTDIvol and the dose-length product of a scan's settings
    Ctdi(ctdi::Args),
    /// Ray-trace a scene's primary image, without noise or scatter
    Trace(trace::Args),
    /// Simulate a scene at several voltages or angles, and plot how well a lesion shows
    Sweep(sweep::Args),
    /// Add up the shards of a run, and write what the whole run would have
    Merge(merge::Args),
    /// Write the sample inputs, a CT volume among them
    Gen(generate::Args),
    /// Check and time the kernels and the CPU path
    Bench(BenchFlags),
}

impl Program for Command {
    type Kernel = Kernel;

    fn demo(device: &DeviceFlags) -> Result<()> {
        demo::execute(device)
    }

    fn execute(&self, device: &DeviceFlags) -> Result<()> {
        match self {
            Self::Run(args) => simulate::run(args, device),
            Self::Scene(args) => simulate::scene(args, device),
            Self::Scan(args) => simulate::scan(args, device),
            Self::Ctdi(args) => ctdi::execute(args, device),
            Self::Trace(args) => trace::execute(args, device),
            Self::Sweep(args) => sweep::execute(args, device),
            Self::Merge(args) => merge::execute(args),
            Self::Gen(args) => generate::execute(args),
            Self::Bench(flags) => bench::execute(flags, device),
        }
    }
}

/// The flags that override an input file.
#[derive(clap::Args, Debug)]
struct Overrides {
    /// How many photons to follow, such as 5e9 [default: the file's]
    #[arg(long, value_name = "N", value_parser = positive_count::<u64>)]
    photons: Option<u64>,
    /// The seed of the random numbers [default: the file's, or 0]
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    seed: Option<u64>,
}

impl Overrides {
    fn apply(&self, mut inputs: Inputs) -> Inputs {
        let scene = &mut inputs.loaded.scene;
        scene.photons = self.photons.unwrap_or(scene.photons);
        scene.seed = self.seed.unwrap_or(scene.seed);
        inputs
    }
}

/// The size of a job that follows so many `photons` and traces so many `rays` through `scene`.
fn work(scene: &Scene, photons: f64, rays: f64) -> Work {
    // One core's times.
    let photon_ns = if scene.physics == Physics::Absorption { 14.0 } else { 1000.0 };
    let ray_ns = if scene.volume.is_some() || scene.voxelise.is_some() { 2500.0 } else { 400.0 };
    Work::parallel(photons * photon_ns + rays * ray_ns, 0.0)
}

fn as_paths(paths: &[PathBuf]) -> Vec<&Path> {
    paths.iter().map(PathBuf::as_path).collect()
}

/// The input files of a job, once they are read.
struct Inputs {
    loaded: Loaded,
    reading: Reading,
}

impl Inputs {
    /// Runs `read`, and shows what it had to say.
    fn read(flags: &TextFlags, read: impl FnOnce(&mut Reading) -> Result<Loaded>) -> Result<Self> {
        let mut reading = Reading::new(flags);
        let loaded = read(&mut reading)?;
        reading.finish()?;
        loaded.warnings.iter().for_each(report::warn);
        Ok(Self { loaded, reading })
    }

    /// The same for a scene.
    fn of_scene(path: &Path, flags: &TextFlags) -> Result<Self> {
        Self::read(flags, |reading| files::scene::read_with(path, reading))
    }

    /// Starts the job that writes `folder`.
    fn begin(
        &self,
        start: Instant,
        folder: &Path,
        flags: &JobFlags,
        device: &DeviceFlags,
    ) -> Result<Job> {
        let mut job = Job::begin(start, &as_paths(&self.loaded.files), &[folder], flags, device)?;
        self.reading.log_columns(&mut job.log);
        Ok(job)
    }
}
