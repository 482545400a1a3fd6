//! The GPU runtime: finding a card, compiling kernels for it, launching them, and moving data.
//!
//! Every topic's device API has one shape. An operator, whose name ends in `Op`, is built once from
//! a [`Gpu`], owns its code and tables, and may be shared by threads. Its `queue` takes a stream and
//! borrowed [`View`]s, scratch space among them, and neither allocates, compiles nor waits, so a CUDA
//! graph can capture it. All work is queued by [`Launch`], which keeps it in order with each
//! buffer's own stream. A graph keeps nothing alive: its operators and buffers must outlive it.

pub mod cache;
mod ceilings;
mod constant;
mod device;
mod launch;
mod layout;
mod library;
mod memory;
pub mod nvrtc;
mod pacer;
mod pinned;
mod source;
mod tensor_map;
mod transfer;
mod view;

pub use ceilings::{Ceilings, threads_per_ms};
pub use constant::Constant;
pub(crate) use device::check_driver;
pub use device::{Gpu, card_count, driver_version};
pub use launch::{Function, Launch, check_aligned, fetch, fill, grid};
pub use layout::StructLayout;
pub use memory::{Plain, Reusable, alloc};
pub use pacer::Pacer;
pub use pinned::Pinned;
pub use source::{Arch, KernelFile, KernelSource, Target};
pub use transfer::Transfer;
pub use view::{AsView, View, ViewMut};
