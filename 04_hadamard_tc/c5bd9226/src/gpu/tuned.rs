//! The shape of a tuned kernel: its tile, threads and shared memory. The sizes here mirror the
//! addressing in the kernel's headers.

use common::float::FloatType;
use common::gpu::{Arch, KernelSource};
use common::kernel_file;

use super::config::lcm;
use super::layouts::{self, Layout, padded};
use super::mix::{Mix, widened_for_tensor_cores};
use super::{Card, Config, Kernel, Problem};
use crate::Scheme;

/// With more, a thread could not have the 128 registers that holding 64 values takes.
const MAX_THREADS: usize = 512;
/// The most shared memory that a kernel declares itself.
const STATIC_BYTES: usize = 64;
/// Short transforms share a tile of at least this many values.
const MIN_TILE: usize = 3072;
/// Above this tile, threads that hold 32 values would be too many.
const LARGE_TILE: usize = MAX_THREADS * 32;

/// The config of the `wanted` tuned kernel, or of the other, unless the task is too odd or too large.
pub fn plan(task: Problem, wanted: Kernel, card: Card) -> Option<Config> {
    let tensor_cores = wanted == Kernel::Mma && suits_tensor_cores(task, card.arch);
    let widened = tensor_cores.then(|| widened_for_tensor_cores(task.rotation));
    let task = Problem { rotation: widened.as_ref().unwrap_or(task.rotation), ..task };
    let shape = Shape::new(task, tensor_cores);
    let mut in_rounds = [1, 2, 4].into_iter().map(|rounds| (rounds, shape.shared_bytes(rounds)));
    let (rounds, shared_bytes) =
        in_rounds.find(|&(_, bytes)| bytes + STATIC_BYTES <= card.shared_bytes)?;
    shape.is_possible().then(|| Config {
        kernel: if tensor_cores { Kernel::Mma } else { Kernel::Butterfly },
        source: shape.source(rounds, card),
        tile: shape.tile,
        threads: shape.threads,
        shared_bytes,
        needs_scratch: false,
        table: shape.mix.map_or(Vec::new(), |mix| mix.table(task.dtype)),
    })
}

/// Below these sizes, one instruction would span transforms.
fn suits_tensor_cores(Problem { rotation, dtype, .. }: Problem, arch: Arch) -> bool {
    let has_type = dtype == FloatType::Fp16 || dtype == FloatType::Bf16 && arch >= Arch(80);
    has_type && rotation.run() >= if rotation.matrix().order() > 1 { 8 } else { 32 }
}

/// The fields are the kernel's constants of the same names.
struct Shape<'a> {
    task: Problem<'a>,
    tensor_cores: bool,
    mix: Option<Mix<'a>>,
    vector: usize,
    tile: usize,
    layouts: Vec<Layout>,
    held: usize,
    holders: usize,
    threads: usize,
}

impl<'a> Shape<'a> {
    fn new(task: Problem<'a>, tensor_cores: bool) -> Self {
        let (run_bits, vector) = (task.rotation.run().ilog2(), 16 / task.dtype.size());
        let mix = Mix::of(task.rotation, tensor_cores);
        let full = lcm(task.unit(), mix.map_or(1, Mix::full_tile));
        let step = if full <= LARGE_TILE / 2 { full } else { task.unit() };
        let tile = step * MIN_TILE.div_ceil(step).next_power_of_two();
        let is_by_sixteens =
            (run_bits, vector) == (4, 8) && task.scheme.is_some_and(|scheme| scheme.group == 16);
        let layouts = match mix {
            Some(_) => layouts::after_mix(run_bits, vector.ilog2(), tensor_cores),
            None if is_by_sixteens => vec![layouts::sixteens()],
            None => layouts::power_of_two(run_bits, vector.ilog2(), tile > LARGE_TILE),
        };
        let held = 1 << layouts[0].count_ones();
        let holders = tile.next_multiple_of(layouts::period(&layouts)) / held;
        let threads = holders.max(mix.map_or(0, |mix| mix.threads(tile)));
        Self { task, tensor_cores, mix, vector, tile, layouts, held, holders, threads }
    }

    fn is_possible(&self) -> bool {
        let Problem { rotation, scheme, .. } = self.task;
        rotation.width().is_multiple_of(self.vector)
            && scheme.is_none_or(|scheme| scheme.group.is_multiple_of(8))
            && (self.mix.is_none() || rotation.run() <= layouts::MAX_MIXED_RUN)
            && self.threads <= MAX_THREADS
    }

    /// Whether results pass through shared memory on their way to the quantiser. Short stores from
    /// registers only win after H_K, whose kernels wait at many barriers already.
    fn is_staged(&self) -> bool {
        self.task.scheme.is_some_and(|scheme| {
            scheme.group != self.tile || self.vector != 8 || self.mix.is_none()
        })
    }

    /// The most that any step needs, with exchanges in that many `rounds`.
    fn shared_bytes(&self, rounds: usize) -> usize {
        let Self { task, tile, vector, .. } = *self;
        let exchange = (self.layouts.len() > 1).then(|| 16 / rounds * padded(tile / 4));
        let mix = self.mix.map(|mix| mix.shared_bytes(tile, task.dtype));
        let encode = task
            .scheme
            .filter(|_| self.is_staged())
            .map(|Scheme { group, .. }| 16 * padded(tile / vector) + 4 * (tile / group));
        exchange.max(mix).max(encode).unwrap_or(0)
    }

    fn source(&self, rounds: usize, card: Card) -> KernelSource {
        let Problem { scheme, dtype, .. } = self.task;
        let masks: Vec<_> = self.layouts.iter().map(|layout| format!("{layout:#b}")).collect();
        // Adding up H_K without Tensor Cores takes more registers.
        let resident = if self.mix.is_some() && !self.tensor_cores { 384 } else { MAX_THREADS };
        // Far enough to cover DRAM's latency, and near enough to last in L2.
        let lead_tiles = (card.l2_bytes / 12).div_ceil(self.tile * dtype.size());
        let source = (self.task.source(kernel_file!("rotate_tuned.cu"), self.tile, self.threads))
            .header(kernel_file!("vectors.cuh"))
            .header(kernel_file!("layout.cuh"))
            .header(kernel_file!("butterflies.cuh"))
            .define("TENSOR_CORES", u8::from(self.tensor_cores))
            .define("LAYOUTS", masks.join(","))
            .define("HELD", self.held)
            .define("HOLDERS", self.holders)
            .define("EXCHANGE_ROUNDS", rounds)
            .define("RESIDENT", (resident / self.threads).max(1))
            .define("LEAD_TILES", lead_tiles)
            .define("QUANTIZED", u8::from(scheme.is_some()));
        let source = self.mix.into_iter().fold(source, |source, mix| mix.extend(source));
        let Some(Scheme { format, group, clip, .. }) = scheme else { return source };
        source
            .header(kernel_file!("encode.cuh"))
            .define("STAGED", u8::from(self.is_staged()))
            .define(
                "CHUNK",
                if self.is_staged() {
                    (1 << group.trailing_zeros()).min(16 * format.per_byte())
                } else {
                    self.vector
                },
            )
            // Only fp32 values can be so small that their scale is rounded by much.
            .define("CLAMPED", u8::from(clip < 1.0 || dtype == FloatType::Fp32))
    }
}
