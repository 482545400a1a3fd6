//! Splitting a line into cells.

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// One such character.
    Mark(char),
    /// Any run of white space.
    Space,
}

impl Separator {
    /// In the order in which they are tried: a comma may also be a decimal mark.
    pub const ALL: [Self; 5] =
        [Self::Mark(';'), Self::Mark('\t'), Self::Mark('|'), Self::Mark(','), Self::Space];

    /// The cells of `line`, without their padding and quotes.
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> {
        let mut in_quotes = false;
        let cells = line.split(move |c: char| {
            in_quotes ^= c == '"';
            !in_quotes
                && match self {
                    Self::Mark(mark) => c == mark,
                    Self::Space => c.is_ascii_whitespace() || c == '\u{3000}',
                }
        });
        let cells =
            cells.map(str::trim).filter(move |cell| self != Self::Space || !cell.is_empty());
        cells.map(|cell| cell.trim_matches('"').trim())
    }
}

/// Whether `line` holds nothing but separators, as a spreadsheet's empty row does.
pub fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c))
}
