//! The checks that every safe launch function makes.

use cudarc::driver::{CudaStream, DevicePtr, LaunchConfig};

use crate::{Result, ensure};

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
