//! What a maximum flow says beyond its value: the load of each arc, the bottleneck and its proof.

use std::sync::Arc;

use common::{Error, Result};

use crate::graph::Graph;
use crate::network::{Network, Query};

/// A flow on rounded capacities is proved to within this part of its value.
const PROVED_PART: f64 = 1e-9;

/// A maximum flow.
#[derive(Debug)]
pub struct Flow {
    pub(crate) graph: Arc<Graph>,
    /// Its terminals.
    pub query: Query,
    /// Its value.
    pub value: u64,
    /// Of an edge and its twin, one at most carries any.
    pub(crate) edges: Vec<u64>,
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
        graph.reach(start, |edge| has_room(oriented(edge)))
    }

    /// The flow on each arc of the network that was solved. Parallel arcs fill up in
    /// their order.
    pub fn on_lanes(&self, network: &Network) -> Vec<u64> {
        let mut left = self.edges.clone();
        let flows = network.lanes().iter().zip(&self.graph.arc_edges).map(|(lane, &edge)| {
            let Some(left) = left.get_mut(edge as usize) else { return 0 };
            let amount = lane.capacity.min(*left);
            *left -= amount;
            amount
        });
        flows.collect()
    }

    /// The flow on an arc that has no parallel one.
    pub(crate) fn on_sole_lane(&self, index: usize) -> u64 {
        self.edges[self.graph.arc_edges[index] as usize]
    }

    /// Checks its certificate against the network that was solved, and that rounding has not
    /// changed the value by the capacities as they were written.
    pub fn prove(&self, network: &Network) -> Result<()> {
        let (flows, source_side) = (self.on_lanes(network), self.source_side());
        check_certificate(network, self.query, self.value, &flows, &source_side)?;
        if !network.is_rounded() {
            return Ok(());
        }
        // The true value lies between this flow less what overfills arcs, and this cut's capacity.
        let error = |index| network.capacity(index).rounding_error(network.decimals);
        let full =
            (0..flows.len()).filter(|&index| flows[index] == network.lanes()[index].capacity);
        let below: f64 = full.map(|index| error(index).min(0.0)).sum();
        let above: f64 = cut_lanes(network, &source_side).map(error).sum();
        let value = network.approximately(self.value);
        if above.max(-below) <= PROVED_PART * value {
            return Ok(());
        }
        let (least, most) = (value + below, value + above);
        Err(Error::Mismatch(format!(
            "rounding leaves the flow between {least:.11e} and {most:.11e}"
        )))
    }
}

/// The numbers of the arcs that lead from `source_side` to the rest.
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
        return fail(format!("flow is not conserved at node {}", network.name(node as u32)));
    }
    if !source_side[query.source as usize] || source_side[query.sink as usize] {
        return fail("the cut does not part the source from the sink".into());
    }
    let lanes = cut_lanes(network, source_side);
    match lanes.map(|index| u128::from(network.lanes()[index].capacity)).sum::<u128>() {
        capacity if capacity == u128::from(value) => Ok(()),
        capacity => fail(format!("the flow is {value} units, but the cut {capacity}")),
    }
}
