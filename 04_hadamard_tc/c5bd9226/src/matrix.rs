//! A dense Hadamard matrix: the factor H_K of a transform whose size is no power of two.

use common::{Result, ensure};

/// A square matrix of 1 and -1 whose rows are orthogonal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matrix {
    name: String,
    order: usize,
    entries: Vec<i8>,
    quads: Vec<u8>,
}

impl Matrix {
    /// The largest order.
    pub const MAX_ORDER: usize = 256;

    /// Checks `entries`, given row by row. `name` goes into the metadata of results.
    pub fn new(name: impl Into<String>, entries: Vec<i8>) -> Result<Self> {
        let order = entries.len().isqrt();
        ensure!(order * order == entries.len(), "{} entries do not make a square", entries.len());
        ensure!(
            (4..=Self::MAX_ORDER).contains(&order),
            "the matrix has {order} rows; it must have 4 to {}",
            Self::MAX_ORDER
        );
        ensure!(entries.iter().all(|entry| matches!(entry, 1 | -1)), "entries must be 1 or -1");
        for (i, row) in entries.chunks(order).enumerate() {
            for (j, earlier) in entries.chunks(order).take(i).enumerate() {
                let dot: i32 = row.iter().zip(earlier).map(|(a, b)| i32::from(a * b)).sum();
                ensure!(
                    dot == 0,
                    "not a Hadamard matrix: rows {} and {} are not orthogonal (dot product {dot})",
                    j + 1,
                    i + 1
                );
            }
        }
        Ok(Self::from_fn(name.into(), order, |row, column| entries[row * order + column]))
    }

    /// A matrix that is Hadamard by construction.
    pub(crate) fn from_fn(name: String, order: usize, entry: impl Fn(usize, usize) -> i8) -> Self {
        let entries = (0..order * order).map(|index| entry(index / order, index % order));
        let entries: Vec<_> = entries.collect();
        let bits =
            |quad: &[i8]| quad.iter().rev().fold(0, |bits, &sign| 2 * bits + u8::from(sign < 0));
        Self { name, order, quads: entries.chunks(4).map(bits).collect(), entries }
    }

    /// H_1, the factor of a power of two.
    pub(crate) fn unit() -> Self {
        Self::from_fn("sylvester".into(), 1, |_, _| 1)
    }

    /// Its construction and order, or the file that it came from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// K, the number of rows.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The entries, row by row.
    pub fn entries(&self) -> &[i8] {
        &self.entries
    }

    /// Each four of them as a number, whose bit i is set if the i-th is negative.
    pub(crate) fn quads(&self) -> &[u8] {
        &self.quads
    }

    /// One entry; 0 outside the matrix, which pads it for the kernels.
    pub fn entry(&self, row: usize, column: usize) -> i8 {
        if row.max(column) < self.order { self.entries[row * self.order + column] } else { 0 }
    }

    /// The transpose, under the same name. It is K times the inverse.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.name.clone(), self.order, |row, column| self.entry(column, row))
    }
}
