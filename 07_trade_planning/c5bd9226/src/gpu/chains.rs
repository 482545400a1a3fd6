//! Bypassing chains of nodes with two neighbours, for the length of a query.

use common::gpu::{AsView, Function, Gpu, KernelSource, Launch, grid};
use common::{Result, kernel_file, layout};

use super::Workspace;
use super::build::{DeviceGraph, THREADS};
use crate::direction::Direction;

/// `Chains` in the kernels.
#[repr(C)]
struct Arguments {
    graph: [u64; 4],
    bypasses: [u64; 4],
    residuals: u64,
    edges: u32,
    source: u32,
    sink: u32,
    is_reversed: u32,
}

/// The kernels that do it, for capacities of 64 bits if the network `is_wide`.
pub fn chains_source(is_wide: bool) -> KernelSource {
    KernelSource::new(kernel_file!("chains.cu"))
        .header(kernel_file!("edges.cuh"))
        .shares(layout!(Arguments as "Chains" { graph as offsets, bypasses as short_heads, residuals, edges, source, sink, is_reversed }))
        .define("Capacity", if is_wide { "u64" } else { "u32" })
}

/// Those kernels, loaded.
#[derive(Debug)]
pub(super) struct Chains {
    bypass: Function,
    restore: Function,
}

impl Chains {
    pub fn new(gpu: &Gpu, graph: &DeviceGraph) -> Result<Self> {
        let load = |entry| gpu.load(&chains_source(graph.is_wide), entry);
        Ok(Self { bypass: load("bypass")?, restore: load("restore")? })
    }

    /// Does `solve` on the bypasses of `workspace`, and leaves the residuals of the whole `graph`.
    pub fn around<T>(
        &self,
        graph: &DeviceGraph,
        direction: Direction,
        workspace: &mut Workspace,
        solve: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        queue(&self.bypass, graph, direction, workspace)?;
        workspace.is_bypassed = true;
        let solved = solve(workspace);
        workspace.is_bypassed = false;
        let solved = solved?;
        queue(&self.restore, graph, direction, workspace).map(|()| solved)
    }
}

fn queue(
    kernel: &Function,
    graph: &DeviceGraph,
    direction: Direction,
    workspace: &mut Workspace,
) -> Result<()> {
    workspace.check(graph)?;
    let (stream, mut launch) = (workspace.stream().clone(), Launch::new());
    let DeviceGraph { offsets, heads, twins, capacities, .. } = graph;
    let arguments = Arguments {
        graph: [offsets, heads, twins, capacities].map(|array| launch.reads(array.view())),
        bypasses: workspace.bypasses.each_mut().map(|array| launch.writes(array.view_mut())),
        residuals: launch.writes(workspace.residuals.view_mut()),
        edges: graph.edges as u32,
        source: direction.start,
        sink: direction.end,
        is_reversed: direction.is_reversed.into(),
    };
    // SAFETY: the argument mirrors the kernel's, and the workspace was sized for the graph.
    unsafe {
        launch.value(&arguments).queue(
            &stream,
            kernel,
            grid(graph.edges, THREADS as usize, THREADS)?,
        )
    }
}
