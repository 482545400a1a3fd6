//! A spectrum as a table: the centres of its bins, and one or more columns of photons.

use std::path::Path;

use common::input::{quoted, read_text};
use common::{InFile, Result, ensure, invalid};

use super::text::{self, MAX_BYTES, number, on_line};
use crate::physics::{Bin, Spectrum, check_energy};

/// Reads the column of that name, or the only one.
pub fn read(path: &Path, column: Option<&str>) -> Result<Spectrum> {
    parse(&read_text(path, MAX_BYTES)?, column).in_file(path)
}

fn parse(text: &str, name: Option<&str>) -> Result<Spectrum> {
    let mut rows = text::rows(text).peekable();
    let header = rows.next_if(|(_, cells)| text::is_header(cells)).map(|(_, cells)| cells);
    let (column, width) = match (name, &header) {
        (None, None) => (1, 2),
        (None, Some(header)) if header.len() == 2 => (1, 2),
        (Some(_), None) => return Err(invalid!("there is no header in which to find `column`")),
        (name, Some(header)) => {
            let is_named = |cell: &&str| name.is_some_and(|name| cell.eq_ignore_ascii_case(name));
            let found = header.iter().position(is_named).filter(|&column| column > 0);
            let names: Vec<_> = header[1..].iter().take(20).map(|cell| quoted(cell)).collect();
            let missing = || invalid!("`column` must name one of: {}", names.join(", "));
            (found.ok_or_else(missing)?, header.len())
        }
    };
    let mut points: Vec<(f64, f64)> = Vec::new();
    for (line, cells) in rows {
        let point = || {
            let is_whole = (column + 1..=width).contains(&cells.len());
            ensure!(is_whole, "expected {width} cells, but found {}", cells.len());
            let (energy, photons) = (number(cells[0])?, number(cells[column])?);
            ensure!(points.last().is_none_or(|last| last.0 < energy), "the energies must rise");
            ensure!(photons >= 0.0, "the number of photons is negative");
            if photons > 0.0 {
                check_energy(energy)?;
            }
            Ok((energy, photons))
        };
        points.push(on_line(line, point())?);
    }
    let bins = points.iter().enumerate().map(|(row, &(energy, weight))| {
        let gap = |other: Option<usize>| Some((points.get(other?)?.0 - energy).abs());
        let (below, above) = (gap(row.checked_sub(1)), gap(Some(row + 1)));
        let half = |own: Option<f64>, other: Option<f64>| own.or(other).unwrap_or(0.0) / 2.0;
        Bin { low: energy - half(below, above), high: energy + half(above, below), weight }
    });
    Spectrum::from_bins(bins.collect())
}
