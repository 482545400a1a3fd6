//! A network's graph, made on the card and kept there.

use std::sync::Arc;

use bytemuck::Pod;
use common::gpu::{AsView, Constant, Gpu, KernelSource, Launch, Plain, View, alloc, grid};
use common::{Result, ensure, kernel_file, layout};
use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits};
use rayon::prelude::*;

use crate::graph::{Graph, offsets_of};
use crate::network::{Lane, Network};

pub(super) const THREADS: u32 = 256;
/// The bit of a head that marks a node with a long row.
const HUB: u32 = 1 << 31;

// SAFETY: plain numbers in C's layout.
unsafe impl DeviceRepr for Lane {}
// SAFETY: any bits are valid numbers.
unsafe impl ValidAsZeroBits for Lane {}

/// The kernels that do it.
pub fn build_source() -> KernelSource {
    KernelSource::new(kernel_file!("build.cu"))
        .header(kernel_file!("edges.cuh"))
        .shares(layout!(Lane as "Arc" { tail, head, capacity }))
}

/// A buffer of unspecified content. It cannot be empty.
pub(super) fn room<T: Plain>(stream: &Arc<CudaStream>, len: usize) -> Result<CudaSlice<T>> {
    alloc(stream, len.max(1))
}

pub(super) fn zeros<T: Plain>(stream: &Arc<CudaStream>, len: usize) -> Result<CudaSlice<T>> {
    let mut buffer = room(stream, len)?;
    stream.memset_zeros(&mut buffer)?;
    Ok(buffer)
}

/// The first `len` values of `buffer`, taken as `T`.
pub(super) fn download<T: Pod>(buffer: &CudaSlice<u32>, len: usize) -> Result<Vec<T>> {
    download_from(buffer, 0, len)
}

fn download_from<T: Pod>(buffer: &CudaSlice<u32>, first: usize, len: usize) -> Result<Vec<T>> {
    let (stream, start) = (buffer.stream(), first * size_of::<T>() / 4);
    let mut values = common::zeroed_vec::<T>(len)?;
    if len > 0 {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut values);
        stream.memcpy_dtoh(&buffer.slice(start..start + words.len()), words)?;
    }
    stream.synchronize()?;
    Ok(values)
}

/// Overwrites the words of `buffer` from `first` on, and waits for that.
pub(super) fn write_words(buffer: &mut CudaSlice<u32>, first: usize, words: &[u32]) -> Result<()> {
    let stream = buffer.stream().clone();
    stream.memcpy_htod(words, &mut buffer.slice_mut(first..first + words.len()))?;
    Ok(stream.synchronize()?)
}

/// The arrays of a [`Graph`] on the card, as words. Its rows are in no order.
#[derive(Debug)]
pub(super) struct DeviceGraph {
    pub offsets: Constant<u32>,
    pub heads: Constant<u32>,
    pub twins: Constant<u32>,
    /// Two words each if the graph is wide.
    pub capacities: Constant<u32>,
    /// An edge's capacity plus its twin's, unless the graph is wide.
    pub totals: Constant<u32>,
    arc_edges: Constant<u32>,
    pub edges: usize,
    arcs: usize,
    pub is_wide: bool,
    /// Whether nearly all nodes have eight edges at most.
    pub is_sparse: bool,
    /// Whether so many nodes have two neighbours that bypassing them is worth the memory.
    pub has_chains: bool,
    /// The first node that can be a terminal.
    first_terminal: usize,
    /// What each node from that on can send, and what it can take.
    limits: Vec<[u64; 2]>,
}

