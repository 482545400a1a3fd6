//! Highest-label push-relabel with global and gap relabelling, on one thread.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use common::Result;
use rayon::prelude::*;

use crate::direction::Direction;
use crate::graph::Graph;
use crate::method::Method;
use crate::network::Query;
use crate::path_search::{Outcome, PathSearch};

const NONE: u32 = u32::MAX;
/// A relabel counts as its edges and this many more.
const RELABEL_WORK: usize = 12;
/// Augmenting paths give way to push-relabel once they have scanned one in so many edges.
const PATH_BUDGET_SHARE: usize = 2;

/// The type of residual capacities.
pub trait Capacity: Copy + Default + Ord + Send + Sync + Into<u64> + AddAssign + SubAssign {
    /// A value that is known to fit.
    fn narrowed(value: u64) -> Self;
}

impl Capacity for u32 {
    fn narrowed(value: u64) -> Self {
        value as Self
    }
}

impl Capacity for u64 {
    fn narrowed(value: u64) -> Self {
        value
    }
}

/// All that a scan needs of an edge, side by side.
#[derive(Clone, Copy)]
struct Edge<C> {
    head: u32,
    twin: u32,
    residual: C,
    /// Its residual plus its twin's, which spares a search the look at the twin.
    total: C,
}

impl<C: Capacity> Edge<C> {
    /// Whether it, or if not `is_forward` its twin, can take more flow.
    fn is_open(&self, is_forward: bool) -> bool {
        if is_forward { self.residual > C::default() } else { self.residual < self.total }
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    excess: u64,
    /// The edges before this one lead nowhere lower.
    current: u32,
    /// Its neighbours in the list that it is in. Only idle nodes leave from the middle.
    next: u32,
    previous: u32,
}

/// The first node of each list at one height.
#[derive(Clone, Copy)]
struct Level {
    /// Of those with excess.
    active: u32,
    idle: u32,
}

const EMPTY: Level = Level { active: NONE, idle: NONE };

/// A residual network, and the state of a query on it.
pub struct Solver<C> {
    graph: Arc<Graph>,
    edges: Vec<Edge<C>>,
    nodes: Vec<Node>,
    /// [`NONE`] for a node that is cut off from the sink.
    heights: Vec<u32>,
    levels: Vec<Level>,
    /// No node with excess is above the first, and no node at all above the second.
    highest_active: u32,
    highest: u32,
    sink: u32,
    /// Of the relabels since the last search.
    work: usize,
    paths: PathSearch,
    /// The node that holds all the stranded excess, where only one does.
    holder: Option<u32>,
}

impl<C: Capacity> Solver<C> {
    /// A solver for `graph`, whose capacities must fit.
    pub fn new(graph: Arc<Graph>) -> Self {
        let edges = (0..graph.edges()).into_par_iter().map(|edge| Edge {
            head: graph.heads[edge],
            twin: graph.twins[edge],
            residual: C::default(),
            total: C::narrowed(graph.total(edge)),
        });
        Self {
            edges: edges.collect(),
            nodes: vec![Node::default(); graph.nodes()],
            heights: vec![NONE; graph.nodes()],
            levels: vec![EMPTY; graph.nodes() + 1],
            highest_active: 0,
            highest: 0,
            sink: 0,
            work: 0,
            paths: PathSearch::default(),
            holder: None,
            graph,
        }
    }

    /// Moves all the excess that can reach `sink` there.
    fn drain(&mut self, sink: u32) {
        (self.sink, self.holder) = (sink, None);
        let patience = 12 * self.nodes.len() + self.edges.len();
        self.search();
        while self.highest_active > 0 {
            let level = &mut self.levels[self.highest_active as usize];
            let node = level.active;
            if node == NONE {
                self.highest_active -= 1;
                continue;
            }
            level.active = self.nodes[node as usize].next;
            self.discharge(node);
            if self.work > patience {
                self.search();
            }
        }
    }

