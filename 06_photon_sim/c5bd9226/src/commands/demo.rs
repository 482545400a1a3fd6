//! The demo: the injured head from the front, as three pictures.

use std::path::Path;

use common::Result;
use common::cli::device_name;
use common::output::OutputFolder;
use common::report::{self, significant};
use image::imageops::fast_blur;
use image::{ImageBuffer, Luma};

use super::DeviceFlags;
use crate::engine;
use crate::files::picture::{self, Window};
use crate::results::{GRAY_PER_EV_G, Legend, Results};
use crate::{Model, Scene, samples};

const FOLDER: &str = "photon_sim_demo";
const FILES: [(&str, &str); 3] = [
    ("photons.png", "the photons as they were detected"),
    ("radiograph.png", "the traced primary plus their smoothed scatter: a crack and a splinter"),
    ("bleed.png", "its difference from a head without the haemorrhage"),
];
/// Each takes a second or two.
const CPU_PHOTONS: u64 = 10_000_000;
const GPU_PHOTONS: u64 = 4_000_000_000;
/// Scatter has no finer detail than this, in pixels.
const SCATTER_BLUR: f32 = 24.0;

/// Runs the command.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let folder = OutputFolder::create(Path::new(FOLDER), &FILES.map(|(name, _)| name))?;
    let gpu = device.open_gpu()?;
    let backend = device.backend(gpu.as_ref());
    let photons = if gpu.is_some() { GPU_PHOTONS } else { CPU_PHOTONS };
    let scene = Scene { photons, ..samples::head()? };
    let model = Model::new(&scene)?;
    let progress = report::progress_in_steps(photons as usize);
    let (tallies, time) = engine::simulate(&model, 0..photons, backend, |done| progress.inc(done))?;
    drop(progress);
    let results = Results { legend: Legend::new(&model)?, tallies };

    let (legend, scatter) = (&results.legend, smooth_scatter(&results));
    let expected = |scene: &Scene| -> Result<Vec<f32>> {
        let primary = engine::trace(&Model::new(scene)?, 2, backend)?.0;
        let total: Vec<_> = primary.iter().zip(&scatter).map(|(a, b)| a + b).collect();
        Ok(legend.attenuation(&total))
    };
    let (injured, healthy) = (expected(&scene)?, expected(&scene.without("haemorrhage"))?);
    let bleed: Vec<_> = injured.iter().zip(healthy).map(|(a, b)| a - b).collect();
    let detected = legend.attenuation(&results.image(&Results::TOTAL).0);
    folder.write(FILES[0].0, picture::radiograph(&detected, legend.pixels)?)?;
    folder.write(FILES[1].0, picture::radiograph(&injured, legend.pixels)?)?;
    folder.write(FILES[2].0, picture::png(&bleed, legend.pixels, Window::around(&bleed), 1)?)?;
    folder.commit()?;

    let ms = significant(time.gpu_ms + time.cpu_ms, 3);
    let device = device_name(gpu.as_ref());
    report::print(format_args!("{photons:e} photons through a head in {ms} ms on {device}"))?;
    print_doses(&results)?;
    FILES.iter().try_for_each(|(name, what)| report::print(format_args!("{FOLDER}/{name}: {what}")))
}

fn smooth_scatter(results: &Results) -> Vec<f32> {
    let [columns, rows] = results.legend.pixels.map(|count| count as u32);
    let scatter = results.image(&Results::SCATTER).0;
    let image = ImageBuffer::<Luma<f32>, _>::from_raw(columns, rows, scatter);
    fast_blur(&image.expect("there is a value for each pixel"), SCATTER_BLUR).into_raw()
}

fn print_doses(results: &Results) -> Result<()> {
    let photons_per_mas = results.legend.photons_per_mas.unwrap_or_default();
    let mut table = report::Table::new(["material", "g", "uGy per mAs", "error"]);
    for (index, site) in results.legend.sites.iter().enumerate() {
        let mass = site.mass.unwrap_or(f64::INFINITY);
        let dose = results.deposit(&[index]).times(1e6 * GRAY_PER_EV_G / mass * photons_per_mas);
        let (value, error) = (significant(dose.value, 4), significant(dose.error, 1));
        table.row([&site.name, &significant(mass, 3), &value, &error]);
    }
    report::print(table)
}
