//! What the tables of materials and of spectra share.

use std::path::Path;

use common::Result;
use common::report::significant;
use common::table::{Column, Content, Reading, Row, Table, Units};

use super::limits::MAX_BYTES;

/// A column of energies, in keV.
pub const ENERGY: Column = Column::new(
    "energy e photonenergy 能量 光子能量",
    Content::Quantity(Units(&[("keV", 1.0), ("eV", 1e-3), ("MeV", 1e3)])),
);

/// The text of a table. One that was pasted from a page has no-break spaces between its cells.
pub fn text(path: &Path, reading: &Reading) -> Result<String> {
    Ok(reading.text(path, MAX_BYTES)?.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " "))
}

/// The number in `column`. 0.07 MeV is 70 keV exactly, or a source of 70 would miss the table's end.
pub fn number(table: &Table, row: &Row, column: usize) -> Result<f64> {
    let is_converted = table.unit(column).is_some_and(|unit| unit != 1.0);
    row.number(column).map(|value| if is_converted { significant(value, 15) } else { value })
}