    /// The same where only `from` has excess.
    fn drain_from(&mut self, from: u32, sink: u32) {
        self.holder = Some(from);
        let mut budget = self.edges.len() / PATH_BUDGET_SHARE;
        while self.nodes[from as usize].excess > 0 {
            let is_open = |edge: usize, is_forward| self.edges[edge].is_open(is_forward);
            let path = match self.paths.find(&self.graph, [from, sink], &mut budget, is_open) {
                Outcome::Path(path) => path,
                Outcome::NoPath => return,
                Outcome::OverBudget => return self.drain(sink),
            };
            let residuals = path.iter().map(|&edge| self.edges[edge].residual.into());
            let amount = C::narrowed(residuals.fold(self.nodes[from as usize].excess, u64::min));
            for edge in path {
                self.push(self.graph.tail(edge), edge, amount);
            }
        }
    }

    /// Sets each height to the distance from the sink.
    fn search(&mut self) {
        self.heights.fill(NONE);
        self.levels[..=self.highest as usize].fill(EMPTY);
        (self.highest, self.highest_active, self.work) = (0, 0, 0);
        self.heights[self.sink as usize] = 0;
        let mut queue = vec![self.sink];
        let mut done = 0;
        while let Some(&node) = queue.get(done) {
            let height = self.heights[node as usize] + 1;
            for edge in &self.edges[self.graph.row(node)] {
                if edge.residual < edge.total && self.heights[edge.head as usize] == NONE {
                    self.heights[edge.head as usize] = height;
                    queue.push(edge.head);
                }
            }
            done += 1;
        }
        for &node in &queue[1..] {
            self.nodes[node as usize].current = self.graph.offsets[node as usize];
            self.enlist(node);
        }
    }

    /// Puts a node at the front of the list that its height and excess call for.
    #[inline]
    fn enlist(&mut self, node: u32) {
        let height = self.heights[node as usize];
        let (level, own) = (&mut self.levels[height as usize], &mut self.nodes[node as usize]);
        self.highest = self.highest.max(height);
        if own.excess > 0 {
            own.next = std::mem::replace(&mut level.active, node);
            self.highest_active = self.highest_active.max(height);
        } else {
            let next = std::mem::replace(&mut level.idle, node);
            (own.next, own.previous) = (next, NONE);
            if next != NONE {
                self.nodes[next as usize].previous = node;
            }
        }
    }

    /// Takes an idle node out of its list.
    #[inline]
    fn delist(&mut self, node: u32) {
        let Node { next, previous, .. } = self.nodes[node as usize];
        match previous {
            NONE => self.levels[self.heights[node as usize] as usize].idle = next,
            _ => self.nodes[previous as usize].next = next,
        }
        if next != NONE {
            self.nodes[next as usize].previous = previous;
        }
    }

    #[inline]
    fn push(&mut self, node: u32, edge: usize, amount: C) {
        let Edge { head, twin, .. } = self.edges[edge];
        self.edges[edge].residual -= amount;
        self.edges[twin as usize].residual += amount;
        self.nodes[node as usize].excess -= amount.into();
        self.nodes[head as usize].excess += amount.into();
    }

    /// Pushes and relabels until `node` has no excess, or is cut off.
    fn discharge(&mut self, node: u32) {
        let end = self.graph.row(node).end;
        loop {
            let height = self.heights[node as usize];
            for edge in self.nodes[node as usize].current as usize..end {
                let Edge { head, residual, .. } = self.edges[edge];
                if residual == C::default() || self.heights[head as usize] >= height {
                    continue;
                }
                let wakes = self.nodes[head as usize].excess == 0 && head != self.sink;
                self.push(
                    node,
                    edge,
                    C::narrowed(self.nodes[node as usize].excess.min(residual.into())),
                );
                if wakes {
                    self.delist(head);
                    self.enlist(head);
                }
                if self.nodes[node as usize].excess == 0 {
                    self.nodes[node as usize].current = edge as u32;
                    return self.enlist(node);
                }
            }
            let Level { active, idle } = self.levels[height as usize];
            if active == NONE && idle == NONE {
                self.heights[node as usize] = NONE;
                return self.cut_off_from(height);
            }
            if !self.relabel(node) {
                return;
            }
        }
    }

