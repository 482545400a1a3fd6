//! Where a mapper's work is done, and the tasks that it gives a device.

use crate::gpu::Kernel;
pub use crate::tasks::{Best, Task};

/// Where and how to compute.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;
