//! The demo: denoise an HD frame in every way at hand, and draw a corner of it before and after.

use std::env;

use common::Result;
use common::cli::device_name;
use common::output::OutputFile;
use common::report::{self, Table, significant};

use super::{DeviceFlags, megapixels_per_second};
use crate::compare::Deviation;
use crate::engine::{Backend, Engine};
use crate::files::picture::encode_png;
use crate::{Depth, Image, Layout, Settings, Sigma, samples};

const NOISE: f64 = 12.0;
const SIGMA_COLOR: f64 = 60.0;
const PICTURE_NAME: &str = "bilateral_filter_demo.png";
/// Each pixel is drawn this many times as wide and high, so that noise can be seen.
const ZOOM: usize = 2;

/// Runs the demo.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let layout = Layout::new(1920, 1080, 3, Depth::Eight)?;
    let (clean, noisy) = (samples::noisy(layout, 0.0, 0)?, samples::noisy(layout, NOISE, 0)?);
    let psnr = |image: &Image| Deviation::between(image.view(), clean.view()).map(|d| d.psnr());
    let fixed = Settings { sigma_color: Sigma::new(SIGMA_COLOR)?, ..Settings::default() };

    let mut table = Table::new(["kernel", "radius", "ms", "Mpixel/s", "PSNR", "checked against"]);
    let mut results = Vec::new();
    for backend in [Backend::default()].into_iter().chain(device.rungs(gpu.as_ref())) {
        let mut engine = Engine::new(backend)?;
        results.clear();
        for (radius, adaptive) in [("5", false), ("1 to 5", true)] {
            let settings = Settings { adaptive, ..fixed };
            if backend.gpu.is_none() {
                // The definition is too slow for the whole frame.
                let corner = samples::noisy(samples::photograph()?.layout(), NOISE, 0)?;
                Engine::new(Backend { verify: true, ..backend })?.filter(&corner, &settings)?;
            }
            let filtered = engine.filter(&noisy, &settings)?;
            let ms = engine.time_filter(&noisy, &settings)?.ms;
            table.row([
                &backend.name(),
                &radius,
                &significant(ms, 3),
                &significant(megapixels_per_second(layout.pixels(), ms), 3),
                &format!("{:.2} dB", psnr(&filtered.image)?),
                &if backend.verify { "the CPU path" } else { "the definition, on a crop" },
            ]);
            results.push(filtered.image);
        }
    }

    let path = env::temp_dir().join(PICTURE_NAME);
    let picture = side_by_side(&[&noisy, &results[0], &results[1]])?;
    OutputFile::create(&path)?.finish(&encode_png(&picture.into())?)?;
    report::print(format_args!(
        "{layout} with noise ({:.2} dB), sigmas 3 and {SIGMA_COLOR}, on {}\n{table}\n\
         noisy, filtered and adaptive, side by side: {}",
        psnr(&noisy)?,
        device_name(gpu.as_ref()),
        path.display()
    ))
}

/// The first copy of the photograph in each of the 8-bit RGB `images`, enlarged.
fn side_by_side(images: &[&Image]) -> Result<Image> {
    let panel = samples::photograph()?.layout();
    let (width, height) = (ZOOM * panel.width() * images.len(), ZOOM * panel.height());
    let samples = (0..width * height * 3).map(|index| {
        let (x, y) = (index / 3 % width / ZOOM, index / 3 / width / ZOOM);
        images[x / panel.width()].view().sample(x % panel.width(), y, index % 3) as u8
    });
    Image::new(Layout::new(width, height, 3, Depth::Eight)?, samples.collect())
}
