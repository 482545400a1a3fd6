//! The DIMACS format for maximum flow, and its like for shortest paths.

use std::sync::Mutex;

use common::input::quoted;
use common::{Result, ensure, invalid};
use rayon::prelude::*;

use super::Loaded;
use super::lines::{self, blame, node_from_one, whole, words};
use crate::decimal::Decimal;
use crate::network::{Arc, Names, Network, Query};

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['c', 'C', '#'])
}

/// Reads a file whose problem is of that `kind`.
pub(super) fn parse(text: &str, kind: &str) -> Result<Loaded> {
    let problem = lines::of(text).find(|line| !is_comment(line));
    let problem = problem.ok_or_else(|| invalid!("there is no `p {kind} NODES ARCS` line"))?;
    let (nodes, count) = sizes(problem, kind).map_err(|cause| blame(text, problem, cause))?;
    let node_lines = Mutex::new(Vec::new());
    let any_line = |line| match words(line) {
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
    };
    let arcs = lines::parse_all(text, lines::after(text, problem), |line| {
        plain_arc(line.as_bytes(), nodes).map_or_else(|| any_line(line), |arc| Ok(Some(arc)))
    })?;
    if arcs.len() as u64 != count {
        return Err(blame(
            text,
            problem,
            format_args!("{count} arcs are announced, but {} follow", arcs.len()),
        ));
    }
    let mut loaded = Loaded::of(Names::Numbered { first: 1, count: nodes as usize }, &arcs)?;
    loaded.network.terminals = terminals(text, node_lines.into_inner().expect("as above"), nodes)?;
    Ok(loaded)
}

/// A sound arc of whole numbers between spaces, as nearly all lines are, in one pass over its bytes.
fn plain_arc(line: &[u8], nodes: u64) -> Option<Arc> {
    let mut rest = line.strip_prefix(b"a")?;
    let [tail, head] = [(); 2].map(|()| next_number(&mut rest).filter(|&id| 0 < id && id <= nodes));
    let capacity = match rest.strip_prefix(b" ")?.trim_ascii_start() {
        b"inf" => Decimal::INFINITE,
        _ => next_number(&mut rest).filter(|_| rest.is_empty())?.into(),
    };
    Some((tail? as u32 - 1, head? as u32 - 1, capacity))
}

/// Takes spaces, and the number of up to 18 digits after them, off the front of `bytes`.
fn next_number(bytes: &mut &[u8]) -> Option<u64> {
    let rest = bytes.strip_prefix(b" ")?.trim_ascii_start();
    let (mut number, mut digits) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = rest.get(digits).filter(|_| digits < 18) {
        (number, digits) = (10 * number + u64::from(digit - b'0'), digits + 1);
    }
    *bytes = &rest[digits..];
    (digits > 0).then_some(number)
}

fn sizes(line: &str, kind: &str) -> Result<(u64, u64)> {
    let lowered = line.to_lowercase();
    let ([p, problem, nodes, arcs], count) = words(&lowered);
    ensure!(
        (p, problem, count) == ("p", kind, 4),
        "expected `p {kind} NODES ARCS`, found {}{}",
        quoted(line),
        if problem == "sp" && kind != "sp" { "; give --format gr" } else { "" }
    );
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
