//! The buffers of one frame in flight.

use common::gpu::{Pinned, alloc};
use common::{Result, zeroed_vec};

use crate::compare::check_rounding_only;
use crate::engine::Backend;
use crate::gpu::DeviceFrame;
use crate::{Planes, View};

/// Room for a frame and its result.
pub struct Slot {
    planes: Planes,
    memory: Memory,
}

enum Memory {
    Cpu { input: Vec<u8>, result: CpuResult },
    Gpu(Box<OnGpu>),
}

struct CpuResult {
    frame: Vec<u8>,
    radii: Vec<u8>,
}

struct OnGpu {
    input: Pinned,
    output: Pinned,
    frame: DeviceFrame,
    /// The CPU path's result, if the GPU's is to be verified.
    expected: Option<CpuResult>,
}

impl Slot {
    /// Makes the buffers and, on a GPU, a stream of their own.
    pub fn new(backend: Backend, planes: &Planes) -> Result<Self> {
        let blank = || {
            Result::<_>::Ok(CpuResult {
                frame: zeroed_vec(planes.bytes)?,
                radii: zeroed_vec(planes.radius_bytes())?,
            })
        };
        let memory = match backend.gpu {
            None => Memory::Cpu { input: zeroed_vec(planes.bytes)?, result: blank()? },
            Some(gpu) => {
                let stream = gpu.new_stream()?;
                let input = alloc(&stream, planes.bytes)?;
                Memory::Gpu(Box::new(OnGpu {
                    frame: DeviceFrame::of_planes(gpu, input, None, planes, backend.kernel)?,
                    input: Pinned::new(&stream, planes.bytes)?,
                    output: Pinned::new(&stream, planes.bytes)?,
                    expected: backend.verify.then(blank).transpose()?,
                }))
            }
        };
        Ok(Self { planes: planes.clone(), memory })
    }

    /// Where the next frame goes.
    pub fn input(&mut self) -> Result<&mut [u8]> {
        match &mut self.memory {
            Memory::Cpu { input, .. } => Ok(input),
            Memory::Gpu(on_gpu) => on_gpu.input.settled(self.planes.bytes),
        }
    }

    /// Filters the frame on the CPU, or queues the work on the GPU.
    pub fn start(&mut self) -> Result<()> {
        match &mut self.memory {
            Memory::Cpu { input, result } => {
                self.planes.filter_on_cpu(input, &mut result.radii, &mut result.frame)
            }
            Memory::Gpu(on_gpu) => {
                // What follows the last filtered plane need not cross the bus.
                let end = self.planes.filtered.last().map_or(0, |plane| plane.bytes.end);
                on_gpu.input.upload(&mut on_gpu.frame.input.slice_mut(..end))?;
                on_gpu.frame.launch()?;
                on_gpu.output.download(&on_gpu.frame.output.slice(..end))
            }
        }
    }

    /// The filtered frame, once it is there.
    pub fn result(&mut self) -> Result<&[u8]> {
        let on_gpu = match &mut self.memory {
            Memory::Cpu { result, .. } => return Ok(&result.frame),
            Memory::Gpu(on_gpu) => on_gpu,
        };
        let output: &mut [u8] = on_gpu.output.settled(self.planes.bytes)?;
        let input = on_gpu.input.settled(self.planes.bytes)?;
        self.planes.copied().for_each(|range| output[range.clone()].copy_from_slice(&input[range]));
        if let Some(expected) = &mut on_gpu.expected {
            self.planes.filter_on_cpu(input, &mut expected.radii, &mut expected.frame)?;
            for plane in &self.planes.filtered {
                let [own, expected] = [&*output, &expected.frame]
                    .map(|frame| View::new(plane.recipe.layout, &frame[plane.bytes.clone()]));
                check_rounding_only(own?, expected?)?;
            }
        }
        Ok(output)
    }
}
