//! What a kernel is chosen by, and what the choice is.

use common::cli::value_name;
use common::float::FloatType;
use common::gpu::{Arch, Gpu, KernelFile, KernelSource};
use common::{kernel_file, layout};

use super::Kernel;
use crate::{Quantization, Rotation, Scheme};

/// `Arguments` of `rotation.cuh`.
#[repr(C)]
pub(super) struct Arguments {
    pub input: u64,
    pub output: u64,
    pub scales: u64,
    pub global_scale_at: u64,
    pub signs: u64,
    pub matrix: u64,
    pub scratch: u64,
    pub count: u64,
    pub scale: f32,
    pub clip: f32,
    pub global_scale: f32,
}

/// What the choice must know about the card.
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

/// A [`Problem`] whose format, if it has one, is FP8 or INT4.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The transform.
    pub rotation: &'a Rotation,
    /// What is fused with it.
    pub quantization: Option<Quantization>,
    /// The type of the values.
    pub dtype: FloatType,
}

/// What a kernel is to compute.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// The transform.
    pub rotation: &'a Rotation,
    /// What is fused with it.
    pub scheme: Option<Scheme>,
    /// The type of the values.
    pub dtype: FloatType,
}

impl<'a> From<Task<'a>> for Problem<'a> {
    fn from(Task { rotation, quantization, dtype }: Task<'a>) -> Self {
        Self { rotation, scheme: quantization.map(Scheme::from), dtype }
    }
}

impl Problem<'_> {
    /// The fewest values that make whole transforms and whole groups.
    pub(super) fn unit(&self) -> usize {
        lcm(self.rotation.size(), self.scheme.map_or(1, |scheme| scheme.group))
    }

    /// `file` with the constants that `rotation.cuh` needs.
    pub(super) fn source(&self, file: KernelFile, tile: usize, threads: usize) -> KernelSource {
        let Self { rotation, scheme, dtype } = *self;
        let (signs, period) = match (rotation.signs_before(), rotation.signs_after()) {
            (None, None) => ("NEVER", 1),
            (Some(signs), _) => ("BEFORE", signs.len()),
            (_, Some(signs)) => ("AFTER", signs.len()),
        };
        let (code, group) = scheme.map_or(("VALUES".into(), 1), |scheme| {
            (value_name(&scheme.format).to_uppercase(), scheme.group)
        });
        KernelSource::new(file)
            .header(kernel_file!("rotation.cuh")).header(kernel_file!("formats.cuh"))
            .shares(layout!(Arguments as "Arguments" { input, output, scales, global_scale_at, signs, matrix, scratch, count, scale, clip, global_scale }))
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
pub struct Config {
    /// The kernel that does the task.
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

/// The least common multiple.
pub(super) fn lcm(a: usize, b: usize) -> usize {
    let (mut divisor, mut rest) = (a, b);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a / divisor * b
}
