//! `sweep`: a series of exposures, with a table and a plot.

use std::path::PathBuf;
use std::time::Instant;

use bytemuck::cast_slice;
use common::cli::JobFlags;
use common::output::OutputFolder;
use common::report::{self, Table, significant};
use common::table::TextFlags;
use common::{InFile, Result};

use super::series::Series;
use super::{DeviceFlags, Inputs, Overrides, work};
use crate::files::outputs::start_array;
use crate::files::plot::{self, Panel};
use crate::scene::Dose;
use crate::sweep::{Exposure, Parameter, check_lesion, expose};

const FILES: [&str; 4] = ["total.npy", "primary.npy", "sweep.csv", "sweep.svg"];

/// The flags of `sweep`.
#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("series").required(true))]
pub struct Args {
    /// The scene, in TOML
    scene: PathBuf,
    /// The folder of results
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The name of the solids whose contrast-to-noise ratio is wanted, such as haemorrhage
    #[arg(long, value_name = "NAME")]
    lesion: Option<String>,
    #[command(flatten)]
    series: Series,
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
    let (parameter, values) = args.series.parameter().expect("the parser requires a series");
    let inputs = args.overrides.apply(Inputs::of_scene(&args.scene, &args.text)?);
    let loaded = &inputs.loaded;
    let (scenes, shape) = (args.series.scenes(&loaded.scene)?, args.series.shape(&loaded.scene));
    let lesion = args.lesion.as_deref();
    lesion.map_or(Ok(()), |name| check_lesion(&loaded.scene, name)).in_file(&args.scene)?;
    let photons = scenes.len() as f64 * loaded.scene.photons as f64;
    let device =
        &device.for_work(work(&loaded.scene, photons, args.series.rays(&loaded.scene)), &args.job);
    let mut job = inputs.begin(start, &args.output, &args.job, device)?;
    let folder = OutputFolder::create(&args.output, &FILES)?;
    if loaded.scene.dose == Dose::Voxel {
        report::warn("a sweep writes no map of dose; `scan` adds up that of many views");
    }

    let mut totals = start_array(&folder, FILES[0], &shape)?;
    let mut primaries = start_array(&folder, FILES[1], &shape)?;

    let (progress, mut exposures) = (report::progress_in_steps(scenes.len()), Vec::new());
    for (mut scene, step) in scenes.into_iter().zip(0..) {
        // Images for training must not share their noise.
        scene.seed = scene.seed.wrapping_add(step);
        let mut exposure =
            job.or_on_cpu(|backend| expose(&scene, lesion, args.series.samples, backend))?;
        totals.write(cast_slice(&std::mem::take(&mut exposure.total)))?;
        primaries.write(cast_slice(&std::mem::take(&mut exposure.primary)))?;
        exposures.push(exposure);
        progress.inc(1);
    }
    drop(progress);
    let (table, csv) = tables(parameter, values, &exposures);
    totals.commit()?;
    primaries.commit()?;
    folder.write(FILES[2], csv)?;
    folder.write(FILES[3], plot::svg(&panels(parameter, values, &exposures)))?;
    folder.commit()?;

    job.log.set("exposures", exposures.len());
    job.log.set("photons", loaded.scene.photons);
    job.log.set("seed", loaded.scene.seed);
    job.log_compute_time(exposures.iter().map(|exposure| exposure.time).sum());
    job.log_total_time();
    job.finish(|_| ())?;
    report::print(table)
}

/// The figures for the terminal, and as CSV.
fn tables(parameter: Parameter, values: &[f64], exposures: &[Exposure]) -> (Table<8>, String) {
    let headings = [
        if parameter == Parameter::Kvp { "kvp" } else { "angle" },
        "dose_mgy",
        "dose_error_mgy",
        "shadow_pixels",
        "contrast",
        "scatter_to_primary",
        "cnr",
        "cnr_at_1_mgy",
    ];
    let (mut table, mut csv) = (Table::new(headings), headings.join(",") + "\n");
    for (value, exposure) in values.iter().zip(exposures) {
        let cell = |figure: Option<f64>, digits: usize| {
            let known = figure.filter(|figure| figure.is_finite());
            known.map_or(String::new(), |figure| format!("{:?}", significant(figure, digits)))
        };
        let lesion = exposure.lesion;
        let cells = [
            value.to_string(),
            cell(Some(exposure.dose.value), 5),
            cell(Some(exposure.dose.error), 2),
            lesion.map_or(String::new(), |lesion| lesion.pixels.to_string()),
            cell(lesion.map(|lesion| lesion.contrast), 4),
            cell(lesion.map(|lesion| lesion.scatter_to_primary), 4),
            cell(lesion.map(|lesion| lesion.contrast_to_noise), 4),
            cell(exposure.contrast_to_noise_at_1_mgy(), 4),
        ];
        table.row(cells.each_ref().map(|cell| cell as _));
        csv += &(cells.join(",") + "\n");
    }
    (table, csv)
}

fn panels(parameter: Parameter, values: &[f64], exposures: &[Exposure]) -> Vec<Panel> {
    const DOSE: &str = "mean dose (mGy)";
    let title = if parameter == Parameter::Kvp { "tube voltage (kVp)" } else { "view (degrees)" };
    let panel = |titles, point: fn(f64, &Exposure) -> Option<_>| {
        let points = values.iter().zip(exposures).map(|(&value, exposure)| point(value, exposure));
        points.collect::<Option<_>>().map(|points| Panel { titles, points })
    };
    let against_dose = panel([DOSE, "CNR for the same photons"], |value, exposure| {
        Some(([exposure.dose.value, exposure.lesion?.contrast_to_noise], Some(value)))
    });
    let at_one_dose = panel([title, "CNR at 1 mGy"], |value, exposure| {
        Some(([value, exposure.contrast_to_noise_at_1_mgy()?], None))
    });
    let dose =
        || panel([title, DOSE], |value, exposure| Some(([value, exposure.dose.value], None)));
    against_dose.or_else(dose).into_iter().chain(at_one_dose).collect()
}
