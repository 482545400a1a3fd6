//! The primitives on the CPU. Work is cut into fixed chunks, so results do not depend on the number
//! of threads.

mod map;
mod reduce;
mod scan;

pub use map::map;
pub use reduce::{dot, keyed_dot, reduce};
pub use scan::exclusive_sum;

/// Elements per task: few enough that converted ones stay in the first-level cache.
const CHUNK: usize = 2048;
