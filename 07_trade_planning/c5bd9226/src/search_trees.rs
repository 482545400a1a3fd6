//! Boykov and Kolmogorov's algorithm on a grid, on one thread. Trees grow from both terminals, and
//! are mended after each augmenting path. In images, whose paths are short, it beats push-relabel.

use std::collections::VecDeque;

use crate::grid::Units;

/// A cell's parent is a direction, or one of these.
const TERMINAL: u8 = 6;
const ORPHAN: u8 = 7;
const FREE: u8 = 8;

/// Directions `2 * axis` and `2 * axis + 1` lead to the next cell and to the one before.
#[derive(Clone, Copy)]
struct Cell<const WAYS: usize> {
    residuals: [u64; WAYS],
    /// What is left of its arc from the source, or to the sink.
    terminal: u64,
    /// When its `depth` in its tree was last known to be right.
    checked_at: u64,
    depth: u32,
    parent: u8,
    is_sink_tree: bool,
    is_active: bool,
}

struct Trees<const WAYS: usize> {
    /// With margins of free cells, so that every cell has all its neighbours.
    cells: Vec<Cell<WAYS>>,
    steps: [isize; WAYS],
    active: VecDeque<u32>,
    orphans: VecDeque<u32>,
    paths: u64,
}

/// For each cell, whether the source reaches it after a maximum flow.
pub fn source_side(units: &Units) -> Vec<bool> {
    match units.strides.len() {
        1 => Trees::<2>::cut(units),
        2 => Trees::<4>::cut(units),
        _ => Trees::<6>::cut(units),
    }
}

impl<const WAYS: usize> Trees<WAYS> {
    fn cut(Units { strides, gains, weights }: &Units) -> Vec<bool> {
        let margin = strides[0];
        let free = Cell {
            residuals: [0; WAYS],
            terminal: 0,
            checked_at: 0,
            depth: 1,
            parent: FREE,
            is_sink_tree: false,
            is_active: false,
        };
        let mut trees = Self {
            cells: vec![free; gains.len() + 2 * margin],
            steps: std::array::from_fn(|way| strides[way / 2] as isize * [1, -1][way % 2]),
            active: VecDeque::new(),
            orphans: VecDeque::new(),
            paths: 0,
        };
        for ((at, &gain), weights) in (margin..).zip(gains).zip(weights.chunks(WAYS / 2)) {
            for (axis, &weight) in weights.iter().enumerate() {
                trees.cells[at].residuals[2 * axis] = weight;
                trees.cells[at + strides[axis]].residuals[2 * axis + 1] = weight;
            }
            if gain != 0 {
                let cell = &mut trees.cells[at];
                (cell.terminal, cell.is_sink_tree) = (gain.unsigned_abs(), gain < 0);
                cell.parent = TERMINAL;
                trees.activate(at);
            }
        }
        while let Some(at) = trees.active.pop_front() {
            while let Some((tail, way)) = trees.grow(at as usize) {
                trees.augment(tail, way);
                while let Some(orphan) = trees.orphans.pop_front() {
                    trees.adopt(orphan as usize);
                }
            }
            trees.cells[at as usize].is_active = false;
        }
        let own = &trees.cells[margin..][..gains.len()];
        own.iter().map(|cell| cell.parent != FREE && !cell.is_sink_tree).collect()
    }

    fn beside(&self, at: usize, way: usize) -> usize {
        at.wrapping_add_signed(self.steps[way])
    }

    fn activate(&mut self, at: usize) {
        if !std::mem::replace(&mut self.cells[at].is_active, true) {
            self.active.push_back(at as u32);
        }
    }

    /// The edge that would carry a tree's flow if the cell beside `at` were its parent.
    fn link(&self, at: usize, way: usize, is_sink_tree: bool) -> (usize, usize) {
        if is_sink_tree { (at, way) } else { (self.beside(at, way), way ^ 1) }
    }

    fn room(&self, (tail, way): (usize, usize)) -> u64 {
        self.cells[tail].residuals[way]
    }

