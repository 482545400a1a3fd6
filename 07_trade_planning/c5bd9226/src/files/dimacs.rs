//! The DIMACS format for maximum flow.

use std::sync::Mutex;

use common::input::quoted;
use common::{Result, ensure, invalid};
use rayon::prelude::*;

use super::Loaded;
use super::decimal::{self, Decimal};
use super::lines::{self, blame, node_from_one, whole, words};
use crate::network::{Names, Network, Query};

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['c', 'C', '#'])
}

pub(super) fn parse(text: &str) -> Result<Loaded> {
    let problem = lines::of(text).find(|line| !is_comment(line));
    let problem = problem.ok_or_else(|| invalid!("there is no `p max NODES ARCS` line"))?;
    let (nodes, count) = sizes(problem).map_err(|cause| blame(text, problem, cause))?;
    let node_lines = Mutex::new(Vec::new());
    let arcs = lines::parse_all(text, lines::after(text, problem), |line| match words(line) {
        (["a" | "A", tail, head, capacity], 4) => Ok(Some((
            node_from_one(tail, nodes)?,
            node_from_one(head, nodes)?,
            Decimal::parse(capacity)?,
        ))),
        (["a" | "A", ..], _) => Err(invalid!("expected `a TAIL HEAD CAPACITY`")),
        (["n" | "N", ..], _) => {
            node_lines.lock().expect("nothing panics with the lock").push(line);
            Ok(None)
        }
        _ if is_comment(line) => Ok(None),
        ([kind, ..], _) => {
            Err(invalid!("expected a line of kind a, n or c, found {}", quoted(kind)))
        }
    })?;
    if arcs.len() as u64 != count {
        return Err(blame(
            text,
            problem,
            format_args!("{count} arcs are announced, but {} follow", arcs.len()),
        ));
    }
    let mut loaded = decimal::network(Names::Numbered { first: 1, count: nodes as usize }, &arcs)?;
    loaded.network.terminals = terminals(text, node_lines.into_inner().expect("as above"), nodes)?;
    Ok(loaded)
}

fn sizes(line: &str) -> Result<(u64, u64)> {
    let lowered = line.to_lowercase();
    let (["p", "max", nodes, arcs], 4) = words(&lowered) else {
        return Err(invalid!("expected `p max NODES ARCS`, found {}", quoted(line)));
    };
    let (nodes, arcs) = (whole(nodes)?, whole(arcs)?);
    Network::check_size(nodes, arcs).map(|()| (nodes, arcs))
}

fn terminals(text: &str, mut node_lines: Vec<&str>, nodes: u64) -> Result<Option<Query>> {
    node_lines.sort_by_key(|line| line.as_ptr());
    let mut found = [None; 2];
    for line in node_lines {
        let mut note = || {
            let (role, node) = match words(line) {
                ([_, node, "s" | "S"], 3) => (0, node_from_one(node, nodes)?),
                ([_, node, "t" | "T"], 3) => (1, node_from_one(node, nodes)?),
                _ => return Err(invalid!("expected `n NODE s` or `n NODE t`")),
            };
            ensure!(
                found[role].is_none_or(|known| known == node),
                "there can be one source and one sink"
            );
            ensure!(found[1 - role] != Some(node), "the source and the sink are the same node");
            found[role] = Some(node);
            Ok(())
        };
        note().map_err(|cause| blame(text, line, cause))?;
    }
    Ok(found[0].zip(found[1]).map(|(source, sink)| Query { source, sink }))
}

/// The file of a network, with its nodes numbered from 1.
pub fn encode(network: &Network) -> String {
    let mut text = format!("p max {} {}\n", network.nodes(), network.lanes().len());
    if let Some(Query { source, sink }) = network.terminals {
        text += &format!("n {} s\nn {} t\n", source + 1, sink + 1);
    }
    text.par_extend(network.lanes().par_chunks(1 << 12).map(|lanes| {
        let lines = lanes.iter().map(|lane| {
            format!("a {} {} {}\n", lane.tail + 1, lane.head + 1, network.amount(lane.capacity))
        });
        lines.collect::<String>()
    }));
    text
}
