//! `run`: filtering an image.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::value_parser;
use common::cli::{JobFlags, present};
use common::output::OutputFile;
use common::parse::positive;
use common::report::Log;
use common::work::Work;
use common::{InFile, Result, ensure, invalid};

use super::flags::{RecipeFlags, Request};
use super::subject::Subject;
use super::{DeviceFlags, Job, folder, log_layout, megapixels_per_second};
use crate::compare::{Deviation, FloatDeviation};
use crate::engine::{Backend, Engine};
use crate::files::{self, Document, FileKind, Format};
use crate::{View, video};

/// The arguments of `run`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// An image (raw, PNG, JPEG, TIFF, WebP, BMP, PNM, PFM or .npy), or a folder of them
    pub(super) input: PathBuf,
    /// Where to write: a file, of the kind that its extension names, or a folder for a folder
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: PathBuf,
    /// The kind of file to write [default: by OUT's extension; in a folder, by each input's]
    #[arg(long, value_enum)]
    pub(super) format: Option<FileKind>,
    /// The quality of JPEG output
    #[arg(long, default_value_t = Format::DEFAULT_QUALITY, value_parser = value_parser!(u8).range(1..=100))]
    pub(super) quality: u8,
    /// Take the weights from this image instead, as from a depth map's photograph; for a folder, one image or a folder of the same names
    #[arg(long, value_name = "IMAGE")]
    pub(super) guide: Option<PathBuf>,
    /// With --adaptive, also write each pixel's radius as a grey raw or PNG image
    #[arg(long, value_name = "FILE")]
    radius_map: Option<PathBuf>,
    /// An image to log the error and PSNR against: OpenCV's output, or the one without noise
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// OpenCV's time for this job on this machine, to log the speed-up over
    #[arg(long, value_name = "MS", value_parser = positive)]
    baseline_ms: Option<f64>,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    filter: RecipeFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let request = args.filter.resolve()?;
    let inputs = present([Some(&args.input), args.guide.as_ref(), args.reference.as_ref()]);
    let inputs: Vec<_> = inputs.into_iter().chain(args.filter.params()).collect();
    let outputs = present([Some(&args.output), args.radius_map.as_ref()]);
    // A comparison with another program's time is about the GPU.
    let size = work(&args.input, &request).filter(|_| args.baseline_ms.is_none());
    let device = &device.for_work(size.unwrap_or(Work::UNKNOWN), &args.job);
    if !args.input.is_dir() {
        let load = || Loaded::read(args, &request);
        let (job, loaded) = Job::begin_while(start, [&inputs, &outputs], &args.job, device, load)?;
        return filter_file(args, &request, job, loaded);
    }
    ensure!(
        args.radius_map.is_none() && args.reference.is_none() && args.baseline_ms.is_none(),
        "--radius-map, --reference and --baseline-ms are for one image, not a folder"
    );
    folder::filter_all(args, &request, || Job::begin(start, &inputs, &outputs, &args.job, device))
}

/// The size of the job on an image or a folder of them.
fn work(input: &Path, request: &Request) -> Option<Work> {
    /// One core's time for a neighbour of a pixel.
    const TAP_NS: f64 = 1.0;
    let pixels: usize = match input.read_dir() {
        Ok(entries) => {
            entries.flatten().filter_map(|entry| files::pixel_count(&entry.path())).sum()
        }
        Err(_) => files::pixel_count(input)?,
    };
    let taps = pixels as f64 * (request.passes * request.settings.radius.taps()) as f64;
    Some(Work::parallel(taps * TAP_NS, 6.0 * pixels as f64))
}

/// The inputs of a job on one image, and the kinds of its outputs.
struct Loaded {
    subject: Subject,
    reference: Option<Document>,
    kind: FileKind,
    map_kind: Option<FileKind>,
}

impl Loaded {
    fn read(args: &Args, request: &Request) -> Result<Self> {
        let kind = args.format.map_or_else(|| FileKind::of_output(&args.output), Ok)?;
        let map_kind =
            args.radius_map.as_deref().map(|path| map_kind(path, request)).transpose()?;
        let subject =
            Subject::read(&args.input, args.guide.as_deref(), request, (&args.output, kind))?;
        let reference = args.reference.as_deref().map(Document::read).transpose()?;
        Ok(Self { subject, reference, kind, map_kind })
    }
}

