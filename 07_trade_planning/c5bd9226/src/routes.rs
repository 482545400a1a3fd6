//! Walking along a flow, to remove its cycles and to split it into routes.

use common::Result;

use crate::flow::Flow;

/// Cancelling cycles may take a step for each edge, and so many more. In a large random network,
/// where cycles are long and many, all of it would take minutes.
const EFFORT: usize = 1 << 26;

const OFF_PATH: u32 = u32::MAX;

/// A simple path along edges that carry flow.
struct Walk<'a> {
    flow: &'a mut Flow,
    /// One more than `edges`.
    nodes: Vec<u32>,
    edges: Vec<usize>,
    /// Where each node is on the path.
    places: Vec<u32>,
    /// For each node, the first of its edges that may still be worth taking.
    current: Vec<u32>,
    /// The edges that flow has been taken off, counting each time.
    effort: usize,
}

impl<'a> Walk<'a> {
    fn new(flow: &'a mut Flow) -> Self {
        let (places, current) = (vec![OFF_PATH; flow.graph.nodes()], flow.graph.offsets.clone());
        Self { flow, nodes: Vec::new(), edges: Vec::new(), places, current, effort: 0 }
    }

    fn visit(&mut self, node: u32) {
        self.places[node as usize] = self.nodes.len() as u32;
        self.nodes.push(node);
    }

    /// Goes back until `kept` nodes are left.
    fn retreat(&mut self, kept: usize) {
        self.nodes.drain(kept..).for_each(|node| self.places[node as usize] = OFF_PATH);
        self.edges.truncate(kept.saturating_sub(1));
    }

    /// Takes the least flow of the edges from `first` on off them all. Gives the amount, and how
    /// many nodes lie before the first edge that this empties.
    fn take_off(&mut self, first: usize) -> (u64, usize) {
        let flows =
            (first..self.edges.len()).map(|place| (self.flow.edges[self.edges[place]], place));
        let (amount, place) = flows.min().expect("there is an edge to take from");
        self.edges[first..].iter().for_each(|&edge| self.flow.edges[edge] -= amount);
        self.effort += self.edges.len() - first;
        (amount, place + 1)
    }

    /// Follows an edge from the last node to one that is `wanted`, and says whether there was any.
    /// If it closes a cycle, that is cancelled.
    fn step(&mut self, wanted: impl Fn(u32) -> bool) -> bool {
        let (Flow { graph, edges, .. }, node) = (&*self.flow, self.nodes[self.edges.len()]);
        let mut rest = self.current[node as usize] as usize..graph.row(node).end;
        let found = rest.find(|&edge| edges[edge] > 0 && wanted(graph.heads[edge]));
        self.current[node as usize] = found.unwrap_or(rest.end) as u32;
        let Some(edge) = found else { return false };
        let head = graph.heads[edge];
        self.edges.push(edge);
        match self.places[head as usize] {
            OFF_PATH => self.visit(head),
            place => {
                let (_, kept) = self.take_off(place as usize);
                self.retreat(kept);
            }
        }
        true
    }
}

impl Flow {
    /// Removes flow that only goes round in circles, which push-relabel may leave, for as long as
    /// that takes seconds. Says whether none is left. The flow stays a maximum flow either way.
    pub fn cancel_cycles(&mut self) -> bool {
        let limit = EFFORT + self.edges.len();
        let mut is_finished = vec![false; self.graph.nodes()];
        let mut walk = Walk::new(self);
        for root in 0..is_finished.len() as u32 {
            walk.visit(root);
            while let Some(&node) = walk.nodes.last() {
                if walk.effort > limit {
                    return false;
                }
                if !walk.step(|head| !is_finished[head as usize]) {
                    is_finished[node as usize] = true;
                    walk.retreat(walk.nodes.len() - 1);
                }
            }
        }
        true
    }

    /// Splits the flow into simple paths from source to sink, and gives `visit` the amount and the
    /// nodes of each. There are no more of them than edges. What is left over goes round in circles.
    pub fn routes(mut self, mut visit: impl FnMut(u64, &[u32]) -> Result<()>) -> Result<()> {
        let query = self.query;
        let mut walk = Walk::new(&mut self);
        walk.visit(query.source);
        while walk.step(|_| true) {
            if walk.nodes.last() == Some(&query.sink) {
                let (amount, kept) = walk.take_off(0);
                visit(amount, &walk.nodes)?;
                walk.retreat(kept);
            }
        }
        Ok(())
    }
}
