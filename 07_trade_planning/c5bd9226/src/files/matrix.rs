//! A square table of capacities, with or without names for its rows and columns.

use std::borrow::Cow;

use common::input::{check_decoded, numbered_lines, quoted};
use common::table::{DecimalMark, Reading, Separator, is_number};
use common::{AtLine, Result, ensure, invalid};

use super::Loaded;
use crate::decimal::Decimal;
use crate::network::{Names, Network};

/// A line's number and its cells.
type Row<'a> = (usize, Vec<Cow<'a, str>>);

fn rows(text: &str) -> impl Iterator<Item = Result<Row<'_>>> {
    let has_content =
        |line: &str| !line.starts_with('#') && line.contains(|c| !" \t,;".contains(c));
    let mut lines = numbered_lines(text).filter(move |(_, line)| has_content(line)).peekable();
    let separator = lines.peek().map_or(Separator::Space, |(_, line)| Separator::of(line));
    lines.map(move |(number, line)| {
        Ok((number, separator.names(line).collect::<Result<_>>().at_line(number)?))
    })
}

/// Drops the empty cell after a separator that ends every row, if that is one cell too many.
fn drop_trailing_cells(rows: &mut [Row]) {
    let height = rows.len();
    if rows.iter().all(|(_, row)| row.len() > height && row[row.len() - 1].is_empty()) {
        rows.iter_mut().for_each(|(_, row)| drop(row.pop()));
    }
}

/// Whether a table is a matrix and no list of arcs: its rows have its columns' names. Bare numbers
/// with zeros on the diagonal could be either.
pub(super) fn is_evident(text: &str, reading: &mut Reading) -> Result<bool> {
    let Some(Ok((_, first))) = rows(text).next() else { return Ok(false) };
    let Ok(all) = rows(text).take(first.len() + 2).collect::<Result<Vec<_>>>() else {
        return Ok(false);
    };
    let size = all.len();
    if size < 3 || size > first.len() + 1 || all[1..].iter().any(|(_, row)| row.len() != size) {
        return Ok(false);
    }
    let mut names: Vec<_> = all[1..].iter().map(|(_, row)| &row[0]).collect();
    let mut headings: Vec<_> = first[first.len() + 1 - size..].iter().collect();
    names.sort();
    headings.sort();
    // Three columns of arcs can look the same by chance, but not with an empty corner.
    if names == headings && (size > 3 || first[0].is_empty() || first.len() < size) {
        return Ok(true);
    }
    let is_bare = all.iter().enumerate().all(|(index, (_, row))| {
        row.len() == size && row.iter().all(|cell| is_number(cell)) && row[index].parse() == Ok(0.0)
    });
    ensure!(!is_bare || size == 3, "this looks like a square matrix; give --format matrix");
    if is_bare {
        reading
            .warnings
            .push("these are taken for three arcs; a matrix needs --format matrix".into());
    }
    Ok(false)
}

/// Whether the first of `rows` names the columns, where the others have `width` cells.
fn has_header(rows: &[Row], width: usize) -> Result<bool> {
    let (first, is_blank) = (&rows[0].1, |cell: &str| ["", "-"].contains(&cell));
    let is_word = |cell: &Cow<str>| {
        !is_blank(cell) && cell != "∞" && !is_number(cell) && Decimal::parse(cell).is_err()
    };
    if rows.len() == width + 1 || first.len() + 1 == width || first.iter().any(is_word) {
        return Ok(true);
    }
    let has_blank_diagonal = (rows.iter().enumerate())
        .all(|(index, (_, row))| row.get(index).is_none_or(|cell| is_blank(cell)));
    let may_be_names = first[0].is_empty()
        && rows[1..].iter().all(|(_, row)| !row[0].is_empty() && first.contains(&row[0]));
    ensure!(
        !may_be_names || !has_blank_diagonal,
        "the first row may be names or capacities; put `node` or 0 in the empty corner"
    );
    Ok(may_be_names)
}

pub(super) fn parse(text: &str) -> Result<Loaded> {
    let mut rows = rows(text).collect::<Result<Vec<_>>>()?;
    drop_trailing_cells(&mut rows);
    let last = rows.last().ok_or_else(|| invalid!("there is no row"))?.1.len();
    let has_header = has_header(&rows, last)?;
    let header = has_header.then(|| rows.remove(0));
    let size = rows.len();
    Network::check_size(size as u64, 0)?;
    let labels = usize::from(has_header && last == size + 1);
    for (line, row) in &rows {
        let found = row.len().saturating_sub(labels);
        ensure!(found == size, "line {line}: {size} rows need {size} values each, not {found}");
    }

    let (names, heads) = match header {
        Some((line, headings)) => named_columns(&headings, size).at_line(line)?,
        None => (Names::Numbered { first: 0, count: size }, (0..size as u32).collect()),
    };
    let values = rows.iter().flat_map(|(line, row)| row[labels..].iter().map(|cell| (*line, cell)));
    let mark = DecimalMark::of_cells(values)?;
    let (mut arcs, mut has_row) = (Vec::new(), vec![false; size]);
    for ((line, row), &usual) in rows.iter().zip(&heads) {
        let mut read = || {
            let unknown = |_| invalid!("no column is called {}", quoted(&row[0]));
            let tail = if labels == 1 { names.find(&row[0]).map_err(unknown)? } else { usual };
            let is_repeated = std::mem::replace(&mut has_row[tail as usize], true);
            ensure!(!is_repeated, "two rows are called {}", quoted(&row[0]));
            for (cell, &head) in row[labels..].iter().zip(&heads) {
                let capacity = match &**cell {
                    "" | "-" => Decimal::ZERO,
                    "∞" => Decimal::INFINITE,
                    _ => Decimal::parse(&mark.plain(cell)?)?,
                };
                arcs.extend((capacity != Decimal::ZERO).then_some((tail, head, capacity)));
            }
            Ok(())
        };
        read().at_line(*line)?;
    }
    Loaded::of(names, &arcs)
}

/// The names of the last `size` of `headings`, and the node of each.
fn named_columns(headings: &[Cow<str>], size: usize) -> Result<(Names, Vec<u32>)> {
    ensure!((size..=size + 1).contains(&headings.len()), "{size} rows need {size} names here");
    let headings = &headings[headings.len() - size..];
    headings.iter().try_for_each(|name| check_decoded(name))?;
    let mut words: Vec<_> = headings.iter().map(|name| name.to_string()).collect();
    words.sort();
    words.dedup();
    ensure!(words.len() == size && !words[0].is_empty(), "each column needs a name of its own");
    let names = Names::Words(words);
    let nodes = headings.iter().map(|name| names.find(name)).collect::<Result<_>>()?;
    Ok((names, nodes))
}
