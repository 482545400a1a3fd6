//! Queries and their answers, one to a line.

use std::borrow::Cow;
use std::path::Path;

use common::input::{check_decoded, numbered_lines};
use common::table::{Reading, Separator, Table};
use common::{AtLine, InFile, Result, ensure, invalid};

use super::columns::{self, QUERIES};
use crate::decimal::Decimal;
use crate::network::{Network, Query};

const MAX_BYTES: u64 = 1 << 30;

/// What a line asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// `SOURCE TARGET`
    Solve(Query),
    /// `set FROM TO CAPACITY`
    Set(u32, u32, Decimal),
}

fn cells(line: &str) -> Result<Vec<Cow<'_, str>>> {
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
    Ok(cells)
}

/// The request on a line, unless that is blank, a comment or the header `source target`.
pub fn parse_request(line: &str, network: &Network) -> Result<Option<Request>> {
    match &cells(line)?[..] {
        [set, from, to, capacity] if set.eq_ignore_ascii_case("set") => Ok(Some(Request::Set(
            network.find(from)?,
            network.find(to)?,
            Decimal::parse(capacity)?,
        ))),
        [set, _, _, ..] if set.eq_ignore_ascii_case("set") => {
            Err(invalid!("expected `set FROM TO CAPACITY`; quote a name with spaces"))
        }
        _ => Ok(parse(line, network)?.map(Request::Solve)),
    }
}

/// The same where only a query can stand.
pub fn parse(line: &str, network: &Network) -> Result<Option<Query>> {
    let cells = cells(line)?;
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
    let queries = read_requests(path, network, reading)?.into_iter().map(|request| match request {
        Request::Solve(query) => Ok(query),
        Request::Set(..) => Err(invalid!("it changes the network, and has not only queries")),
    });
    queries.collect::<Result<_>>().in_file(path)
}

/// All the queries and changes of a file.
pub fn read_requests(
    path: &Path,
    network: &Network,
    reading: &mut Reading,
) -> Result<Vec<Request>> {
    let text = reading.text(path, MAX_BYTES)?;
    reading.in_file(path, |reading| {
        let requests = parse_all(&text, network, reading)?;
        ensure!(
            requests.iter().any(|request| matches!(request, Request::Solve(_))),
            "there is no query"
        );
        Ok(requests)
    })
}

/// Lines as [`parse_request`] reads them, or a table whose header gives its two columns another place.
fn parse_all(text: &str, network: &Network, reading: &mut Reading) -> Result<Vec<Request>> {
    let lines_after = |skipped: usize| {
        let lines = numbered_lines(text).skip(skipped);
        lines.filter_map(|(number, line)| parse_request(line, network).at_line(number).transpose())
    };
    // Nodes may be called `u` and `v` too.
    let has_choices = reading.has_choices_for(&QUERIES);
    let starts_with_set = text.trim_start().get(..4).is_some_and(|word| word == "set ");
    if !has_choices && (starts_with_set || lines_after(0).next().is_none_or(|first| first.is_ok()))
    {
        return lines_after(0).collect();
    }
    let table = Table::open(text, &QUERIES, reading)?;
    if table.is_plain() {
        return lines_after(table.header_line().unwrap_or(0)).collect();
    }
    table.rows(|row| {
        columns::ends(row)
            .and_then(|[source, sink]| network.query(&source, &sink))
            .map(Request::Solve)
    })
}

/// A node's name as one field of a line.
pub fn field(network: &Network, node: u32) -> Cow<'_, str> {
    let name = network.name(node);
    match name.contains(|c: char| c.is_whitespace() || "\",;#".contains(c)) {
        true => format!("\"{}\"", name.replace('"', "\"\"")).into(),
        false => name,
    }
}

/// `SOURCE TARGET`, as [`parse`] reads it.
pub fn format(network: &Network, query: Query) -> String {
    format!("{} {}", field(network, query.source), field(network, query.sink))
}
