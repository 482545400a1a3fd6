//! The primitives on the GPU. Each is compiled once, then launched on one stream and the caller's
//! buffers without allocating or synchronising, so it can be captured in a CUDA graph. Buffers may
//! be any slice; those that start at a multiple of 16 bytes are the fastest.
//!
//! ```no_run
//! use common::gpu::{Gpu, Transfer, alloc};
//! use common::primitives::Reduction;
//! use common::primitives::gpu::{Kernel, Reducer};
//!
//! let gpu = Gpu::open(0, None)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let (values, mut sum) = (transfer.upload(&[1, 2, 3])?, alloc(transfer.stream(), 1)?);
//! let mut reducer = Reducer::<i32, i64>::new(&gpu, transfer.stream(), Reduction::Sum, Kernel::Vector)?;
//! reducer.launch(&values.as_view(), &mut sum.as_view_mut())?;
//! assert_eq!(transfer.download(&sum)?, [6]);
//! # Ok::<(), common::Error>(())
//! ```

mod keyed_dot;
mod map;
mod reduce;
mod scan;

pub use keyed_dot::KeyedDotter;
pub use map::Mapper;
pub use reduce::{Dotter, Reducer};
pub use scan::Scanner;

use super::Number;
use crate::gpu::{KernelFile, KernelSource};
use crate::kernel_file;

const THREADS: usize = 512;

/// A rung of the kernel ladder. Scans and formulas have two: `shuffle` is `portable` for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// A value for each thread, a tree in shared memory, and for integer sums one atomic per block
    #[value(alias = "tree")]
    Portable,
    /// Several values for each thread, and warp shuffles
    Shuffle,
    /// The same with 16-byte loads
    #[default]
    #[value(alias = "tuned")]
    Vector,
}

/// How a block's tile is shared: each thread takes `steps` packs of `pack` adjacent values.
#[derive(Clone, Copy, Debug)]
struct Tiling {
    pack: usize,
    steps: usize,
}

impl Tiling {
    fn tile(self) -> usize {
        THREADS * self.steps * self.pack
    }

    /// `file` with the constants that `numbers.cuh` needs.
    fn source<T: Number>(self, file: KernelFile, kernel: Kernel) -> KernelSource {
        KernelSource::new(file)
            .header(kernel_file!("numbers.cuh"))
            .define("Value", T::DEVICE_NAME)
            .define("THREADS", THREADS)
            .define("PACK", self.pack)
            .define("STEPS", self.steps)
            .define("TUNED", u8::from(kernel == Kernel::Vector))
    }
}
