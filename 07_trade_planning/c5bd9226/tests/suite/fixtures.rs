//! Networks and checks that the tests share.

use trade_planning::flow::Flow;
use trade_planning::samples::random;
use trade_planning::{Lane, Network, Query, Solver};

pub const PROGRAM: &str = "trade_planning";

pub fn network(nodes: u32, lanes: impl IntoIterator<Item = (u32, u32, u64)>) -> Network {
    let lanes = lanes.into_iter().map(|(tail, head, capacity)| Lane { tail, head, capacity });
    Network::numbered(nodes as usize, lanes.collect()).unwrap()
}

/// A maximum flow that has passed its certificate.
#[track_caller]
pub fn proved(network: &Network, solver: &mut Solver, source: u32, sink: u32) -> Flow {
    let query = Query { source, sink };
    let flow = solver.solve(query).unwrap().flow().unwrap();
    assert_eq!(flow.query, query);
    flow.prove(network).unwrap();
    flow
}

/// Two random halves with thin arcs between them. Low-numbered nodes are hubs, and the last two are
/// terminals, so that the flow between those strands excess.
pub fn tangle(nodes: u32, arcs: u64, scale: u64) -> Network {
    let skewed = |stream, arc| {
        let node = random(stream, arc, (nodes - 2).into());
        (node >> random(stream + 1, arc, 12)) as u32
    };
    let inner = (0..arcs).map(|arc| {
        let (tail, head) = (skewed(10, arc), skewed(12, arc));
        (tail, head, scale * random(14, arc, if tail % 2 == head % 2 { 1000 } else { 10 }))
    });
    let ties = (0..nodes - 2).step_by(3).map(|node| match node % 2 {
        0 => (nodes - 2, node, 1000 * scale),
        _ => (node, nodes - 1, 1000 * scale),
    });
    network(nodes, inner.chain(ties))
}
