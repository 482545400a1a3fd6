//! Finding a table's columns by their names.

use common::input::quoted;
use common::table::Separator;
use common::{Result, ensure, invalid};

use super::SEPARATORS;
use crate::files::units::Units;

/// A longer cell is prose, and trying each of its prefixes as a name would take long.
const MAX_NAME_BYTES: usize = 80;

/// A column that a table must have.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// In lower case, without spaces or underscores. Messages use the first.
    pub names: &'static [&'static str],
    pub units: Units,
}

/// A line that may name the columns.
#[derive(Debug)]
pub struct Header<'a, const N: usize> {
    columns: &'a [Column; N],
    /// For each cell, the column that it names and the unit that it gives.
    cells: Vec<Option<(usize, String)>>,
}

/// Where the columns are among a row's cells, and their units in SI.
#[derive(Clone, Copy, Debug)]
pub struct Places<const N: usize> {
    pub cells: [usize; N],
    pub units: [Option<f64>; N],
    pub width: usize,
}

impl<'a, const N: usize> Header<'a, N> {
    /// The reading of `line` that names the most `columns`.
    pub fn read(line: &str, columns: &'a [Column; N]) -> Self {
        let readings = SEPARATORS.into_iter().rev().map(|separator| {
            let mut cells: Vec<String> = Vec::new();
            for cell in separator.split(line) {
                match cells.last_mut() {
                    Some(name) if separator == Separator::Space && cell.starts_with(['(', '[']) => {
                        name.push_str(cell);
                    }
                    _ => cells.push(cell.into()),
                }
            }
            Self { columns, cells: cells.iter().map(|cell| identify(cell, columns)).collect() }
        });
        readings.max_by_key(Self::named).expect("there are separators")
    }

    fn has(&self, column: usize) -> bool {
        self.cells.iter().flatten().any(|cell| cell.0 == column)
    }

    /// How many of the columns it names.
    pub fn named(&self) -> usize {
        (0..N).filter(|&column| self.has(column)).count()
    }

    /// How many cells it has.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Drops the cells that name no column: the prose of a comment.
    pub fn keep_names_only(&mut self) {
        self.cells.retain(Option::is_some);
    }

    /// Takes the units from a row of their own.
    pub fn add_units<'b>(&mut self, units: impl Iterator<Item = &'b str>) {
        for (cell, unit) in self.cells.iter_mut().zip(units) {
            if let Some((_, own)) = cell.as_mut().filter(|(_, own)| own.is_empty()) {
                *own = unit.trim_matches(['(', ')', '[', ']', '-']).into();
            }
        }
    }

    /// The place and unit of every column.
    pub fn places(&self) -> Result<Places<N>> {
        let mut places = Places { cells: [0; N], units: [None; N], width: self.width() };
        for (index, column) in self.columns.iter().enumerate() {
            let name = column.names[0];
            let mut found = self.cells.iter().enumerate().filter_map(|(place, cell)| {
                cell.as_ref().filter(|cell| cell.0 == index).map(|cell| (place, &cell.1))
            });
            let (place, unit) = found.next().ok_or_else(|| {
                invalid!("the header has no column {name:?}; it needs {}", names(self.columns))
            })?;
            ensure!(found.next().is_none(), "the header has the column {name:?} twice");
            let value = (!unit.is_empty()).then(|| column.units.value(unit)).transpose();
            places.units[index] = value.map_err(|cause| invalid!("column {name}: {cause}"))?;
            places.cells[index] = place;
        }
        let units = || self.columns.iter().zip(places.units);
        for (scaled, _) in units().filter(|(_, unit)| unit.is_some_and(|unit| unit != 1.0)) {
            if let Some((bare, _)) = units().find(|(c, u)| c.units == scaled.units && u.is_none()) {
                let (bare, scaled) = (quoted(bare.names[0]), quoted(scaled.names[0]));
                return Err(invalid!("the column {scaled} has a unit, so {bare} needs one too"));
            }
        }
        Ok(places)
    }
}

/// The usual names of `columns`, in order.
pub fn names(columns: &[Column]) -> String {
    columns.iter().map(|column| column.names[0]).collect::<Vec<_>>().join(" ")
}

/// The column that `cell` names, and its unit: `x`, `x (mm)`, `x[mm]`, `x/mm`, `x_mm`, `mf.Bx (T)`.
fn identify(cell: &str, columns: &[Column]) -> Option<(usize, String)> {
    if cell.len() > MAX_NAME_BYTES {
        return None;
    }
    let find = |name: &str| {
        let name = name.rsplit('.').next()?.to_lowercase().replace([' ', '_', '-'], "");
        columns.iter().position(|column| column.names.contains(&name.as_str()))
    };
    if let Some((name, unit)) = cell.split_once(['(', '[', '（']) {
        return Some((find(name.trim())?, unit.trim_end_matches([')', ']', '）']).trim().into()));
    }
    // Without brackets, only a known unit is one: `x_err` is another column.
    let with_unit = cell.match_indices(['/', '_', ' ']).filter_map(|(at, _)| {
        let (column, unit) = (find(&cell[..at])?, &cell[at + 1..]);
        columns[column].units.value(unit).ok().map(|_| (column, unit.into()))
    });
    find(cell).map(|column| (column, String::new())).into_iter().chain(with_unit).next()
}
