//! The numbers and tables that the text formats share.

use std::collections::BTreeSet;
use std::fmt::Display;

use common::input::{data_lines, quoted};
use common::{Result, ensure, invalid};

/// The largest text file.
pub(super) const MAX_BYTES: u64 = 4 << 20;

/// Single precision resolves 10 micrometres at the longest length, and 0.1 at a metre.
const LONGEST: f64 = 1e4;
const SHORTEST: f64 = 1e-4;

/// Adds a line's number to an error.
pub(super) fn on_line<T>(line: usize, result: Result<T, impl Display>) -> Result<T> {
    result.map_err(|cause| invalid!("line {line}: {cause}"))
}

/// A finite number.
pub(super) fn number(word: &str) -> Result<f64> {
    let hint = if word.contains(',') { "; write decimals with a point" } else { "" };
    let finite = word.parse().ok().filter(|number: &f64| number.is_finite());
    finite.ok_or_else(|| invalid!("{} is not a finite number{hint}", quoted(word)))
}

/// A whole number, in digits or as in `5e9`.
pub fn count(word: &str) -> Result<u64> {
    let exact = |number: &f64| number.fract() == 0.0 && (0.0..2f64.powi(53)).contains(number);
    let parsed = word.parse().ok().or_else(|| word.parse().ok().filter(exact).map(|n| n as u64));
    parsed.ok_or_else(|| invalid!("{} is not a whole number from 0 on", quoted(word)))
}

/// The same from 1 on.
pub fn positive_count(word: &str) -> Result<u64> {
    let number = count(word).ok().filter(|&number| number > 0);
    number.ok_or_else(|| invalid!("{} is not a whole number from 1 on", quoted(word)))
}

/// Checks a coordinate.
pub(super) fn coordinate(value: f64) -> Result<f64> {
    ensure!(value.abs() <= LONGEST, "{value} is beyond the limit of {LONGEST} cm");
    Ok(value)
}

/// Checks a size.
pub(super) fn length(value: f64) -> Result<f64> {
    let is_usable = (SHORTEST..=LONGEST).contains(&value);
    ensure!(is_usable, "a size must be from {SHORTEST} to {LONGEST} cm, not {value}");
    Ok(value)
}

/// A line's number and its cells.
type Row<'a> = (usize, Vec<&'a str>);

/// A table as a spreadsheet or a person saves it.
pub(super) struct Table<'a> {
    /// The fullest of the rows before the first number, unless that is a title of one cell.
    pub header: Option<Row<'a>>,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Table<'a> {
    /// Splits `text`, and drops the rows and columns that are empty.
    pub fn new(text: &'a str) -> Self {
        let mut rows: Vec<_> = data_lines(text).map(|(line, row)| (line, cells(row))).collect();
        let used: BTreeSet<_> = rows.iter().flat_map(|(_, cells)| filled(cells)).collect();
        for (_, cells) in &mut rows {
            let end = filled(cells).last().map_or(0, |last| last + 1);
            *cells = used.range(..end).map(|&column| cells[column]).collect();
        }
        rows.retain(|(_, cells)| !cells.is_empty());
        let is_number = |cell: &&str| cell.replace(',', ".").parse::<f64>().is_ok();
        let first = rows.iter().position(|(_, cells)| cells.iter().any(is_number));
        let heading = rows.drain(..first.unwrap_or(rows.len()));
        let fullest = heading.rev().max_by_key(|(_, cells)| filled(cells).count());
        Self { header: fullest.filter(|(_, cells)| cells.len() > 1), rows }
    }
}

/// Splits a row at tabs, semicolons, commas or else spaces.
fn cells(row: &str) -> Vec<&str> {
    let Some(separator) = ['\t', ';', ','].into_iter().find(|&mark| row.contains(mark)) else {
        return row.split_whitespace().collect();
    };
    row.split(separator).map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

/// The columns in which a row has something.
fn filled(cells: &[&str]) -> impl Iterator<Item = usize> {
    (0..cells.len()).filter(|&column| !cells[column].is_empty())
}
