//! A checked transform for rows of one width.

use common::{Result, ensure};

use crate::Matrix;

/// Multiplies each block of [`size`](Self::size) values in a row by `scale * H_K (x) H_run`, with
/// H_run in Sylvester's order. [`Settings::rotation`](crate::Settings::rotation) makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Rotation {
    pub(crate) width: usize,
    /// As it is applied: transposed in an inverse.
    pub(crate) matrix: Matrix,
    pub(crate) run: usize,
    pub(crate) scale: f32,
    pub(crate) signs: Option<Vec<i8>>,
    pub(crate) inverse: bool,
}

impl Rotation {
    /// The largest transform.
    pub const MAX_SIZE: usize = 1 << 15;
    /// The longest row, when it is transformed in blocks.
    pub const MAX_WIDTH: usize = 1 << 24;

    /// What leaves rows as wide as these unchanged. Fused with a quantisation, it only quantises.
    pub fn identity(&self) -> Self {
        let (width, matrix) = (self.width, Matrix::unit());
        Self { width, matrix, run: 1, scale: 1.0, signs: None, inverse: false }
    }

    /// Values per row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Values per transform: the width, or a divisor of it.
    pub fn size(&self) -> usize {
        self.matrix.order() * self.run
    }

    /// H_K as it is applied, so transposed in an inverse.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// The power of two: a transform is K runs of this many adjacent values.
    pub fn run(&self) -> usize {
        self.run
    }

    /// What the sums are multiplied by.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// Whether this undoes a transform.
    pub fn is_inverse(&self) -> bool {
        self.inverse
    }

    /// A row's signs, if they multiply the input.
    pub fn signs_before(&self) -> Option<&[i8]> {
        self.signs.as_deref().filter(|_| !self.inverse)
    }

    /// A row's signs, if they multiply the output.
    pub fn signs_after(&self) -> Option<&[i8]> {
        self.signs.as_deref().filter(|_| self.inverse)
    }

    /// Checks that `len` values are whole rows.
    pub(crate) fn check_rows(&self, len: usize) -> Result<()> {
        ensure!(len.is_multiple_of(self.width), "{len} values are not rows of {}", self.width);
        Ok(())
    }
}

/// Checks that a buffer has the length that the input calls for.
pub(crate) fn check_len(what: &str, len: usize, needed: usize) -> Result<()> {
    ensure!(len == needed, "there is room for {len} {what}, but the input gives {needed}");
    Ok(())
}
