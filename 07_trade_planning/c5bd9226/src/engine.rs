//! Answers queries on the CPU or the GPU.

use std::collections::BTreeMap;
use std::sync::Arc;

use common::{Result, ensure};

use crate::changes::Solution;
use crate::cpu;
use crate::flow::Flow;
use crate::gpu::{self, Kernel};
use crate::graph::Graph;
use crate::grid::{Grid, GridCut};
use crate::method::Method;
use crate::network::{Network, Query, UNLIMITED, check_bounded};
use crate::search_trees;

/// Where and how to compute.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// A network that is ready for any number of queries.
pub struct Solver {
    nodes: usize,
    device_bytes: Option<usize>,
    method: Box<dyn Method>,
    /// What the residual network holds.
    solution: Option<Solution>,
    /// The new capacities of edges, which the next query applies.
    changes: BTreeMap<usize, u64>,
}

/// The value of a maximum flow, from which the flow itself can be had until the next query.
pub struct Answer<'a> {
    /// In the units of the capacities.
    pub value: u64,
    solution: &'a mut Solution,
    method: &'a mut dyn Method,
}

impl Solver {
    /// Prepares `network` on `backend`.
    pub fn new(network: &Network, backend: Backend) -> Result<Self> {
        if let Some(gpu) = backend.gpu {
            return Ok(Self::on_card(gpu::Solver::new(gpu, network, backend.kernel)?));
        }
        let graph = Arc::new(Graph::new(network));
        let method: Box<dyn Method> = match graph.is_wide() {
            true => Box::new(cpu::Solver::<u64>::new(graph)),
            false => Box::new(cpu::Solver::<u32>::new(graph)),
        };
        Ok(Self::with(network.nodes(), None, method))
    }

    pub(crate) fn on_card(solver: gpu::Solver) -> Self {
        Self::with(solver.nodes(), Some(solver.bytes()), Box::new(solver))
    }

    fn with(nodes: usize, device_bytes: Option<usize>, method: Box<dyn Method>) -> Self {
        Self { nodes, device_bytes, method, solution: None, changes: BTreeMap::new() }
    }

    /// The memory that it holds on the card, if that is where it is.
    pub fn device_bytes(&self) -> Option<usize> {
        self.device_bytes
    }

    /// Gives the arcs from `tail` to `head` one `capacity` together. Says whether it could: if not,
    /// there are none, or they need a solver with wider numbers.
    pub(crate) fn set_capacity(&mut self, tail: u32, head: u32, capacity: u64) -> Result<bool> {
        let graph = self.method.graph()?;
        let Some(edge) = graph.row(tail).find(|&edge| graph.heads[edge] == head) else {
            return Ok(false);
        };
        // The two may be changed in either order.
        let pending = self.changes.get(&(graph.twins[edge] as usize)).copied();
        let against = graph.capacity_against(edge).max(pending.unwrap_or(0));
        let fits = capacity + against <= self.method.largest_total();
        if fits {
            self.changes.insert(edge, capacity.min(UNLIMITED));
        }
        Ok(fits)
    }

    /// Solves `query`. A flow that is unbounded, or does not fit in 63 bits, is an error.
    pub fn solve(&mut self, query: Query) -> Result<Answer<'_>> {
        self.find_value(query.check(self.nodes)?).and_then(check_bounded)?;
        Ok(self.last_answer())
    }

    /// Continues from the last flow if arcs have changed since, and its ends are the same.
    pub(crate) fn find_value(&mut self, query: Query) -> Result<u64> {
        let (changes, method) = (std::mem::take(&mut self.changes), &mut *self.method);
        let earlier = self.solution.take().filter(|earlier| {
            earlier.query == query && earlier.value < UNLIMITED && !changes.is_empty()
        });
        let repaired = earlier.map(|earlier| earlier.repaired(method, &changes)).transpose()?;
        let solution = match repaired.flatten() {
            Some(solution) => solution,
            None => {
                for (edge, capacity) in changes {
                    method.set_edge(edge, capacity, edge, 0)?;
                }
                Solution::find(method, query)?
            }
        };
        Ok(self.solution.insert(solution).value)
    }

    pub(crate) fn last_answer(&mut self) -> Answer<'_> {
        let solution = self.solution.as_mut().expect("a query has been solved");
        Answer { value: solution.value, solution, method: &mut *self.method }
    }
}

impl Answer<'_> {
    /// For each node, whether it is in the smallest source side of a minimum cut. Unlike a flow,
    /// this is found on the solver's device.
    pub fn source_side(&mut self) -> Result<Vec<bool>> {
        let is_forward = !self.solution.direction.is_reversed;
        if is_forward {
            self.solution.return_stranded(self.method)?;
        }
        self.method.reach(self.solution.query.source, is_forward)
    }

    /// A flow of that value.
    pub fn flow(self) -> Result<Flow> {
        self.solution.return_stranded(self.method)?;
        let graph = self.method.graph()?;
        let edges = graph.flows(self.solution.direction, &self.method.residuals()?);
        Ok(Flow::new(graph, self.solution.query, self.value, edges))
    }
}

/// A least cut of `grid`.
pub fn cut_grid(grid: &Grid, backend: Backend) -> Result<GridCut> {
    /// A cut this much cheaper than its bound is found again, in a finer unit.
    const COARSE: f64 = 1e-4;
    grid.check()?;
    let (cells, least) = (grid.cells(), grid.least_cost());
    if cells == 0 {
        return Ok(GridCut { value: 0.0, source_side: Vec::new() });
    }
    let mut bound = grid.first_bound();
    ensure!((least + bound).is_finite(), "every cut costs infinitely much");
    loop {
        let units = grid.in_units(bound);
        let mut source_side = match backend.gpu {
            Some(gpu) => Solver::on_card(gpu::Solver::of_grid(gpu, &units, backend.kernel)?)
                .solve(Query { source: cells as u32, sink: cells as u32 + 1 })?
                .source_side()?,
            None => search_trees::source_side(&units),
        };
        source_side.truncate(cells);
        let extra = grid.extra_cost(|cell| source_side[cell]);
        ensure!(extra.is_finite(), "every cut costs infinitely much");
        if extra == 0.0 || extra >= COARSE * bound {
            return Ok(GridCut { value: least + extra, source_side });
        }
        bound = extra;
    }
}
