//! `run`: filtering an image.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::value_parser;
use common::cli::{JobFlags, present};
use common::output::OutputFile;
use common::parse::positive;
use common::work::Work;
use common::{InFile, Result, ensure, invalid};

use super::{DeviceFlags, Job, folder, log_layout, log_settings, megapixels_per_second, resolve};
use crate::compare::Deviation;
use crate::engine::{Backend, Engine};
use crate::files::params::FilterFlags;
use crate::files::{self, Format, Picture};
use crate::{Image, Settings, video};

/// The arguments of `run`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A raw, PNG or JPEG image, or a folder of them
    pub(super) input: PathBuf,
    /// Where to write: a file, of the kind that its extension names, or a folder for a folder
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: PathBuf,
    /// The kind of file to write [default: by OUT's extension; in a folder, by each input's]
    #[arg(long, value_enum)]
    pub(super) format: Option<Format>,
    /// The quality of JPEG output
    #[arg(long, default_value_t = Format::DEFAULT_QUALITY, value_parser = value_parser!(u8).range(1..=100))]
    pub(super) quality: u8,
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
    filter: FilterFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let settings = resolve(&args.filter)?;
    let inputs = present([Some(&args.input), args.filter.params.as_ref(), args.reference.as_ref()]);
    let outputs = present([Some(&args.output), args.radius_map.as_ref()]);
    // A comparison with another program's time is about the GPU.
    let size = work(&args.input, &settings).filter(|_| args.baseline_ms.is_none());
    let device = &device.for_work(size.unwrap_or(Work::UNKNOWN), &args.job);
    if !args.input.is_dir() {
        let load = || Loaded::read(args, &settings);
        let (job, loaded) = Job::begin_while(start, [&inputs, &outputs], &args.job, device, load)?;
        return filter_file(args, &settings, job, loaded);
    }
    ensure!(
        args.radius_map.is_none() && args.reference.is_none() && args.baseline_ms.is_none(),
        "--radius-map, --reference and --baseline-ms are for one image, not a folder"
    );
    folder::filter_all(args, &settings, || Job::begin(start, &inputs, &outputs, &args.job, device))
}

/// The size of the job on an image or a folder of them.
fn work(input: &Path, settings: &Settings) -> Option<Work> {
    /// One core's time for a neighbour of a pixel.
    const TAP_NS: f64 = 1.0;
    let pixels: usize = match input.read_dir() {
        Ok(entries) => {
            entries.flatten().filter_map(|entry| files::pixel_count(&entry.path())).sum()
        }
        Err(_) => files::pixel_count(input)?,
    };
    Some(Work::parallel((pixels * settings.radius.taps()) as f64 * TAP_NS, 6.0 * pixels as f64))
}

/// The inputs of a job on one image, and the formats of its outputs.
struct Loaded {
    picture: Picture,
    reference: Option<Picture>,
    format: Format,
    map_format: Option<Format>,
}

impl Loaded {
    fn read(args: &Args, settings: &Settings) -> Result<Self> {
        let format = args.format.map_or_else(|| Format::of_output(&args.output), Ok)?;
        let map_format =
            args.radius_map.as_deref().map(|path| map_format(path, settings)).transpose()?;
        let picture = files::read(&args.input)?;
        format.check_holds(picture.image.layout()).in_file(&args.output)?;
        let reference = args.reference.as_deref().map(files::read).transpose()?;
        Ok(Self { picture, reference, format, map_format })
    }
}

fn filter_file(args: &Args, settings: &Settings, mut job: Job, loaded: Loaded) -> Result<()> {
    let Loaded { picture: Picture { image, profile }, reference, format, map_format } = loaded;
    let mut output = OutputFile::create(&args.output)?;
    let mut map_output = args.radius_map.as_deref().map(OutputFile::create).transpose()?;
    let (filtered, time) = job.or_on_cpu(|backend| {
        let mut engine = Engine::new(backend)?;
        Ok((engine.filter(&image, settings)?, engine.time()))
    })?;

    log_layout(&mut job.log, image.layout());
    log_settings(&mut job.log, settings);
    if let Some((reference, path)) = reference.zip(args.reference.as_deref()) {
        let deviation =
            Deviation::between(filtered.image.view(), reference.image.view()).in_file(path)?;
        job.log.measure("mae", deviation.mean());
        job.log.set("max_error", deviation.max);
        match deviation.psnr() {
            f64::INFINITY => job.log.set("psnr_db", "inf"),
            psnr => job.log.measure("psnr_db", psnr),
        }
    }
    if let Some(radii) = filtered.radii {
        let sum: u64 = radii.bytes().iter().map(|&radius| u64::from(radius)).sum();
        job.log.measure("mean_radius", sum as f64 / image.layout().pixels() as f64);
        if let Some((format, output)) = map_format.zip(map_output.as_mut()) {
            format.write(&radii.into(), args.quality, output)?;
        }
    }
    format.write(&Picture { image: filtered.image, profile }, args.quality, &mut output)?;
    job.log_total_time();

    if args.job.log.is_some() || args.job.verify || args.baseline_ms.is_some() {
        log_repeated_times(&image, settings, args.baseline_ms, &mut job)?;
    } else {
        job.log_compute_time(time);
    }
    map_output.map_or(Ok(()), OutputFile::commit)?;
    output.commit()?;
    job.finish(|_| ())
}

fn map_format(path: &Path, settings: &Settings) -> Result<Format> {
    ensure!(settings.adaptive, "--radius-map needs --adaptive");
    match Format::of_output(path)? {
        Format::Jpg => Err(invalid!("JPEG would change the radii; write a PNG")).in_file(path),
        lossless => Ok(lossless),
    }
}

/// Repeats the filtering, because the time of a single first launch says little.
fn log_repeated_times(
    image: &Image,
    settings: &Settings,
    baseline_ms: Option<f64>,
    job: &mut Job,
) -> Result<()> {
    let backend = job.backend();
    let unverified = Backend { verify: false, ..backend };
    let kernel_ms = Engine::new(unverified)?.time_filter(image, settings)?.ms;
    let with_copies_ms = match backend.gpu {
        Some(_) => video::time_lone_frame(unverified, image, settings)?.ms,
        None => kernel_ms,
    };
    if backend.verify && backend.gpu.is_some() {
        job.log_speedup(
            Engine::new(Backend::default())?.time_filter(image, settings)?.ms,
            kernel_ms,
        );
    }
    let pixels = image.layout().pixels();
    for (name, suffix, ms) in
        [("kernel_time_ms", "", kernel_ms), ("time_with_copies_ms", "_with_copies", with_copies_ms)]
    {
        job.log.measure(name, ms);
        job.log.measure(&format!("mpixels_per_s{suffix}"), megapixels_per_second(pixels, ms));
        if let Some(baseline_ms) = baseline_ms {
            job.log.measure(&format!("speedup_vs_opencv{suffix}"), baseline_ms / ms);
        }
    }
    Ok(())
}
