//! Launching the kernels of the [adaptive](crate::adaptive) rule.

use common::gpu::{Function, Gpu, KernelSource, Launch, View, ViewMut, fill};
use common::{Result, kernel_file};
use cudarc::driver::CudaStream;

use super::config::tile_grid;
use super::{ImageArgument, Step, check_fits, specialise};
use crate::adaptive::Rule;
use crate::{Border, Layout, Recipe, Settings};

const THREADS: usize = 256;
const TILE: [usize; 2] = [64, 32];

/// Chooses each pixel's radius in images of one layout.
#[derive(Debug)]
pub struct RadiiOp {
    measure_noise: Function,
    choose_radii: Function,
    layout: Layout,
    rule: Rule,
}

impl RadiiOp {
    /// The variant of its kernels for a job.
    pub fn source(layout: Layout, settings: &Settings) -> KernelSource {
        let settings = Settings { border: Border::default(), ..*settings };
        specialise(kernel_file!("radii.cu"), Step::first(Recipe::new(layout, &settings)))
            .define("THREADS", THREADS)
            .define("TILE_COLS", TILE[0])
            .define("TILE_ROWS", TILE[1])
            .define("NOISE_HALVES", Rule::NOISE_HALVES)
    }

    /// Compiles or loads the kernels.
    pub fn new(gpu: &Gpu, layout: Layout, settings: &Settings) -> Result<Self> {
        common::ensure!(!layout.is_float(), "the adaptive radius is for integer images");
        let source = Self::source(layout, settings);
        Ok(Self {
            measure_noise: gpu.load(&source, "measure_noise")?,
            choose_radii: gpu.load(&source, "choose_radii")?,
            layout,
            rule: Rule::new(settings, layout.depth()),
        })
    }

    /// Queues the filling of `radii` for `image`. The scratch space is one value, for the noise.
    pub fn queue(
        &self,
        stream: &CudaStream,
        image: View<u8>,
        radii: ViewMut<u8>,
        mut scratch: ViewMut<u64>,
    ) -> Result<()> {
        let (mut measure, mut choose) = (Launch::new(), Launch::new());
        let argument = ImageArgument::new(
            Step::first(Recipe::new(self.layout, &Settings::default())),
            image.view(),
            View::empty(),
            &mut measure,
        )?;
        check_fits("the radius map", self.layout.map(), &radii)?;
        scratch.check_room(1)?;
        let config = tile_grid(self.layout, TILE, THREADS)?;
        fill(stream, scratch.slice_mut(0..1), 0)?;
        // SAFETY: the arguments match `measure_noise`, and the image fits its layout.
        unsafe {
            { measure }.value(&argument).output(scratch.view_mut()).queue(
                stream,
                &self.measure_noise,
                config,
            )
        }?;

        choose.reads(image.view());
        choose.value(&argument).input(scratch.view()).value(&self.rule.most_detail).output(radii);
        // SAFETY: the arguments match `choose_radii`, and the map has a byte for each pixel.
        unsafe { choose.queue(stream, &self.choose_radii, config) }
    }
}
