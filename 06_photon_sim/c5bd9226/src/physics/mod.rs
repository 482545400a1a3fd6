//! What X-rays do in matter, from 1 to 150 keV. Lengths are in cm and energies in keV.

pub mod angles;
mod elements;
mod material;
mod spectrum;

use std::sync::LazyLock;

pub use elements::{Coefficients, Element, KShell};
pub use material::Material;
pub use spectrum::{Bin, Spectrum};

/// The energies that the tables cover.
pub const ENERGIES: std::ops::RangeInclusive<f64> = 1.0..=150.0;

/// The electron's rest energy.
pub const ELECTRON_KEV: f64 = 510.999;

/// Refuses an energy that the tables do not cover.
pub fn check_energy(energy: f64) -> common::Result<f64> {
    let (lowest, highest) = ENERGIES.into_inner();
    common::ensure!(
        ENERGIES.contains(&energy),
        "{energy} keV is outside the tables, which cover {lowest} to {highest} keV"
    );
    Ok(energy)
}

/// The air kerma of one photon per cm2, in eV/g.
pub(crate) fn air_kerma(energy: f64) -> f64 {
    static AIR: LazyLock<Material> = LazyLock::new(|| Material::named("air").expect("built in"));
    1e3 * energy * AIR.coefficients(energy).energy_absorption / AIR.density
}

/// The cells of each row of an embedded table.
fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.lines().skip(1).map(|line| line.split(',').collect())
}

/// A number in an embedded table.
fn number(cell: &str) -> f64 {
    cell.parse().expect("the embedded tables are well formed")
}

/// The row before `value` in a rising column, so that the next row exists too. Between two equal
/// rows, which mark an absorption edge, there is no interval.
pub(crate) fn interval(column: &[f64], value: f64) -> usize {
    column.partition_point(|&row| row <= value).clamp(1, column.len() - 1) - 1
}

/// Interpolates linearly in a table of two or more rows.
pub(crate) fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let row = interval(xs, x);
    ys[row] + (ys[row + 1] - ys[row]) * (x - xs[row]) / (xs[row + 1] - xs[row])
}
