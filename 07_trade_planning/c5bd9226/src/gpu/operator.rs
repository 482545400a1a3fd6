//! Maximum flow on arcs that are already in device memory.

use std::sync::Arc;
use std::time::Instant;

use common::Result;
use common::gpu::{AsView, Function, Gpu, Pacer, View, fill, grid};
use common::timing::elapsed_ms;
use cudarc::driver::{CudaStream, LaunchConfig};

use super::arguments::{State, Workspace};
use super::build::{DeviceGraph, download};
use super::chains::Chains;
use super::{Kernel, Variant};
use crate::direction::Direction;
use crate::network::{Lane, Query, check_bounded};

/// The launches of `portable` between two looks at the state. It must be even.
const PORTABLE_BATCH: u32 = 16;
/// The steps of a launch of `tuned`: the first under a display's watchdog, and the most.
const STEPS: (u64, u64) = (1 << 6, 1 << 12);

/// A network on the card, with its kernel. Unlike other [operators](common::gpu) it loops on the
/// host, so it waits, and a graph cannot capture it. Threads may share it, with a workspace each.
#[derive(Debug)]
pub struct MaxFlowOp {
    kernel: Kernel,
    function: Function,
    config: LaunchConfig,
    pacer: Pacer,
    chains: Option<Chains>,
    pub(super) graph: DeviceGraph,
}

impl MaxFlowOp {
    /// Arranges `arcs` between so many `nodes` on `stream`, and compiles `kernel` for them. The arcs
    /// must be 16-byte aligned, and are not needed afterwards.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        nodes: usize,
        arcs: View<Lane>,
        kernel: Kernel,
    ) -> Result<Self> {
        Self::of_graph(gpu, DeviceGraph::new(gpu, stream, [0, nodes], arcs)?, kernel)
    }

    pub(super) fn of_graph(gpu: &Gpu, graph: DeviceGraph, kernel: Kernel) -> Result<Self> {
        let variant = Variant {
            kernel,
            arch: gpu.target().arch(),
            is_wide: graph.is_wide,
            is_sparse: graph.is_sparse,
        };
        let (function, [threads, group, _]) =
            (gpu.load(&variant.source(), "solve")?, variant.shape());
        // Idle blocks would only slow the barrier.
        let useful = (graph.nodes() + graph.edges / 16).div_ceil((threads / group) as usize);
        let config = grid(
            useful.min(gpu.multiprocessors() * function.resident_blocks(threads, 0)?),
            1,
            threads,
        )?;
        let chains = graph.has_chains.then(|| Chains::new(gpu, &graph)).transpose()?;
        Ok(Self { kernel, function, config, chains, pacer: gpu.pacer(STEPS.0, STEPS.1), graph })
    }

    /// Scratch space for its queries, which run on `stream`.
    pub fn workspace(&self, stream: &Arc<CudaStream>) -> Result<Workspace> {
        Workspace::new(stream, &self.graph)
    }

    /// The memory that it holds on the card.
    pub fn bytes(&self) -> usize {
        self.graph.bytes()
    }

    /// The value of a maximum flow. One that is unbounded, or does not fit in 63 bits, is an error.
    pub fn solve(&self, query: Query, workspace: &mut Workspace) -> Result<u64> {
        let direction = self.direction(query.check(self.graph.nodes())?);
        check_bounded(self.solve_afresh(direction, workspace)?)
    }

    /// The value of a maximum preflow, which is left in `workspace`.
    pub(super) fn solve_afresh(
        &self,
        direction: Direction,
        workspace: &mut Workspace,
    ) -> Result<u64> {
        let solve = |workspace: &mut Workspace| self.take_steps(State::start(direction), workspace);
        match &self.chains {
            Some(chains) => chains.around(&self.graph, direction, workspace, solve),
            None => solve(workspace),
        }
    }

    pub(super) fn direction(&self, query: Query) -> Direction {
        Direction::new(query, self.graph.limits(query.source)[0], self.graph.limits(query.sink)[1])
    }

    /// Takes steps from `state` on until there are none left, and gives the excess that has arrived.
    pub(super) fn take_steps(&self, mut state: State, workspace: &mut Workspace) -> Result<u64> {
        let (stream, mut pacer) = (workspace.stream().clone(), self.pacer);
        let launches = if self.kernel == Kernel::Portable { PORTABLE_BATCH } else { 1 };
        fill(&stream, workspace.outcomes.view_mut(), 0)?;
        while !state.is_done() {
            let (start, steps) = (Instant::now(), pacer.size());
            stream.memcpy_htod(bytemuck::cast_slice::<_, u32>(&[state]), &mut workspace.states)?;
            (0..launches)
                .try_for_each(|launch| self.queue(&stream, launch % 2, steps as u32, workspace))?;
            state = download(&workspace.states, 2)?[launches as usize % 2];
            pacer.record(steps, elapsed_ms(start));
        }
        Ok(state.value)
    }

    fn queue(
        &self,
        stream: &CudaStream,
        turn: u32,
        steps: u32,
        workspace: &mut Workspace,
    ) -> Result<()> {
        if self.kernel == Kernel::Tuned {
            fill(stream, workspace.arrivals.view_mut(), 0)?;
        }
        let (mut launch, barrier) = workspace.launch(&self.graph)?;
        launch.value(&turn);
        // SAFETY: the arguments mirror the kernel's, and point to buffers that were sized for the
        // graph. The terminals of a state are nodes of that graph.
        unsafe {
            match self.kernel {
                Kernel::Portable => launch.queue(stream, &self.function, self.config),
                Kernel::Tuned => launch.value(&steps).value(&barrier).queue_cooperative(
                    stream,
                    &self.function,
                    self.config,
                ),
            }
        }
    }
}
