//! Splitting a row into cells.

use std::borrow::Cow;
use std::fmt;

use crate::{Result, invalid};

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// One such character.
    Mark(char),
    /// Any run of white space.
    Space,
}

impl Separator {
    /// The first of a tab, a semicolon and a comma that `row` has outside quotes, or else spaces.
    /// The comma is last because it may also be a decimal mark.
    pub fn of(row: &str) -> Self {
        let has = |&mark: &char| row.split('"').step_by(2).any(|unquoted| unquoted.contains(mark));
        ['\t', ';', ','].into_iter().find(has).map_or(Self::Space, Self::Mark)
    }

    fn quoted_cells(self, row: &str) -> impl Iterator<Item = &str> {
        let mut in_quotes = false;
        let cells = row.split(move |c: char| {
            in_quotes ^= c == '"';
            !in_quotes
                && match self {
                    Self::Mark(mark) => c == mark,
                    // No-break spaces stand between thousands.
                    Self::Space => c.is_ascii_whitespace() || c == '\u{3000}',
                }
        });
        cells.map(str::trim).filter(move |cell| self != Self::Space || !cell.is_empty())
    }

    /// The cells of a row of numbers and plain words, without their padding and quotes.
    pub fn split(self, row: &str) -> impl Iterator<Item = &str> {
        self.quoted_cells(row).map(|cell| cell.trim_matches('"').trim())
    }

    /// The same for names, which may hold quotes of their own, doubled.
    pub fn names(self, row: &str) -> impl Iterator<Item = Result<Cow<'_, str>>> {
        self.quoted_cells(row).map(|cell| {
            match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
                _ if cell.matches('"').count() % 2 == 1 => {
                    Err(invalid!("a quote is not closed on its line"))
                }
                Some(inner) if inner.contains('"') => Ok(inner.replace("\"\"", "\"").into()),
                inner => Ok(inner.unwrap_or(cell).trim().into()),
            }
        })
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(mark) => write!(f, "{mark:?}"),
            Self::Space => f.write_str("space"),
        }
    }
}
