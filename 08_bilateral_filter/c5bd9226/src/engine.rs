//! Host memory to host memory, on whichever device is at hand, with optional verification.

use std::time::Instant;

use common::gpu::{Gpu, Transfer};
use common::timing::{ComputeTime, Timing, elapsed_ms, time_cpu, time_gpu, time_once};
use common::{Error, Result};

use crate::compare::Deviation;
use crate::gpu::{DeviceFrame, Kernel};
use crate::{Image, Layout, Settings, View, cpu, definition};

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
        if let Some(radii) = &mut self.radii {
            cpu::choose_radii(image, settings, radii.bytes_mut())?;
        }
        cpu::filter(image, settings, self.radii.as_ref().map(Image::bytes), self.image.bytes_mut())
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
        let layout = image.layout();
        let Some((gpu, transfer)) = &mut self.device else {
            let filtered = self.on_cpu(image, settings)?;
            if self.backend.verify {
                let radii = filtered.radii.as_ref().map(Image::bytes);
                let exact = definition::filter(image, settings, radii);
                Deviation::between(filtered.image.view(), exact.view())?.check_rounding_only()?;
            }
            return Ok(filtered);
        };
        let input = transfer.upload(image.bytes())?;
        let mut frame = DeviceFrame::new(gpu, input, layout, settings, self.backend.kernel)?;
        self.time.gpu_ms += time_once(transfer.stream(), || frame.launch())?;
        let radii = frame.radii().map(|radii| Image::new(layout.map(), transfer.download(radii)?));
        let filtered = Filtered {
            radii: radii.transpose()?,
            image: Image::new(layout, transfer.download(&frame.output)?)?,
        };

        if self.backend.verify {
            let expected = self.on_cpu(image, settings)?;
            if filtered.radii != expected.radii {
                return Err(Error::Mismatch("the radius maps differ".into()));
            }
            Deviation::between(filtered.image.view(), expected.image.view())?
                .check_rounding_only()?;
        }
        Ok(filtered)
    }

    fn on_cpu(&mut self, image: &Image, settings: &Settings) -> Result<Filtered> {
        let (start, mut filtered) = (Instant::now(), Filtered::blank(image.layout(), settings)?);
        filtered.compute(image.view(), settings)?;
        self.time.cpu_ms += elapsed_ms(start);
        Ok(filtered)
    }

    /// The time of the computation alone, repeated: on a GPU without the copies.
    pub fn time_filter(&mut self, image: &Image, settings: &Settings) -> Result<Timing> {
        let layout = image.layout();
        let Some((gpu, transfer)) = &mut self.device else {
            let mut filtered = Filtered::blank(layout, settings)?;
            return time_cpu(|| filtered.compute(image.view(), settings));
        };
        let copies = (0..gpu.cold_copies(layout.bytes())).map(|_| {
            let input = transfer.upload(image.bytes())?;
            DeviceFrame::new(gpu, input, layout, settings, self.backend.kernel)
        });
        let mut frames = copies.collect::<Result<Vec<_>>>()?;
        time_gpu(transfer.stream(), &mut frames, DeviceFrame::launch)
    }
}
