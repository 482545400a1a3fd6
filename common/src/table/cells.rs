//! Splitting a record into cells.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use super::records::{MAX_RECORD_BYTES, quoted_cell};
use super::{Separator, is_number};
use crate::input::is_spreadsheet_error;
use crate::{Result, ensure};

/// The likeliest first. A comma may also be a decimal mark, and a space part of a name.
pub const SEPARATORS: [Separator; 5] = [
    Separator::Mark('\t'),
    Separator::Mark(';'),
    Separator::Mark(','),
    Separator::Mark('|'),
    Separator::Space,
];
/// So many `#` in a row are tried as the start of its comment.
const MAX_HASHES: usize = 16;

pub type Cells<'a> = Vec<Cow<'a, str>>;

/// How the cells of a table are parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub separator: Separator,
    /// Whether `，` and `；` stand for their ASCII forms, and are not part of a name.
    pub is_wide: bool,
}

impl Dialect {
    /// All of them, the likeliest first.
    pub fn all() -> impl Iterator<Item = Self> {
        let with = |is_wide| SEPARATORS.map(|separator| Self { separator, is_wide });
        with(false).into_iter().chain(with(true).into_iter().skip(1).take(2))
    }

    /// The cells of a row that is read only to learn the layout. A broken one has none.
    pub fn cells(self, row: &str, extent: Extent) -> Cells<'_> {
        let mut cells = Vec::new();
        Splitter::new(self).row(row, extent, &mut cells).map_or(Vec::new(), |()| cells)
    }
}

/// How much of a row is data.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The cells that it must have.
    pub needed: usize,
    /// A `#` in an earlier cell than this is text, as in `ion #1`.
    pub comment_from: usize,
    /// Whether a number is among them, which shows if another separator fits a row better.
    pub has_number: bool,
}

impl Extent {
    /// Every cell, with no comment.
    pub const WHOLE: Self = Self { needed: 0, comment_from: usize::MAX, has_number: false };
}

/// Splits the rows of one thread.
pub struct Splitter {
    dialect: Dialect,
    /// Made for the first row with quotes.
    csv: Option<(Box<Reader>, Vec<u8>)>,
}

impl Splitter {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, csv: None }
    }

    /// Fills `cells`, up to the last that is not empty. A row that falls short may have been typed
    /// in later, with another separator than the rest.
    pub fn row<'a>(&mut self, row: &'a str, extent: Extent, cells: &mut Cells<'a>) -> Result<()> {
        ensure!(row.len() <= MAX_RECORD_BYTES, "a row has at most {MAX_RECORD_BYTES} bytes");
        self.less_comment(row, extent, cells)?;
        if cells.len() >= extent.needed || is_number(row.trim()) {
            return Ok(());
        }
        let may_differ = |other: &Dialect| extent.has_number || other.is_wide;
        for dialect in Dialect::all().filter(may_differ) {
            let mut others = Vec::new();
            let is_split = Self::new(dialect).less_comment(row, extent, &mut others).is_ok();
            if is_split && others.len() == extent.needed {
                *cells = others;
                break;
            }
        }
        Ok(())
    }

    fn less_comment<'a>(
        &mut self,
        row: &'a str,
        extent: Extent,
        cells: &mut Cells<'a>,
    ) -> Result<()> {
        for at in memchr::memchr_iter(b'#', row.as_bytes()).take(MAX_HASHES) {
            // With the `#` left on, the last cell is the one that holds it.
            if !is_spreadsheet_error(&row[at..])
                && self.split(&row[..=at], cells).is_ok()
                && cells.len() > extent.comment_from
            {
                return self.split(&row[..at], cells);
            }
        }
        self.split(row, cells)
    }

    fn split<'a>(&mut self, row: &'a str, cells: &mut Cells<'a>) -> Result<()> {
        cells.clear();
        if self.dialect.is_wide && !row.is_ascii() {
            let (narrow, mut parts) = (row.replace('，', ",").replace('；', ";"), Vec::new());
            self.append(&narrow, &mut parts)?;
            cells.extend(parts.into_iter().map(|cell| Cow::from(cell.into_owned())));
        } else {
            self.append(row, cells)?;
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Ok(())
    }

    fn append<'a>(&mut self, row: &'a str, cells: &mut Cells<'a>) -> Result<()> {
        match (self.dialect.separator, row.contains('"')) {
            (Separator::Mark(mark), true) => return self.append_quoted(row, mark, cells),
            (Separator::Mark(mark), false) => {
                cells.extend(row.split(mark).map(|cell| cell.trim().into()))
            }
            (Separator::Space, false) if row.is_ascii() => {
                cells.extend(row.split_ascii_whitespace().map(Cow::from));
            }
            (Separator::Space, _) => {
                for cell in Separator::Space.names(row) {
                    cells.push(cell?);
                }
            }
        }
        Ok(())
    }

    fn append_quoted<'a>(
        &mut self,
        mut row: &'a str,
        mark: char,
        cells: &mut Cells<'a>,
    ) -> Result<()> {
        let (csv, buffer) = self.csv.get_or_insert_with(|| {
            // The record is cut already, and no UTF-8 has this byte.
            let never = Terminator::Any(0xff);
            (Box::new(ReaderBuilder::new().delimiter(mark as u8).terminator(never).build()), vec![])
        });
        buffer.resize(buffer.len().max(row.len() + 1), 0);
        while !row.is_empty() {
            csv.reset();
            row = row.trim_start_matches([' ', '\u{feff}']);
            let (outcome, read, written) = csv.read_field(row.as_bytes(), buffer);
            let has_mark = matches!(outcome, ReadFieldResult::Field { record_end: false });
            let typed = row[..read - usize::from(has_mark)].trim_end();
            // CSV readers let such a cell run on, over the cells that follow.
            let is_closed = !typed.starts_with('"') || quoted_cell(typed) == Some(typed);
            ensure!(is_closed, "a quote is not closed at the end of its cell");
            let (cell, inner) =
                (String::from_utf8_lossy(&buffer[..written]), typed.trim_matches('"'));
            cells.push(if cell == inner {
                inner.trim().into()
            } else {
                cell.trim().to_owned().into()
            });
            row = &row[read..];
        }
        Ok(())
    }
}

/// A cell of a number, with full-width digits and `∞` spelled in ASCII.
pub fn numeral(cell: &str) -> Cow<'_, str> {
    let narrow = |sign: char| match sign {
        '！'..='～' => char::from((sign as u32 - '！' as u32) as u8 + b'!'),
        _ => sign,
    };
    match cell.is_ascii() {
        true => cell.into(),
        false => cell.replace('∞', "inf").chars().map(narrow).collect(),
    }
}

/// Whether `cell` is a number in any of those spellings.
pub fn is_numeral(cell: &str) -> bool {
    is_number(&numeral(cell))
}
