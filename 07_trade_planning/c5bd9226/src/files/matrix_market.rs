//! Matrix Market's coordinate format: an entry is an arc from its row to its column.

use common::{Result, ensure, invalid};

use super::Loaded;
use super::lines::{self, blame, node_from_one, whole, words};
use crate::decimal::Decimal;
use crate::network::{Names, Network};

pub(super) fn parse(text: &str) -> Result<Loaded> {
    let banner = lines::of(text).next().ok_or_else(|| invalid!("the file is empty"))?;
    let (has_values, is_symmetric) = kind(banner).map_err(|cause| blame(text, banner, cause))?;
    let is_comment = |line: &str| line.trim_start().starts_with(['%', '#']);
    let size = lines::of(text).find(|line| !is_comment(line));
    let size = size.ok_or_else(|| invalid!("there is no `ROWS COLUMNS ENTRIES` line"))?;
    let (nodes, count) = sizes(size).map_err(|cause| blame(text, size, cause))?;

    let mut arcs = lines::parse_all(text, lines::after(text, size), |line| {
        let (row, column, capacity) = match (words(line), has_values) {
            _ if is_comment(line) => return Ok(None),
            (([row, column, value], 3), true) => (row, column, Decimal::parse(value)?),
            (([row, column, _], 2), false) => (row, column, Decimal::ONE),
            _ => {
                return Err(invalid!(
                    "expected `ROW COLUMN{}`",
                    if has_values { " VALUE" } else { "" }
                ));
            }
        };
        Ok(Some((node_from_one(row, nodes)?, node_from_one(column, nodes)?, capacity)))
    })?;
    if arcs.len() as u64 != count {
        return Err(blame(
            text,
            size,
            format_args!("{count} entries are announced, but {} follow", arcs.len()),
        ));
    }
    if is_symmetric {
        let mirrors = arcs
            .iter()
            .filter(|arc| arc.0 != arc.1)
            .map(|&(row, column, capacity)| (column, row, capacity));
        arcs.extend(mirrors.collect::<Vec<_>>());
    }
    Loaded::of(Names::Numbered { first: 1, count: nodes as usize }, &arcs)
}

/// Whether entries have values, and whether one triangle stands for both.
fn kind(banner: &str) -> Result<(bool, bool)> {
    let banner = banner.to_lowercase();
    let (["%%matrixmarket", "matrix", layout, field, symmetry], 5) = words(&banner) else {
        return Err(invalid!("expected `%%MatrixMarket matrix coordinate FIELD SYMMETRY`"));
    };
    ensure!(layout == "coordinate", "only the coordinate layout is read, not a dense array");
    ensure!(
        ["integer", "real", "pattern"].contains(&field),
        "the field must be integer, real or pattern"
    );
    ensure!(
        ["general", "symmetric"].contains(&symmetry),
        "the symmetry must be general or symmetric"
    );
    Ok((field != "pattern", symmetry == "symmetric"))
}

fn sizes(line: &str) -> Result<(u64, u64)> {
    let ([rows, columns, entries], 3) = words(line) else {
        return Err(invalid!("expected `ROWS COLUMNS ENTRIES`"));
    };
    let (rows, columns, entries) = (whole(rows)?, whole(columns)?, whole(entries)?);
    ensure!(rows == columns, "a network's matrix is square, not {rows} x {columns}");
    Network::check_size(rows, entries).map(|()| (rows, entries))
}
