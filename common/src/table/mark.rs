//! Numbers as people and their programs write them.

use std::borrow::Cow;

use crate::input::quoted;
use crate::{Result, ensure, invalid};

/// The mark before the fraction. The other one may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    /// The mark that `cell` must have, if it is a number with one and not with the other.
    pub fn evident_in(cell: &str) -> Option<Self> {
        match (Self::Point.respell(cell), Self::Comma.respell(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// The mark of a table, from its cells of numbers and their lines. The first that can be read in
    /// one way only decides for all. A comma that nothing explains is an error.
    pub fn of_cells(cells: impl Iterator<Item = (usize, impl AsRef<str>)>) -> Result<Self> {
        let mut doubt = None;
        for (line, cell) in cells {
            let cell = cell.as_ref();
            if !(cell.contains(',') || cell.contains('.') && !has_exponent(cell)) {
                continue;
            }
            if let Some(mark) = Self::evident_in(cell) {
                return Ok(mark);
            }
            if doubt.is_none() && cell.contains(',') && is_number(cell) {
                doubt = Some(invalid!(
                    "line {line}: {} may have a decimal comma or thousands; write it with a point \
                     or without the comma",
                    quoted(cell)
                ));
            }
        }
        doubt.map_or(Ok(Self::Point), Err)
    }

    /// The finite number in `cell`.
    pub fn parse(self, cell: &str) -> Result<f64> {
        let as_is = (self == Self::Point).then(|| cell.parse().ok()).flatten();
        let value = match as_is {
            Some(value) => value,
            None => self.plain(cell)?.parse().unwrap_or(f64::NAN),
        };
        ensure!(value.is_finite(), "{} is not a finite number", quoted(cell));
        Ok(value)
    }

    /// The number in `cell` with all its digits, a point and no thousands marks.
    pub fn plain(self, cell: &str) -> Result<Cow<'_, str>> {
        ensure!(!cell.is_empty(), "the value is missing");
        // An exponent rules out thousands, and spreadsheets may leave such a cell as it was typed.
        let as_typed = || Self::evident_in(cell).filter(|_| has_exponent(cell))?.respell(cell);
        self.respell(cell).or_else(as_typed).ok_or_else(|| match Self::evident_in(cell) {
            Some(Self::Comma) => invalid!("{} has a decimal comma among points", quoted(cell)),
            Some(Self::Point) => invalid!("{} has a decimal point among commas", quoted(cell)),
            None => invalid!("{} is not a number", quoted(cell)),
        })
    }

    fn respell(self, cell: &str) -> Option<Cow<'_, str>> {
        let (point, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if self == Self::Point && cell.parse::<f64>().is_ok() {
            return Some(cell.into());
        }
        // A typographic minus, and Fortran's exponent.
        let cell = cell.replace('\u{2212}', "-").replace(['D', 'd'], "e");
        let (whole, fraction) = cell.split_at(cell.find([point, 'e', 'E']).unwrap_or(cell.len()));
        let marks = [group, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
        let groups: Vec<_> = whole.trim_start_matches(['+', '-']).split(marks).collect();
        let is_grouped = groups.len() == 1
            || !has_exponent(&cell)
                && (1..=3).contains(&groups[0].len())
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|digits| digits.len() == 3);
        if !is_grouped || fraction.contains(group) {
            return None;
        }
        let plain = whole.replace(marks, "") + &fraction.replace(point, ".");
        plain.parse::<f64>().is_ok().then(|| plain.into())
    }
}

fn has_exponent(cell: &str) -> bool {
    cell.contains(['e', 'E', 'd', 'D'])
}

/// Whether `cell` is a number, finite or not, with either mark.
pub fn is_number(cell: &str) -> bool {
    DecimalMark::Point.respell(cell).or_else(|| DecimalMark::Comma.respell(cell)).is_some()
}
