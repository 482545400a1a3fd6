//! A network's graph, made on the card and kept there.

use std::sync::Arc;

use bytemuck::Pod;
use common::gpu::{Gpu, KernelSource, alloc, grid};
use common::{Result, kernel_file};
use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, PushKernelArg, ValidAsZeroBits};
use rayon::prelude::*;

use crate::graph::{Graph, offsets_of};
use crate::network::Network;

const THREADS: u32 = 256;
/// The bit of a head that marks a node with a long row.
const HUB: u32 = 1 << 31;

/// The kernels that do it.
pub fn build_source() -> KernelSource {
    KernelSource::new(kernel_file!("build.cu")).header(kernel_file!("edges.cuh"))
}

/// A buffer of unspecified content. It cannot be empty.
pub(super) fn room<T: DeviceRepr + ValidAsZeroBits + Pod>(
    stream: &Arc<CudaStream>,
    len: usize,
) -> Result<CudaSlice<T>> {
    alloc(stream, len.max(1))
}

pub(super) fn zeros<T: DeviceRepr + ValidAsZeroBits + Pod>(
    stream: &Arc<CudaStream>,
    len: usize,
) -> Result<CudaSlice<T>> {
    let mut buffer = room(stream, len)?;
    stream.memset_zeros(&mut buffer)?;
    Ok(buffer)
}

/// The first `len` values of `buffer`, taken as `T`.
pub(super) fn download<T: Pod>(
    stream: &Arc<CudaStream>,
    buffer: &CudaSlice<u32>,
    len: usize,
) -> Result<Vec<T>> {
    let mut values = common::zeroed_vec::<T>(len)?;
    if len > 0 {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut values);
        stream.memcpy_dtoh(&buffer.slice(..words.len()), words)?;
    }
    stream.synchronize()?;
    Ok(values)
}

/// The arrays of a [`Graph`] on the card, as words. Its rows are in no order.
pub(super) struct DeviceGraph {
    pub offsets: CudaSlice<u32>,
    pub heads: CudaSlice<u32>,
    pub twins: CudaSlice<u32>,
    /// Two words each if the graph is wide.
    pub capacities: CudaSlice<u32>,
    /// An edge's capacity plus its twin's, unless the graph is wide.
    pub totals: CudaSlice<u32>,
    lane_edges: CudaSlice<u32>,
    pub edges: usize,
    lanes: usize,
    pub is_wide: bool,
    /// Whether nearly all nodes have eight edges at most.
    pub is_sparse: bool,
    /// What each node can send, and what it can take.
    pub limits: Vec<[u64; 2]>,
}

impl DeviceGraph {
    /// Uploads the lanes of `network`, and arranges them.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>, network: &Network) -> Result<Self> {
        let (nodes, count) = (network.nodes(), network.lanes().len());
        let kernel = |entry| gpu.function(&build_source(), entry);
        let (join, link, narrow) = (kernel("join")?, kernel("link")?, kernel("narrow")?);
        let per_lane = grid(count, THREADS as usize, THREADS)?;
        let mut lanes = room::<u32>(stream, 4 * count)?;
        if count > 0 {
            stream.memcpy_htod(bytemuck::cast_slice::<_, u32>(network.lanes()), &mut lanes)?;
        }

        let (count_word, slots) = (count as u32, 2 * count as u32);
        let (mut table, mut degrees) =
            (zeros::<u32>(stream, 2 * count)?, zeros::<u32>(stream, nodes)?);
        let (mut lane_edges, mut places) =
            (room::<u32>(stream, count)?, room::<u64>(stream, count)?);
        let mut limits = zeros::<u32>(stream, 4 * nodes)?;
        let mut builder = stream.launch_builder(&join);
        builder.arg(&lanes).arg(&count_word).arg(&mut table).arg(&slots);
        builder.arg(&mut lane_edges).arg(&mut places).arg(&mut degrees).arg(&mut limits);
        // SAFETY: each buffer has a value for every lane, slot or node, and a network's lanes are
        // between its nodes. The table is never more than half full.
        unsafe { builder.launch(per_lane) }?;
        drop(table);
        let limits = download(stream, &{ limits }, nodes)?;
        let degrees: Vec<u32> = download(stream, &{ degrees }, nodes)?;
        let is_sparse = degrees.iter().filter(|&&degree| degree > 8).count() <= nodes / 20;
        let offsets = offsets_of(degrees);
        let (edges, offsets) = (offsets[nodes] as usize, stream.clone_htod(&offsets)?);

        let (mut heads, mut twins) = (room(stream, edges)?, room(stream, edges)?);
        let mut wide = zeros(stream, 2 * edges)?;
        let mut builder = stream.launch_builder(&link);
        builder.arg(&lanes).arg(&count_word).arg(&mut lane_edges).arg(&places);
        builder.arg(&offsets).arg(&mut heads).arg(&mut twins).arg(&mut wide);
        // SAFETY: the places are within the rows, whose lengths they were counted into.
        unsafe { builder.launch(per_lane) }?;
        drop((lanes, places));

        let (mut capacities, mut totals) = (room(stream, edges)?, room(stream, edges)?);
        let (edges_word, mut flag) = (edges as u32, zeros(stream, 1)?);
        let mut builder = stream.launch_builder(&narrow);
        builder
            .arg(&wide)
            .arg(&twins)
            .arg(&edges_word)
            .arg(&mut capacities)
            .arg(&mut totals)
            .arg(&mut flag);
        // SAFETY: each buffer has a value for every edge, and every twin is an edge.
        unsafe { builder.launch(grid(edges, THREADS as usize, THREADS)?) }?;
        let is_wide = download::<u32>(stream, &flag, 1)? == [1];
        if is_wide {
            (capacities, totals) = (wide, flag);
        }
        let lanes = count;
        Ok(Self {
            offsets,
            heads,
            twins,
            capacities,
            totals,
            lane_edges,
            edges,
            lanes,
            is_wide,
            is_sparse,
            limits,
        })
    }

    pub fn nodes(&self) -> usize {
        self.limits.len()
    }

    pub fn bytes(&self) -> usize {
        let arrays = [
            &self.offsets,
            &self.heads,
            &self.twins,
            &self.capacities,
            &self.totals,
            &self.lane_edges,
        ];
        arrays.map(CudaSlice::num_bytes).iter().sum()
    }

    /// A value for each edge, from a buffer like that of the capacities.
    pub fn download_amounts(
        &self,
        stream: &Arc<CudaStream>,
        buffer: &CudaSlice<u32>,
    ) -> Result<Vec<u64>> {
        match self.is_wide {
            true => download(stream, buffer, self.edges),
            false => Ok(download::<u32>(stream, buffer, self.edges)?
                .into_par_iter()
                .map(u64::from)
                .collect()),
        }
    }

    /// A copy for the host.
    pub fn download(&self, stream: &Arc<CudaStream>) -> Result<Graph> {
        let mut heads: Vec<u32> = download(stream, &self.heads, self.edges)?;
        heads.par_iter_mut().for_each(|head| *head &= !HUB);
        Ok(Graph {
            offsets: download(stream, &self.offsets, self.nodes() + 1)?,
            heads,
            twins: download(stream, &self.twins, self.edges)?,
            capacities: self.download_amounts(stream, &self.capacities)?,
            lane_edges: download(stream, &self.lane_edges, self.lanes)?,
        })
    }
}
