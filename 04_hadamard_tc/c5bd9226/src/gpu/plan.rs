//! Choosing and specialising a kernel, which needs no GPU.

use common::float::FloatType;
use common::gpu::{Arch, Gpu, KernelFile, KernelSource};
use common::{Result, kernel_file};

use super::mix::float_columns;
use super::{Kernel, tuned};
use crate::{Code, Quantization, Rotation};

/// What a plan must know about the card.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    /// The architecture of the code.
    pub arch: Arch,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// The size of the L2 cache.
    pub l2_bytes: usize,
}

impl Card {
    /// The figures of `gpu`.
    pub fn of(gpu: &Gpu) -> Self {
        let (shared_bytes, l2_bytes) = (gpu.shared_bytes(), gpu.l2_bytes());
        Self { arch: gpu.target().arch(), shared_bytes, l2_bytes }
    }
}

/// What a kernel is to compute.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The transform.
    pub rotation: &'a Rotation,
    /// What is fused with it.
    pub quantization: Option<Quantization>,
    /// The type of the values.
    pub dtype: FloatType,
}

impl Task<'_> {
    /// The fewest values that make whole transforms and whole groups.
    pub(super) fn unit(&self) -> usize {
        lcm(self.rotation.size(), self.quantization.map_or(1, |quantization| quantization.group))
    }

    /// `file` with the constants that `rotation.cuh` needs.
    pub(super) fn source(&self, file: KernelFile, tile: usize, threads: usize) -> KernelSource {
        let Self { rotation, quantization, dtype } = *self;
        let (signs, period) = match (rotation.signs_before(), rotation.signs_after()) {
            (None, None) => ("NEVER", 1),
            (Some(signs), _) => ("BEFORE", signs.len()),
            (_, Some(signs)) => ("AFTER", signs.len()),
        };
        let (code, group) = match quantization {
            None => ("VALUES", 1),
            Some(Quantization { code: Code::Fp8, group, .. }) => ("FP8", group),
            Some(Quantization { code: Code::Int4, group, .. }) => ("INT4", group),
        };
        KernelSource::new(file)
            .header(kernel_file!("rotation.cuh"))
            .define("Value", dtype.device_name())
            .define("ORDER", rotation.matrix().order())
            .define("RUN_BITS", rotation.run().ilog2())
            .define("SIGNS", signs)
            .define("SIGN_PERIOD", period)
            .define("CODE", code)
            .define("GROUP", group)
            .define("TILE", format_args!("{tile}u"))
            .define("THREADS", threads)
    }
}

/// A kernel with its launch shape.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The rung that does the task.
    pub kernel: Kernel,
    /// Its code.
    pub source: KernelSource,
    /// Values per block of threads.
    pub tile: usize,
    /// Threads per block.
    pub threads: usize,
    /// Dynamic shared memory per block.
    pub shared_bytes: usize,
    /// Whether each block needs a tile of floats in global memory, and takes many tiles.
    pub(super) needs_scratch: bool,
    /// H_K in the form that the kernel reads; empty if it reads none.
    pub(super) table: Vec<u8>,
}

impl Plan {
    /// The plan of `wanted`, or of a lower rung if that cannot do the task on this card.
    pub fn new(task: Task, wanted: Kernel, card: Card) -> Result<Self> {
        task.quantization.map_or(Ok(()), |quantization| quantization.check(task.rotation))?;
        let tuned = (wanted > Kernel::Portable).then(|| tuned::plan(task, wanted, card)).flatten();
        Ok(tuned.unwrap_or_else(|| Self::portable(task)))
    }

    fn portable(task: Task) -> Self {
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

/// The least common multiple.
pub(super) fn lcm(a: usize, b: usize) -> usize {
    let (mut divisor, mut rest) = (a, b);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a / divisor * b
}
