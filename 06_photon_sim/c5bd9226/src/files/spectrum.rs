//! A spectrum as a table: the centres of its bins, and one or more columns of photons.

use std::path::Path;

use common::input::quoted;
use common::table::is_number;
use common::{AtLine, InFile, Result, ensure, invalid};

use super::table::{self, Row, Table, mark_of};
use crate::physics::{Bin, Spectrum, check_energy};

/// Reads the column of that name, or the only one with numbers.
pub fn read(path: &Path, column: Option<&str>) -> Result<Spectrum> {
    parse(&table::read(path)?, column).in_file(path)
}

/// The columns of the energies and of the photons.
fn columns(header: Option<&[&str]>, rows: &[Row], name: Option<&str>) -> Result<[usize; 2]> {
    let Some(header) = header else {
        ensure!(name.is_none(), "there is no header in which to find `column`");
        return Ok([0, 1]);
    };
    let is_energy =
        |cell: &&str| ["energy", "kev"].iter().any(|start| cell.to_lowercase().starts_with(start));
    // A first column called `E` and a second called `energy fluence` must not change places.
    let energies = header
        .iter()
        .position(is_energy)
        .filter(|_| !header[0].starts_with(['e', 'E']))
        .unwrap_or(0);
    let mut others: Vec<_> = (0..header.len()).filter(|&column| column != energies).collect();
    let has_numbers = |column: &usize| {
        rows.iter().any(|(_, cells)| cells.get(*column).is_some_and(|cell| is_number(cell)))
    };
    // Remarks are no spectrum to choose from.
    if others.iter().any(has_numbers) {
        others.retain(has_numbers);
    }
    let photons = others.iter().find(|&&column| match name {
        Some(name) => header[column].eq_ignore_ascii_case(name),
        None => others.len() == 1,
    });
    let names: Vec<_> = others.iter().take(20).map(|&column| quoted(header[column])).collect();
    Ok([
        energies,
        *photons.ok_or_else(|| invalid!("`column` must name one of: {}", names.join(", ")))?,
    ])
}

fn parse(text: &str, name: Option<&str>) -> Result<Spectrum> {
    let Table { header, rows } = Table::new(text);
    let header = header.as_ref().map(|(_, cells)| &cells[..]);
    let (width, [energies, column]) = (header.map_or(2, <[_]>::len), columns(header, &rows, name)?);
    let mark = mark_of(&rows, &[energies, column])?;
    let mut points: Vec<(f64, f64)> = Vec::new();
    for (line, cells) in rows {
        let point = || {
            let is_whole = (column.max(energies) + 1..=width).contains(&cells.len());
            ensure!(is_whole, "expected {width} cells, but found {}", cells.len());
            let (energy, photons) = (mark.parse(cells[energies])?, mark.parse(cells[column])?);
            ensure!(points.last().is_none_or(|last| last.0 < energy), "the energies must rise");
            ensure!(photons >= 0.0, "the number of photons is negative");
            if photons > 0.0 {
                check_energy(energy)?;
            }
            Ok((energy, photons))
        };
        points.push(point().at_line(line)?);
    }
    let bins = points.iter().enumerate().map(|(row, &(energy, weight))| {
        let gap = |other: Option<usize>| Some((points.get(other?)?.0 - energy).abs());
        let (below, above) = (gap(row.checked_sub(1)), gap(Some(row + 1)));
        let half = |own: Option<f64>, other: Option<f64>| own.or(other).unwrap_or(0.0) / 2.0;
        Bin { low: energy - half(below, above), high: energy + half(above, below), weight }
    });
    Spectrum::from_bins(bins.collect())
}
