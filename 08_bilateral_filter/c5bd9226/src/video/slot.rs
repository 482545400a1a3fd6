//! The buffers of one frame in flight.

use common::Result;
use common::gpu::{Pinned, alloc};

use crate::compare::Deviation;
use crate::engine::{Backend, Filtered};
use crate::gpu::DeviceFrame;
use crate::{Image, Layout, Settings, View};

/// Room for a frame and its result.
pub struct Slot {
    layout: Layout,
    settings: Settings,
    memory: Memory,
}

enum Memory {
    Cpu { input: Image, filtered: Filtered },
    Gpu(Box<OnGpu>),
}

struct OnGpu {
    input: Pinned,
    output: Pinned,
    frame: DeviceFrame,
    /// The CPU path's result, if the GPU's is to be verified.
    expected: Option<Filtered>,
}

impl Slot {
    /// Makes the buffers and, on a GPU, a stream of their own.
    pub fn new(backend: Backend, layout: Layout, settings: &Settings) -> Result<Self> {
        let blank = || Filtered::blank(layout, settings);
        let memory = match backend.gpu {
            None => Memory::Cpu { input: Image::black(layout)?, filtered: blank()? },
            Some(gpu) => {
                let stream = gpu.new_stream()?;
                let input = alloc(&stream, layout.bytes())?;
                Memory::Gpu(Box::new(OnGpu {
                    frame: DeviceFrame::new(gpu, input, layout, settings, backend.kernel)?,
                    input: Pinned::new(&stream, layout.bytes())?,
                    output: Pinned::new(&stream, layout.bytes())?,
                    expected: backend.verify.then(blank).transpose()?,
                }))
            }
        };
        Ok(Self { layout, settings: *settings, memory })
    }

    /// Where the next frame goes.
    pub fn input(&mut self) -> Result<&mut [u8]> {
        match &mut self.memory {
            Memory::Cpu { input, .. } => Ok(input.bytes_mut()),
            Memory::Gpu(on_gpu) => on_gpu.input.settled(self.layout.bytes()),
        }
    }

    /// Filters the frame on the CPU, or queues the work on the GPU.
    pub fn start(&mut self) -> Result<()> {
        match &mut self.memory {
            Memory::Cpu { input, filtered } => filtered.compute(input.view(), &self.settings),
            Memory::Gpu(on_gpu) => {
                on_gpu.input.upload(&mut on_gpu.frame.input.as_view_mut())?;
                on_gpu.frame.launch()?;
                on_gpu.output.download(&on_gpu.frame.output.as_view())
            }
        }
    }

    /// The filtered frame, once it is there.
    pub fn result(&mut self) -> Result<&[u8]> {
        let on_gpu = match &mut self.memory {
            Memory::Cpu { filtered, .. } => return Ok(filtered.image.bytes()),
            Memory::Gpu(on_gpu) => on_gpu,
        };
        let (layout, bytes) = (self.layout, self.layout.bytes());
        let output = View::new(layout, on_gpu.output.settled(bytes)?)?;
        if let Some(expected) = &mut on_gpu.expected {
            expected.compute(View::new(layout, on_gpu.input.settled(bytes)?)?, &self.settings)?;
            Deviation::between(output, expected.image.view())?.check_rounding_only()?;
        }
        Ok(output.bytes())
    }
}
