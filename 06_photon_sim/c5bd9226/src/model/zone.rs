//! Solids as the transport sees them.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, Vec3};

use crate::scene::Solid;

/// A map from the world to other coordinates.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Affine {
    /// The rows of its matrix.
    pub rows: [Vec3; 3],
    /// The image of the origin.
    pub offset: Vec3,
}

impl From<DAffine3> for Affine {
    fn from(map: DAffine3) -> Self {
        let rows = [0, 1, 2].map(|row| map.matrix3.row(row).as_vec3());
        Self { rows, offset: map.translation.as_vec3() }
    }
}

/// A solid and what fills it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Zone {
    /// From the world to the unit shape.
    pub to_unit: Affine,
    /// A [`Shape`](crate::scene::Shape).
    pub shape: u32,
    /// A material's number, or [`Self::VOXELS`].
    pub fill: u32,
}

impl Zone {
    /// The fill of the volume's box.
    pub const VOXELS: u32 = 254;
    /// The fill of the space outside all zones.
    pub const NOTHING: u32 = 255;

    pub(crate) fn new(solid: &Solid, fill: u32) -> Self {
        Self { to_unit: solid.placement.inverse().into(), shape: solid.shape as u32, fill }
    }
}
