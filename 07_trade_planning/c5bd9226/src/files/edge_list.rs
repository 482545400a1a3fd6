//! Lists of arcs whose nodes are only known from the arcs: SNAP's, and tables with names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

use common::input::{numbered_lines, quoted};
use common::table::{DecimalMark, Separator, is_number};
use common::{Result, ensure, invalid};
use rayon::prelude::*;

use super::Loaded;
use super::decimal::{self, Arc, Decimal};
use super::headings::{self, HEADING_ROWS, cells_of};
use super::lines::{self, blame, words};
use crate::network::{Names, Network};

/// Numbers the nodes in their sorted order.
fn compact<K: Ord + Hash + Clone + Send + Sync>(
    arcs: &[Arc<K>],
    names: impl FnOnce(Vec<K>) -> Names,
) -> Result<Loaded> {
    ensure!(!arcs.is_empty(), "there is no arc");
    let mut keys: Vec<_> =
        arcs.par_iter().flat_map_iter(|(tail, head, _)| [tail.clone(), head.clone()]).collect();
    keys.par_sort_unstable();
    keys.dedup();
    Network::check_size(keys.len() as u64, arcs.len() as u64)?;
    let numbers: HashMap<_, _> = keys.iter().zip(0u32..).collect();
    let numbered =
        arcs.par_iter().map(|(tail, head, capacity)| (numbers[tail], numbers[head], *capacity));
    let numbered: Vec<_> = numbered.collect();
    decimal::network(names(keys), &numbered)
}

/// Lines of `FROM TO [CAPACITY]`.
pub(super) fn parse_numbered(text: &str) -> Result<Loaded> {
    let content = |line| words::<3>(str::split(line, ['#', '%']).next().unwrap_or_default());
    let columns = lines::of(text).map(|line| content(line).1).find(|&count| count > 0).unwrap_or(0);
    let id = |word: &str| {
        word.parse::<u64>().map_err(|_| {
            invalid!("the node {} is not a number; for names, give --format csv", quoted(word))
        })
    };
    let arcs = lines::parse_all(text, text, |line| {
        let ([tail, head, capacity], count) = content(line);
        if count == 0 {
            return Ok(None);
        }
        let (tail, head) = (id(tail)?, id(head).ok().filter(|_| count <= 3));
        let head = head.ok_or_else(|| invalid!("expected `FROM TO` or `FROM TO CAPACITY`"))?;
        ensure!(count == columns, "there are {count} columns here, but {columns} in the first arc");
        Ok(Some((tail, head, if count == 3 { Decimal::parse(capacity)? } else { Decimal::ONE })))
    })?;
    compact(&arcs, Names::Sparse)
}

/// How a table is laid out.
struct Layout {
    separator: Separator,
    /// The columns of the tail and the head.
    ends: [usize; 2],
    capacity: Option<usize>,
    width: usize,
}

impl Layout {
    /// By the names in `row`, if it has those of a tail and a head.
    fn by_headings(row: &str) -> Option<Result<Self>> {
        let cells = cells_of(row);
        let [tail, head, capacity] = headings::columns(&cells);
        let ends = [tail?, head?];
        let others: Vec<_> =
            (0..cells.len()).filter(|at| !ends.contains(at) && !cells[*at].is_empty()).collect();
        let capacity = match (capacity, &others[..]) {
            (None, &[only]) => Some(only),
            (None, [_, _, ..]) => {
                return Some(Err(invalid!("call the column of capacities `capacity`")));
            }
            (named, _) => named,
        };
        Some(Ok(Self { separator: Separator::of(row), ends, capacity, width: cells.len() }))
    }

    /// The layout, and the header if there is one.
    fn find(text: &str) -> Result<(Self, Option<&str>)> {
        let rows =
            || lines::of(text).filter(|row| !row.starts_with('#') && !cells_of(row).is_empty());
        let has_number = |row: &str| cells_of(row).iter().any(|cell| is_number(cell));
        for row in rows().take(HEADING_ROWS).take_while(|row| !has_number(row)) {
            if let Some(layout) = Self::by_headings(row) {
                return Ok((layout.map_err(|cause| blame(text, row, cause))?, Some(row)));
            }
        }
        let first = rows().next().ok_or_else(|| invalid!("there is no arc"))?;
        let width = cells_of(first).len();
        if !(2..=3).contains(&width) {
            return Err(blame(text, first, "expected the columns source, target and capacity"));
        }
        let layout = Self {
            separator: Separator::of(first),
            ends: [0, 1],
            capacity: (width == 3).then_some(2),
            width,
        };
        Ok((
            layout,
            Some(first).filter(|row| {
                width == 3 && !has_number(row) && !cells_of(row)[2].contains(char::is_numeric)
            }),
        ))
    }

    /// The decimal mark of the capacities.
    fn mark(&self, text: &str) -> Result<DecimalMark> {
        let sign = if self.separator == Separator::Mark(',') { '"' } else { ',' };
        // Only a comma within a cell makes it worth reading all rows twice.
        let Some(column) = self.capacity.filter(|_| text.contains(sign)) else {
            return Ok(DecimalMark::Point);
        };
        let rows = numbered_lines(text).filter(|(_, row)| !row.starts_with('#'));
        DecimalMark::of_cells(
            rows.filter_map(|(line, row)| Some((line, self.separator.split(row).nth(column)?))),
        )
    }

    fn arc<'a>(&self, row: &'a str, mark: DecimalMark) -> Result<Option<Arc<Cow<'a, str>>>> {
        let (mut ends, mut capacity, mut filled) =
            ([Cow::from(""), Cow::from("")], Cow::from(""), 0);
        for (column, cell) in self.separator.names(row).enumerate() {
            let cell = cell?;
            filled = if cell.is_empty() { filled } else { column + 1 };
            match self.ends.iter().position(|&end| end == column) {
                Some(end) => ends[end] = cell,
                None if self.capacity == Some(column) => capacity = cell,
                None => {}
            }
        }
        if filled == 0 {
            return Ok(None);
        }
        ensure!(
            filled <= self.width,
            "there are {filled} cells, not {}; quote any with a {} in it",
            self.width,
            self.separator
        );
        ensure!(ends.iter().all(|name| !name.is_empty()), "the source or the target is missing");
        ensure!(
            !ends.iter().any(|name| name.contains(char::is_control)),
            "a name has a control character"
        );
        let [tail, head] = ends;
        Ok(Some((
            tail,
            head,
            self.capacity.map_or(Ok(Decimal::ONE), |_| Decimal::parse_with(&capacity, mark))?,
        )))
    }
}

/// A table of sources, targets and capacities.
pub(super) fn parse_named(text: &str) -> Result<Loaded> {
    let (layout, header) = Layout::find(text)?;
    let mark = layout.mark(text)?;
    let body = header.map_or(text, |header| lines::after(text, header));
    let arcs = lines::parse_all(text, body, |row| match layout.arc(row, mark) {
        Ok(Some(_)) if row.starts_with('#') && !row.starts_with("# ") => Err(invalid!(
            "is this a comment or an arc? Put a space after the `#`, or quote the name"
        )),
        _ if row.starts_with('#') => Ok(None),
        arc => arc,
    })?;
    compact(&arcs, |names| Names::Words(names.into_iter().map(Cow::into_owned).collect()))
}
