//! What is to be simulated, as a user describes it. Lengths are in cm and energies in keV.

mod head;
mod hounsfield;
mod imager;
mod scanner;
mod solid;
mod volume;

use std::sync::Arc;

use glam::DVec2;
pub use head::Head;
pub use hounsfield::{Calibration, CtRange};
pub use imager::{Detector, Emission, Filter, Rays, Rectangle, Signal, Source, View};
pub use scanner::{AntiScatterGrid, Bowtie, Scan, Scanner};
pub use solid::{Shape, Solid, rotation};
pub(crate) use volume::place_in;
pub use volume::{Grid, Organs, Volume, Voxels};

use crate::physics::Material;

/// The longest name of a material, part, region or patch.
pub const MAX_NAME_CHARS: usize = 64;

/// Whether a name can stand unquoted in a table's cell, where no spreadsheet takes it for a formula.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || " _-.".contains(c))
        && name.chars().count() <= MAX_NAME_CHARS
}

/// What happens to a photon that collides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Physics {
    /// The course's model: it is lost.
    Absorption,
    /// Photoelectric absorption, Compton scattering or Rayleigh scattering.
    Full {
        /// A photon that falls below this energy is absorbed.
        cutoff: f64,
        /// Whether an absorption may emit a K line.
        fluorescence: bool,
    },
}

impl Default for Physics {
    fn default() -> Self {
        Self::Full { cutoff: Self::CUTOFF, fluorescence: false }
    }
}

impl Physics {
    /// The usual cut-off.
    pub const CUTOFF: f64 = 5.0;
}

/// How finely deposited energy is tallied. Each level includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, clap::ValueEnum)]
pub enum Dose {
    /// Only the total.
    None,
    /// In each material and region.
    #[default]
    Material,
    /// In each voxel.
    Voxel,
}

/// A solid of one material.
#[derive(Clone, Debug)]
pub struct Part {
    /// By which a sweep can leave it out. Parts may share a name.
    pub name: String,
    /// Where it is.
    pub solid: Solid,
    /// What it is made of.
    pub material: Material,
}

/// A solid in which deposited energy is tallied.
#[derive(Clone, Debug)]
pub struct Region {
    /// The name in the results.
    pub name: String,
    /// Where it is.
    pub solid: Solid,
}

/// A rectangle of the detector whose signal is tallied: the pixels whose centres it holds.
#[derive(Clone, Debug)]
pub struct Patch {
    /// The name in the results.
    pub name: String,
    /// Where it is.
    pub area: Rectangle,
}

/// Everything that decides the result of a simulation. Matter is laid down in the order of `world`,
/// `volume` and `parts`, each replacing what it overlaps.
#[derive(Clone, Debug)]
pub struct Scene {
    /// How many photons to follow.
    pub photons: u64,
    /// The key of the random numbers.
    pub seed: u64,
    /// What collisions do.
    pub physics: Physics,
    /// Where photons start.
    pub source: Source,
    /// Where they are counted.
    pub detector: Detector,
    /// How source and detector are turned about the scene.
    pub view: View,
    /// What surrounds the objects, if not vacuum.
    pub world: Option<Part>,
    /// A voxel phantom.
    pub volume: Option<Arc<Volume>>,
    /// The solids.
    pub parts: Vec<Part>,
    /// A grid that replaces the parts by voxels, each taking the material at its centre.
    pub voxelise: Option<Grid>,
    /// What is tallied of deposits.
    pub dose: Dose,
    /// Where else they are tallied.
    pub regions: Vec<Region>,
    /// Where the detector's signal is summed.
    pub patches: Vec<Patch>,
    /// The real parts of source and detector, and their motion in a scan.
    pub scanner: Scanner,
}

impl Scene {
    /// The number of photons when none is given.
    pub const PHOTONS: u64 = 10_000_000;

    /// A source and a detector in vacuum.
    pub fn new(source: Source, detector: Detector) -> Self {
        Self {
            photons: Self::PHOTONS,
            seed: 0,
            physics: Physics::default(),
            view: View { axis: detector.axes().y_axis, ..View::default() },
            source,
            detector,
            world: None,
            volume: None,
            parts: Vec::new(),
            voxelise: None,
            dose: Dose::default(),
            regions: Vec::new(),
            patches: Vec::new(),
            scanner: Scanner::default(),
        }
    }

    /// The scene with nothing in the beam, whose image is the flat field.
    pub fn emptied(&self) -> Self {
        let open = Self::new(self.source.clone(), self.detector.clone());
        Self { physics: self.physics, view: self.view, scanner: self.scanner.clone(), ..open }
    }

    /// The scene less the parts called `name`.
    pub fn without(&self, name: &str) -> Self {
        let parts = self.parts.iter().filter(|part| part.name != name).cloned().collect();
        Self { parts, ..self.clone() }
    }

    /// The rectangle in the detector's plane to which the beam is collimated.
    pub fn field(&self) -> Rectangle {
        self.source.field.unwrap_or(Rectangle { centre: DVec2::ZERO, size: self.detector.size })
    }
}
