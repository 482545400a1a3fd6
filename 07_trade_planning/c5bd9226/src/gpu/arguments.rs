//! The memory that a query works in, and the structs that `network.cuh` declares.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use common::Result;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr};

use super::build::{DeviceGraph, room, zeros};
use crate::plan::Plan;

/// The most edges in one item of work.
const SEGMENT: usize = 128;
const ITEM_BYTES: usize = 8;
const LEDGER_BYTES: usize = 32;
const OUTCOME_BYTES: usize = 16;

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
    /// Before the first step of `plan`.
    pub fn start(plan: Plan) -> Self {
        Self {
            supply: plan.supply,
            phase: START,
            source: plan.start,
            sink: plan.end,
            is_reversed: plan.is_reversed.into(),
            floods: plan.floods().into(),
            ..Self::zeroed()
        }
    }

    /// Before the first step that returns what is stranded, after `value` has arrived.
    pub fn start_return(plan: Plan, value: u64) -> Self {
        let (supply, source, sink) = (plan.supply - value, plan.end, plan.start);
        Self { supply, phase: START_RETURN, source, sink, ..Self::zeroed() }
    }

    pub fn is_done(&self) -> bool {
        self.phase == DONE
    }
}

/// `Network` in the kernels.
#[repr(C)]
pub(super) struct Arguments {
    addresses: [u64; 12],
    nodes: u32,
    edges: u32,
    list_size: u32,
}

// SAFETY: plain numbers in C's layout.
unsafe impl DeviceRepr for Arguments {}

/// All the device memory of a solver but its graph.
pub(super) struct Workspace {
    pub arguments: Arguments,
    pub residuals: CudaSlice<u32>,
    pub states: CudaSlice<u32>,
    pub outcomes: CudaSlice<u32>,
    /// The count of the grid's barrier.
    pub arrivals: CudaSlice<u32>,
    /// The excesses, heights, ledgers and lists.
    others: [CudaSlice<u32>; 4],
}

impl Workspace {
    pub fn new(stream: &Arc<CudaStream>, graph: &DeviceGraph) -> Result<Self> {
        let (nodes, edges) = (graph.nodes(), graph.edges);
        let list_size = nodes + edges / SEGMENT;
        let cleared = |bytes: usize| zeros::<u32>(stream, bytes / 4);
        let residuals = room(stream, graph.capacities.len())?;
        let others = [
            cleared(8 * nodes)?,
            cleared(4 * nodes)?,
            cleared(LEDGER_BYTES * (edges / SEGMENT))?,
            cleared(2 * ITEM_BYTES * list_size)?,
        ];
        let (states, outcomes) = (cleared(2 * size_of::<State>())?, cleared(3 * OUTCOME_BYTES)?);

        let DeviceGraph { offsets, heads, twins, capacities, totals, .. } = graph;
        let [excesses, heights, ledgers, lists] = &others;
        let buffers = [
            offsets, heads, twins, capacities, totals, &residuals, excesses, heights, ledgers,
            lists, &states, &outcomes,
        ];
        let addresses = buffers.map(|buffer| buffer.device_ptr(stream).0);
        let [nodes, edges, list_size] = [nodes, edges, list_size].map(|count| count as u32);
        let arguments = Arguments { addresses, nodes, edges, list_size };
        Ok(Self { arguments, residuals, states, outcomes, arrivals: cleared(4)?, others })
    }

    pub fn bytes(&self) -> usize {
        let buffers = [&self.residuals, &self.states, &self.outcomes, &self.arrivals];
        self.others.iter().chain(buffers).map(CudaSlice::num_bytes).sum()
    }
}
