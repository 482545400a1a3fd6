//! The shape of a tuned kernel: its tile, threads and shared memory. The sizes here mirror the
//! addressing in the kernel's headers.

use common::float::FloatType;
use common::gpu::{Arch, KernelSource};
use common::kernel_file;

use super::layouts::{self, Layout};
use super::plan::lcm;
use super::tables::{Table, negative_entries};
use super::{Card, Kernel, Plan, Task};
use crate::{Quantization, Rotation};

const WARP: usize = 32;
/// With more, a thread could not have the 128 registers that holding 64 values takes.
const MAX_THREADS: usize = 512;
/// Short transforms share a tile of at least this many values.
const MIN_TILE: usize = 3072;
/// Above this tile, threads that hold 32 values would be too many.
const LARGE_TILE: usize = MAX_THREADS * 32;
/// The largest H_K that is built into code without Tensor Cores.
const MAX_BUILT_IN_ORDER: usize = 64;

/// Whether a task can use Tensor Cores. Below these sizes, an instruction would span transforms.
pub fn suits_tensor_cores(Task { rotation, dtype, .. }: Task, arch: Arch) -> bool {
    let has_type = dtype == FloatType::Fp16 || dtype == FloatType::Bf16 && arch >= Arch(80);
    has_type && rotation.run() >= if rotation.matrix().order() > 1 { 8 } else { 32 }
}

/// What one warp computes of the product with H_K: about 64 sums for each lane.
#[derive(Clone, Copy)]
struct Mix {
    runs: usize,
    columns: usize,
}

impl Mix {
    fn new(order: usize, tensor_cores: bool) -> Self {
        let (runs, columns) = match (tensor_cores, order) {
            (true, ..=16 | 33..=48) => (16, 128),
            (false, ..=MAX_BUILT_IN_ORDER) => (order, WARP << (64 / order).ilog2()),
            _ => (32, 64),
        };
        Self { runs, columns }
    }

    fn threads(self, order: usize, tile: usize) -> usize {
        WARP * order.div_ceil(self.runs) * (tile / order).div_ceil(self.columns)
    }
}

/// The plan, unless the task is too odd or too large for a tuned kernel on this card.
pub fn plan(task: Task, tensor_cores: bool, card: Card) -> Option<Plan> {
    let Task { rotation, quantization, dtype } = task;
    let (order, run_bits) = (rotation.matrix().order(), rotation.run().ilog2());
    let vector = 16 / dtype.size();
    let mix = (order > 1).then(|| Mix::new(order, tensor_cores));
    let tile = tile_len(task.unit(), mix.map_or(1, |mix| order * mix.columns));
    let route = match mix {
        Some(_) => layouts::after_mix(run_bits, vector.ilog2(), tensor_cores),
        None => layouts::power_of_two(run_bits, vector.ilog2(), tile > LARGE_TILE),
    };
    let held = 1 << route[0].count_ones();
    let holders = tile.next_multiple_of(period(&route, held)) / held;
    let threads = holders.max(mix.map_or(0, |mix| mix.threads(order, tile)));

    let exchange_bytes = if route.len() > 1 { 16 * padded(tile / 4) } else { 0 };
    let rounds = [1, 2, 4].into_iter().find(|n| exchange_bytes / n <= card.shared_bytes)?;
    let shared_bytes = (exchange_bytes / rounds)
        .max(mix.map_or(0, |_| mix_bytes(rotation, tile, dtype)))
        .max(quantization.map_or(0, |q| 16 * padded(tile / vector) + 4 * (tile / q.group)));
    let is_possible = rotation.width().is_multiple_of(vector)
        && quantization.is_none_or(|quantization| quantization.group.is_multiple_of(8))
        && (mix.is_none() || run_bits <= layouts::MAX_MIXED_RUN_BITS)
        && threads <= MAX_THREADS
        && shared_bytes <= card.shared_bytes;
    if !is_possible {
        return None;
    }

    // Adding up H_K without Tensor Cores takes more registers.
    let resident_threads = if mix.is_some() && !tensor_cores { 384 } else { MAX_THREADS };
    let masks: Vec<_> = route.iter().map(|layout| format!("{layout:#b}")).collect();
    let source = task
        .source(kernel_file!("rotate_tuned.cu"), tile, threads)
        .header(kernel_file!("vectors.cuh"))
        .header(kernel_file!("layout.cuh"))
        .header(kernel_file!("butterflies.cuh"))
        .define("TENSOR_CORES", u8::from(tensor_cores))
        .define("LAYOUTS", masks.join(","))
        .define("HELD", held)
        .define("HOLDERS", holders)
        .define("EXCHANGE_ROUNDS", rounds)
        .define("RESIDENT", (resident_threads / threads).max(1))
        // Far enough to cover DRAM's latency, and near enough to last in L2.
        .define(
            "LEAD_TILES",
            format_args!("{}ull", (card.l2_bytes / 12).div_ceil(tile * dtype.size())),
        );
    let (source, table) =
        with_mix(with_encoder(source, quantization, dtype), rotation, mix, tensor_cores);
    let kernel = if tensor_cores { Kernel::Mma } else { Kernel::Butterfly };
    Some(Plan { kernel, source, tile, threads, shared_bytes, needs_scratch: false, table })
}

