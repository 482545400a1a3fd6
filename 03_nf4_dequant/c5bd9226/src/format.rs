//! The parameters of a quantised tensor, and the sizes that follow from them.

use common::{Result, ensure};

use crate::QuantType;

/// Blocks that share one second-level scale.
pub const GROUP_BLOCKS: usize = 256;

/// How a tensor is quantised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    quant_type: QuantType,
    blocksize: usize,
    nested: bool,
}

impl Format {
    /// The usual choice: NF4 in blocks of 64 with nested scales.
    pub const QLORA: Self = Self { quant_type: QuantType::Nf4, blocksize: 64, nested: true };
    /// The block sizes of bitsandbytes.
    pub const BLOCKSIZES: [usize; 8] = [32, 64, 128, 256, 512, 1024, 2048, 4096];

    /// Checks that `blocksize` is one of [`Self::BLOCKSIZES`].
    pub fn new(quant_type: QuantType, blocksize: usize, nested: bool) -> Result<Self> {
        ensure!(
            Self::BLOCKSIZES.contains(&blocksize),
            "blocksize {blocksize} is not a power of two from 32 to 4096"
        );
        Ok(Self { quant_type, blocksize, nested })
    }

    /// The meaning of the codes.
    pub fn quant_type(self) -> QuantType {
        self.quant_type
    }

    /// Weights per scale. Blocks run across the ends of rows.
    pub fn blocksize(self) -> usize {
        self.blocksize
    }

    /// Whether the scales are themselves quantised.
    pub fn nested(self) -> bool {
        self.nested
    }

    /// The blocks of `len` weights; the last may be short.
    pub fn blocks(self, len: usize) -> usize {
        len.div_ceil(self.blocksize)
    }

    /// The f32 scales of `len` weights: one per block, or one per group if nested.
    pub fn absmax_len(self, len: usize) -> usize {
        self.blocks(len).div_ceil(if self.nested { GROUP_BLOCKS } else { 1 })
    }

    /// The bytes of the codes and scales of `len` weights, without the tables.
    pub fn stored_bytes(self, len: usize) -> usize {
        let scale_codes = if self.nested { self.blocks(len) } else { 0 };
        len.div_ceil(2) + scale_codes + size_of::<f32>() * self.absmax_len(len)
    }
}

/// The sizes of `y = x Wᵀ`: W is `[rows, cols]`, x is `[batch, cols]` and y is `[batch, rows]`,
/// all row-major, as in a linear layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatvecShape {
    /// Outputs per row of x.
    pub rows: usize,
    /// Inputs per row of x.
    pub cols: usize,
    /// Rows of x.
    pub batch: usize,
}

impl MatvecShape {
    /// The largest batch of a matrix-vector product.
    pub const MAX_BATCH: usize = 8;
    /// The largest of a general one.
    pub const MAX_GEMM_BATCH: usize = 1 << 18;
    /// The most rows or columns.
    pub const MAX_SIDE: usize = 1 << 24;

    /// Checks the limits, of which one is `max_batch`.
    pub(crate) fn check_limits(self, max_batch: usize) -> Result<()> {
        let (Self { rows, cols, batch }, max_side) = (self, Self::MAX_SIDE);
        ensure!((1..=max_batch).contains(&batch), "batch {batch} is not from 1 to {max_batch}");
        ensure!(
            [rows, cols].iter().all(|side| (1..=max_side).contains(side)),
            "the sides of a {rows} x {cols} matrix are not from 1 to {max_side}"
        );
        Ok(())
    }

    /// Checks the lengths of W, x, the bias and y.
    pub(crate) fn check_lengths(
        self,
        weights: usize,
        x: usize,
        bias: Option<usize>,
        y: usize,
    ) -> Result<()> {
        let (Self { rows, cols, batch }, bias) = (self, bias.unwrap_or(self.rows));
        ensure!(bias == rows, "the bias has {bias} values, expected {rows}");
        ensure!(weights == rows * cols, "{weights} weights are not a {rows} x {cols} matrix");
        ensure!(x == batch * cols, "x has {x} values, expected {batch} x {cols}");
        ensure!(y == batch * rows, "y has {y} values, expected {batch} x {rows}");
        Ok(())
    }
}

/// The same, for a product whose batch may be large.
pub type GemmShape = MatvecShape;
