//! The GPU path, as [operators](common::gpu). A [`FilterOp`] is compiled once for a kind of pixel, a
//! radius and a border. `examples/` has a whole program.

mod bound;
pub mod ceilings;
mod config;
mod filter;
mod frame;
mod passes;
mod radii;

pub use bound::{Filter, RadiusChooser};
use common::gpu::{KernelFile, KernelSource, Launch, View};
use common::{Result, kernel_file, layout};
pub use config::{Config, PairsConfig};
pub use filter::FilterOp;
pub use frame::DeviceFrame;
pub use passes::{RecipeOp, Scratch};
pub use radii::RadiiOp;

use crate::{Falloff, Layout, Recipe};

/// Another name of [`Config`].
pub type Plan = Config;

/// A kernel, from the simplest to the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// Plain C++11 without PTX; one thread for each pixel
    Portable,
    /// Tuned for the H100, correct from sm_75 on
    #[default]
    Tuned,
}

/// What one launch does: a step of a recipe, on so many images that lie one after another.
#[derive(Clone, Copy, Debug)]
struct Step {
    recipe: Recipe,
    first_colour: usize,
    images: usize,
}

impl Step {
    fn first(recipe: Recipe) -> Self {
        Self { recipe, first_colour: 0, images: 1 }
    }
}

/// `file` with what `image.cuh` needs.
fn specialise(file: KernelFile, Step { recipe, first_colour, images }: Step) -> KernelSource {
    let Recipe { layout, settings, .. } = recipe;
    let sample = |layout: Layout| ["u8", "u16", "float"][layout.sample_bytes() / 2];
    KernelSource::new(file)
        .header(kernel_file!("image.cuh"))
        .shares(layout!(ImageArgument as "Image" { samples, guide, width, height, first_block, no_data }))
        .shares(layout!(Falloff as "Falloff" { spatial, colour }))
        .define("Sample", sample(layout))
.define("FIRST_COLOUR", first_colour)
.define("GuideSample", sample(recipe.keys()))
.define("GUIDE_CHANNELS", recipe.guide.map_or(0, Layout::channels))
.define("HAS_NO_DATA", recipe.gaps.no_data.is_some())
.define("SKIPS_CLEAR", recipe.skips_clear())
.define("BATCHED", images > 1)
        .define("CHANNELS", layout.channels())
        .define("BORDER", common::cli::value_name(&settings.border).to_uppercase())
        .define("RADIUS", settings.radius.get())
        .define("ADAPTIVE", settings.adaptive)
}

/// `image.cuh`'s `Image`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ImageArgument {
    samples: u64,
    width: i32,
    height: i32,
    first_block: u32,
    no_data: f32,
    guide: u64,
}

impl ImageArgument {
    /// Checks the buffers against `step`, and lends them to `launch`.
    fn new<'a>(
        Step { recipe, images, .. }: Step,
        samples: View<'a, u8>,
        guide: View<'a, u8>,
        launch: &mut Launch<'a>,
    ) -> Result<Self> {
        check_aligned("the image", recipe.layout, &samples)?;
        check_aligned("the guide", recipe.keys(), &guide)?;
        recipe.check_lens(images, samples.len(), guide.len())?;
        Ok(Self {
            samples: launch.reads(samples),
            guide: launch.reads(guide),
            width: recipe.layout.width() as i32,
            height: recipe.layout.height() as i32,
            first_block: 0,
            no_data: recipe.gaps.no_data.unwrap_or(0.0),
        })
    }
}

/// Refuses a buffer that splits samples.
fn check_aligned(what: &str, layout: Layout, buffer: &View<u8>) -> Result<()> {
    let is_aligned = buffer.check_aligned(what, layout.sample_bytes()).is_ok();
    common::ensure!(
        is_aligned,
        "{what} must start at an even address, and floats at a multiple of 4"
    );
    Ok(())
}

/// Refuses that, or one of the wrong size.
fn check_fits(what: &str, layout: Layout, buffer: &View<u8>) -> Result<()> {
    check_aligned(what, layout, buffer).and_then(|()| layout.check_len(what, buffer.len()))
}
