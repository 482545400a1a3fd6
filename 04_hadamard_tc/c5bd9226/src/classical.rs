//! The classical constructions of Hadamard matrices.
//!
//! Weights rotated with one H_K are useless with another, so what an order or a size gives here is
//! a file format: it must never change. A new order must not displace one that a size has now.

use crate::Matrix;

/// Whose choice to follow for the orders 12, 20 and 28, where the field has two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Convention {
    /// That of the fast-hadamard-transform library
    #[default]
    Dao,
    /// That of QuaRot, which also takes 40 before 20
    Quarot,
}

/// Williamson sequences by the order that they give. Each is symmetric, so half of it is listed.
const WILLIAMSON: [(usize, [&str; 4]); 5] = [
    (20, ["+--", "+--", "++-", "+-+"]),
    (28, ["+---", "++--", "+-+-", "+--+"]),
    (52, ["+-+--++", "+---+++", "++-+--+", "+----+-"]),
    (
        156,
        [
            "+++--+-+-----+--++--",
            "++++---+--++----+-+-",
            "+++--++-+---+-+--+--",
            "+---++-+-+-----+++-+",
        ],
    ),
    (
        172,
        [
            "+---++--++++-+-+++-++-",
            "++-++++++----+-+--++-+",
            "+++-+-++--+-+-++++-+--",
            "++---++++-+--+--++----",
        ],
    ),
];

impl Convention {
    /// The matrix of that order, if one of the constructions here gives it. Powers of two have none,
    /// since they need no dense factor.
    pub fn matrix(self, order: usize) -> Option<Matrix> {
        if order > Matrix::MAX_ORDER || order.is_power_of_two() || !order.is_multiple_of(4) {
            return None;
        }
        match (self, order) {
            (Self::Dao, 12) => paley_2(order).map(|matrix| interleaved(&matrix)),
            (Self::Quarot, 20 | 28) => paley_1(order).or_else(|| paley_2(order)),
            (_, 40) => paley_1(20).map(|matrix| doubled(&matrix)),
            _ => williamson(order).or_else(|| paley_1(order)).or_else(|| paley_2(order)),
        }
    }

    /// The dense factor of a transform of `size` values: the smallest that leaves a power of two.
    pub fn factor_of(self, size: usize) -> Option<Matrix> {
        let odd = size.checked_shr(size.trailing_zeros())?;
        if odd == 1 {
            return Some(Matrix::unit());
        }
        let smallest = if self == Self::Quarot && odd == 5 && size >= 40 { 3 } else { 2 };
        (smallest..=size.trailing_zeros()).find_map(|twos| self.matrix(odd << twos))
    }
}

/// The quadratic character modulo `q`, if that is a prime which is `residue` modulo 4: 0 at 0, 1 at
/// the other squares, and -1 elsewhere.
fn character(q: usize, residue: usize) -> Option<Vec<i8>> {
    if q % 4 != residue || (2..q).any(|divisor| q.is_multiple_of(divisor)) {
        return None;
    }
    let mut character = vec![-1; q];
    (0..q).for_each(|root| character[root * root % q] = i8::from(root > 0));
    Some(character)
}

/// Paley's first construction, of order q + 1 for a prime q = 3 (mod 4).
fn paley_1(order: usize) -> Option<Matrix> {
    let q = order.checked_sub(1)?;
    let character = character(q, 3)?;
    Some(Matrix::from_fn(format!("paley1-{order}"), order, |row, column| match (row, column) {
        _ if column == 0 || row == column => 1,
        (0, _) => -1,
        _ => character[(q + row - column) % q],
    }))
}

/// Paley's second construction, of order 2(q + 1) for a prime q = 1 (mod 4). With the conference
/// matrix S, its blocks are S + I, S - I over S - I, -S - I.
fn paley_2(order: usize) -> Option<Matrix> {
    let half = order / 2;
    let q = half.checked_sub(1)?;
    let character = character(q, 1)?;
    Some(Matrix::from_fn(format!("paley2-{order}"), order, |row, column| {
        let (i, j) = (row % half, column % half);
        if i == j {
            return if row < half && column < half { 1 } else { -1 };
        }
        let conference = if i == 0 || j == 0 { 1 } else { character[(q + i - j) % q] };
        if row >= half && column >= half { -conference } else { conference }
    }))
}

/// Williamson's construction: four circulant matrices, arranged like quaternion units.
fn williamson(order: usize) -> Option<Matrix> {
    const SIGNS: [[i8; 4]; 4] = [[1, 1, 1, 1], [-1, 1, -1, 1], [-1, 1, 1, -1], [-1, -1, 1, 1]];
    let (_, halves) = WILLIAMSON.iter().find(|(known, _)| *known == order)?;
    let len = order / 4;
    Some(Matrix::from_fn(format!("williamson-{order}"), order, |row, column| {
        let distance = (row % len).abs_diff(column % len);
        let mark = halves[(row / len) ^ (column / len)].as_bytes()[distance.min(len - distance)];
        SIGNS[row / len][column / len] * if mark == b'+' { 1 } else { -1 }
    }))
}

/// H_2 (x) `matrix`.
fn doubled(matrix: &Matrix) -> Matrix {
    let half = matrix.order();
    Matrix::from_fn(format!("doubled-{}", matrix.name()), 2 * half, |row, column| {
        matrix.entry(row % half, column % half) * if row.min(column) < half { 1 } else { -1 }
    })
}

/// `matrix` with its rows, and its columns, taken from the two halves in turn.
fn interleaved(matrix: &Matrix) -> Matrix {
    let source = |index: usize| index / 2 + index % 2 * (matrix.order() / 2);
    Matrix::from_fn(format!("interleaved-{}", matrix.name()), matrix.order(), |row, column| {
        matrix.entry(source(row), source(column))
    })
}
