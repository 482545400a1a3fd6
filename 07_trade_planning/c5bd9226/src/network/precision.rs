//! Capacities with decimals, as whole numbers of a unit that suits the flow.
//!
//! A capacity too large for the unit becomes unlimited. That changes no flow which can be counted,
//! so the unit depends on the size of the flow alone.

use common::Result;
use rayon::prelude::*;

use super::{Lane, Names, Network, UNLIMITED};
use crate::decimal::Decimal;

const MAX_DECIMALS: u32 = 18;
/// A capacity from this on is taken for a stand-in for "no limit", and does not cost decimals.
const HUGE: f64 = 1e15;
/// Solving again is worth so many more decimals, or an exact answer.
const WORTHWHILE_DECIMALS: u32 = 3;

/// An arc as it was read.
pub type Arc<Node = u32> = (Node, Node, Decimal);

/// The capacities as they were written.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Written {
    capacities: Vec<Decimal>,
    /// The most decimals that any has.
    needed: u32,
    /// The sum of the sizes of the lanes' rounding errors, or more.
    error: f64,
}

impl Eq for Written {}

impl Written {
    fn new(capacities: Vec<Decimal>, decimals: u32) -> Self {
        let needed = capacities.par_iter().map(|capacity| capacity.decimals()).max().unwrap_or(0);
        // Added up in a fixed order, so that the unit does not depend on the threads.
        let sums = capacities.par_chunks(1 << 14).map(|part| {
            part.iter().map(|capacity| capacity.rounding_error(decimals).abs()).sum::<f64>()
        });
        Self { needed, error: sums.collect::<Vec<_>>().iter().sum(), capacities }
    }

    pub fn doubled(self, decimals: u32) -> Self {
        Self::new(self.capacities.iter().flat_map(|&capacity| [capacity; 2]).collect(), decimals)
    }
}

fn is_exact(capacity: Decimal, decimals: u32) -> bool {
    capacity.decimals() <= decimals
        && (capacity == Decimal::INFINITE || capacity.in_units(decimals) < UNLIMITED)
}

/// The lanes of `arcs` with as many decimals as they need and their sum leaves room for.
pub(super) fn in_units(arcs: &[Arc]) -> (Vec<Lane>, u32, Option<Written>) {
    let capacities = || arcs.par_iter().map(|&(_, _, capacity)| capacity);
    let needed = capacities().map(Decimal::decimals).max().unwrap_or(0);
    let mut decimals = needed.min(MAX_DECIMALS);
    if decimals > 0 {
        // Whole numbers add up alike in any order.
        let ordinary = capacities().map(Decimal::approximately).filter(|&capacity| capacity < HUGE);
        let sum: u128 = ordinary.map(|capacity| capacity as u128 + 1).sum();
        decimals = decimals.min((u128::from(UNLIMITED) / sum.max(1)).checked_ilog10().unwrap_or(0));
    }
    let lanes = arcs.par_iter().map(|&(tail, head, capacity)| Lane {
        tail,
        head,
        capacity: capacity.in_units(decimals),
    });
    let is_lossy = needed > 0 && capacities().any(|capacity| !is_exact(capacity, decimals));
    (lanes.collect(), decimals, is_lossy.then(|| Written::new(capacities().collect(), decimals)))
}

impl Network {
    /// A network whose capacities may have decimals. Its unit suits any query, and a
    /// [`Planner`](crate::Planner) refines it for each.
    pub fn with_decimals(names: Names, arcs: &[Arc]) -> Result<Self> {
        let (lanes, decimals, written) = in_units(arcs);
        Ok(Self { decimals, written, ..Self::new(names, lanes)? })
    }

    /// The capacity of arc `index`, as it was written.
    pub fn capacity(&self, index: usize) -> Decimal {
        match &self.written {
            Some(written) => written.capacities[index],
            None => Decimal::of_units(self.lanes[index].capacity, self.decimals),
        }
    }

    /// The same as it was rounded.
    pub fn capacity_in_use(&self, index: usize) -> Decimal {
        match self.lanes[index].capacity {
            UNLIMITED => self.capacity(index),
            units => Decimal::of_units(units, self.decimals),
        }
    }

    /// Whether a capacity has more decimals than the unit.
    pub fn is_rounded(&self) -> bool {
        self.written.as_ref().is_some_and(|written| written.needed > self.decimals)
    }

    /// The most by which rounding can change a maximum flow.
    pub fn error_bound(&self) -> f64 {
        self.written.as_ref().map_or(0.0, |written| written.error)
    }

    /// An amount in the file's own unit.
    pub fn approximately(&self, units: u64) -> f64 {
        units as f64 / 10f64.powi(self.decimals as i32)
    }

    /// The decimals that a flow of `value` should be found again with, if any.
    pub(crate) fn finer_decimals(&self, value: u64) -> Option<u32> {
        let finest = self.written.as_ref()?.needed.min(MAX_DECIMALS);
        // Rounding anew adds no more than the present error.
        let largest = self.approximately(value) + 2.0 * self.error_bound();
        let best = ((0.99 * UNLIMITED as f64 / largest).log10() as u32).min(finest);
        let is_worthwhile = best == finest || best >= self.decimals + WORTHWHILE_DECIMALS;
        (best > self.decimals && is_worthwhile).then_some(best)
    }

    fn take_written(&mut self) -> Vec<Decimal> {
        let written = self.written.take().map(|written| written.capacities);
        written.unwrap_or_else(|| {
            (0..self.lanes.len()).into_par_iter().map(|index| self.capacity(index)).collect()
        })
    }

    /// Counts in another unit.
    pub(crate) fn rescale(&mut self, decimals: u32) {
        let capacities = self.take_written();
        (&mut self.lanes, &capacities)
            .into_par_iter()
            .for_each(|(lane, capacity)| lane.capacity = capacity.in_units(decimals));
        (self.decimals, self.written) = (decimals, Some(Written::new(capacities, decimals)));
    }

    /// Changes arc `index`, and keeps the unit.
    pub(crate) fn set_capacity(&mut self, index: usize, capacity: Decimal) {
        if self.written.is_none() && !is_exact(capacity, self.decimals) {
            self.rescale(self.decimals);
        }
        self.lanes[index].capacity = capacity.in_units(self.decimals);
        if let Some(written) = &mut self.written {
            written.capacities[index] = capacity;
            written.needed = written.needed.max(capacity.decimals());
            written.error += capacity.rounding_error(self.decimals).abs();
        }
    }
}
