//! The solver on the GPU. The arcs are arranged once, and a query sends and fetches a few words.

mod arguments;
mod build;
mod config;
mod operator;

use std::sync::Arc;

pub use arguments::Workspace;
pub use build::build_source;
use common::Result;
use common::gpu::{AsView, Gpu};
pub use config::{Kernel, Variant};
pub use operator::MaxFlowOp;

use self::arguments::State;
use crate::direction::Direction;
use crate::graph::Graph;
use crate::method::Method;
use crate::network::{Network, Query};

/// A network from the host on the card, with all that a query needs.
pub(crate) struct Solver {
    operator: MaxFlowOp,
    workspace: Workspace,
    /// Fetched when a flow is first wanted.
    host_graph: Option<Arc<Graph>>,
}

impl Solver {
    /// Makes the graph of `network`, and compiles `kernel` for it or takes that from the cache.
    pub fn new(gpu: &Gpu, network: &Network, kernel: Kernel) -> Result<Self> {
        let (stream, count) = (gpu.new_stream()?, network.lanes().len());
        let mut arcs = build::room(&stream, count)?;
        if count > 0 {
            stream.memcpy_htod(network.lanes(), &mut arcs)?;
        }
        let operator =
            MaxFlowOp::new(gpu, &stream, network.nodes(), arcs.view().slice(0..count), kernel)?;
        drop(arcs);
        let workspace = operator.workspace(&stream)?;
        stream.synchronize()?;
        Ok(Self { operator, workspace, host_graph: None })
    }

    /// The memory that it holds on the card.
    pub fn bytes(&self) -> usize {
        self.operator.bytes() + self.workspace.bytes()
    }
}

impl Method for Solver {
    fn direction(&self, query: Query) -> Direction {
        self.operator.direction(query)
    }

    fn solve(&mut self, direction: Direction) -> Result<u64> {
        Ok(self.operator.run(State::start(direction), &mut self.workspace)?.value)
    }

    fn finish(&mut self, direction: Direction, value: u64) -> Result<(Arc<Graph>, Vec<u64>)> {
        self.operator.run(State::start_return(direction, value), &mut self.workspace)?;
        let on_card = &self.operator.graph;
        let graph = match &self.host_graph {
            Some(graph) => graph,
            None => self.host_graph.insert(Arc::new(on_card.download()?)),
        };
        Ok((graph.clone(), on_card.download_amounts(&self.workspace.residuals)?))
    }
}
