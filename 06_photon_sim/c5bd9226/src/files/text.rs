//! The numbers and tables that the text formats share.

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

/// The rows of a table with their lines. Cells are split at tabs, semicolons, commas or else spaces.
pub(super) fn rows(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let rows = data_lines(text).map(|(line, content)| {
        let separator = ['\t', ';', ','].into_iter().find(|&mark| content.contains(mark));
        let cells: Vec<_> = match separator {
            Some(mark) if mark != '\t' => content.split(mark).collect(),
            _ => content
                .split(|c: char| separator.map_or(c.is_whitespace(), |tab| c == tab))
                .filter(|cell| !cell.is_empty())
                .collect(),
        };
        let bare = cells.into_iter().map(|cell| cell.trim().trim_matches('"').trim());
        let mut cells: Vec<_> = bare.collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        (line, cells)
    });
    rows.filter(|(_, cells)| !cells.is_empty())
}

/// Whether a row is a header, as it is if it holds no number.
pub(super) fn is_header(cells: &[&str]) -> bool {
    !cells.iter().any(|cell| cell.replace(',', ".").parse::<f64>().is_ok())
}