    /// Raises `node` to just above its lowest neighbour, and says whether it has one.
    fn relabel(&mut self, node: u32) -> bool {
        let row = self.graph.row(node);
        self.work += RELABEL_WORK + row.len();
        let (mut lowest, mut place) = (NONE, row.start);
        for (index, edge) in row.clone().zip(&self.edges[row]) {
            if edge.residual > C::default() && self.heights[edge.head as usize] < lowest {
                (lowest, place) = (self.heights[edge.head as usize], index);
            }
        }
        self.heights[node as usize] = lowest.saturating_add(1);
        self.nodes[node as usize].current = place as u32;
        lowest != NONE
    }

    /// No node is left at `gap`, so those above it cannot reach the sink. They are all idle.
    fn cut_off_from(&mut self, gap: u32) {
        for height in gap + 1..=self.highest {
            let mut node = std::mem::replace(&mut self.levels[height as usize], EMPTY).idle;
            while node != NONE {
                self.heights[node as usize] = NONE;
                node = self.nodes[node as usize].next;
            }
        }
        self.highest = gap - 1;
        self.highest_active = self.highest_active.min(self.highest);
    }
}

impl<C: Capacity> Method for Solver<C> {
    fn direction(&self, query: Query) -> Direction {
        self.graph.direction(query)
    }

    fn solve(&mut self, direction: Direction) -> Result<u64> {
        for (edge, &capacity) in self.edges.iter_mut().zip(&self.graph.capacities) {
            edge.residual = C::narrowed(if direction.is_reversed {
                edge.total.into() - capacity
            } else {
                capacity
            });
        }
        self.nodes.fill(Node::default());
        self.nodes[direction.start as usize].excess = direction.supply;
        if direction.floods() {
            for edge in self.graph.row(direction.start) {
                self.push(direction.start, edge, self.edges[edge].residual);
            }
        }
        self.drain(direction.end);
        Ok(self.nodes[direction.end as usize].excess)
    }

    fn send(&mut self, from: u32, to: u32, amount: u64) -> Result<u64> {
        self.nodes.fill(Node::default());
        self.nodes[from as usize].excess = amount;
        self.drain_from(from, to);
        Ok(self.nodes[to as usize].excess)
    }

    fn send_back(&mut self, missed: u32, home: u32, stranded: u64) -> Result<()> {
        self.nodes[missed as usize].excess = 0;
        if self.nodes[home as usize].excess < stranded {
            match self.holder {
                Some(holder) => self.drain_from(holder, home),
                None => self.drain(home),
            }
        }
        Ok(())
    }

    fn reach(&mut self, node: u32, is_forward: bool) -> Result<Vec<bool>> {
        Ok(self.graph.reach(node, |edge| self.edges[edge].is_open(is_forward)))
    }

    fn graph(&mut self) -> Result<Arc<Graph>> {
        Ok(self.graph.clone())
    }

    fn residual(&self, edge: usize) -> Result<u64> {
        Ok(self.edges[edge].residual.into())
    }

    fn residuals(&self) -> Result<Vec<u64>> {
        Ok(self.edges.par_iter().map(|edge| edge.residual.into()).collect())
    }

    fn largest_total(&self) -> u64 {
        C::narrowed(u64::MAX).into()
    }

    fn set_edge(&mut self, edge: usize, capacity: u64, slot: usize, residual: u64) -> Result<()> {
        Arc::make_mut(&mut self.graph).capacities[edge] = capacity;
        let (total, twin) = (self.graph.total(edge), self.graph.twins[slot] as usize);
        for (slot, residual) in [(slot, residual), (twin, total - residual)] {
            self.edges[slot].residual = C::narrowed(residual);
            self.edges[slot].total = C::narrowed(total);
        }
        Ok(())
    }
}
