//! The form that the solvers work on: each pair of joined nodes has one edge either way.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::direction::Direction;
use crate::network::{Lane, Network, Query, UNLIMITED};

/// Rows of edges. Parallel arcs are added up, and loops are left out.
#[derive(Clone, Debug)]
pub struct Graph {
    pub offsets: Vec<u32>,
    pub heads: Vec<u32>,
    /// The edge that runs the other way.
    pub twins: Vec<u32>,
    pub capacities: Vec<u64>,
    /// The edge that each arc is part of; `u32::MAX` for a loop.
    pub arc_edges: Vec<u32>,
}

fn add(a: u64, b: u64) -> u64 {
    (a + b).min(UNLIMITED)
}

/// The running sums of `counts`, from 0 to their total.
pub fn offsets_of(counts: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut offsets: Vec<_> = std::iter::once(0).chain(counts).collect();
    let mut sum = 0;
    for offset in &mut offsets {
        sum += *offset;
        *offset = sum;
    }
    offsets
}

/// `values`, cut at `offsets`.
fn rows_mut<'a, T>(mut values: &'a mut [T], offsets: &[u32]) -> Vec<&'a mut [T]> {
    let rows = offsets.windows(2).map(|ends| values.split_off_mut(..(ends[1] - ends[0]) as usize));
    rows.map(|row| row.expect("the offsets are within the values")).collect()
}

/// For each node, its arcs in and out: the other node in the high word, and the arc's number and
/// whether it comes in in the low word.
fn incidences(network: &Network) -> (Vec<u32>, Vec<u64>) {
    let lanes =
        || network.lanes().par_iter().enumerate().filter(|(_, lane)| lane.tail != lane.head);
    let counts: Vec<_> = (0..network.nodes()).map(|_| AtomicU32::new(0)).collect();
    lanes().for_each(|(_, lane)| {
        counts[lane.tail as usize].fetch_add(1, Relaxed);
        counts[lane.head as usize].fetch_add(1, Relaxed);
    });
    let offsets = offsets_of(counts.iter().map(|count| count.swap(0, Relaxed)));
    let slots = (0..offsets[network.nodes()]).into_par_iter();
    let entries: Vec<_> = slots.map(|_| AtomicU64::new(0)).collect();
    lanes().for_each(|(index, &Lane { tail, head, .. })| {
        for (own, other, comes_in) in [(tail, head, 0), (head, tail, 1)] {
            let slot = offsets[own as usize] + counts[own as usize].fetch_add(1, Relaxed);
            entries[slot as usize]
                .store(u64::from(other) << 32 | (index as u64) << 1 | comes_in, Relaxed);
        }
    });
    (offsets, entries.into_iter().map(AtomicU64::into_inner).collect())
}

impl Graph {
    /// That of `network`.
    pub fn new(network: &Network) -> Self {
        let (starts, mut entries) = incidences(network);
        let mut rows = rows_mut(&mut entries, &starts);
        let same_node = |a: &u64, b: &u64| a >> 32 == b >> 32;
        let degrees = rows.par_iter_mut().map(|row| {
            row.sort_unstable();
            row.chunk_by(same_node).count() as u32
        });
        let offsets = offsets_of(degrees.collect::<Vec<_>>());

        let edges = offsets[network.nodes()] as usize;
        let (mut heads, mut capacities) = (vec![0; edges], vec![0; edges]);
        // An arc between the two nodes, by which the twins find each other.
        let mut twins = vec![0; edges];
        let by_lane: Vec<_> = (0..2 * network.lanes().len())
            .into_par_iter()
            .map(|_| AtomicU32::new(u32::MAX))
            .collect();
        let targets = (
            rows_mut(&mut heads, &offsets),
            rows_mut(&mut capacities, &offsets),
            rows_mut(&mut twins, &offsets),
        );
        (rows, targets, &offsets).into_par_iter().for_each(
            |(row, (heads, capacities, links), &first)| {
                for (place, pair) in row.chunk_by(same_node).enumerate() {
                    let outgoing =
                        pair.iter().map(|&entry| entry as u32).filter(|entry| entry & 1 == 0);
                    let lanes = outgoing.map(|entry| network.lanes()[entry as usize / 2].capacity);
                    (heads[place], capacities[place]) =
                        ((pair[0] >> 32) as u32, lanes.fold(0, add));
                    links[place] = pair[0] as u32;
                    for &entry in pair {
                        by_lane[entry as u32 as usize].store(first + place as u32, Relaxed);
                    }
                }
            },
        );
        twins.par_iter_mut().for_each(|link| *link = by_lane[*link as usize ^ 1].load(Relaxed));

        let arc_edges = by_lane.par_iter().step_by(2).map(|edge| edge.load(Relaxed)).collect();
        Self { offsets, heads, twins, capacities, arc_edges }
    }

    /// Whether an edge and its twin can together pass 32 bits.
    pub fn is_wide(&self) -> bool {
        let is_large = |&edge: &usize| self.capacities[edge] > u64::from(u32::MAX / 2);
        let mut large = (0..self.edges()).filter(is_large);
        large.any(|edge| self.total(edge) > u32::MAX.into())
    }

    /// How many nodes it has.
    pub fn nodes(&self) -> usize {
        self.offsets.len() - 1
    }

    /// How many edges.
    pub fn edges(&self) -> usize {
        self.heads.len()
    }

    /// The edges that leave `node`.
    #[inline]
    pub fn row(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize
    }

    /// The capacity of the edge that runs against `edge`.
    #[inline]
    pub fn capacity_against(&self, edge: usize) -> u64 {
        self.capacities[self.twins[edge] as usize]
    }

    /// The node that `edge` leaves.
    pub fn tail(&self, edge: usize) -> u32 {
        self.heads[self.twins[edge] as usize]
    }

    /// The capacities of `edge` and its twin together.
    pub fn total(&self, edge: usize) -> u64 {
        self.capacities[edge] + self.capacity_against(edge)
    }

    /// What `node` can send.
    pub fn outflow_limit(&self, node: u32) -> u64 {
        self.row(node).map(|edge| self.capacities[edge]).fold(0, add)
    }

    /// What it can take.
    pub fn inflow_limit(&self, node: u32) -> u64 {
        self.row(node).map(|edge| self.capacity_against(edge)).fold(0, add)
    }

    /// How to solve `query`.
    pub fn direction(&self, query: Query) -> Direction {
        Direction::new(query, self.outflow_limit(query.source), self.inflow_limit(query.sink))
    }

    /// For each node, whether a path of edges that are `open` leads there from `start`.
    pub fn reach(&self, start: u32, is_open: impl Fn(usize) -> bool) -> Vec<bool> {
        let (mut reached, mut stack) = (vec![false; self.nodes()], vec![start]);
        reached[start as usize] = true;
        while let Some(node) = stack.pop() {
            for edge in self.row(node) {
                let head = self.heads[edge];
                if !reached[head as usize] && is_open(edge) {
                    reached[head as usize] = true;
                    stack.push(head);
                }
            }
        }
        reached
    }

    /// The net flow along each edge, or 0 where it runs the other way, from the residuals of a direction.
    pub fn flows(&self, direction: Direction, residuals: &[u64]) -> Vec<u64> {
        let flows = (0..self.edges()).into_par_iter().map(|edge| {
            let own = if direction.is_reversed { self.twins[edge] as usize } else { edge };
            self.capacities[edge].saturating_sub(residuals[own])
        });
        flows.collect()
    }
}
