//! What a maximum flow says beyond its value: the load of each lane, the bottleneck and the routes.

use std::sync::Arc;

use common::{Error, Result};

use crate::graph::Graph;
use crate::network::{Network, Query};

/// A maximum flow.
#[derive(Debug)]
pub struct Flow {
    graph: Arc<Graph>,
    /// Its terminals.
    pub query: Query,
    /// Its value.
    pub value: u64,
    /// Of an edge and its twin, one at most carries any.
    edges: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Never,
    OnPath,
    Finished,
}

impl Flow {
    pub(crate) fn new(graph: Arc<Graph>, query: Query, value: u64, edges: Vec<u64>) -> Self {
        Self { graph, query, value, edges }
    }

    /// For each node, whether the source could still send it more. These nodes are the smallest
    /// source side of a minimum cut, whichever maximum flow this is.
    pub fn source_side(&self) -> Vec<bool> {
        self.reach(self.query.source, |edge| edge)
    }

    /// For each node, whether it could still send more to the sink: the smallest sink side.
    pub fn sink_side(&self) -> Vec<bool> {
        self.reach(self.query.sink, |edge| self.graph.twins[edge] as usize)
    }

    fn reach(&self, start: u32, oriented: impl Fn(usize) -> usize) -> Vec<bool> {
        let graph = &self.graph;
        let has_room = |edge: usize| {
            self.edges[edge] < graph.capacities[edge] || self.edges[graph.twins[edge] as usize] > 0
        };
        let (mut reached, mut stack) = (vec![false; graph.nodes()], vec![start]);
        reached[start as usize] = true;
        while let Some(node) = stack.pop() {
            for edge in graph.row(node) {
                let head = graph.heads[edge];
                if !reached[head as usize] && has_room(oriented(edge)) {
                    reached[head as usize] = true;
                    stack.push(head);
                }
            }
        }
        reached
    }

    /// The flow on each lane of the network that was solved. Parallel lanes fill up in
    /// their order.
    pub fn on_lanes(&self, network: &Network) -> Vec<u64> {
        let mut left = self.edges.clone();
        let flows = network.lanes().iter().zip(&self.graph.lane_edges).map(|(lane, &edge)| {
            let Some(left) = left.get_mut(edge as usize) else { return 0 };
            let amount = lane.capacity.min(*left);
            *left -= amount;
            amount
        });
        flows.collect()
    }

    /// The first edge of `node` from `current` on that carries flow to a node that is `wanted`.
    fn next_edge(
        &self,
        node: u32,
        current: &mut [u32],
        wanted: impl Fn(u32) -> bool,
    ) -> Option<usize> {
        let mut rest = current[node as usize] as usize..self.graph.row(node).end;
        let found = rest.find(|&edge| self.edges[edge] > 0 && wanted(self.graph.heads[edge]));
        current[node as usize] = found.unwrap_or(rest.end) as u32;
        found
    }

    /// Takes the least flow of `path` off all of it, and says how much, and where the first edge is
    /// that this empties.
    fn take_off(&mut self, path: &[usize]) -> (u64, usize) {
        let flows = path.iter().enumerate().map(|(place, &edge)| (self.edges[edge], place));
        let (amount, place) = flows.min().expect("a path has an edge");
        path.iter().for_each(|&edge| self.edges[edge] -= amount);
        (amount, place)
    }

    /// Removes the flow that only goes round in circles, which push-relabel may leave.
    pub fn without_cycles(mut self) -> Self {
        let graph = self.graph.clone();
        let (mut visits, mut current) = (vec![Visit::Never; graph.nodes()], graph.offsets.clone());
        let (mut path, mut depths) = (Vec::new(), vec![0; graph.nodes()]);
        for root in 0..graph.nodes() as u32 {
            while visits[root as usize] != Visit::Finished {
                let node = path.last().map_or(root, |&edge: &usize| graph.heads[edge]);
                (visits[node as usize], depths[node as usize]) = (Visit::OnPath, path.len() as u32);
                let is_open = |head: u32| visits[head as usize] != Visit::Finished;
                let Some(edge) = self.next_edge(node, &mut current, is_open) else {
                    visits[node as usize] = Visit::Finished;
                    path.pop();
                    continue;
                };
                path.push(edge);
                let head = graph.heads[edge] as usize;
                if visits[head] == Visit::OnPath {
                    let start = depths[head] as usize;
                    let kept = start + self.take_off(&path[start..]).1;
                    for edge in path.drain(kept..).filter(|&left| left != edge) {
                        visits[graph.heads[edge] as usize] = Visit::Never;
                    }
                }
            }
        }
        self
    }

    /// Splits the flow into paths from source to sink, and gives `visit` each one's amount and nodes.
    /// There are no more of them than edges.
    pub fn routes(self, mut visit: impl FnMut(u64, &[u32]) -> Result<()>) -> Result<()> {
        let mut flow = self.without_cycles();
        let (graph, mut current) = (flow.graph.clone(), flow.graph.offsets.clone());
        let (mut path, mut nodes) = (Vec::new(), vec![flow.query.source]);
        while let Some(edge) = flow.next_edge(nodes[path.len()], &mut current, |_| true) {
            path.push(edge);
            nodes.push(graph.heads[edge]);
            if graph.heads[edge] == flow.query.sink {
                let (amount, kept) = flow.take_off(&path);
                visit(amount, &nodes)?;
                path.truncate(kept);
                nodes.truncate(kept + 1);
            }
        }
        Ok(())
    }
}

/// The numbers of the lanes that lead from `source_side` to the rest.
pub fn cut_lanes<'n>(network: &'n Network, source_side: &'n [bool]) -> impl Iterator<Item = usize> {
    (0..network.lanes().len()).filter(|&index| {
        let lane = network.lanes()[index];
        source_side[lane.tail as usize] && !source_side[lane.head as usize]
    })
}

/// Proves `value` the maximum from the network alone: `flows` is a flow of that value, and
/// `source_side` a cut of that capacity.
pub fn check_certificate(
    network: &Network,
    query: Query,
    value: u64,
    flows: &[u64],
    source_side: &[bool],
) -> Result<()> {
    let fail = |cause: String| Err(Error::Mismatch(cause));
    let mut balances = vec![0i128; network.nodes()];
    balances[query.source as usize] = value.into();
    balances[query.sink as usize] = -i128::from(value);
    for (index, (lane, &flow)) in network.lanes().iter().zip(flows).enumerate() {
        if flow > lane.capacity {
            return fail(format!("lane {} carries more than its capacity", index + 1));
        }
        balances[lane.tail as usize] -= i128::from(flow);
        balances[lane.head as usize] += i128::from(flow);
    }
    if let Some(node) = balances.iter().position(|&balance| balance != 0) {
        return fail(format!("flow is not conserved at node {}", network.names().of(node as u32)));
    }
    if !source_side[query.source as usize] || source_side[query.sink as usize] {
        return fail("the cut does not part the source from the sink".into());
    }
    let lanes = cut_lanes(network, source_side);
    match lanes.map(|index| u128::from(network.lanes()[index].capacity)).sum::<u128>() {
        capacity if capacity == value.into() => Ok(()),
        capacity => fail(format!("the flow is {value} units, but the cut {capacity}")),
    }
}
