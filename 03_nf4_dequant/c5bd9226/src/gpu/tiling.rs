//! How the Tensor Core kernels share out a product of any batch.

use common::float::FloatType;
use common::gpu::{Gpu, KernelSource};
use common::kernel_file;

use super::matvec::{PAIR_TABLE_BYTES, run_cols};
use super::specialise;
use crate::{Format, GemmShape};

/// The batches that kernels are compiled for. Each serves those down to the one before, and the
/// last also all larger ones.
const TOPS: [usize; 7] = [1, 8, 16, 32, 64, 128, 256];
/// What the driver keeps of a multiprocessor's shared memory for each block.
const RESERVED_BYTES: usize = 1 << 10;

/// The batch that the kernel for `batch` is compiled for.
pub fn top_of_range(batch: usize) -> usize {
    TOPS.into_iter().find(|&top| batch <= top).unwrap_or(TOPS[TOPS.len() - 1])
}

/// What a tiling depends on.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    /// Whether it has warpgroups, clusters and TMA.
    pub is_hopper: bool,
    /// How many it has.
    pub multiprocessors: usize,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
}

impl Card {
    /// That of `gpu`.
    pub fn of(gpu: &Gpu) -> Self {
        Self {
            is_hopper: gpu.is_hopper(),
            multiprocessors: gpu.multiprocessors(),
            shared_bytes: gpu.shared_bytes(),
        }
    }

    /// The largest batch for which the fused product beats decoding W and multiplying by that.
    pub fn crossover(self) -> usize {
        if self.is_hopper { 384 } else { 128 }
    }

    /// Clusters of that `size` that run at once. They lie within groups of about 16
    /// multiprocessors, which leaves some unused.
    fn clusters(self, size: usize) -> usize {
        if size <= 2 {
            self.multiprocessors / size
        } else {
            self.multiprocessors.saturating_sub(4 * size) / size
        }
    }
}

/// The constants of `gemm.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub(super) is_hopper: bool,
    pub(super) block_rows: usize,
    pub(super) block_batch: usize,
    slices: usize,
    pub(super) splits: usize,
    pub(super) stage_cols: usize,
    stages: usize,
    resident: usize,
}

impl Tiling {
    /// The tiling for the range of batches that `shape` is in.
    pub fn new(shape: GemmShape, card: Card) -> Self {
        let batch = top_of_range(shape.batch).max(8);
        let block_batch = batch.min(if card.is_hopper { 128 } else { 64 });
        let tiles = shape.rows.div_ceil(64) * (batch / block_batch);
        let rounds = tiles.div_ceil(card.multiprocessors);
        // Taller blocks read x less often, which pays unless the last round is then half empty.
        let block_rows = match rounds {
            1 if !card.is_hopper && 2 * tiles <= card.multiprocessors => 32,
            _ if rounds.is_multiple_of(2) => 128,
            _ => 64,
        };
        let resident = if block_rows == 64 && rounds > 1 && card.is_hopper { 2 } else { 1 };
        let fits_at_once = |splits| tiles <= card.clusters(splits) && 256 * splits <= shape.cols;
        let splits = (2..=6).rfind(|&splits| card.is_hopper && fits_at_once(splits)).unwrap_or(1);

        // As many warps as the sums leave registers for, and then what shared memory allows.
        let warps = if card.is_hopper && block_batch <= 64 { 16 } else { 8 } / resident;
        let split_cols = shape.cols.div_ceil(splits);
        let slices = (16 * warps / block_rows).min(split_cols.div_ceil(128));
        let is_wide = card.is_hopper && block_batch <= 32 && split_cols >= 256 * slices;
        let mut tiling = Self {
            is_hopper: card.is_hopper,
            block_rows,
            block_batch,
            slices,
            splits,
            stage_cols: if is_wide { 256 } else { 128 },
            stages: 2,
            resident,
        };
        let room = (card.shared_bytes + RESERVED_BYTES) / resident - RESERVED_BYTES;
        while tiling.shared_bytes() > room {
            if tiling.stage_cols > 128 { tiling.stage_cols /= 2 } else { tiling.slices -= 1 }
        }
        // More than 64 KiB of codes in flight only delays the loads of the scales.
        let mut deeper = (3..=4).map(|stages| Self { stages, ..tiling });
        let is_useful = |own: &Self| {
            (own.stages - 1) * own.slices * own.block_rows * own.stage_cols / 2 <= 64 << 10
        };
        deeper.rfind(|own| own.shared_bytes() <= room && is_useful(own)).unwrap_or(tiling)
    }

    pub(super) fn threads(self) -> usize {
        2 * self.block_rows * self.slices
    }

    /// The size of the kernel's `Shared`.
    pub fn shared_bytes(self) -> usize {
        let Self { block_rows, block_batch, slices, stage_cols, stages, .. } = self;
        let stage =
            stage_cols * (2 * block_batch) + stage_cols / 2 * block_rows + 2 * size_of::<u64>();
        let tables = PAIR_TABLE_BYTES + size_of::<[f32; 256]>();
        let partial_sums = slices * block_batch * (block_rows + 4) * size_of::<f32>();
        (slices * stages * stage + tables).max(partial_sums).next_multiple_of(1024)
    }

    /// The kernel for weights of that `format` and `shape`.
    pub fn source(self, format: Format, dtype: FloatType, shape: GemmShape) -> KernelSource {
        let source = if self.is_hopper {
            specialise(kernel_file!("gemm_hopper.cu"), format, dtype)
                .header(kernel_file!("hopper.cuh"))
                .for_one_arch()
        } else {
            specialise(kernel_file!("gemm_mma.cu"), format, dtype)
        };
        source
            .header(kernel_file!("pairs.cuh"))
            .header(kernel_file!("gemm.cuh"))
            .define("ROWS", shape.rows)
            .define("COLS", shape.cols)
            .define("RUN_COLS", run_cols(format, shape.cols))
            .define("BLOCK_ROWS", self.block_rows)
            .define("BLOCK_BATCH", self.block_batch)
            .define("SLICES", self.slices)
            .define("SPLITS", self.splits)
            .define("STAGE_COLS", self.stage_cols)
            .define("STAGES", self.stages)
            .define("RESIDENT", self.resident)
            .define("SHARED_BYTES", self.shared_bytes())
    }
}
