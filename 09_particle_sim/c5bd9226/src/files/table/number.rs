//! Numbers as people and their programs write them.

use common::input::quoted;
use common::{Result, ensure, invalid};

/// The mark before the fraction. The other one may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The mark that `cell` must have, if it is a number with one and not with the other.
    pub fn evident_in(cell: &str) -> Option<Self> {
        match (Self::Point.read(cell), Self::Comma.read(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// The finite number in `cell`.
    pub fn parse(self, cell: &str) -> Result<f64> {
        ensure!(!cell.is_empty(), "the value is missing");
        // An exponent rules out thousands, and spreadsheets may leave such a cell as it was typed.
        let as_typed = || Self::evident_in(cell).filter(|_| has_exponent(cell))?.read(cell);
        let value =
            self.read(cell).or_else(as_typed).ok_or_else(|| match Self::evident_in(cell) {
                Some(Self::Comma) => invalid!("{} has a decimal comma among points", quoted(cell)),
                Some(Self::Point) => invalid!("{} has a decimal point among commas", quoted(cell)),
                None => invalid!("{} is not a number", quoted(cell)),
            })?;
        ensure!(value.is_finite(), "{} is not a finite number", quoted(cell));
        Ok(value)
    }

    fn read(self, cell: &str) -> Option<f64> {
        let (point, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if let (Self::Point, Ok(value)) = (self, cell.parse()) {
            return Some(value);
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
        (whole.replace(marks, "") + &fraction.replace(point, ".")).parse().ok()
    }
}

/// Whether the number `cell` is in scientific notation.
pub fn has_exponent(cell: &str) -> bool {
    cell.contains(['e', 'E', 'd', 'D'])
}

/// Whether `cell` is a number, finite or not, with either mark.
pub fn is_number(cell: &str) -> bool {
    Decimal::Point.read(cell).or_else(|| Decimal::Comma.read(cell)).is_some()
}
