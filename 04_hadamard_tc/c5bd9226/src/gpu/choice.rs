//! Choosing and specialising a kernel, which needs no GPU.

use common::{Result, kernel_file};

use super::mix::float_columns;
use super::{Card, Config, Kernel, Problem, tuned};

impl Config {
    /// That of `wanted`, or of a simpler kernel if that cannot do the task on this card.
    pub fn new<'a>(task: impl Into<Problem<'a>>, wanted: Kernel, card: Card) -> Result<Self> {
        let task = task.into();
        task.scheme.map_or(Ok(()), |scheme| scheme.check(task.rotation))?;
        let tuned = (wanted > Kernel::Portable).then(|| tuned::plan(task, wanted, card)).flatten();
        Ok(tuned.unwrap_or_else(|| Self::portable(task)))
    }

    /// Whether the kernel that would only transform can also quantise. If it cannot, two launches are
    /// needed, since another kernel would add in another order.
    pub fn can_fuse(task: Problem, wanted: Kernel, card: Card) -> Result<bool> {
        let alone = Self::new(Problem { scheme: None, ..task }, wanted, card)?;
        Ok(Self::new(task, wanted, card)?.kernel == alone.kernel)
    }

    fn portable(task: Problem) -> Self {
        // Within the 48 KiB that every platform has.
        const MAX_SHARED_TILE: usize = 12 << 10;
        let tile = 2048usize.next_multiple_of(task.unit());
        let needs_scratch = tile > MAX_SHARED_TILE;
        let threads = if tile > 4096 { 1024 } else { 256 };
        let source = task
            .source(kernel_file!("rotate_portable.cu"), tile, threads)
            .define("IN_SHARED", u8::from(!needs_scratch));
        let table = float_columns(task.rotation.matrix(), task.rotation.matrix().order());
        let kernel = Kernel::Portable;
        Self { kernel, source, tile, threads, shared_bytes: 0, needs_scratch, table }
    }
}
