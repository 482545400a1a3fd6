//! Queueing work on a stream, in order with the owners of its buffers.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NOT_CAPTURING;
use cudarc::driver::{CudaFunction, CudaStream, DevicePtr, DriverError, LaunchConfig, result, sys};

use super::view::{Loan, Owner};
use super::{View, ViewMut};
use crate::{Result, ensure};

/// A kernel that is loaded on one card.
#[derive(Clone, Debug)]
pub struct Function {
    pub(super) loaded: CudaFunction,
    pub(super) device: usize,
    pub(super) can_start_early: bool,
}

impl Function {
    /// How many of its blocks a multiprocessor holds at once.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<usize> {
        Ok(self.loaded.occupancy_max_active_blocks_per_multiprocessor(
            threads,
            shared_bytes as usize,
            None,
        )? as usize)
    }
}

/// The arguments of a kernel, and the buffers that they point to.
#[derive(Debug, Default)]
pub struct Launch<'a> {
    bytes: Vec<MaybeUninit<u8>>,
    /// Where each argument starts among them.
    starts: Vec<usize>,
    loans: Vec<Loan<'a>>,
}

impl<'a> Launch<'a> {
    /// One without arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a number, or a `#[repr(C)]` struct.
    pub fn value<T>(&mut self, value: &T) -> &mut Self {
        self.starts.push(self.bytes.len());
        // SAFETY: these are the bytes of `value`, and padding may be copied as `MaybeUninit`.
        let bytes =
            unsafe { std::slice::from_raw_parts((&raw const *value).cast(), size_of::<T>()) };
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// Appends a pointer that the kernel reads through.
    pub fn input<T>(&mut self, values: View<'a, T>) -> &mut Self {
        let address = self.reads(values);
        self.value(&address)
    }

    /// Appends a pointer that it may write through.
    pub fn output<T>(&mut self, values: ViewMut<'a, T>) -> &mut Self {
        self.input(values.0)
    }

    /// The address of `values`, for a struct. The launch holds on to them.
    pub fn reads<T>(&mut self, values: View<'a, T>) -> u64 {
        let address = values.address();
        self.loans.push(values.loan);
        address
    }

    /// The same for values that the kernel may write.
    pub fn writes<T>(&mut self, values: ViewMut<'a, T>) -> u64 {
        self.reads(values.0)
    }

    /// Queues `function` on `stream`.
    ///
    /// # Safety
    ///
    /// The arguments are those that the kernel declares, and with them and this grid it touches no
    /// memory but the views', and writes only to those that were given for that.
    pub unsafe fn queue(
        &self,
        stream: &CudaStream,
        function: &Function,
        config: LaunchConfig,
    ) -> Result<()> {
        // SAFETY: the caller's promises are the same.
        unsafe { self.queue_as(result::launch_kernel, stream, function, config) }
    }

    /// The same for a kernel whose blocks wait for each other, and must all be on the card at once.
    ///
    /// # Safety
    ///
    /// As for [`queue`](Self::queue).
    pub unsafe fn queue_cooperative(
        &self,
        stream: &CudaStream,
        function: &Function,
        config: LaunchConfig,
    ) -> Result<()> {
        // SAFETY: the caller's promises are the same.
        unsafe { self.queue_as(result::launch_cooperative_kernel, stream, function, config) }
    }

    /// The same, but on Hopper it may start while the stream's last kernel is ending.
    ///
    /// # Safety
    ///
    /// As for [`queue`](Self::queue), and the kernel touches no buffer before it has called
    /// `wait_for_earlier_kernels`.
    pub unsafe fn queue_early(
        &self,
        stream: &CudaStream,
        function: &Function,
        config: LaunchConfig,
    ) -> Result<()> {
        let launch: Launcher =
            if function.can_start_early { launch_early } else { result::launch_kernel };
        // SAFETY: the caller's promises are the same.
        unsafe { self.queue_as(launch, stream, function, config) }
    }

    unsafe fn queue_as(
        &self,
        launch: Launcher,
        stream: &CudaStream,
        function: &Function,
        config: LaunchConfig,
    ) -> Result<()> {
        check_device("the kernel", function.device, stream)?;
        let argument = |&start: &usize| self.bytes[start..].as_ptr().cast::<c_void>().cast_mut();
        let mut arguments: Vec<_> = self.starts.iter().map(argument).collect();
        let LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = config;
        let (kernel, queue) = (function.loaded.cu_function(), stream.cu_stream());
        in_order(stream, &self.loans, || {
            // SAFETY: the function and the stream are live and of this card, and the caller vouches for the rest.
            Ok(unsafe {
                launch(kernel, grid_dim, block_dim, shared_mem_bytes, queue, &mut arguments)
            }?)
        })
    }
}

/// Copies `values` to the host after the work on `stream`, and waits.
pub fn fetch<T: bytemuck::Pod>(stream: &CudaStream, values: View<T>) -> Result<Vec<T>> {
    let (mut copy, address) = (crate::zeroed_vec(values.len())?, values.address());
    if !copy.is_empty() {
        in_order(stream, &[values.loan], || {
            // SAFETY: both sides have that many values, and the copy is done before `copy` moves.
            unsafe { result::memcpy_dtoh_async(&mut copy, address, stream.cu_stream()) }?;
            Ok(stream.synchronize()?)
        })?;
    }
    Ok(copy)
}

type Dimensions = (u32, u32, u32);
type Launcher = unsafe fn(
    sys::CUfunction,
    Dimensions,
    Dimensions,
    u32,
    sys::CUstream,
    &mut [*mut c_void],
) -> Result<(), DriverError>;

/// `result::launch_kernel` as a programmatic dependent launch, with the same safety rules.
unsafe fn launch_early(
    kernel: sys::CUfunction,
    grid: Dimensions,
    block: Dimensions,
    shared_bytes: u32,
    stream: sys::CUstream,
    arguments: &mut [*mut c_void],
) -> Result<(), DriverError> {
    let mut attribute = sys::CUlaunchAttribute {
        id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        pad: [0; 4],
        value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
    };
    let config = sys::CUlaunchConfig {
        gridDimX: grid.0,
        gridDimY: grid.1,
        gridDimZ: grid.2,
        blockDimX: block.0,
        blockDimY: block.1,
        blockDimZ: block.2,
        sharedMemBytes: shared_bytes,
        hStream: stream,
        attrs: &mut attribute,
        numAttrs: 1,
    };
    // SAFETY: the configuration and its attribute outlive the call; the caller vouches for the rest.
    unsafe { sys::cuLaunchKernelEx(&config, kernel, arguments.as_mut_ptr(), std::ptr::null_mut()) }
        .result()
}

/// Queues the setting of every byte of `values` to `byte`.
pub fn fill<T: bytemuck::Pod>(stream: &CudaStream, values: ViewMut<T>, byte: u8) -> Result<()> {
    let (address, bytes) = (values.address(), values.len() * size_of::<T>());
    // SAFETY: those are the bytes of the view, and any bits are a valid `T`.
    let set = || Ok(unsafe { result::memset_d8_async(address, byte, bytes, stream.cu_stream()) }?);
    if bytes == 0 { Ok(()) } else { in_order(stream, &[values.0.loan], set) }
}

/// Runs `queue`, which puts work on `stream`. That work comes after what each buffer's own stream
/// has queued, and before what it queues next, its freeing included. On one stream this costs nothing.
pub(super) fn in_order(
    stream: &CudaStream,
    loans: &[Loan],
    queue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    stream.context().bind_to_thread()?;
    let (mut homes, mut constants) = (Vec::new(), Vec::new());
    for loan in loans {
        loan.device.map_or(Ok(()), |device| check_device("a buffer", device, stream))?;
        match loan.owner {
            Owner::Stream(home) if home != stream && !homes.contains(&home) => homes.push(home),
            Owner::Constant(home, readers) if home != stream => constants.push(readers),
            _ => {}
        }
    }
    // A capture runs nothing, and cannot wait for work outside it.
    if homes.is_empty() && constants.is_empty() || stream.capture_status()? != NOT_CAPTURING {
        return queue();
    }
    homes.iter().try_for_each(|home| stream.join(home))?;
    queue()?;
    homes.iter().try_for_each(|home| home.join(stream))?;
    constants.iter().try_for_each(|readers| readers.add(stream))
}

fn check_device(what: &str, device: usize, stream: &CudaStream) -> Result<()> {
    let own = stream.context().ordinal();
    ensure!(device == own, "{what} is on GPU {device}, but the stream is on GPU {own}");
    Ok(())
}

/// A one-dimensional grid in which each block of `threads` takes `per_block` of the `items`.
/// There is always at least one block, so a kernel must cope with having nothing to do.
pub fn grid(items: usize, per_block: usize, threads: u32) -> Result<LaunchConfig> {
    let blocks = items.div_ceil(per_block).max(1);
    ensure!(blocks <= i32::MAX as usize, "{items} items are too many for one launch");
    Ok(LaunchConfig {
        grid_dim: (blocks as u32, 1, 1),
        block_dim: (threads, 1, 1),
        shared_mem_bytes: 0,
    })
}

/// Refuses a buffer that 16-byte loads and stores would fault on.
pub fn check_aligned<T>(what: &str, buffer: &impl DevicePtr<T>, stream: &CudaStream) -> Result<()> {
    let (address, _) = buffer.device_ptr(stream);
    ensure!(address.is_multiple_of(16), "{what} must start at a multiple of 16 bytes");
    Ok(())
}