    /// Takes the free neighbours of a cell into its tree, until it finds an edge between the trees.
    fn grow(&mut self, at: usize) -> Option<(usize, usize)> {
        let Cell { parent, is_sink_tree, checked_at, depth, .. } = self.cells[at];
        if parent == FREE {
            return None;
        }
        for way in 0..WAYS {
            let (next, edge) = (self.beside(at, way), self.link(at, way, !is_sink_tree));
            if self.room(edge) == 0 {
                continue;
            }
            let other = &mut self.cells[next];
            let is_free = other.parent == FREE;
            if !is_free && other.is_sink_tree != is_sink_tree {
                return Some(edge);
            }
            if is_free || (other.checked_at <= checked_at && other.depth > depth) {
                (other.parent, other.is_sink_tree) = (way as u8 ^ 1, is_sink_tree);
                (other.checked_at, other.depth) = (checked_at, depth + 1);
            }
            if is_free {
                self.activate(next);
            }
        }
        None
    }

    /// Says whether that fills the edge.
    fn push(&mut self, (tail, way): (usize, usize), amount: u64) -> bool {
        let head = self.beside(tail, way);
        self.cells[head].residuals[way ^ 1] += amount;
        self.cells[tail].residuals[way] -= amount;
        self.room((tail, way)) == 0
    }

    /// Fills the path through an edge between the trees. Cells whose links fill become orphans.
    fn augment(&mut self, tail: usize, way: usize) {
        self.paths += 1;
        let ends = [(tail, false), (self.beside(tail, way), true)];
        let mut amount = self.room((tail, way));
        for (mut at, is_sink_tree) in ends {
            while self.cells[at].parent != TERMINAL {
                let up = self.cells[at].parent.into();
                amount = amount.min(self.room(self.link(at, up, is_sink_tree)));
                at = self.beside(at, up);
            }
            amount = amount.min(self.cells[at].terminal);
        }
        self.push((tail, way), amount);
        for (mut at, is_sink_tree) in ends {
            while self.cells[at].parent != TERMINAL {
                let up = self.cells[at].parent.into();
                if self.push(self.link(at, up, is_sink_tree), amount) {
                    self.cells[at].parent = ORPHAN;
                    self.orphans.push_front(at as u32);
                }
                at = self.beside(at, up);
            }
            self.cells[at].terminal -= amount;
            if self.cells[at].terminal == 0 {
                self.cells[at].parent = ORPHAN;
                self.orphans.push_front(at as u32);
            }
        }
    }

    /// The depth of a cell whose ancestors still lead to a terminal. It is noted along the way.
    fn rooted_depth(&mut self, start: usize) -> Option<u32> {
        let (mut at, mut hops) = (start, 0);
        while self.cells[at].checked_at != self.paths {
            match self.cells[at].parent {
                ORPHAN => return None,
                TERMINAL => (self.cells[at].checked_at, self.cells[at].depth) = (self.paths, 1),
                up => (at, hops) = (self.beside(at, up.into()), hops + 1),
            }
        }
        let depth = self.cells[at].depth + hops;
        at = start;
        for hop in 0..hops {
            (self.cells[at].checked_at, self.cells[at].depth) = (self.paths, depth - hop);
            at = self.beside(at, self.cells[at].parent.into());
        }
        Some(depth)
    }

    /// Gives an orphan the parent nearest to the terminal, or frees it and orphans its children.
    fn adopt(&mut self, at: usize) {
        let is_sink_tree = self.cells[at].is_sink_tree;
        let is_kin = |cell: &Cell<WAYS>| cell.parent != FREE && cell.is_sink_tree == is_sink_tree;
        let mut best = (u32::MAX, FREE);
        for way in 0..WAYS {
            let next = self.beside(at, way);
            if is_kin(&self.cells[next])
                && self.room(self.link(at, way, is_sink_tree)) > 0
                && let Some(depth) = self.rooted_depth(next)
            {
                best = best.min((depth, way as u8));
            }
        }
        self.cells[at].parent = best.1;
        if best.1 != FREE {
            (self.cells[at].checked_at, self.cells[at].depth) = (self.paths, best.0 + 1);
            return;
        }
        for way in 0..WAYS {
            let next = self.beside(at, way);
            if !is_kin(&self.cells[next]) {
                continue;
            }
            if self.room(self.link(at, way, is_sink_tree)) > 0 {
                self.activate(next);
            }
            if self.cells[next].parent == way as u8 ^ 1 {
                self.cells[next].parent = ORPHAN;
                self.orphans.push_back(next as u32);
            }
        }
    }
}