impl DeviceGraph {
    /// Arranges `arcs` between so many `nodes`, of which those from `first_terminal` on can be terminals.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        [first_terminal, nodes]: [usize; 2],
        arcs: View<Lane>,
    ) -> Result<Self> {
        let count = arcs.len();
        Network::check_size(nodes as u64, count as u64)?;
        arcs.check_aligned("the arcs", 16)?;
        let load = |entry| gpu.load(&build_source(), entry);
        let (join, link, narrow) = (load("join")?, load("link")?, load("narrow")?);
        let per_arc = grid(count, THREADS as usize, THREADS)?;
        let on_arcs = || {
            let mut launch = Launch::new();
            launch.input(arcs.view()).value(&(count as u32));
            launch
        };

        let (mut table, mut degrees) =
            (zeros::<u32>(stream, 2 * count)?, zeros::<u32>(stream, nodes)?);
        let (mut arc_edges, mut places) =
            (room::<u32>(stream, count)?, room::<u64>(stream, count)?);
        let (mut limits, mut flag) = (zeros::<u32>(stream, 4 * nodes)?, zeros(stream, 1)?);
        let mut launch = on_arcs();
        launch
            .output(table.view_mut())
            .value(&(2 * count as u32))
            .output(arc_edges.view_mut())
            .output(places.view_mut());
        launch
            .output(degrees.view_mut())
            .output(limits.view_mut())
            .value(&(nodes as u32))
            .output(flag.view_mut());
        // SAFETY: each buffer has a value for every arc, slot or node, and the kernel leaves out an
        // arc that is not between nodes. The table is never more than half full.
        unsafe { { launch }.queue(stream, &join, per_arc) }?;
        drop(table);
        let is_valid = download::<u32>(&flag, 1)? == [0];
        ensure!(
            is_valid,
            "an arc is not between two of the {nodes} nodes, or its capacity is past 2^63 - 1"
        );
        let limits = download_from(&{ limits }, first_terminal, nodes - first_terminal)?;
        let degrees: Vec<u32> = download(&{ degrees }, nodes)?;
        let is_sparse = degrees.iter().filter(|&&degree| degree > 8).count() <= nodes / 20;
        let has_chains = degrees.iter().filter(|&&degree| degree == 2).count() > nodes / 4;
        let offsets = offsets_of(degrees);
        let (edges, offsets) = (offsets[nodes] as usize, stream.clone_htod(&offsets)?);

        let (mut heads, mut twins) = (room(stream, edges)?, room(stream, edges)?);
        let mut wide = zeros(stream, 2 * edges)?;
        let mut launch = on_arcs();
        launch.output(arc_edges.view_mut()).input(places.view()).input(offsets.view());
        launch.output(heads.view_mut()).output(twins.view_mut()).output(wide.view_mut());
        // SAFETY: the places are within the rows, whose lengths they were counted into.
        unsafe { { launch }.queue(stream, &link, per_arc) }?;
        drop(places);

        let (mut capacities, mut totals) = (room(stream, edges)?, room(stream, edges)?);
        let mut launch = Launch::new();
        launch.input(wide.view()).input(twins.view()).value(&(edges as u32));
        launch.output(capacities.view_mut()).output(totals.view_mut()).output(flag.view_mut());
        // SAFETY: each buffer has a value for every edge, and every twin is an edge.
        unsafe { { launch }.queue(stream, &narrow, grid(edges, THREADS as usize, THREADS)?) }?;
        let is_wide = download::<u32>(&flag, 1)? == [1];
        if is_wide {
            (capacities, totals) = (wide, flag);
        }
        Ok(Self {
            offsets: Constant::new(offsets)?,
            heads: Constant::new(heads)?,
            twins: Constant::new(twins)?,
            capacities: Constant::new(capacities)?,
            totals: Constant::new(totals)?,
            arc_edges: Constant::new(arc_edges)?,
            edges,
            arcs: count,
            is_wide,
            is_sparse,
            has_chains,
            first_terminal,
            limits,
        })
    }

    pub fn nodes(&self) -> usize {
        self.first_terminal + self.limits.len()
    }

    /// What `terminal` can send, and what it can take.
    pub fn limits(&self, terminal: u32) -> [u64; 2] {
        self.limits[terminal as usize - self.first_terminal]
    }

    pub fn bytes(&self) -> usize {
        let arrays = [
            &self.offsets,
            &self.heads,
            &self.twins,
            &self.capacities,
            &self.totals,
            &self.arc_edges,
        ];
        arrays.map(Constant::bytes).iter().sum()
    }

    /// A value for each edge, from a buffer like that of the capacities.
    pub fn download_amounts(&self, buffer: &CudaSlice<u32>) -> Result<Vec<u64>> {
        match self.is_wide {
            true => download(buffer, self.edges),
            false => {
                Ok(download::<u32>(buffer, self.edges)?.into_par_iter().map(u64::from).collect())
            }
        }
    }

    /// The words that a capacity takes.
    pub fn words(&self) -> usize {
        1 + usize::from(self.is_wide)
    }

    /// Follows `graph`, in which `edge` has a new capacity.
    pub fn update(&mut self, graph: &Graph, edge: usize) -> Result<()> {
        let (words, twin) = (self.words(), graph.twins[edge] as usize);
        let capacity: [u32; 2] = bytemuck::cast(graph.capacities[edge]);
        write_words(self.capacities.buffer_mut()?, words * edge, &capacity[..words])?;
        if !self.is_wide {
            for slot in [edge, twin] {
                write_words(self.totals.buffer_mut()?, slot, &[graph.total(edge) as u32])?;
            }
        }
        let (tail, head) = (graph.tail(edge), graph.heads[edge]);
        self.limits[tail as usize - self.first_terminal][0] = graph.outflow_limit(tail);
        self.limits[head as usize - self.first_terminal][1] = graph.inflow_limit(head);
        Ok(())
    }

    /// A copy for the host.
    pub fn download(&self) -> Result<Graph> {
        let mut heads: Vec<u32> = download(self.heads.buffer(), self.edges)?;
        heads.par_iter_mut().for_each(|head| *head &= !HUB);
        Ok(Graph {
            offsets: download(self.offsets.buffer(), self.nodes() + 1)?,
            heads,
            twins: download(self.twins.buffer(), self.edges)?,
            capacities: self.download_amounts(self.capacities.buffer())?,
            arc_edges: download(self.arc_edges.buffer(), self.arcs)?,
        })
    }
}
