//! Finding the columns of a table by what its header calls them.

use std::borrow::Cow;

use common::table::Separator;

/// What headers call the tail, the head and the capacity, the likeliest first.
const HEADINGS: [&[&str]; 3] = [
    &["source", "from", "tail", "origin", "src", "start", "init_node", "fromnodeid", "u"],
    &[
        "target",
        "to",
        "head",
        "destination",
        "dest",
        "dst",
        "sink",
        "end",
        "term_node",
        "tonodeid",
        "v",
    ],
    &["capacity", "cap", "weight", "value"],
];
/// A header is looked for in so many rows.
pub const HEADING_ROWS: usize = 10;

/// The cells of a row, up to the last that is not empty.
pub fn cells_of(row: &str) -> Vec<Cow<'_, str>> {
    let mut cells: Vec<_> = Separator::of(row).names(row).flatten().collect();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

/// The columns of the tail, the head and the capacity, for those that the `cells` of a row name.
pub fn columns(cells: &[Cow<str>]) -> [Option<usize>; 3] {
    // A unit may follow, as in `Capacity (t)`.
    let word =
        |cell: &Cow<str>| cell.split(['(', '[']).next().unwrap_or_default().trim().to_lowercase();
    let words: Vec<_> = cells.iter().map(word).collect();
    HEADINGS.map(|names| names.iter().find_map(|name| words.iter().position(|word| word == name)))
}
