//! The solver on the GPU. The lanes are uploaded once, and a query sends and fetches a few words.

mod arguments;
mod build;
mod variant;

use std::sync::Arc;

use arguments::{State, Workspace};
use build::DeviceGraph;
pub use build::build_source;
use common::Result;
use common::gpu::{Gpu, grid};
use cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
pub use variant::{Kernel, Variant};

use crate::engine::Method;
use crate::graph::Graph;
use crate::network::{Network, Query};
use crate::plan::Plan;

/// The launches of `portable` between two looks at the state. It must be even.
const PORTABLE_BATCH: u32 = 16;

/// A graph on the card, with all that a query needs.
pub(crate) struct Solver {
    kernel: Kernel,
    function: CudaFunction,
    config: LaunchConfig,
    stream: Arc<CudaStream>,
    graph: DeviceGraph,
    workspace: Workspace,
    /// Fetched when a flow is first wanted.
    host_graph: Option<Arc<Graph>>,
}

impl Solver {
    /// Makes the graph of `network`, and compiles `kernel` for it or takes that from the cache.
    pub fn new(gpu: &Gpu, network: &Network, kernel: Kernel) -> Result<Self> {
        let stream = gpu.new_stream()?;
        let graph = DeviceGraph::new(gpu, &stream, network)?;
        let workspace = Workspace::new(&stream, &graph)?;
        let arch = gpu.target().arch();
        let variant = Variant { kernel, arch, is_wide: graph.is_wide, is_sparse: graph.is_sparse };
        let (function, [threads, group, _]) =
            (gpu.function(&variant.source(), "solve")?, variant.shape());
        let resident = function.occupancy_max_active_blocks_per_multiprocessor(threads, 0, None)?;
        // Idle blocks would only slow the barrier.
        let useful = (graph.nodes() + graph.edges / 16).div_ceil((threads / group) as usize);
        let config = grid(useful.min(gpu.multiprocessors() * resident as usize), 1, threads)?;
        stream.synchronize()?;
        Ok(Self { kernel, function, config, stream, graph, workspace, host_graph: None })
    }

    /// The memory that it holds on the card.
    pub fn bytes(&self) -> usize {
        self.graph.bytes() + self.workspace.bytes()
    }

    /// Takes steps from `state` on until there are none left.
    fn run(&mut self, mut state: State) -> Result<State> {
        self.stream.memset_zeros(&mut self.workspace.outcomes)?;
        while !state.is_done() {
            self.stream.memcpy_htod(
                bytemuck::cast_slice::<_, u32>(&[state]),
                &mut self.workspace.states,
            )?;
            let launches = if self.kernel == Kernel::Portable { PORTABLE_BATCH } else { 1 };
            (0..launches).try_for_each(|launch| self.launch(launch % 2))?;
            state =
                build::download(&self.stream, &self.workspace.states, 2)?[launches as usize % 2];
        }
        Ok(state)
    }

    fn launch(&mut self, turn: u32) -> Result<()> {
        let Workspace { arguments, arrivals, .. } = &mut self.workspace;
        let mut builder = self.stream.launch_builder(&self.function);
        builder.arg(&*arguments).arg(&turn);
        // SAFETY: the arguments mirror the kernel's, and point to buffers that were sized for the
        // graph that they hold. The terminals of a plan are nodes of that graph.
        unsafe {
            match self.kernel {
                Kernel::Portable => builder.launch(self.config),
                Kernel::Tuned => {
                    self.stream.memset_zeros(arrivals)?;
                    builder.arg(arrivals).launch_cooperative(self.config)
                }
            }
        }?;
        Ok(())
    }
}

impl Method for Solver {
    fn plan(&self, query: Query) -> Plan {
        let limits = &self.graph.limits;
        Plan::new(query, limits[query.source as usize][0], limits[query.sink as usize][1])
    }

    fn solve(&mut self, plan: Plan) -> Result<u64> {
        Ok(self.run(State::start(plan))?.value)
    }

    fn finish(&mut self, plan: Plan, value: u64) -> Result<(Arc<Graph>, Vec<u64>)> {
        self.run(State::start_return(plan, value))?;
        let graph = match &self.host_graph {
            Some(graph) => graph,
            None => self.host_graph.insert(Arc::new(self.graph.download(&self.stream)?)),
        };
        Ok((graph.clone(), self.graph.download_amounts(&self.stream, &self.workspace.residuals)?))
    }
}
