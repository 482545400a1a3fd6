//! The GPU path, as [operators](common::gpu). A [`FilterOp`] is compiled once for a kind of pixel, a
//! radius and a border. `examples/` has a whole program.

mod bound;
pub mod ceilings;
mod config;
mod filter;
mod frame;
mod radii;

pub use bound::{Filter, RadiusChooser};
use common::gpu::{KernelFile, KernelSource, Launch, View};
use common::{Result, kernel_file, layout};
pub use config::Config;
pub use filter::FilterOp;
pub use frame::DeviceFrame;
pub use radii::RadiiOp;

use crate::{Depth, Falloff, Layout, Settings};

/// Another name of [`Config`].
pub type Plan = Config;

/// A rung of the kernel ladder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// Plain C++11 without PTX; one thread for each pixel
    Portable,
    /// Tuned for the H100, correct from sm_75 on
    #[default]
    Tuned,
}

/// `file` with what `image.cuh` needs.
fn specialise(file: KernelFile, layout: Layout, settings: &Settings) -> KernelSource {
    KernelSource::new(file)
        .header(kernel_file!("image.cuh"))
        .shares(layout!(ImageArgument as "Image" { samples, width, height, first_block }))
        .shares(layout!(Falloff as "Falloff" { spatial, colour }))
        .define("Sample", if layout.depth() == Depth::Eight { "u8" } else { "u16" })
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
}

impl ImageArgument {
    /// Checks `samples` against `layout`, and lends them to `launch`.
    fn new<'a>(layout: Layout, samples: View<'a, u8>, launch: &mut Launch<'a>) -> Result<Self> {
        check_fits("the image", layout, &samples)?;
        let (width, height) = (layout.width() as i32, layout.height() as i32);
        Ok(Self { samples: launch.reads(samples), width, height, first_block: 0 })
    }
}

/// Refuses a buffer of the wrong size, or one that splits samples.
fn check_fits(what: &str, layout: Layout, buffer: &View<u8>) -> Result<()> {
    let is_aligned = buffer.check_aligned(what, layout.depth().bytes()).is_ok();
    common::ensure!(is_aligned, "{what} must start at an even address");
    layout.check_len(what, buffer.len())
}
