//! Answers queries on the CPU or the GPU.

use std::sync::Arc;

use common::Result;

use crate::cpu;
use crate::direction::Direction;
use crate::flow::Flow;
use crate::gpu::{self, Kernel};
use crate::graph::Graph;
use crate::method::Method;
use crate::network::{Network, Query, check_bounded};

/// Where and how to compute.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// A network that is ready for any number of queries.
pub struct Solver {
    nodes: usize,
    device_bytes: Option<usize>,
    method: Box<dyn Method>,
}

/// The value of a maximum flow, from which the flow itself can be had until the next query.
pub struct Answer<'a> {
    /// In the units of the capacities.
    pub value: u64,
    query: Query,
    direction: Direction,
    solver: &'a mut Solver,
}

impl Solver {
    /// Prepares `network` on `backend`.
    pub fn new(network: &Network, backend: Backend) -> Result<Self> {
        let nodes = network.nodes();
        if let Some(gpu) = backend.gpu {
            let solver = gpu::Solver::new(gpu, network, backend.kernel)?;
            return Ok(Self {
                nodes,
                device_bytes: Some(solver.bytes()),
                method: Box::new(solver),
            });
        }
        let graph = Arc::new(Graph::new(network));
        let method: Box<dyn Method> = match graph.is_wide() {
            true => Box::new(cpu::Solver::<u64>::new(graph)),
            false => Box::new(cpu::Solver::<u32>::new(graph)),
        };
        Ok(Self { nodes, device_bytes: None, method })
    }

    /// The memory that it holds on the card, if that is where it is.
    pub fn device_bytes(&self) -> Option<usize> {
        self.device_bytes
    }

    /// Solves `query`. A flow that is unbounded, or does not fit in 63 bits, is an error.
    pub fn solve(&mut self, query: Query) -> Result<Answer<'_>> {
        let direction = self.method.direction(query.check(self.nodes)?);
        let value = check_bounded(self.method.solve(direction)?)?;
        Ok(Answer { value, query, direction, solver: self })
    }
}

impl Answer<'_> {
    /// A flow of that value.
    pub fn flow(self) -> Result<Flow> {
        let (graph, residuals) = self.solver.method.finish(self.direction, self.value)?;
        let edges = graph.flows(self.direction, &residuals);
        Ok(Flow::new(graph, self.query, self.value, edges))
    }
}
