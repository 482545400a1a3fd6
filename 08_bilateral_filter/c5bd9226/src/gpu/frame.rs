//! All that filtering one image at a time needs on the card.

use std::ops::Range;

use common::Result;
use common::gpu::{AsView, Gpu, alloc};
use cudarc::driver::CudaSlice;

use super::{Kernel, RecipeOp, Scratch};
use crate::{Layout, Planes, Recipe, Settings};

/// The buffers and kernels for one image or frame, on the stream of its input.
#[derive(Debug)]
pub struct DeviceFrame {
    /// The image to filter.
    pub input: CudaSlice<u8>,
    /// The result.
    pub output: CudaSlice<u8>,
    guide: CudaSlice<u8>,
    spare: CudaSlice<u8>,
    adaptive: Option<(CudaSlice<u8>, CudaSlice<u64>)>,
    /// Each plane's bytes, pixels and work.
    planes: Vec<(Range<usize>, usize, RecipeOp)>,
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
        layout.check_len("the image", input.len())?;
        Self::of_planes(gpu, input, None, &Recipe::new(layout, settings).into(), kernel)
    }

    /// The same for any `planes`, which share the `guide`. The parts of the output that are not
    /// filtered are left alone.
    pub fn of_planes(
        gpu: &Gpu,
        input: CudaSlice<u8>,
        guide: Option<CudaSlice<u8>>,
        planes: &Planes,
        kernel: Kernel,
    ) -> Result<Self> {
        let (stream, radius_bytes) = (input.stream(), planes.radius_bytes());
        let operators = planes.filtered.iter().map(|plane| {
            Ok((
                plane.bytes.clone(),
                plane.recipe.layout.pixels(),
                RecipeOp::new(gpu, &plane.recipe, 1, kernel)?,
            ))
        });
        let operators = operators.collect::<Result<Vec<_>>>()?;
        let spare_bytes = operators.iter().map(|(.., operator)| operator.spare_bytes()).max();
        let adaptive = (radius_bytes > 0)
            .then(|| Result::<_>::Ok((alloc(stream, radius_bytes)?, alloc(stream, 1)?)));
        Ok(Self {
            output: alloc(stream, planes.bytes)?,
            guide: guide.map_or_else(|| alloc(stream, 0), Ok)?,
            spare: alloc(stream, spare_bytes.unwrap_or(0))?,
            adaptive: adaptive.transpose()?,
            planes: operators,
            input,
        })
    }

    /// The radius map, if the filter is adaptive.
    pub fn radii(&self) -> Option<&CudaSlice<u8>> {
        self.adaptive.as_ref().map(|(radii, _)| radii)
    }

    /// Queues the work from `input` to `output`.
    pub fn launch(&mut self) -> Result<()> {
        let Self { input, output, guide, spare, adaptive, planes } = self;
        planes.iter().try_for_each(|(bytes, pixels, operator)| {
            let mut whole =
                adaptive.as_mut().map(|(radii, noise)| (radii.view_mut(), noise.view_mut()));
            let adaptive = whole
                .as_mut()
                .map(|(radii, noise)| (radii.slice_mut(0..*pixels), noise.view_mut()));
            let (image, mut out) = (input.view(), output.view_mut());
            let scratch = Scratch { spare: spare.view_mut(), adaptive };
            operator.queue(
                input.stream(),
                image.slice(bytes.clone()),
                guide.view(),
                out.slice_mut(bytes.clone()),
                scratch,
            )
        })
    }
}