fn filter_file(args: &Args, request: &Request, mut job: Job, loaded: Loaded) -> Result<()> {
    let Loaded { subject, reference, kind, map_kind } = loaded;
    let image = subject.document.image();
    let mut output = OutputFile::create(&args.output)?;
    let mut map_output = args.radius_map.as_deref().map(OutputFile::create).transpose()?;
    let (filtered, time) = job.or_on_cpu(|backend| {
        let mut engine = Engine::new(backend)?;
        Ok((engine.follow(&subject.recipe, image, subject.guide())?, engine.time()))
    })?;

    log_layout(&mut job.log, image.layout());
    request.log(&mut job.log);
    if let Some((reference, path)) = reference.zip(args.reference.as_deref()) {
        log_error(&mut job.log, filtered.image.view(), reference.image().view()).in_file(path)?;
    }
    if let Some(radii) = filtered.radii {
        let sum: u64 = radii.bytes().iter().map(|&radius| u64::from(radius)).sum();
        job.log.measure("mean_radius", sum as f64 / image.layout().pixels() as f64);
        if let Some((kind, output)) = map_kind.zip(map_output.as_mut()) {
            kind.write(&radii.into(), args.quality, output)?;
        }
    }
    kind.write(&subject.document.with_image(filtered.image), args.quality, &mut output)?;
    job.log_total_time();

    if args.job.log.is_some() || args.job.verify || args.baseline_ms.is_some() {
        log_repeated_times(&subject, args.baseline_ms, &mut job)?;
    } else {
        job.log_compute_time(time);
    }
    map_output.map_or(Ok(()), OutputFile::commit)?;
    output.commit()?;
    job.finish(|_| ())
}

fn log_error(log: &mut Log, image: View, reference: View) -> Result<()> {
    if image.layout().is_float() {
        let FloatDeviation { mean, max, .. } = FloatDeviation::between(image, reference)?;
        log.measure("mae", mean);
        log.measure("max_error", max);
        return Ok(());
    }
    let deviation = Deviation::between(image, reference)?;
    log.measure("mae", deviation.mean());
    log.set("max_error", deviation.max);
    match deviation.psnr() {
        f64::INFINITY => log.set("psnr_db", "inf"),
        psnr => log.measure("psnr_db", psnr),
    }
    Ok(())
}

fn map_kind(path: &Path, request: &Request) -> Result<FileKind> {
    ensure!(request.settings.adaptive, "--radius-map needs --adaptive");
    match FileKind::of_output(path)? {
        FileKind::Jpg => Err(invalid!("JPEG would change the radii; write a PNG")).in_file(path),
        lossless => Ok(lossless),
    }
}

/// Repeats the filtering, because the time of a single first launch says little.
fn log_repeated_times(subject: &Subject, baseline_ms: Option<f64>, job: &mut Job) -> Result<()> {
    let (backend, recipe, image) = (job.backend(), &subject.recipe, subject.document.image());
    let unverified = Backend { verify: false, ..backend };
    let time_on = |backend| {
        Result::<_>::Ok(Engine::new(backend)?.time_recipe(recipe, image, subject.guide())?.ms)
    };
    let kernel_ms = time_on(unverified)?;
    // A frame in flight has no guide, so with one only the kernel is timed.
    let with_copies_ms = match (backend.gpu, recipe.guide) {
        (None, _) => Some(kernel_ms),
        (_, None) => Some(video::time_lone_recipe(unverified, image, recipe)?.ms),
        _ => None,
    };
    if backend.verify && backend.gpu.is_some() {
        job.log_speedup(time_on(Backend::default())?, kernel_ms);
    }
    let pixels = image.layout().pixels();
    for (name, suffix, ms) in [
        ("kernel_time_ms", "", Some(kernel_ms)),
        ("time_with_copies_ms", "_with_copies", with_copies_ms),
    ] {
        let Some(ms) = ms else { continue };
        job.log.measure(name, ms);
        job.log.measure(&format!("mpixels_per_s{suffix}"), megapixels_per_second(pixels, ms));
        if let Some(baseline_ms) = baseline_ms {
            job.log.measure(&format!("speedup_vs_opencv{suffix}"), baseline_ms / ms);
        }
    }
    Ok(())
}
