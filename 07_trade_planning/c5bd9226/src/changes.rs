//! A maximum flow in a residual network, and its repair after capacities change.

use std::collections::BTreeMap;

use common::Result;

use crate::direction::Direction;
use crate::method::Method;
use crate::network::{Query, UNLIMITED};

/// Each overfull edge costs up to three searches, so with more than these a fresh solve is quicker.
const MAX_OVERFULL: usize = 8;

/// What a [`Method`] holds after a query.
pub(crate) struct Solution {
    pub query: Query,
    pub direction: Direction,
    pub value: u64,
    /// The excess that could not arrive, and has not gone back yet.
    stranded: u64,
}

/// A new capacity, and the edge of the residual network that it belongs to.
#[derive(Clone, Copy)]
struct Change {
    edge: usize,
    slot: usize,
    old: u64,
    new: u64,
}

impl Change {
    /// The flow that no longer fits.
    fn overflow(self, residual: u64) -> u64 {
        self.old.saturating_sub(self.new).saturating_sub(residual)
    }

    fn apply(self, method: &mut dyn Method, residual: u64) -> Result<()> {
        let left = (i128::from(residual) + i128::from(self.new) - i128::from(self.old)).max(0);
        method.set_edge(self.edge, self.new, self.slot, left as u64)
    }
}

impl Solution {
    /// Solves `query` from an empty network.
    pub fn find(method: &mut dyn Method, query: Query) -> Result<Self> {
        let direction = method.direction(query);
        let value = method.solve(direction)?;
        Ok(Self { query, direction, value, stranded: direction.supply - value })
    }

    /// Turns the preflow into a flow.
    pub fn return_stranded(&mut self, method: &mut dyn Method) -> Result<()> {
        match std::mem::take(&mut self.stranded) {
            0 => Ok(()),
            stranded => method.send_back(self.direction.end, self.direction.start, stranded),
        }
    }

    /// The solution with new capacities for some edges, unless starting afresh is quicker.
    pub fn repaired(
        mut self,
        method: &mut dyn Method,
        capacities: &BTreeMap<usize, u64>,
    ) -> Result<Option<Self>> {
        let graph = method.graph()?;
        let changes = capacities.iter().map(|(&edge, &new)| Change {
            edge,
            slot: if self.direction.is_reversed { graph.twins[edge] as usize } else { edge },
            old: graph.capacities[edge],
            new,
        });
        let (rises, falls): (Vec<_>, Vec<_>) = changes.partition(|change| change.new > change.old);
        drop(graph);

        // Only full edges can be in the old minimum cut, whose new capacity bounds the flow.
        let mut ceiling = self.value;
        for rise in rises {
            let residual = method.residual(rise.slot)?;
            if residual == 0 {
                ceiling = (ceiling + (rise.new - rise.old)).min(UNLIMITED);
            }
            rise.apply(method, residual)?;
        }
        let may_rise = ceiling > self.value;
        let mut overfull = Vec::new();
        for fall in falls {
            let residual = method.residual(fall.slot)?;
            match fall.overflow(residual) {
                0 => fall.apply(method, residual)?,
                _ => overfull.push(fall),
            }
        }
        if overfull.len() > MAX_OVERFULL {
            return Ok(None);
        }
        for fall in overfull {
            self.lower(method, fall)?;
        }
        if may_rise {
            self.return_stranded(method)?;
            let offered = ceiling - self.value;
            let arrived = method.send(self.direction.start, self.direction.end, offered)?;
            (self.value, self.stranded) = (self.value + arrived, offered - arrived);
        }
        Ok(Some(self))
    }

    /// Sends an edge's overflow round it. What finds no way is taken back from both terminals.
    fn lower(&mut self, method: &mut dyn Method, fall: Change) -> Result<()> {
        self.return_stranded(method)?;
        let residual = method.residual(fall.slot)?;
        fall.apply(method, residual)?;
        let (overflow, graph) = (fall.overflow(residual), method.graph()?);
        let (tail, head) = (graph.tail(fall.slot), graph.heads[fall.slot]);
        let lost = if overflow > 0 { overflow - method.send(tail, head, overflow)? } else { 0 };
        if lost > 0 {
            method.send_back(head, self.direction.start, lost)?;
            if head != self.direction.end {
                method.send(self.direction.end, head, lost)?;
            }
            self.value -= lost;
        }
        Ok(())
    }
}
