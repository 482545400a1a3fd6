//! The memory that a query works in, and the structs that `network.cuh` declares.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use common::gpu::{AsView, Launch, StructLayout};
use common::{Result, ensure, layout};
use cudarc::driver::{CudaSlice, CudaStream};

use super::build::{DeviceGraph, room, zeros};
use crate::direction::Direction;

/// The most edges in one item of work.
const SEGMENT: usize = 128;
pub(super) const ITEM_BYTES: usize = 8;
pub(super) const HUB_STATE_BYTES: usize = 32;
pub(super) const OUTCOME_BYTES: usize = 16;

/// The phases that the host deals with.
const START: u32 = 0;
const START_RETURN: u32 = 1;
const DONE: u32 = 9;

/// Where a query stands.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct State {
    supply: u64,
    found: u64,
    stranded: u64,
    pub value: u64,
    costs: [u64; 2],
    phase: u32,
    source: u32,
    sink: u32,
    is_reversed: u32,
    floods: u32,
    count: u32,
    level: u32,
    steps: u32,
    searches: u32,
    /// C pads the struct to a multiple of 8 bytes.
    padding: u32,
}

impl State {
    /// Before the first step of `direction`.
    pub fn start(direction: Direction) -> Self {
        Self {
            supply: direction.supply,
            phase: START,
            source: direction.start,
            sink: direction.end,
            is_reversed: direction.is_reversed.into(),
            floods: direction.floods().into(),
            ..Self::zeroed()
        }
    }

    /// Before the first step that moves the `supply` which lies in the network to `sink`. The
    /// excess of `emptied` is no part of it.
    pub fn resume(emptied: u32, sink: u32, supply: u64) -> Self {
        Self { supply, phase: START_RETURN, source: emptied, sink, ..Self::zeroed() }
    }

    pub fn is_done(&self) -> bool {
        self.phase == DONE
    }
}

/// `Network` in the kernels.
#[repr(C)]
struct Arguments {
    graph: [u64; 5],
    work: [u64; 7],
    nodes: u32,
    edges: u32,
    list_size: u32,
}

pub(super) const NETWORK_LAYOUT: StructLayout = layout!(Arguments as "Network" { graph as offsets, work as residuals, nodes, edges, list_size });
pub(super) const STATE_LAYOUT: StructLayout = layout!(State as "State" {
    supply, found, stranded, value, costs as search_cost, phase, source, sink, is_reversed, floods, count, level, steps, searches,
});

/// The scratch space of a [`MaxFlowOp`](super::MaxFlowOp), for one query at a time.
#[derive(Debug)]
pub struct Workspace {
    /// The nodes, edges and words of capacities that it is for, and whether those have chains.
    sizes: ([usize; 3], bool),
    /// The heads, twins, capacities and totals of the graph with its chains bypassed, if it has many.
    pub(super) bypasses: [CudaSlice<u32>; 4],
    /// Whether launches use those in place of the graph's own.
    pub(super) is_bypassed: bool,
    pub(super) residuals: CudaSlice<u32>,
    pub(super) states: CudaSlice<u32>,
    pub(super) outcomes: CudaSlice<u32>,
    /// The count of the grid's barrier.
    pub(super) arrivals: CudaSlice<u32>,
    pub(super) excesses: CudaSlice<u32>,
    pub(super) heights: CudaSlice<u32>,
    /// The hub states and the lists.
    others: [CudaSlice<u32>; 2],
}

fn sizes_of(graph: &DeviceGraph) -> ([usize; 3], bool) {
    ([graph.nodes(), graph.edges, graph.capacities.view().len()], graph.has_chains)
}

fn list_size(graph: &DeviceGraph) -> usize {
    graph.nodes() + graph.edges / SEGMENT
}

impl Workspace {
    pub(super) fn new(stream: &Arc<CudaStream>, graph: &DeviceGraph) -> Result<Self> {
        let sizes @ ([nodes, edges, words], has_chains) = sizes_of(graph);
        let spare = |len| room(stream, if has_chains { len } else { 0 });
        let cleared = |bytes: usize| zeros::<u32>(stream, bytes / 4);
        Ok(Self {
            sizes,
            bypasses: [
                spare(edges)?,
                spare(edges)?,
                spare(words)?,
                spare(graph.totals.view().len())?,
            ],
            is_bypassed: false,
            residuals: room(stream, words)?,
            states: cleared(2 * size_of::<State>())?,
            outcomes: cleared(3 * OUTCOME_BYTES)?,
            arrivals: cleared(4)?,
            excesses: cleared(8 * nodes)?,
            heights: cleared(4 * nodes)?,
            others: [
                cleared(HUB_STATE_BYTES * (edges / SEGMENT))?,
                cleared(2 * ITEM_BYTES * list_size(graph))?,
            ],
        })
    }

    /// The stream that it was made on, and on which its queries run.
    pub fn stream(&self) -> &Arc<CudaStream> {
        self.states.stream()
    }

    pub(super) fn check(&self, graph: &DeviceGraph) -> Result<()> {
        ensure!(self.sizes == sizes_of(graph), "the workspace is another network's");
        Ok(())
    }

    /// A launch whose first argument is `graph` in this workspace, and the barrier's address.
    pub(super) fn launch<'a>(&'a mut self, graph: &'a DeviceGraph) -> Result<(Launch<'a>, u64)> {
        self.check(graph)?;
        let DeviceGraph { offsets, heads, twins, capacities, totals, .. } = graph;
        let Self {
            bypasses,
            is_bypassed,
            residuals,
            states,
            outcomes,
            arrivals,
            excesses,
            heights,
            others: [hubs, lists],
            ..
        } = self;
        let mut launch = Launch::new();
        let [nodes, edges, list_size] =
            [graph.nodes(), graph.edges, list_size(graph)].map(|count| count as u32);
        let [heads, twins, capacities, totals] = match is_bypassed {
            true => bypasses.each_ref().map(AsView::view),
            false => [heads, twins, capacities, totals].map(|array| array.view()),
        };
        let arguments = Arguments {
            graph: [offsets.view(), heads, twins, capacities, totals]
                .map(|array| launch.reads(array)),
            work: [residuals, excesses, heights, hubs, lists, states, outcomes]
                .map(|array| launch.writes(array.view_mut())),
            nodes,
            edges,
            list_size,
        };
        let barrier = launch.value(&arguments).writes(arrivals.view_mut());
        Ok((launch, barrier))
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let buffers = [
            &self.residuals,
            &self.states,
            &self.outcomes,
            &self.arrivals,
            &self.excesses,
            &self.heights,
        ];
        self.others.iter().chain(&self.bypasses).chain(buffers).map(CudaSlice::num_bytes).sum()
    }
}
