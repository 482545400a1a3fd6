//! Host memory to host memory, on whichever device is at hand, with optional verification.

use std::time::Instant;

use common::gpu::{Gpu, Transfer};
use common::timing::{ComputeTime, Timing, elapsed_ms, time_cpu, time_gpu, time_once};
use common::{Error, Result};

use crate::compare::check_rounding_only;
use crate::gpu::{DeviceFrame, Kernel};
use crate::{Image, Layout, Recipe, Settings, View, cpu, definition};

/// Where and how to compute. The CPU path is verified against the [`definition`].
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The result of filtering.
#[derive(Clone, Debug)]
pub struct Filtered {
    /// The image.
    pub image: Image,
    /// Each pixel's radius, if the filter was adaptive.
    pub radii: Option<Image>,
}

impl Filtered {
    /// Room for a result.
    pub fn blank(layout: Layout, settings: &Settings) -> Result<Self> {
        let radii = settings.adaptive.then(|| Image::black(layout.map())).transpose()?;
        Ok(Self { image: Image::black(layout)?, radii })
    }

    /// Overwrites it with the CPU path's result.
    pub fn compute(&mut self, image: View, settings: &Settings) -> Result<()> {
        let settings = Settings { adaptive: self.radii.is_some(), ..*settings };
        self.follow(&Recipe::new(image.layout(), &settings), image, None)
    }

    fn follow(&mut self, recipe: &Recipe, image: View, guide: Option<View>) -> Result<()> {
        let radii = self.radii.as_mut().map_or(&mut [][..], Image::bytes_mut);
        cpu::follow(
            recipe,
            image.bytes(),
            guide.map_or(&[], View::bytes),
            radii,
            self.image.bytes_mut(),
        )
    }
}

/// One thread's way to the device: on a GPU, a stream with its pinned buffers.
#[derive(Debug)]
pub struct Engine<'a> {
    backend: Backend<'a>,
    device: Option<(&'a Gpu, Transfer)>,
    time: ComputeTime,
}

impl<'a> Engine<'a> {
    /// Sets up the stream and buffers.
    pub fn new(backend: Backend<'a>) -> Result<Self> {
        let transfer = backend.gpu.map(Transfer::new).transpose()?;
        Ok(Self { backend, device: backend.gpu.zip(transfer), time: ComputeTime::default() })
    }

    /// The time spent so far.
    pub fn time(&self) -> ComputeTime {
        self.time
    }

    /// Filters `image`.
    pub fn filter(&mut self, image: &Image, settings: &Settings) -> Result<Filtered> {
        self.follow(&Recipe::new(image.layout(), settings), image, None)
    }

    /// Follows `recipe`, whose layouts are those of `image` and `guide`.
    pub fn follow(
        &mut self,
        recipe: &Recipe,
        image: &Image,
        guide: Option<View>,
    ) -> Result<Filtered> {
        let layouts = (image.layout(), guide.map(View::layout));
        common::ensure!(layouts == (recipe.layout, recipe.guide), "the recipe is for other images");
        common::ensure!(!recipe.is_two_planes, "two planes are for streams");
        let filtered = self.compute(recipe, image, guide)?;
        if self.backend.verify {
            self.verify(recipe, image, guide, &filtered)?;
        }
        Ok(filtered)
    }

    fn compute(&mut self, recipe: &Recipe, image: &Image, guide: Option<View>) -> Result<Filtered> {
        let Some((gpu, transfer)) = &mut self.device else {
            return self.on_cpu(recipe, image, guide);
        };
        let mut frame = upload(gpu, transfer, recipe, image, guide, self.backend.kernel)?;
        self.time.gpu_ms += time_once(transfer.stream(), || frame.launch())?;
        let radii =
            frame.radii().map(|radii| Image::new(recipe.layout.map(), transfer.download(radii)?));
        Ok(Filtered {
            radii: radii.transpose()?,
            image: Image::new(recipe.layout, transfer.download(&frame.output)?)?,
        })
    }

    /// A pass may magnify the roundings of the one before, so each is compared from the device's
    /// own result of the earlier ones.
    fn verify(
        &mut self,
        recipe: &Recipe,
        image: &Image,
        guide: Option<View>,
        filtered: &Filtered,
    ) -> Result<()> {
        let (once, time) = (Recipe { passes: 1, ..*recipe }, self.time);
        let mut earlier = None;
        for _ in 1..recipe.passes {
            earlier = Some(self.follow(&once, earlier.as_ref().unwrap_or(image), guide)?.image);
            self.time.gpu_ms = time.gpu_ms;
        }
        let image = earlier.as_ref().unwrap_or(image);
        if self.device.is_none() {
            self.time = time;
            let exact = definition::one_pass(
                &once,
                image,
                guide,
                filtered.radii.as_ref().map(Image::bytes),
            );
            return check_rounding_only(filtered.image.view(), exact.view());
        }
        let expected = self.on_cpu(&once, image, guide)?;
        if filtered.radii != expected.radii {
            return Err(Error::Mismatch("the radius maps differ".into()));
        }
        check_rounding_only(filtered.image.view(), expected.image.view())
    }

    fn on_cpu(&mut self, recipe: &Recipe, image: &Image, guide: Option<View>) -> Result<Filtered> {
        let (start, mut filtered) =
            (Instant::now(), Filtered::blank(image.layout(), &recipe.settings)?);
        filtered.follow(recipe, image.view(), guide)?;
        self.time.cpu_ms += elapsed_ms(start);
        Ok(filtered)
    }

    /// The time of the computation alone, repeated: on a GPU without the copies.
    pub fn time_filter(&mut self, image: &Image, settings: &Settings) -> Result<Timing> {
        self.time_recipe(&Recipe::new(image.layout(), settings), image, None)
    }

    /// The same for any recipe.
    pub fn time_recipe(
        &mut self,
        recipe: &Recipe,
        image: &Image,
        guide: Option<View>,
    ) -> Result<Timing> {
        let Some((gpu, transfer)) = &mut self.device else {
            let mut filtered = Filtered::blank(image.layout(), &recipe.settings)?;
            return time_cpu(|| filtered.follow(recipe, image.view(), guide));
        };
        let copies = (0..gpu.cold_copies(image.bytes().len()))
            .map(|_| upload(gpu, transfer, recipe, image, guide, self.backend.kernel));
        let mut frames = copies.collect::<Result<Vec<_>>>()?;
        time_gpu(transfer.stream(), &mut frames, DeviceFrame::launch)
    }
}

fn upload(
    gpu: &Gpu,
    transfer: &mut Transfer,
    recipe: &Recipe,
    image: &Image,
    guide: Option<View>,
    kernel: Kernel,
) -> Result<DeviceFrame> {
    let guide = guide.map(|guide| transfer.upload(guide.bytes())).transpose()?;
    DeviceFrame::of_planes(gpu, transfer.upload(image.bytes())?, guide, &(*recipe).into(), kernel)
}
