//! The GPU path. A [`Filter`] is compiled once for a kind of pixel, a radius and a border, and then
//! launched on the caller's stream and buffers without allocating or synchronising.
//!
//! ```no_run
//! use bilateral_filter::gpu::{Filter, Kernel};
//! use bilateral_filter::{Image, Settings};
//! use common::gpu::{Gpu, Transfer, alloc};
//!
//! # fn example(image: &Image) -> common::Result<()> {
//! let gpu = Gpu::open(0, None)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let noisy = transfer.upload(image.bytes())?;
//! let mut clean = alloc::<u8>(transfer.stream(), noisy.len())?;
//! let filter = Filter::new(&gpu, image.layout(), &Settings::default(), Kernel::Tuned)?;
//! filter.launch(transfer.stream(), &noisy.as_view(), None, &mut clean.as_view_mut())?;
//! # Ok(()) }
//! ```

pub mod ceilings;
mod filter;
mod frame;
mod plan;
mod radii;

use common::gpu::{KernelFile, KernelSource};
use common::{Result, ensure, kernel_file};
use cudarc::driver::{CudaStream, CudaView, DevicePtr, DeviceRepr, SyncOnDrop};
pub use filter::Filter;
pub use frame::DeviceFrame;
pub use plan::Plan;
pub use radii::RadiusChooser;

use crate::{Depth, Layout, Settings};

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
}

// SAFETY: it is plain data, laid out as the kernels' struct is.
unsafe impl DeviceRepr for ImageArgument {}

impl ImageArgument {
    /// Checks `samples` against `layout`. The guard must live until the launch.
    fn new<'a>(
        layout: Layout,
        samples: &'a CudaView<u8>,
        stream: &'a CudaStream,
    ) -> Result<(Self, SyncOnDrop<'a>)> {
        check_fits("the image", layout, samples, stream)?;
        let (address, guard) = samples.device_ptr(stream);
        let (width, height) = (layout.width() as i32, layout.height() as i32);
        Ok((Self { samples: address, width, height }, guard))
    }
}

/// Refuses a buffer of the wrong size, or one that splits samples.
fn check_fits(
    what: &str,
    layout: Layout,
    buffer: &impl DevicePtr<u8>,
    stream: &CudaStream,
) -> Result<()> {
    let is_aligned = buffer.device_ptr(stream).0.is_multiple_of(layout.depth().bytes() as u64);
    ensure!(is_aligned, "{what} must start at an even address");
    layout.check_len(what, buffer.len())
}
