//! Queries and their answers, one to a line.

use std::borrow::Cow;
use std::path::Path;

use common::input::{check_decoded, numbered_lines};
use common::table::{Reading, Separator, Table};
use common::{AtLine, Result, ensure, invalid};

use super::columns::{self, QUERIES};
use crate::network::{Network, Query};

const MAX_BYTES: u64 = 1 << 30;

/// The query on a line, unless that is blank, a comment or the header `source target`.
pub fn parse(line: &str, network: &Network) -> Result<Option<Query>> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let mut is_quoted = false;
    let mut is_after_space = true;
    let comment = line.find(|c: char| {
        is_quoted ^= c == '"';
        std::mem::replace(&mut is_after_space, c.is_whitespace()) && c == '#' && !is_quoted
    });
    let line = line[..comment.unwrap_or(line.len())].trim_end();
    check_decoded(line)?;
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

/// All the queries of a file.
pub fn read(path: &Path, network: &Network) -> Result<Vec<Query>> {
    read_with(path, network, &mut Reading::default())
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(path: &Path, network: &Network, reading: &mut Reading) -> Result<Vec<Query>> {
    let text = reading.text(path, MAX_BYTES)?;
    reading.in_file(path, |reading| {
        let queries = parse_all(&text, network, reading)?;
        ensure!(!queries.is_empty(), "there is no query");
        Ok(queries)
    })
}

/// Lines as [`parse`] reads them, or a table whose header gives its two columns another place.
fn parse_all(text: &str, network: &Network, reading: &mut Reading) -> Result<Vec<Query>> {
    let lines_after = |skipped: usize| {
        let lines = numbered_lines(text).skip(skipped);
        lines.filter_map(|(number, line)| parse(line, network).at_line(number).transpose())
    };
    // Nodes may be called `u` and `v` too.
    let has_choices = reading.has_choices_for(&QUERIES);
    if !has_choices && lines_after(0).next().is_none_or(|first| first.is_ok()) {
        return lines_after(0).collect();
    }
    let table = Table::open(text, &QUERIES, reading)?;
    if table.is_plain() {
        return lines_after(table.header_line().unwrap_or(0)).collect();
    }
    table.rows(|row| columns::ends(row).and_then(|[source, sink]| network.query(&source, &sink)))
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
