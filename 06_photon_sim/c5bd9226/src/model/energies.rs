//! The grid of energies on which everything is tabulated.

use bytemuck::{Pod, Zeroable};

use crate::physics::Spectrum;
use crate::scene::Physics;

/// Energies whose bits, as `f32`, are evenly spaced: 256 to an octave, down from the source's
/// highest. The nearest node then takes a subtraction and a shift, and a line lies on node 0.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Energies {
    /// The energy of node 0.
    pub top: f32,
    /// A photon that falls below this is absorbed.
    pub cutoff: f32,
    /// How many there are.
    pub nodes: u32,
}

impl Energies {
    /// The bits of an `f32` that lie between two nodes.
    pub const SHIFT: u32 = 15;

    pub(super) fn new(spectrum: &Spectrum, physics: Physics) -> Self {
        let (lowest, highest) = spectrum.range();
        let cutoff = match physics {
            Physics::Full { cutoff, .. } => cutoff,
            Physics::Absorption => lowest,
        };
        let grid = Self { top: highest as f32, cutoff: cutoff as f32, nodes: 0 };
        Self { nodes: grid.node(lowest.min(cutoff) as f32) + 1, ..grid }
    }

    /// The node nearest to an energy that is no higher than the top.
    #[inline(always)]
    pub fn node(&self, energy: f32) -> u32 {
        (self.top.to_bits() + (1 << (Self::SHIFT - 1)) - energy.to_bits()) >> Self::SHIFT
    }

    /// The energy of a node.
    #[inline(always)]
    pub fn energy(&self, node: u32) -> f32 {
        f32::from_bits(self.top.to_bits() - (node << Self::SHIFT))
    }

    /// The energy of each node, from the highest.
    pub fn all(&self) -> impl Iterator<Item = f64> {
        (0..self.nodes).map(|node| self.energy(node).into())
    }

    /// The share of the photons of `spectrum` that is nearest to each node.
    pub(super) fn weights(&self, spectrum: &Spectrum) -> Vec<f64> {
        let mut weights = vec![0.0; self.nodes as usize];
        let border = |node: u32| f64::from(self.energy(node).midpoint(self.energy(node + 1)));
        for bin in spectrum.bins() {
            let (first, last) = (self.node(bin.high as f32), self.node(bin.low as f32));
            let (mut top, mut left) = (bin.high, bin.weight);
            for node in first..last {
                let bottom = border(node).clamp(bin.low, top);
                let share = bin.weight * (top - bottom) / (bin.high - bin.low);
                weights[node as usize] += share;
                (top, left) = (bottom, left - share);
            }
            weights[last as usize] += left.max(0.0);
        }
        weights
    }
}
