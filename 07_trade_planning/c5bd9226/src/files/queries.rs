//! Queries and their answers, one to a line.

use std::borrow::Cow;
use std::path::Path;

use common::input::{numbered_lines, read_text};
use common::{InFile, Result, ensure, invalid};

use super::lines::{cells, separator};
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
    let mut cells: Vec<_> = cells(line, separator(line)).collect::<Result<_>>()?;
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
    let text = read_text(path, MAX_BYTES)?;
    let all = || {
        let queries = numbered_lines(&text).filter_map(|(number, line)| {
            parse(line, network).map_err(|cause| invalid!("line {number}: {cause}")).transpose()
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
