//! How the tuned kernels multiply by H_K (see `mix.cuh`), and the forms in which they read it.

use bytemuck::pod_collect_to_vec;
use common::float::{Float, FloatType};
use common::gpu::KernelSource;
use common::{kernel_file, with_float};

use super::layouts::{WARP, padded};
use crate::{Matrix, Rotation};

/// The largest H_K that is built into code without Tensor Cores.
const MAX_BUILT_IN_ORDER: usize = 64;

/// How the work is shared: each warp takes some runs and columns, about 64 sums for each lane.
#[derive(Clone, Copy)]
pub struct Mix<'a> {
    rotation: &'a Rotation,
    tensor_cores: bool,
    runs: usize,
    columns: usize,
}

impl<'a> Mix<'a> {
    /// None for a power of two.
    pub fn of(rotation: &'a Rotation, tensor_cores: bool) -> Option<Self> {
        let order = rotation.matrix().order();
        let (runs, columns) = match (tensor_cores, order) {
            (_, 1) => return None,
            (true, ..=16 | 33..=48) => (16, 128),
            (false, ..=MAX_BUILT_IN_ORDER) => (order, WARP << (64 / order).ilog2()),
            _ => (32, 64),
        };
        Some(Self { rotation, tensor_cores, runs, columns })
    }

    fn order(self) -> usize {
        self.rotation.matrix().order()
    }

    fn is_built_in(self) -> bool {
        !self.tensor_cores && self.order() <= MAX_BUILT_IN_ORDER
    }

    /// The smallest tile that leaves no warp with spare columns.
    pub fn full_tile(self) -> usize {
        self.order() * self.columns
    }

    /// The threads that a tile takes.
    pub fn threads(self, tile: usize) -> usize {
        WARP * self.order().div_ceil(self.runs) * tile.div_ceil(self.full_tile())
    }

    /// The larger of the staged and the mixed tile.
    pub fn shared_bytes(self, tile: usize, dtype: FloatType) -> usize {
        let (run, vector) = (self.rotation.run(), 16 / dtype.size());
        let staged_run = if run > vector { run + vector } else { run };
        let mixed_run = if run < 64 { run } else { (4 * padded(run / 4 - 1) + 27) / 32 * 32 + 8 };
        tile / run * (staged_run * dtype.size()).max(mixed_run * 4)
    }

    /// `source` with the headers and constants of the product.
    pub fn extend(self, source: KernelSource) -> KernelSource {
        let source = source
            .header(kernel_file!("mix.cuh"))
            .header(kernel_file!("mix_mma.cuh"))
            .header(kernel_file!("mix_sums.cuh"))
            .define("MIX_RUNS", self.runs)
            .define("MIX_COLUMNS", self.columns);
        if !self.is_built_in() {
            return source;
        }
        let mask = |column| {
            let rows =
                (0..self.order()).filter(|&row| self.rotation.matrix().entry(row, column) < 0);
            format!("{:#x}", rows.map(|row| 1 << row).sum::<u64>())
        };
        source.define("NEGATIVE_ENTRIES", (0..self.order()).map(mask).collect::<Vec<_>>().join(","))
    }

    /// What the kernel reads as `matrix`.
    pub fn table(self, dtype: FloatType) -> Vec<u8> {
        let (matrix, rows) = (self.rotation.matrix(), self.order().next_multiple_of(self.runs));
        match (self.tensor_cores, self.is_built_in()) {
            (true, _) => with_float!(dtype, T => operands::<T>(matrix, rows)),
            (false, true) => Vec::new(),
            (false, false) => float_columns(matrix, rows),
        }
    }
}

/// The same transform with factors of two moved from the runs into H_K, where that wastes fewer of
/// a Tensor Core's 16 rows: 12 becomes 48, and 20 becomes 40.
pub fn widened_for_tensor_cores(rotation: &Rotation) -> Rotation {
    let (matrix, run) = (rotation.matrix(), rotation.run());
    let moved = match matrix.order() {
        12 if run >= 256 => 4,
        20 | 24 if run >= 256 => 2,
        _ => 1,
    };
    let wide = Matrix::from_fn(matrix.name().into(), moved * matrix.order(), |row, column| {
        let sylvester = (-1i8).pow(((row & column) % moved).count_ones());
        matrix.entry(row / moved, column / moved) * sylvester
    });
    Rotation { matrix: wide, run: run / moved, ..rotation.clone() }
}

/// The columns as floats, each padded to `rows`.
pub fn float_columns(matrix: &Matrix, rows: usize) -> Vec<u8> {
    let entry = |index: usize| f32::from(matrix.entry(index % rows, index / rows));
    pod_collect_to_vec(&(0..rows * matrix.order()).map(entry).collect::<Vec<_>>())
}

/// Tiles of 16x16 in the order in which lanes hold an A operand, padded to `rows`.
fn operands<T: Float>(matrix: &Matrix, rows: usize) -> Vec<u8> {
    let across = matrix.order().div_ceil(16);
    let entry = |index: usize| {
        let (tile, lane, slot) = (index / 256, index / 8 % 32, index % 8);
        let row = tile / across * 16 + slot / 2 % 2 * 8 + lane / 4;
        let column = tile % across * 16 + slot / 4 * 8 + lane % 4 * 2 + slot % 2;
        T::from_f32(matrix.entry(row, column).into())
    };
    pod_collect_to_vec(&(0..rows * across * 16).map(entry).collect::<Vec<_>>())
}
