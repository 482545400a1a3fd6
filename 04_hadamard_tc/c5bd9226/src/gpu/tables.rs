//! H_K in the forms that the kernels read.

use bytemuck::pod_collect_to_vec;
use common::float::Float;

use crate::Matrix;

/// A form of H_K in device memory. Rows and columns that it does not have are zero.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    /// The kernel reads none.
    Unused,
    /// That many rows of floats, column by column.
    Floats { rows: usize },
    /// That many rows as A operands of 16x16 values.
    Operands { rows: usize },
}

impl Table {
    /// The content, for a kernel on values of type `T`.
    pub fn bytes<T: Float>(self, matrix: &Matrix) -> Vec<u8> {
        let order = matrix.order();
        match self {
            Self::Unused => Vec::new(),
            Self::Floats { rows } => {
                let entry = |index: usize| f32::from(matrix.entry(index % rows, index / rows));
                pod_collect_to_vec(&(0..rows * order).map(entry).collect::<Vec<_>>())
            }
            Self::Operands { rows } => {
                let across = order.div_ceil(16);
                let entry = |index: usize| {
                    let (tile, lane, slot) = (index / 256, index / 8 % 32, index % 8);
                    let row = tile / across * 16 + slot / 2 % 2 * 8 + lane / 4;
                    let column = tile % across * 16 + slot / 4 * 8 + lane % 4 * 2 + slot % 2;
                    T::from_f32(matrix.entry(row, column).into())
                };
                pod_collect_to_vec(&(0..rows * across * 16).map(entry).collect::<Vec<_>>())
            }
        }
    }
}

/// `NEGATIVE_ENTRIES` of `mix_sums.cuh`, for a matrix of at most 64 rows.
pub fn negative_entries(matrix: &Matrix) -> String {
    let order = matrix.order();
    let mask = |column| {
        let negative = (0..order).filter(|&row| matrix.entry(row, column) < 0);
        format!("{:#x}", negative.map(|row| 1 << row).sum::<u64>())
    };
    (0..order).map(mask).collect::<Vec<_>>().join(",")
}
