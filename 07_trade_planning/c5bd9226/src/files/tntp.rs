//! The road networks of the Transportation Networks collection.

use common::table::Reading;
use common::{Result, ensure, invalid};

use super::Loaded;
use super::lines::{self, blame, node_from_one, whole, words};
use crate::decimal::Decimal;
use crate::network::{Names, Network};

pub(super) fn parse(text: &str, reading: &mut Reading) -> Result<Loaded> {
    let is_data = |line: &str| !line.trim_start().starts_with(['<', '~', '#']);
    let tagged = |tag: &str| {
        let mut metadata = lines::of(text).take_while(|line| !is_data(line));
        let found = metadata.find_map(|line| {
            let (name, value) = line.trim_start().strip_prefix('<')?.split_once('>')?;
            name.eq_ignore_ascii_case(tag).then(|| (line, words::<1>(value).0[0]))
        });
        found.map(|(line, value)| whole(value).map_err(|cause| blame(text, line, cause)))
    };
    let required = |tag| {
        tagged(tag).ok_or_else(|| invalid!("there is no <{tag}>; give the _net.tntp file"))?
    };
    let (nodes, count) = (required("NUMBER OF NODES")?, required("NUMBER OF LINKS")?);
    Network::check_size(nodes, count)?;
    if let Some(first @ 2..) = tagged("FIRST THRU NODE").transpose()? {
        reading.warnings.push(format!("flow may pass through the zones, nodes 1 to {}", first - 1));
    }
    let arcs = lines::parse_all(text, text, |line| {
        let ([tail, head, capacity], found) = words(line.split(';').next().unwrap_or_default());
        if !is_data(line) || found == 0 {
            return Ok(None);
        }
        ensure!(found >= 3, "expected `INIT_NODE TERM_NODE CAPACITY ...`");
        let capacity = Decimal::parse(capacity)?;
        Ok(Some((node_from_one(tail, nodes)?, node_from_one(head, nodes)?, capacity)))
    })?;
    ensure!(arcs.len() as u64 == count, "{count} links are announced, but {} follow", arcs.len());
    Loaded::of(Names::Numbered { first: 1, count: nodes as usize }, &arcs)
}
