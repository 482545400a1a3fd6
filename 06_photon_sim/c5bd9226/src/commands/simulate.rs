//! `run`, `scene` and `scan`: one simulation, or a shard of one.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::cli::JobFlags;
use common::output::OutputFile;
use common::report::{self, Log};
use common::table::TextFlags;
use common::timing::elapsed_ms;
use common::{Result, ensure};

use super::{DeviceFlags, Inputs, Job, Overrides, as_paths, work};
use crate::files;
use crate::files::outputs::Destination;
use crate::files::shard::{self, Shard};
use crate::results::{Legend, Orbit, Results};
use crate::scene::{Physics, Scene};
use crate::tally::{Class, Total};
use crate::{Model, engine};

/// The flags of `run`.
#[derive(clap::Args, Debug)]
pub struct RunArgs {
    /// The layers, spheres and boxes
    #[arg(long, value_name = "FILE")]
    geometry: PathBuf,
    /// The attenuation of each material, as CSV
    #[arg(long, value_name = "FILE")]
    materials: PathBuf,
    /// The source and the detector
    #[arg(long, value_name = "FILE")]
    source: PathBuf,
    /// The raw image; its .txt sidecar and a .png are written beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

/// The flags of `scene`.
#[derive(clap::Args, Debug)]
pub struct SceneArgs {
    /// The scene, in TOML
    scene: PathBuf,
    /// The folder of results
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

/// The flags of `scan`.
#[derive(clap::Args, Debug)]
pub struct ScanArgs {
    #[command(flatten)]
    scene: SceneArgs,
    /// Also write each view's image and the geometry, for the Reconstruction Toolkit
    #[arg(long, value_name = "KIND", value_enum, num_args = 0..=1, default_missing_value = "simulated")]
    projections: Option<Imaging>,
}

/// Where the projections of a scan come from.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Imaging {
    /// The photons, with their scatter and noise
    Simulated,
    /// Ray tracing, with neither
    Traced,
}

/// The rays along each side of a traced pixel.
const TRACED_SAMPLES: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Views {
    One,
    Scan(Option<Imaging>),
}

#[derive(clap::Args, Debug)]
struct Flags {
    #[command(flatten)]
    overrides: Overrides,
    /// Follow only part I of N of the photons, from 0, and write one file for `merge` as the output
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
}

/// Runs `run`.
pub fn run(args: &RunArgs, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let inputs = Inputs::read(&args.flags.text, |reading| {
        files::course::read_with(&args.geometry, &args.materials, &args.source, reading)
    })?;
    simulate(start, inputs, Views::One, &args.output, &args.flags, device)
}

/// Runs `scene`.
pub fn scene(args: &SceneArgs, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let inputs = Inputs::of_scene(&args.scene, &args.flags.text)?;
    if inputs.loaded.scene.scanner.scan.is_some() {
        report::warn(
            "this is only the first view of the scene's scan; the command `scan` takes all",
        );
    }
    simulate(start, inputs, Views::One, &args.output, &args.flags, device)
}

/// Runs `scan`.
pub fn scan(ScanArgs { scene: args, projections }: &ScanArgs, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    ensure!(
        args.flags.shard.is_none() || *projections != Some(Imaging::Traced),
        "a shard holds no traced projections; trace them in a run of their own, with few photons"
    );
    let inputs = Inputs::of_scene(&args.scene, &args.flags.text)?;
    simulate(start, inputs, Views::Scan(*projections), &args.output, &args.flags, device)
}

fn compile(scene: &Scene, views: Views) -> Result<(Legend, Model)> {
    let model = if views == Views::One { Model::new(scene)? } else { Model::of_scan(scene)? };
    let mut legend = Legend::new(&model)?;
    if let (Views::Scan(Some(_)), Some(scan)) = (views, &scene.scanner.scan) {
        legend.additions.orbit = Some(Orbit::new(scene, scan)?);
    }
    Ok((legend, model))
}

enum Output {
    Whole(Destination),
    Shard(OutputFile),
}

fn simulate(
    start: Instant,
    inputs: Inputs,
    views: Views,
    path: &Path,
    flags: &Flags,
    device: &DeviceFlags,
) -> Result<()> {
    let Inputs { loaded, reading } = flags.overrides.apply(inputs);
    let scatters = loaded.scene.physics != Physics::Absorption;
    let paths =
        flags.shard.map_or_else(|| Destination::paths(path, scatters), |_| vec![path.into()]);
    let files = [&as_paths(&loaded.files)[..], &as_paths(&paths)];
    let own =
        flags.shard.map_or(0..loaded.scene.photons, |shard| shard.range(loaded.scene.photons));
    let (traces, keeps) = (
        views == Views::Scan(Some(Imaging::Traced)),
        views == Views::Scan(Some(Imaging::Simulated)),
    );
    let traced = loaded.scene.scanner.scan.as_ref().filter(|_| traces).map_or(0, |scan| scan.views);
    let rays = traced as f64
        * loaded
            .scene
            .detector
            .pixels
            .map(|count| count as f64 * f64::from(TRACED_SAMPLES))
            .iter()
            .product::<f64>();
    let device =
        &device.for_work(work(&loaded.scene, (own.end - own.start) as f64, rays), &flags.job);
    let (mut job, (legend, mut model)) =
        Job::begin_while(start, files, &flags.job, device, || compile(&loaded.scene, views))?;
    reading.log_columns(&mut job.log);
    let (output, photons) = match flags.shard {
        None => (Output::Whole(Destination::create(path, &legend)?), 0..legend.photons),
        Some(shard) => (Output::Shard(OutputFile::create(path)?), shard.range(legend.photons)),
    };

    let count = photons.end - photons.start;
    let progress = report::progress_in_steps(count as usize);
    let (tallies, projections, time) = job.or_on_cpu(|backend| {
        engine::simulate_views(&model, photons.clone(), keeps, backend, |done| progress.inc(done))
    })?;
    drop(progress);
    let results = Results { legend, tallies };
    match output {
        Output::Whole(destination) => {
            if let Some(mut file) = destination.projections(&results.legend)? {
                file.add_simulated(&projections)?;
                if traces {
                    job.or_on_cpu(|backend| {
                        engine::trace_scan(&mut model, TRACED_SAMPLES, backend, |image| {
                            file.add(image)
                        })
                    })?;
                }
                file.commit()?;
            }
            destination.finish(&results)?;
        }
        Output::Shard(file) => {
            shard::write_scan(file, &results, &projections, model.fingerprint())?
        }
    }

    summarise(&results, &mut job.log);
    job.log_compute_time(time);
    job.log.measure("photons_per_second", 1e3 * count as f64 / job.own_ms(time));
    job.log.measure("total_time_s", elapsed_ms(start) / 1e3);
    job.log_total_time();
    job.finish(|_| ())
}

/// Logs the totals of a run, and warns of any photon that was given up.
pub(super) fn summarise(results: &Results, log: &mut Log) {
    let Results { legend, tallies } = results;
    let photons = tallies.total(Total::Photons);
    log.set("photons", photons);
    log.set("seed", legend.seed);
    if !legend.layout.scatters {
        let detected: u64 = tallies.counts().iter().sum();
        log.set("detected_photons", detected);
        log.measure("detected_fraction", detected as f64 / photons as f64);
        return;
    }
    log.set("emitted_ev", tallies.total(Total::Emitted));
    log.set("deposited_ev", tallies.total(Total::Deposited));
    log.set("escaped_ev", tallies.total(Total::Escaped));
    let [scatter, primary] = [&Results::SCATTER[..], &[Class::Primary]]
        .map(|classes| results.whole_signal(classes).value);
    log.measure("scatter_to_primary", scatter / primary);
    if let Some(photons_per_mas) = legend.photons_per_mas {
        log.measure("photons_per_mas", photons_per_mas);
    }
    if let Some(total_mas) = legend.additions.total_mas {
        log.measure("total_mas", total_mas);
    }
    let abandoned = tallies.total(Total::Abandoned);
    if abandoned > 0 {
        report::warn(format_args!("{abandoned} photons were given up after a million events"));
    }
}
