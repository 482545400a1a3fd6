//! A spectrum as a table: the centres of its bins, and one or more columns of photons.

use std::path::Path;

use common::table::{Column, Content, Fault, Reading, Schema, Table};
use common::{Result, ensure};

use super::quantities::{self, ENERGY};
use crate::physics::{Bin, Spectrum, check_energy};

const PHOTONS: Column = Column {
    fallbacks: "n spectrum intensity weight probability 强度 权重 能谱",
    ..Column::new("photons counts fluence 光子数 计数 注量", Content::Amount)
};

const SPECTRUM: Schema = Schema {
    name: "spectrum",
    prefix: "spectrum.",
    columns: &[ENERGY, PHOTONS],
    is_strict: false,
    wording: |fault| match fault {
        Fault::Miscount { found, width, .. } => {
            Some(format!("expected {width} cells, but found {found}"))
        }
        Fault::Unnamed { column: 1, spare, .. } if !spare.is_empty() => {
            Some(format!("`column` must name one of: {spare}"))
        }
        _ => None,
    },
};

/// Reads the photons under the heading `column`, or the only ones that there are.
pub fn read(path: &Path, column: Option<&str>, reading: &mut Reading) -> Result<Spectrum> {
    column.inspect(|heading| reading.choose("spectrum.photons", heading));
    let text = quantities::text(path, reading)?;
    reading.in_file(path, |reading| parse(&text, reading))
}

fn parse(text: &str, reading: &mut Reading) -> Result<Spectrum> {
    let table = Table::open(text, &SPECTRUM, reading)?;
    let points = table.rows(|row| {
        let (energy, photons) = (quantities::number(&table, row, 0)?, row.number(1)?);
        ensure!(photons >= 0.0, "the number of photons is negative");
        if photons > 0.0 {
            check_energy(energy)?;
        }
        Ok((energy, photons, row.line))
    })?;
    for pair in points.windows(2) {
        ensure!(pair[0].0 < pair[1].0, "line {}: the energies must rise", pair[1].2);
    }
    let bins = points.iter().enumerate().map(|(row, &(energy, weight, _))| {
        let gap = |other: Option<usize>| Some((points.get(other?)?.0 - energy).abs());
        let (below, above) = (gap(row.checked_sub(1)), gap(Some(row + 1)));
        let half = |own: Option<f64>, other: Option<f64>| own.or(other).unwrap_or(0.0) / 2.0;
        Bin { low: energy - half(below, above), high: energy + half(above, below), weight }
    });
    Spectrum::from_bins(bins.collect())
}
