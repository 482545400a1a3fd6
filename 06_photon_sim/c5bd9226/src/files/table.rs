//! A small table as a spreadsheet or a person saves it.

use std::collections::BTreeSet;
use std::path::Path;

use common::Result;
use common::input::{data_lines, read_text};
use common::table::{DecimalMark, Separator, is_number};

use super::limits::MAX_BYTES;

/// The text of a table. One that was pasted from a page has no-break spaces between its cells.
pub fn read(path: &Path) -> Result<String> {
    Ok(read_text(path, MAX_BYTES)?.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " "))
}

/// A line's number and its cells.
pub type Row<'a> = (usize, Vec<&'a str>);

/// The rows of a table, and what heads them.
pub struct Table<'a> {
    /// The fullest of the rows before the first number, unless that is a title of one cell.
    pub header: Option<Row<'a>>,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Table<'a> {
    /// Splits `text`, and drops the rows and columns that are empty.
    pub fn new(text: &'a str) -> Self {
        let split = |(line, row)| (line, Separator::of(row).split(row).collect());
        let mut rows: Vec<Row> = data_lines(text).map(split).collect();
        let used: BTreeSet<_> = rows.iter().flat_map(|(_, cells)| filled(cells)).collect();
        for (_, cells) in &mut rows {
            let end = filled(cells).last().map_or(0, |last| last + 1);
            *cells = used.range(..end).map(|&column| cells[column]).collect();
        }
        rows.retain(|(_, cells)| !cells.is_empty());
        let first = rows.iter().position(|(_, cells)| cells.iter().any(|cell| is_number(cell)));
        let heading = rows.drain(..first.unwrap_or(rows.len()));
        let fullest = heading.rev().max_by_key(|(_, cells)| filled(cells).count());
        Self { header: fullest.filter(|(_, cells)| cells.len() > 1), rows }
    }
}

/// The decimal mark of the numbers in those `columns`.
pub fn mark_of(rows: &[Row], columns: &[usize]) -> Result<DecimalMark> {
    DecimalMark::of_cells(rows.iter().flat_map(|(line, cells)| {
        columns.iter().filter_map(|&column| Some((*line, cells.get(column)?)))
    }))
}

/// The columns in which a row has something.
fn filled(cells: &[&str]) -> impl Iterator<Item = usize> {
    (0..cells.len()).filter(|&column| !cells[column].is_empty())
}
