//! A network that may change between queries, counted in the unit that each query needs.

use common::input::quoted;
use common::{Result, ensure};
use rayon::prelude::*;

use crate::decimal::Decimal;
use crate::engine::{Answer, Backend, Solver};
use crate::network::{Network, Query, UNLIMITED, check_bounded};

/// A network with its [`Solver`].
pub struct Planner<'a> {
    network: Network,
    backend: Backend<'a>,
    /// Made again when the unit changes, or a capacity outgrows it.
    solver: Option<Solver>,
    /// The arcs' numbers in the order of their ends, once one has been looked for.
    by_ends: Vec<u32>,
    revision: u64,
}

impl<'a> Planner<'a> {
    /// Takes over `network`, and a `solver` that was made for it on `backend`.
    pub fn new(network: Network, solver: Solver, backend: Backend<'a>) -> Self {
        Self { network, backend, solver: Some(solver), by_ends: Vec::new(), revision: 0 }
    }

    /// The network as it is now.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Rises whenever that changes.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The arcs that a user means by two nodes. From a node to itself, that is its limit.
    pub fn lanes_between(&mut self, from: u32, to: u32) -> Result<Vec<usize>> {
        let network = &self.network;
        ensure!((from.max(to) as usize) < network.nodes(), "a node is not in the network");
        let ends = |&index: &u32| {
            let lane = network.lanes()[index as usize];
            (lane.tail, lane.head)
        };
        if self.by_ends.is_empty() {
            self.by_ends = (0..network.lanes().len() as u32).collect();
            self.by_ends.par_sort_by_key(ends);
        }
        let outlet = network.outlet(from);
        let wanted = if from == to { (from, outlet) } else { (outlet, to) };
        let rest = &self.by_ends[self.by_ends.partition_point(|index| ends(index) < wanted)..];
        let found = rest.iter().take_while(|index| ends(index) == wanted);
        let found: Vec<_> = found.map(|&index| index as usize).collect();
        ensure!(
            !found.is_empty(),
            "there is no arc from {} to {}; to open one later, list it with the capacity 0",
            quoted(&network.name(from)),
            quoted(&network.name(to))
        );
        Ok(found)
    }

    /// Gives the arcs between two nodes one `capacity` together: the first gets it all. The next
    /// query continues from the last flow, if its ends are the same.
    pub fn set_capacity(&mut self, from: u32, to: u32, capacity: Decimal) -> Result<()> {
        let lanes = self.lanes_between(from, to)?;
        self.network.set_capacity(lanes[0], capacity);
        lanes[1..].iter().for_each(|&index| self.network.set_capacity(index, Decimal::ZERO));
        self.revision += 1;
        let lane = self.network.lanes()[lanes[0]];
        if let Some(mut solver) = self.solver.take()
            && solver.set_capacity(lane.tail, lane.head, lane.capacity)?
        {
            self.solver = Some(solver);
        }
        Ok(())
    }

    /// Solves `query`, again in a finer unit if capacities were rounded and the flow leaves room.
    /// The answer is in the unit of the network that comes with it.
    pub fn solve(&mut self, query: Query) -> Result<(&Network, Answer<'_>)> {
        let query = query.check(self.network.nodes())?;
        let mut value = self.value(query)?;
        if value == UNLIMITED && self.network.decimals > 0 {
            value = self.value_with(0, query)?;
        }
        while let Some(decimals) = self.network.finer_decimals(check_bounded(value)?) {
            value = self.value_with(decimals, query)?;
        }
        Ok((&self.network, self.solver.as_mut().expect("it gave the value").last_answer()))
    }

    fn value(&mut self, query: Query) -> Result<u64> {
        let made = self.solver.take().map_or_else(|| Solver::new(&self.network, self.backend), Ok);
        self.solver.insert(made?).find_value(query)
    }

    fn value_with(&mut self, decimals: u32, query: Query) -> Result<u64> {
        self.network.rescale(decimals);
        (self.solver, self.revision) = (None, self.revision + 1);
        self.value(query)
    }
}