/// Whole `unit`s, and if it keeps the tile small, whole `preferred` ones too.
fn tile_len(unit: usize, preferred: usize) -> usize {
    let step = Some(lcm(unit, preferred)).filter(|&both| both <= LARGE_TILE / 2).unwrap_or(unit);
    step * MIN_TILE.div_ceil(step).next_power_of_two()
}

/// The values that a set of warps keeps to itself in every layout of `route`.
fn period(route: &[Layout], held: usize) -> usize {
    route.iter().map(|layout| 2 << layout.ilog2()).fold(WARP * held, usize::max)
}

/// `padded` of `layout.cuh`.
fn padded(unit: usize) -> usize {
    unit + (unit >> 3) + (unit >> 6) + (unit >> 9)
}

/// The larger of the staged and the mixed tile of `mix.cuh`.
fn mix_bytes(rotation: &Rotation, tile: usize, dtype: FloatType) -> usize {
    let (run, vector) = (rotation.run(), 16 / dtype.size());
    let staged_run = if run > vector { run + vector } else { run };
    let mixed_run = if run < 64 { run } else { (4 * padded(run / 4 - 1) + 27) / 32 * 32 + 8 };
    tile / run * (staged_run * dtype.size()).max(mixed_run * 4)
}

fn with_mix(
    source: KernelSource,
    rotation: &Rotation,
    mix: Option<Mix>,
    tensor_cores: bool,
) -> (KernelSource, Table) {
    let Some(Mix { runs, columns }) = mix else { return (source, Table::Unused) };
    let matrix = rotation.matrix();
    let rows = matrix.order().next_multiple_of(runs);
    let source = source
        .header(kernel_file!("mix.cuh"))
        .header(kernel_file!("mix_mma.cuh"))
        .header(kernel_file!("mix_sums.cuh"))
        .define("MIX_RUNS", runs)
        .define("MIX_COLUMNS", columns);
    if tensor_cores {
        (source, Table::Operands { rows })
    } else if matrix.order() <= MAX_BUILT_IN_ORDER {
        (source.define("NEGATIVE_ENTRIES", negative_entries(matrix)), Table::Unused)
    } else {
        (source, Table::Floats { rows })
    }
}

fn with_encoder(
    source: KernelSource,
    quantization: Option<Quantization>,
    dtype: FloatType,
) -> KernelSource {
    let Some(Quantization { code, group, clip }) = quantization else {
        return source.define("QUANTIZED", 0);
    };
    source
        .header(kernel_file!("encode.cuh"))
        .define("QUANTIZED", 1)
        .define("CHUNK", (1 << group.trailing_zeros()).min(16 * code.per_byte()))
        // Only fp32 values can be so small that their scale is rounded by much.
        .define("CLAMPED", u8::from(clip < 1.0 || dtype == FloatType::Fp32))
}
