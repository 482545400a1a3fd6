//! Queries and their answers, one to a line.

use std::borrow::Cow;
use std::path::Path;

use common::input::{numbered_lines, read_text};
use common::table::Separator;
use common::{AtLine, InFile, Result, ensure, invalid};

use super::headings::{self, HEADING_ROWS, cells_of};
use crate::network::{Network, Query};

const MAX_BYTES: u64 = 1 << 30;

/// The query on a line, unless that is blank, a comment or the header `source target`.
pub fn parse(line: &str, network: &Network) -> Result<Option<Query>> {
    let line = line.trim();
    let mut is_quoted = false;
    let mut is_after_space = true;
    let comment = line.find(|c: char| {
        is_quoted ^= c == '"';
        std::mem::replace(&mut is_after_space, c.is_whitespace()) && c == '#' && !is_quoted
    });
    let line = line[..comment.unwrap_or(line.len())].trim_end();
    let mut cells: Vec<_> = Separator::of(line).names(line).collect::<Result<_>>()?;
    cells.retain(|cell| !cell.is_empty());
    let is_header = |source: &str, sink: &str| {
        source.eq_ignore_ascii_case("source") && ["target", "sink"].contains(&&*sink.to_lowercase())
    };
    match &cells[..] {
        [] => Ok(None),
        [source, sink] => match network.query(source, sink) {
            Err(_) if is_header(source, sink) => Ok(None),
            query => query.map(Some),
        },
        _ => Err(invalid!(
            "expected `SOURCE TARGET`, found {} fields; quote a name with spaces",
            cells.len()
        )),
    }
}

/// A row that names the columns of a table of queries.
struct Header {
    line: usize,
    separator: Separator,
    ends: [usize; 2],
    /// Whether it has just those two, in their usual order.
    is_plain: bool,
}

impl Header {
    /// The one before the first query, if there is one. Nodes may be called `source` and `sink` too.
    fn find(text: &str, network: &Network) -> Option<Self> {
        let rows = numbered_lines(text).filter(|(_, row)| !row.trim_start().starts_with('#'));
        let mut rows = rows
            .take(HEADING_ROWS)
            .take_while(|(_, row)| !matches!(parse(row, network), Ok(Some(_))));
        rows.find_map(|(line, row)| {
            let cells = cells_of(row);
            let [source, sink, _] = headings::columns(&cells);
            let ends = [source?, sink?];
            let is_plain = ends == [0, 1] && cells.len() == 2;
            Some(Self { line, separator: Separator::of(row), ends, is_plain })
        })
    }

    fn query(&self, row: &str, network: &Network) -> Result<Option<Query>> {
        if cells_of(row).is_empty() || row.trim_start().starts_with('#') {
            return Ok(None);
        }
        let cells: Vec<_> = self.separator.names(row).collect::<Result<_>>()?;
        let [Some(source), Some(sink)] = self.ends.map(|column| cells.get(column)) else {
            return Err(invalid!("the source or the target is missing"));
        };
        network.query(source, sink).map(Some)
    }
}

/// All the queries of a file.
pub fn read(path: &Path, network: &Network) -> Result<Vec<Query>> {
    let text = read_text(path, MAX_BYTES)?;
    let header = Header::find(&text, network);
    let rows = numbered_lines(&text).skip(header.as_ref().map_or(0, |header| header.line));
    let all = || {
        let queries = rows.filter_map(|(line, row)| {
            let query = match &header {
                Some(header) if !header.is_plain => header.query(row, network),
                _ => parse(row, network),
            };
            query.at_line(line).transpose()
        });
        let queries = queries.collect::<Result<Vec<_>>>()?;
        ensure!(!queries.is_empty(), "there is no query");
        Ok(queries)
    };
    all().in_file(path)
}

/// A node's name as one field of a line.
pub fn field(network: &Network, node: u32) -> Cow<'_, str> {
    let name = network.names().of(node);
    match name.contains(|c: char| c.is_whitespace() || "\",;#".contains(c)) {
        true => format!("\"{}\"", name.replace('"', "\"\"")).into(),
        false => name,
    }
}

/// `SOURCE TARGET`, as [`parse`] reads it.
pub fn format(network: &Network, query: Query) -> String {
    format!("{} {}", field(network, query.source), field(network, query.sink))
}
