//! Tables of numbers in text: the course's, a spreadsheet's or a script's.

mod header;
mod layout;

use common::input::{data_lines, numbered_lines, quoted};
use common::table::{Separator, is_number};
use common::{Error, Result, invalid};
use rayon::prelude::*;

pub use self::header::Column;
use self::header::names;
use self::layout::Layout;

/// The most bytes of a table.
pub const MAX_BYTES: u64 = 1 << 30;
/// The most lines before the first row, besides comments.
const MAX_TITLES: usize = 200;
/// The bad lines that a message lists.
const MAX_FAULTS: usize = 6;

/// In the order in which they are tried: a comma may also be a decimal mark.
const SEPARATORS: [Separator; 5] = [
    Separator::Mark(';'),
    Separator::Mark('\t'),
    Separator::Mark('|'),
    Separator::Mark(','),
    Separator::Space,
];

type Line<'a> = (usize, &'a str);

/// The rows of a table, in SI units.
#[derive(Debug)]
pub struct Table<const N: usize> {
    pub rows: Vec<[f64; N]>,
    /// Which columns have a unit in the header.
    pub has_unit: [bool; N],
}

/// Reads the `columns` of `text`, by their names if it has a header and else in order. Every row
/// must pass `check`.
pub fn read<const N: usize>(
    text: &str,
    columns: &[Column; N],
    check: impl Fn([f64; N]) -> Result<()> + Sync,
    warnings: &mut Vec<String>,
) -> Result<Table<N>> {
    let lines: Vec<Line> = numbered_lines(text).collect();
    let start = rows_of::<N>(&lines).take(MAX_TITLES).find(|line| is_row(line.1, N));
    let start = start.ok_or_else(|| {
        let first = rows_of::<N>(&lines).next();
        let instead = first.map(|(number, line)| format!("; line {number} is {}", quoted(line)));
        invalid!("found no rows of {}{}", names(columns), instead.unwrap_or_default())
    })?;
    let (preamble, body) = lines.split_at(start.0 - 1);
    let layout = Layout::find(preamble, body, columns, warnings)?;

    let chunks = body.par_chunks(1 << 12).map(|chunk| {
        let (mut rows, mut faults, mut cells) = (Vec::with_capacity(chunk.len()), vec![], vec![]);
        for (number, line) in rows_of::<N>(chunk) {
            match layout.parse(line, &mut cells).and_then(|row| check(row).map(|()| row)) {
                Ok(row) => rows.push(row),
                Err(cause) => faults.push((number, cause)),
            }
            if faults.len() > MAX_FAULTS {
                break;
            }
        }
        (rows, faults)
    });
    let (rows, faults): (Vec<_>, Vec<_>) = chunks.unzip();
    let has_unit = layout.places.map_or([false; N], |places| places.units.map(|u| u.is_some()));
    report(faults.into_iter().flatten()).map(|()| Table { rows: rows.concat(), has_unit })
}

/// A line less its comment. A `#` before the `N`th cell is part of a label.
fn content<const N: usize>(line: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| {
        let cells = line[..at].split([' ', '\t', ',', ';', '|']).filter(|cell| !cell.is_empty());
        !(1..N).contains(&cells.count()) && data_lines(&line[at..]).next().is_none()
    };
    let data = line
        .match_indices('#')
        .take(2 * N)
        .find(starts_comment)
        .map_or(line, |(at, _)| &line[..at]);
    if is_blank(data) || data.starts_with('%') { "" } else { data }
}

/// Whether `line` holds nothing but separators, as a spreadsheet's empty row does.
fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c))
}

fn rows_of<'a, const N: usize>(lines: &[Line<'a>]) -> impl Iterator<Item = Line<'a>> {
    lines.iter().map(|&(number, line)| (number, content::<N>(line))).filter(|row| !row.1.is_empty())
}

fn numbers_in(line: &str, separator: Separator) -> usize {
    separator.split(line).filter(|cell| is_number(cell)).count()
}

/// Whether `line` is a row of `len` numbers, if perhaps a damaged one. Dropping that as a title
/// would lose data.
fn is_row(line: &str, len: usize) -> bool {
    SEPARATORS.into_iter().any(|separator| {
        let (numbers, cells) =
            (numbers_in(line, separator), separator.split(line).filter(|c| !c.is_empty()).count());
        numbers >= len || 2 * numbers > cells || numbers >= len / 2 && numbers > 1 && cells == len
    })
}

/// Names the first bad line with its fault, and some more by number.
fn report(mut faults: impl Iterator<Item = (usize, Error)>) -> Result<()> {
    let Some((first, cause)) = faults.next() else { return Ok(()) };
    let mut others: Vec<_> = faults.take(MAX_FAULTS).map(|(line, _)| line.to_string()).collect();
    if let Some(last) = others.get_mut(MAX_FAULTS - 1) {
        *last = "more".into();
    }
    match others.is_empty() {
        true => Err(invalid!("line {first}: {cause}")),
        false => Err(invalid!("line {first}: {cause} (other bad lines: {})", others.join(", "))),
    }
}
