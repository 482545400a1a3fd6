//! A network on the card, with all that its queries and changes need.

use std::sync::Arc;

use common::Result;
use common::gpu::{AsView, Function, Gpu, Launch, fill, grid};
use cudarc::driver::{CudaSlice, CudaStream};

use super::arguments::State;
use super::build::{DeviceGraph, THREADS, build_source, download, room, write_words};
use super::{Kernel, MaxFlowOp, Workspace};
use crate::direction::Direction;
use crate::graph::Graph;
use crate::grid::Units;
use crate::method::Method;
use crate::network::{Lane, Network, Query, UNLIMITED};

/// The height of a node that a whole search has not reached.
const DEAD: u32 = u32::MAX;

pub(crate) struct Solver {
    operator: MaxFlowOp,
    workspace: Workspace,
    transpose: Function,
    /// Fetched when a flow or a change first needs it.
    host_graph: Option<Arc<Graph>>,
}

impl Solver {
    /// Makes the graph of `network`, and compiles `kernel` for it or takes that from the cache.
    pub fn new(gpu: &Gpu, network: &Network, kernel: Kernel) -> Result<Self> {
        let (stream, count) = (gpu.new_stream()?, network.lanes().len());
        let mut arcs = room(&stream, count)?;
        if count > 0 {
            stream.memcpy_htod(network.lanes(), &mut arcs)?;
        }
        Self::of_arcs(gpu, &stream, [0, network.nodes()], arcs, count, kernel)
    }

    /// The same for a grid, whose arcs are made on the card. The terminals follow its cells.
    pub fn of_grid(gpu: &Gpu, units: &Units, kernel: Kernel) -> Result<Self> {
        let (stream, cells, axes) = (gpu.new_stream()?, units.gains.len(), units.strides.len());
        let count = cells * (1 + 2 * axes);
        let (gains, weights) =
            (stream.clone_htod(&units.gains)?, stream.clone_htod(&units.weights)?);
        let strides: Vec<_> = units.strides.iter().map(|&stride| stride as u32).collect();
        let (strides, mut arcs) = (stream.clone_htod(&strides)?, room::<Lane>(&stream, count)?);
        let mut launch = Launch::new();
        launch.input(gains.view()).input(weights.view()).input(strides.view());
        launch.value(&(axes as u32)).value(&(cells as u32)).output(arcs.view_mut());
        let (function, config) =
            (gpu.load(&build_source(), "grid_arcs")?, grid(cells, THREADS as usize, THREADS)?);
        // SAFETY: there are a gain, a weight for each axis, and room for the arcs of every cell.
        unsafe { { launch }.queue(&stream, &function, config) }?;
        drop((gains, weights));
        Self::of_arcs(gpu, &stream, [cells, cells + 2], arcs, count, kernel)
    }

    fn of_arcs(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        terminals: [usize; 2],
        arcs: CudaSlice<Lane>,
        count: usize,
        kernel: Kernel,
    ) -> Result<Self> {
        let graph = DeviceGraph::new(gpu, stream, terminals, arcs.view().slice(0..count))?;
        drop(arcs);
        let operator = MaxFlowOp::of_graph(gpu, graph, kernel)?;
        let (workspace, transpose) =
            (operator.workspace(stream)?, gpu.load(&build_source(), "transpose")?);
        stream.synchronize()?;
        Ok(Self { operator, workspace, transpose, host_graph: None })
    }

    pub fn nodes(&self) -> usize {
        self.operator.graph.nodes()
    }

    /// The memory that it holds on the card.
    pub fn bytes(&self) -> usize {
        self.operator.bytes() + self.workspace.bytes()
    }

    fn run(&mut self, state: State) -> Result<u64> {
        self.operator.take_steps(state, &mut self.workspace)
    }

    /// Turns every residual edge round.
    fn transpose(&mut self) -> Result<()> {
        let (graph, stream) = (&self.operator.graph, self.workspace.stream().clone());
        let mut launch = Launch::new();
        launch.input(graph.twins.view()).value(&(graph.edges as u32));
        launch.value(&(graph.words() as u32)).output(self.workspace.residuals.view_mut());
        let config = grid(graph.edges, THREADS as usize, THREADS)?;
        // SAFETY: there are so many words for every edge, and every twin is an edge.
        unsafe { launch.queue(&stream, &self.transpose, config) }
    }
}

impl Method for Solver {
    fn direction(&self, query: Query) -> Direction {
        self.operator.direction(query)
    }

    fn solve(&mut self, direction: Direction) -> Result<u64> {
        self.operator.solve_afresh(direction, &mut self.workspace)
    }

    fn send(&mut self, from: u32, to: u32, amount: u64) -> Result<u64> {
        let stream = self.workspace.stream().clone();
        fill(&stream, self.workspace.excesses.view_mut(), 0)?;
        let words: [u32; 2] = bytemuck::cast(amount);
        write_words(&mut self.workspace.excesses, 2 * from as usize, &words)?;
        let arrived = self.run(State::resume(to, to, amount))?;
        // Left there, it would be pushed on by the search of `reach`.
        write_words(&mut self.workspace.excesses, 2 * to as usize, &[0; 2])?;
        Ok(arrived)
    }

    fn send_back(&mut self, missed: u32, home: u32, stranded: u64) -> Result<()> {
        self.run(State::resume(missed, home, stranded)).map(drop)
    }

    fn reach(&mut self, node: u32, is_forward: bool) -> Result<Vec<bool>> {
        if is_forward {
            self.transpose()?;
        }
        // A search for excess that is not there runs to its end.
        self.run(State::resume(node, node, UNLIMITED))?;
        if is_forward {
            self.transpose()?;
        }
        let heights: Vec<u32> = download(&self.workspace.heights, self.nodes())?;
        Ok(heights.into_iter().map(|height| height != DEAD).collect())
    }

    fn graph(&mut self) -> Result<Arc<Graph>> {
        if self.host_graph.is_none() {
            self.host_graph = Some(Arc::new(self.operator.graph.download()?));
        }
        Ok(self.host_graph.clone().expect("it has been fetched"))
    }

    fn residual(&self, edge: usize) -> Result<u64> {
        let (words, stream, mut value) =
            (self.operator.graph.words(), self.workspace.stream(), [0u32; 2]);
        let on_card = self.workspace.residuals.slice(words * edge..words * (edge + 1));
        stream.memcpy_dtoh(&on_card, &mut value[..words])?;
        stream.synchronize()?;
        Ok(bytemuck::cast(value))
    }

    fn residuals(&self) -> Result<Vec<u64>> {
        self.operator.graph.download_amounts(&self.workspace.residuals)
    }

    fn largest_total(&self) -> u64 {
        if self.operator.graph.is_wide { u64::MAX } else { u32::MAX.into() }
    }

    fn set_edge(&mut self, edge: usize, capacity: u64, slot: usize, residual: u64) -> Result<()> {
        self.graph()?;
        let graph = Arc::make_mut(self.host_graph.as_mut().expect("it has been fetched"));
        graph.capacities[edge] = capacity;
        self.operator.graph.update(graph, edge)?;
        let (words, twin) = (self.operator.graph.words(), graph.twins[slot] as usize);
        for (slot, residual) in [(slot, residual), (twin, graph.total(edge) - residual)] {
            let value: [u32; 2] = bytemuck::cast(residual);
            write_words(&mut self.workspace.residuals, words * slot, &value[..words])?;
        }
        Ok(())
    }
}
