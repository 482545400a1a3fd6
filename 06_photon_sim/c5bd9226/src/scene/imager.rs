//! The source and the detector.

use common::Result;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use serde::{Deserialize, Serialize};

use crate::physics::{Material, Spectrum};

/// A rectangle in the detector's plane, along its rows and columns and from its centre.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    /// Its middle.
    pub centre: DVec2,
    /// Its width and height.
    pub size: DVec2,
}

/// A sheet of material.
#[derive(Clone, Debug)]
pub struct Filter {
    /// What it is made of.
    pub material: Material,
    /// In cm.
    pub thickness: f64,
}

/// The energies of a source.
#[derive(Clone, Debug)]
pub struct Emission {
    /// Before the filters.
    pub spectrum: Spectrum,
    /// They shape the spectrum, and scatter nothing.
    pub filters: Vec<Filter>,
}

impl Emission {
    /// The spectrum behind the filters.
    pub fn filtered(&self) -> Result<Spectrum> {
        self.filters.iter().try_fold(self.spectrum.clone(), |spectrum, filter| {
            spectrum.filtered(&filter.material, filter.thickness)
        })
    }
}

impl From<Spectrum> for Emission {
    fn from(spectrum: Spectrum) -> Self {
        Self { spectrum, filters: Vec::new() }
    }
}

/// How the rays of a source run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rays {
    /// From one point, evenly over solid angle.
    Point,
    /// Along this unit vector, from the plane normal to it, evenly over the field.
    Parallel(DVec3),
}

/// Where photons start.
#[derive(Clone, Debug)]
pub struct Source {
    /// The focal spot, or a point of the plane from which parallel rays start.
    pub position: DVec3,
    /// How they run.
    pub rays: Rays,
    /// What they are collimated to, if not the detector. A pencil beam's has no size.
    pub field: Option<Rectangle>,
    /// Their energies.
    pub emission: Emission,
}

/// What a photon adds to its pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    /// Its energy.
    #[default]
    Energy,
    /// One.
    Counts,
    /// Its energy times air's mass energy-absorption coefficient, over the cosine of incidence.
    Kerma,
}

/// A flat panel. It stops every photon that meets its front.
#[derive(Clone, Debug)]
pub struct Detector {
    /// Its middle.
    pub centre: DVec3,
    /// The unit vector into it, away from the source.
    pub normal: DVec3,
    /// A direction that the rows follow one another in, as nearly as the plane allows.
    pub up: DVec3,
    /// Its width and height.
    pub size: DVec2,
    /// Its columns and rows.
    pub pixels: [usize; 2],
    /// What it measures.
    pub signal: Signal,
    /// A scintillator, in which a photon must collide to count.
    pub absorber: Option<Filter>,
}

impl Detector {
    /// The most pixels in all.
    pub const MAX_PIXELS: usize = 1 << 26;

    /// An ideal panel that faces along z.
    pub fn new(centre: DVec3, size: DVec2, pixels: [usize; 2]) -> Self {
        let (normal, up) = (DVec3::Z, DVec3::Y);
        Self { centre, normal, up, size, pixels, signal: Signal::default(), absorber: None }
    }

    /// The unit vectors along a row, along a column and into the panel.
    pub fn axes(&self) -> DMat3 {
        let across = self.up.cross(self.normal).normalize();
        DMat3::from_cols(across, self.normal.cross(across), self.normal)
    }

    /// The width and height of a pixel.
    pub fn pitch(&self) -> DVec2 {
        self.size / DVec2::from(self.pixels.map(|count| count as f64))
    }

    /// Where the line from `origin` along `direction` meets the plane, from the panel's centre.
    pub fn intercept(&self, origin: DVec3, direction: DVec3) -> DVec2 {
        let distance = (self.centre - origin).dot(self.normal) / direction.dot(self.normal);
        (self.axes().transpose() * (origin + distance * direction - self.centre)).truncate()
    }
}

/// A turn of the source and the detector together, as on a gantry.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// Anticlockwise, seen from the tip of the axis.
    pub degrees: f64,
    /// A unit vector.
    pub axis: DVec3,
    /// A point on the axis.
    pub centre: DVec3,
}

impl Default for View {
    fn default() -> Self {
        Self { degrees: 0.0, axis: DVec3::Y, centre: DVec3::ZERO }
    }
}

impl View {
    /// The motion that it stands for.
    pub fn motion(&self) -> DAffine3 {
        let turn = DMat3::from_axis_angle(self.axis, self.degrees.to_radians());
        DAffine3::from_mat3_translation(turn, self.centre - turn * self.centre)
    }
}
