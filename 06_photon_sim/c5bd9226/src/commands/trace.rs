//! `trace`: primary images without noise.

use std::path::PathBuf;
use std::time::Instant;

use bytemuck::cast_slice;
use common::cli::JobFlags;
use common::output::OutputFolder;
use common::table::TextFlags;
use common::{Result, report};

use super::series::Series;
use super::{DeviceFlags, Inputs, work};
use crate::files::outputs::start_array;
use crate::files::picture;
use crate::results::Legend;
use crate::sweep::Parameter;
use crate::{Model, engine};

const FILES: [&str; 3] = ["primary.npy", "attenuation.npy", "radiograph.png"];

/// The flags of `trace`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The scene, in TOML
    scene: PathBuf,
    /// The folder of results
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    series: Series,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let inputs = Inputs::of_scene(&args.scene, &args.text)?;
    let loaded = &inputs.loaded;
    let (scenes, shape) = (args.series.scenes(&loaded.scene)?, args.series.shape(&loaded.scene));
    let device =
        &device.for_work(work(&loaded.scene, 0.0, args.series.rays(&loaded.scene)), &args.job);
    let mut job = inputs.begin(start, &args.output, &args.job, device)?;
    let folder = OutputFolder::create(&args.output, &FILES)?;
    let mut primaries = start_array(&folder, FILES[0], &shape)?;
    let mut attenuations = start_array(&folder, FILES[1], &shape)?;

    let (progress, mut times) = (report::progress_in_steps(scenes.len()), Vec::new());
    // Views share a model, and each voltage has its own.
    let turns = matches!(args.series.parameter(), Some((Parameter::Angle, _)));
    for views in scenes.chunks(if turns { scenes.len() } else { 1 }) {
        let (mut model, legend) = (Model::new(&views[0])?, Legend::of_images(&views[0])?);
        let angles: Vec<_> = views.iter().map(|scene| scene.view.degrees).collect();
        let mut write = |image: &[f32]| {
            let primary = legend.in_signal_unit(image);
            let attenuation = legend.attenuation(&primary);
            if progress.position() == 0 {
                folder.write(FILES[2], picture::radiograph(&attenuation, legend.pixels)?)?;
            }
            progress.inc(1);
            primaries.write(cast_slice(&primary))?;
            attenuations.write(cast_slice(&attenuation))
        };
        // The card is full, if at all, before the first view.
        times.push(job.or_on_cpu(|backend| {
            engine::trace_views(&mut model, &angles, args.series.samples, backend, &mut write)
        })?);
    }
    drop(progress);
    primaries.commit()?;
    attenuations.commit()?;
    folder.commit()?;
    job.log.set("images", scenes.len());
    job.log_compute_time(times.into_iter().sum());
    job.log_total_time();
    job.finish(|_| ())
}
