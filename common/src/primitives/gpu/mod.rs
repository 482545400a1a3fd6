//! The primitives on the GPU, as [operators](crate::gpu). Buffers may be any slice; those that start
//! at a multiple of 16 bytes are the fastest.
//!
//! ```no_run
//! use common::gpu::{AsView, Gpu, Transfer, alloc};
//! use common::primitives::Reduction;
//! use common::primitives::gpu::{Kernel, ReduceOp};
//!
//! let gpu = Gpu::open(0, None)?;
//! let reduce = ReduceOp::<i32, i64>::new(&gpu, Reduction::Sum, Kernel::Vector)?;
//! let mut transfer = Transfer::new(&gpu)?;
//! let (values, stream) = (transfer.upload(&[1, 2, 3])?, transfer.stream());
//! let (mut sum, mut scratch) = (alloc(stream, 1)?, alloc(stream, ReduceOp::<i32, i64>::SCRATCH_LEN)?);
//! reduce.queue(stream, values.view(), sum.view_mut(), scratch.view_mut())?;
//! assert_eq!(transfer.download(&sum)?, [6]);
//! # Ok::<(), common::Error>(())
//! ```

mod bound;
mod keyed_dot;
mod map;
mod reduce;
mod scan;

pub use bound::{Dotter, KeyedDotter, Mapper, Reducer, Scanner};
pub use keyed_dot::KeyedDotOp;
pub use map::MapOp;
pub use reduce::{DotOp, ReduceOp};
pub use scan::ScanOp;

use super::Number;
use crate::gpu::{KernelFile, KernelSource};
use crate::kernel_file;

const THREADS: usize = 512;

/// A kernel, from the simplest to the fastest. Scans and formulas have two: `shuffle` is `portable` for them.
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
