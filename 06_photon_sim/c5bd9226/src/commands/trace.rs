//! `trace`: primary images without noise.

use std::path::PathBuf;
use std::time::Instant;

use bytemuck::cast_slice;
use common::cli::JobFlags;
use common::{Result, report};

use super::series::Series;
use super::{DeviceFlags, begin};
use crate::files::outputs::Folder;
use crate::files::{self, picture};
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
    job: JobFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let loaded = files::scene::read(&args.scene)?;
    let (scenes, shape) = (args.series.scenes(&loaded.scene)?, args.series.shape(&loaded.scene));
    let mut job = begin(start, &loaded, std::slice::from_ref(&args.output), &args.job, device)?;
    let folder = Folder::create(&args.output, &FILES)?;
    let mut primaries = folder.start_array(FILES[0], &shape)?;
    let mut attenuations = folder.start_array(FILES[1], &shape)?;

    let (progress, mut times) = (report::progress_in_steps(scenes.len()), Vec::new());
    let turns = matches!(args.series.parameter(), Some((Parameter::Angle, _)));
    let mut compiled: Option<(Model, Legend)> = None;
    for scene in &scenes {
        let (model, legend) = match &mut compiled {
            Some(earlier) if turns => earlier,
            slot => slot.insert((Model::new(scene)?, Legend::new(&Model::new(&scene.emptied())?)?)),
        };
        model.turn_to(scene.view.degrees)?;
        let (image, time) = engine::trace(model, args.series.samples, job.backend())?;
        let primary = legend.in_signal_unit(&image);
        let attenuation = legend.attenuation(&primary);
        primaries.write(cast_slice(&primary))?;
        attenuations.write(cast_slice(&attenuation))?;
        if times.is_empty() {
            folder.write(FILES[2], picture::radiograph(&attenuation, legend.pixels)?)?;
        }
        times.push(time);
        progress.inc(1);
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
