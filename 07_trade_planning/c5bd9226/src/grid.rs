//! Graph cuts of images and volumes, in which each cell is joined to its neighbours along the axes.

use common::{Result, ensure};
use rayon::prelude::*;

use crate::network::Network;

/// The dearest cut that is of interest counts about 2 to this power of units.
const UNIT_BITS: i32 = 52;
/// The cells of one task. Sums over them are added in order, so threads do not change a result.
const PART: usize = 1 << 14;

/// The costs of labelling a row-major grid. They are not negative, and may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a> {
    /// The lengths of its one to three axes.
    pub shape: &'a [usize],
    /// For each cell, what it costs to put it on the sink's side.
    pub source_caps: &'a [f64],
    /// And on the source's.
    pub sink_caps: &'a [f64],
    /// For each axis and cell, what it costs to part the cell from the next. Those of the last
    /// cells along the axis are not used.
    pub weights: &'a [&'a [f64]],
}

/// A least cut of a [`Grid`].
#[derive(Clone, Debug, PartialEq)]
pub struct GridCut {
    /// Its cost, by the grid's own numbers.
    pub value: f64,
    /// For each cell, whether it is on the source's side. Ties go to the sink's.
    pub source_side: Vec<bool>,
}

/// A grid in whole numbers.
pub(crate) struct Units {
    pub strides: Vec<usize>,
    /// What the source offers each cell, less what the sink does.
    pub gains: Vec<i64>,
    /// For each cell and axis. It is 0 where there is no next cell.
    pub weights: Vec<u64>,
}

impl Grid<'_> {
    pub(crate) fn cells(&self) -> usize {
        self.source_caps.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (axes, cells) = (self.shape.len(), self.cells());
        ensure!((1..=3).contains(&axes), "a grid has one to three axes, not {axes}");
        ensure!(self.weights.len() == axes, "{axes} axes need as many arrays of weights");
        let count = self.shape.iter().try_fold(1, |count: usize, &len| count.checked_mul(len));
        Network::check_size(cells as u64 + 2, (cells * (1 + 2 * axes)) as u64)?;
        for costs in [self.source_caps, self.sink_caps].iter().chain(self.weights) {
            ensure!(Some(costs.len()) == count, "an array does not have the grid's shape");
            ensure!(costs.par_iter().all(|&cost| cost >= 0.0), "a capacity is negative or NaN");
        }
        Ok(())
    }

    fn strides(&self) -> Vec<usize> {
        (1..=self.shape.len()).map(|axis| self.shape[axis..].iter().product()).collect()
    }

    fn sum(&self, term: impl Fn(usize) -> f64 + Sync) -> f64 {
        let parts = (0..self.cells()).into_par_iter().step_by(PART);
        let sums = parts.map(|first| (first..self.cells().min(first + PART)).map(&term).sum());
        sums.collect::<Vec<f64>>().iter().sum()
    }

    fn gain(&self, cell: usize) -> f64 {
        self.source_caps[cell] - self.sink_caps[cell]
    }

    /// The weight between `cell` and the next along an axis, or 0 if it is the last.
    fn weight(&self, cell: usize, axis: usize, stride: usize) -> f64 {
        let (place, line) = (cell as u32, (stride * self.shape[axis]) as u32);
        if place % line + (stride as u32) < line { self.weights[axis][cell] } else { 0.0 }
    }

    /// What a cut costs beyond the lesser terminal capacity of each cell, which every cut pays.
    pub(crate) fn extra_cost(&self, is_source_side: impl Fn(usize) -> bool + Sync) -> f64 {
        let strides = self.strides();
        self.sum(|cell| {
            let side = is_source_side(cell);
            let parted = strides.iter().enumerate().filter(|&(_, stride)| {
                cell + stride < self.cells() && is_source_side(cell + stride) != side
            });
            let own = if side { -self.gain(cell) } else { self.gain(cell) };
            parted.fold(own.max(0.0), |sum, (axis, &stride)| sum + self.weight(cell, axis, stride))
        })
    }

    /// What every cut pays.
    pub(crate) fn least_cost(&self) -> f64 {
        self.sum(|cell| self.source_caps[cell].min(self.sink_caps[cell]))
    }

    /// A finite bound on the extra cost of a least cut, if that is finite: the cheapest of three
    /// plain cuts, or else all finite costs together.
    pub(crate) fn first_bound(&self) -> f64 {
        let plain = (self.extra_cost(|cell| self.gain(cell) > 0.0))
            .min(self.sum(|cell| self.gain(cell).max(0.0)))
            .min(self.sum(|cell| -self.gain(cell).min(0.0)));
        if plain.is_finite() {
            return plain;
        }
        self.sum(|cell| {
            let costs = self.weights.iter().map(|weights| weights[cell]);
            costs.chain([self.gain(cell).abs()]).filter(|cost| cost.is_finite()).sum()
        })
    }

    /// In the unit for a least cut of up to `bound`. Larger costs cannot be part of that, so they
    /// are lowered, and round nothing away.
    pub(crate) fn in_units(&self, bound: f64) -> Units {
        let is_whole = |costs: &&[f64]| {
            costs.par_iter().all(|&cost| cost == cost as u64 as f64 || cost > 1e19)
        };
        let mut power = (UNIT_BITS - 1).saturating_sub(bound.log2().floor() as i32).min(1000);
        // Small numbers are faster on the card.
        if [self.source_caps, self.sink_caps].iter().chain(self.weights).all(is_whole) {
            power = power.min(0);
        }
        let scale = 2f64.powi(power);
        let ceiling = 2 * (bound * scale) as u64 + 1;
        // A cost stays above 0, so that it still breaks ties.
        let units = |cost: f64| ((cost * scale + 0.5) as u64).clamp(u64::from(cost > 0.0), ceiling);

        let (strides, axes) = (self.strides(), self.shape.len());
        let mut weights = vec![0; self.cells() * axes];
        weights.par_chunks_mut(axes).enumerate().with_min_len(PART).for_each(|(cell, own)| {
            for (axis, &stride) in strides.iter().enumerate() {
                own[axis] = units(self.weight(cell, axis, stride));
            }
        });
        let gains = (0..self.cells()).into_par_iter().with_min_len(PART).map(|cell| {
            let around = strides.iter().enumerate().map(|(axis, &stride)| {
                let before = cell.checked_sub(stride).map_or(0, |last| weights[last * axes + axis]);
                before + weights[cell * axes + axis]
            });
            // More than its neighbours can take would only be stranded.
            let size = units(self.gain(cell).abs()).min(around.sum::<u64>() + 1);
            if self.gain(cell) < 0.0 { -(size as i64) } else { size as i64 }
        });
        Units { gains: gains.collect(), weights, strides }
    }
}
