//! What a real scanner adds to a point source and an ideal panel, and how it moves.

use std::ops::Range;

use common::{Result, ensure};
use glam::DVec2;

use super::Scene;
use crate::physics::{Material, interpolate};

/// All of it. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Scanner {
    /// The width and height of the focal spot, as the detector sees it.
    pub focal_spot: Option<DVec2>,
    /// A filter that thickens away from the central ray.
    pub bowtie: Option<Bowtie>,
    /// Strips in front of the detector.
    pub grid: Option<AntiScatterGrid>,
    /// Whether K lines and scattered photons can leave the detector's absorber, and are lost from the signal.
    pub has_k_escape: bool,
    /// The views of a scan.
    pub scan: Option<Scan>,
}

/// A bowtie filter. It scatters nothing.
#[derive(Clone, Debug)]
pub struct Bowtie {
    /// What it is made of.
    pub material: Material,
    /// Two or more rising fan angles in degrees, from the detector's normal towards its last column.
    pub angles: Vec<f64>,
    /// The path through it at each.
    pub thicknesses: Vec<f64>,
}

impl Bowtie {
    /// The path at a fan angle. Past the table it is the last one. A table without negative
    /// angles holds for both sides.
    pub fn thickness(&self, degrees: f64) -> f64 {
        let (first, last) = (self.angles[0], self.angles[self.angles.len() - 1]);
        let angle = if first >= 0.0 { degrees.abs() } else { degrees };
        interpolate(&self.angles, &self.thicknesses, angle.clamp(first, last))
    }
}

/// Strips along the detector's columns, which all point at the source. They scatter nothing.
#[derive(Clone, Debug)]
pub struct AntiScatterGrid {
    /// Their height over the gap between them.
    pub ratio: f64,
    /// How many there are in a cm.
    pub strips_per_cm: f64,
    /// The thickness of one.
    pub strip_thickness: f64,
    /// What they are made of.
    pub strips: Material,
    /// What lies between them.
    pub interspace: Material,
}

impl AntiScatterGrid {
    /// The part of its face that the strips cover.
    pub fn strip_share(&self) -> f64 {
        self.strip_thickness * self.strips_per_cm
    }

    /// The strips' height.
    pub fn height(&self) -> f64 {
        self.ratio * (1.0 / self.strips_per_cm - self.strip_thickness)
    }
}

/// Evenly spaced views about the axis of the scene's view, from its angle on.
#[derive(Clone, Debug)]
pub struct Scan {
    /// Those of all turns together.
    pub views: usize,
    /// It need not be whole.
    pub turns: f64,
    /// How far source and detector move along the axis in a turn.
    pub feed: f64,
    /// For each view, the mAs that a whole turn would take at its current.
    pub mas: Option<Vec<f64>>,
}

impl Scan {
    /// The most views.
    pub const MAX_VIEWS: usize = 1 << 20;

    /// The mAs of all views.
    pub fn total_mas(&self) -> Option<f64> {
        Some(self.mas.as_ref()?.iter().sum::<f64>() * self.turns / self.views as f64)
    }

    /// Each view's share of so many `photons`, by its mAs.
    pub fn photons(&self, photons: u64) -> Result<Vec<Range<u64>>> {
        ensure!(
            (1..=Self::MAX_VIEWS).contains(&self.views),
            "a scan has 1 to {} views",
            Self::MAX_VIEWS
        );
        ensure!(photons >= self.views as u64, "{} views need as many photons at least", self.views);
        let weights = self.mas.clone().unwrap_or(vec![1.0; self.views]);
        let sum: f64 = weights.iter().sum();
        let is_sound = weights.len() == self.views && weights.iter().all(|&mas| mas >= 0.0);
        ensure!(is_sound && sum.is_normal(), "each view needs its mAs, and not all may be 0");
        let (mut so_far, mut start) = (0.0, 0);
        let ranges = weights.iter().map(|weight| {
            so_far += weight;
            let share = ((so_far / sum * photons as f64).round() as u64).min(photons);
            let end = if so_far == sum { photons } else { share };
            std::mem::replace(&mut start, end)..end
        });
        Ok(ranges.collect())
    }

    /// Moves the source and the detector of `moved` to where those of `first` are in a view.
    pub(crate) fn aim(&self, view: usize, first: &Scene, moved: &mut Scene) {
        let turns = self.turns * view as f64 / self.views as f64;
        let shift = first.view.axis * (self.feed * turns);
        moved.view.degrees = first.view.degrees + 360.0 * turns;
        moved.source.position = first.source.position + shift;
        moved.detector.centre = first.detector.centre + shift;
    }

    /// What `look` makes of `scene` in each view.
    pub fn map_views<T>(&self, scene: &Scene, mut look: impl FnMut(&Scene) -> T) -> Vec<T> {
        let mut moved = scene.clone();
        let views = (0..self.views).map(|view| {
            self.aim(view, scene, &mut moved);
            look(&moved)
        });
        views.collect()
    }
}
