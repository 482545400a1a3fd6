//! What a topic expects of a table.

use super::Units;

/// The columns of one kind of table.
#[derive(Clone, Copy, Debug)]
pub struct Schema<'a> {
    /// Starts its key in the log, as in `network_columns`.
    pub name: &'static str,
    /// Comes before its columns in `--columns`, where a command reads several kinds of table.
    pub prefix: &'static str,
    /// In the order of a table without a header.
    pub columns: &'a [Column],
    /// For numbers under short symbols, where `x_err` is not `x`: only whole headings count.
    pub is_strict: bool,
    /// The topic's own words for a fault, where it has better ones than the reader.
    pub wording: fn(Fault) -> Option<String>,
}

/// A fault that a [`Schema`] may put in its own words.
#[derive(Clone, Copy, Debug)]
pub enum Fault<'a> {
    /// A row has too many cells, or too few.
    Miscount {
        /// How many it has.
        found: usize,
        /// How many the table has.
        width: usize,
        /// The first column that it lacks.
        missing: Option<usize>,
    },
    /// The header does not name a column.
    Unnamed {
        /// Which one.
        column: usize,
        /// The header's line.
        line: usize,
        /// The headings that it could have, quoted, if there are any.
        spare: &'a str,
    },
    /// A comment could also be a row. Without words for this, it is a comment.
    CommentOrRow,
}

/// What the cells of a column hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Names.
    Text,
    /// Numbers in any unit, which the result then has too.
    Amount,
    /// Numbers that are converted to the first of these units.
    Quantity(Units),
}

/// Whether a table must have a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It must.
    Required,
    /// It may, after the required ones or under a heading.
    Optional,
    /// Only under one of its very headings.
    ByHeading,
}

/// A column. Its lists are words between spaces, each in lower case and without punctuation.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// What headers call it, the likeliest first. The first is its name in messages and flags.
    pub headings: &'static str,
    /// Headings that stand for it only where none of those does.
    pub fallbacks: &'static str,
    /// Words of headings that it is never taken from unasked.
    pub unlike: &'static str,
    /// What it holds.
    pub content: Content,
    /// Whether it must be there.
    pub presence: Presence,
}

impl Column {
    /// A required column with these `headings`.
    pub const fn new(headings: &'static str, content: Content) -> Self {
        Self { headings, fallbacks: "", unlike: "", content, presence: Presence::Required }
    }

    /// Its name in messages and flags.
    pub fn name(&self) -> &'static str {
        self.headings.split(' ').next().unwrap_or_default()
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.content != Content::Text
    }
}

impl Schema<'_> {
    /// The columns that a table without a header may have.
    pub(super) fn in_order(&self) -> &[Column] {
        let count = self.columns.iter().take_while(|c| c.presence != Presence::ByHeading).count();
        &self.columns[..count]
    }

    /// The columns that every table has.
    pub(super) fn required(&self) -> &[Column] {
        &self.columns
            [..self.columns.iter().take_while(|c| c.presence == Presence::Required).count()]
    }

    /// Their usual header.
    pub(super) fn names(&self) -> String {
        self.in_order().iter().map(Column::name).collect::<Vec<_>>().join(" ")
    }

    /// The text of `record` after its comment sign, if it is a comment. No number starts with `%`.
    pub(super) fn comment<'t>(&self, record: &'t str) -> Option<&'t str> {
        let record = record.trim_start();
        let is_comment = match record.as_bytes().first()? {
            b'#' => !crate::input::is_spreadsheet_error(record),
            first => *first == b'%' && self.columns.iter().all(Column::is_numeric),
        };
        is_comment.then(|| record.trim_start_matches(['#', '%']))
    }
}
