//! `ctdi`: the dose indices of a scan's settings.

use std::path::PathBuf;
use std::time::Instant;

use common::cli::JobFlags;
use common::output::OutputFile;
use common::report::significant;
use common::table::TextFlags;
use common::{InFile, Result};

use super::{DeviceFlags, Inputs, Overrides, work};
use crate::ctdi::{DIAMETERS, collimation, measure};

/// The flags of `ctdi`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The scene, in TOML, with a scan and its mAs. The CTDI phantoms replace its patient
    scene: PathBuf,
    /// The table of results, as CSV
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let inputs = args.overrides.apply(Inputs::of_scene(&args.scene, &args.text)?);
    let scene = &inputs.loaded.scene;
    let device = &device.for_work(work(scene, 2.0 * scene.photons as f64, 0.0), &args.job);
    let mut job = inputs.begin(start, &args.output, &args.job, device)?;
    let file = OutputFile::create(&args.output)?;
    let (mut csv, mut times) = (String::from("phantom_cm,quantity,value,error,unit\n"), Vec::new());
    for diameter in DIAMETERS {
        let (ctdi, time) =
            job.or_on_cpu(|backend| measure(scene, diameter, backend)).in_file(&args.scene)?;
        times.push(time);
        for (quantity, estimate, unit) in [
            ("CTDI100_centre", ctdi.centre, "mGy"),
            ("CTDI100_periphery", ctdi.periphery, "mGy"),
            ("CTDIw", ctdi.weighted, "mGy"),
            ("CTDIvol", ctdi.volume, "mGy"),
            ("DLP", ctdi.length_product, "mGy cm"),
        ] {
            let (value, error) = (significant(estimate.value, 4), significant(estimate.error, 2));
            csv += &format!("{diameter},{quantity},{value},{error},{unit}\n");
        }
    }
    file.finish(csv.as_bytes())?;
    job.log.set("photons", scene.photons);
    job.log.measure("collimation_cm", collimation(scene));
    job.log_compute_time(times.into_iter().sum());
    job.log_total_time();
    job.finish(|_| ())
}
