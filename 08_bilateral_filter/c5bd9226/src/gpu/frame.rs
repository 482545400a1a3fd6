//! All that filtering one image at a time needs on the card.

use common::Result;
use common::gpu::{Gpu, alloc};
use cudarc::driver::CudaSlice;

use super::{Filter, Kernel, RadiusChooser};
use crate::{Layout, Settings};

/// The buffers and kernels for one image, on the stream of its input.
#[derive(Debug)]
pub struct DeviceFrame {
    /// The image to filter.
    pub input: CudaSlice<u8>,
    /// The result.
    pub output: CudaSlice<u8>,
    filter: Filter,
    adaptive: Option<(RadiusChooser, CudaSlice<u8>)>,
}

impl DeviceFrame {
    /// Adds the rest to an `input` of `layout`.
    pub fn new(
        gpu: &Gpu,
        input: CudaSlice<u8>,
        layout: Layout,
        settings: &Settings,
        kernel: Kernel,
    ) -> Result<Self> {
        let stream = input.stream();
        let adaptive = settings.adaptive.then(|| -> Result<_> {
            Ok((
                RadiusChooser::new(gpu, stream, layout, settings)?,
                alloc(stream, layout.pixels())?,
            ))
        });
        Ok(Self {
            output: alloc(stream, layout.bytes())?,
            filter: Filter::new(gpu, layout, settings, kernel)?,
            adaptive: adaptive.transpose()?,
            input,
        })
    }

    /// The radius map, if the filter is adaptive.
    pub fn radii(&self) -> Option<&CudaSlice<u8>> {
        self.adaptive.as_ref().map(|(_, radii)| radii)
    }

    /// Queues the work from `input` to `output`.
    pub fn launch(&mut self) -> Result<()> {
        let image = self.input.as_view();
        if let Some((chooser, radii)) = &mut self.adaptive {
            chooser.launch(&image, &mut radii.as_view_mut())?;
        }
        let radii = self.adaptive.as_ref().map(|(_, radii)| radii.as_view());
        let stream = self.input.stream();
        self.filter.launch(stream, &image, radii.as_ref(), &mut self.output.as_view_mut())
    }
}
