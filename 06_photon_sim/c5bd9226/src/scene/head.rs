//! The built-in head.

use common::Result;
use glam::{DVec3, dvec3};

use super::{Part, Shape, Solid, rotation};
use crate::physics::Material;

/// Across the scalp from ear to ear (x), from chin to crown (y) and from face to back (z).
const SIZE: DVec3 = dvec3(15.6, 18.4, 19.6);

/// Each layer's name, material and depth under the skin.
const LAYERS: [(&str, &str, f64); 4] = [
    ("scalp", "skin", 0.0),
    ("skull", "cortical_bone", 0.5),
    ("csf", "csf", 1.2),
    ("brain", "brain", 1.45),
];

/// The corners of the crack, as seen from the front.
const CRACK: [(f64, f64); 4] = [(-3.8, 3.7), (-2.9, 3.1), (-2.5, 1.6), (-1.0, 0.6)];
const CRACK_WIDTH: f64 = 0.15;

/// An adult's head of four nested ellipsoids about the origin, and its injuries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Head {
    /// A clot of 23 cm3 in the brain.
    pub haemorrhage: bool,
    /// A crack 1.5 mm wide through the forehead, filled with blood.
    pub fracture: bool,
    /// A steel splinter of 6 x 2 x 2 mm in the brain.
    pub fragment: bool,
}

impl Head {
    /// Its parts. An injury's are named after it.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        let mut add = |name: &str, material: &str, solid: Solid| {
            Material::named(material)
                .map(|material| parts.push(Part { name: name.into(), solid, material }))
        };
        for (name, material, depth) in LAYERS {
            add(name, material, Solid::new(Shape::Ellipsoid, DVec3::ZERO, SIZE - 2.0 * depth))?;
            // The deeper layers then cut the crack back to the skull.
            if name == "skull" && self.fracture {
                for ends in CRACK.windows(2) {
                    add("fracture", "blood", crack(ends[0], ends[1]))?;
                }
            }
        }
        if self.haemorrhage {
            let clot = Solid::new(Shape::Ellipsoid, dvec3(2.8, 1.5, -1.0), dvec3(3.0, 3.6, 4.0));
            add("haemorrhage", "blood_clot", clot)?;
        }
        if self.fragment {
            let splinter = Solid::new(Shape::Box, dvec3(-2.0, -3.0, 1.0), dvec3(0.6, 0.2, 0.2));
            add("fragment", "steel", splinter.turned(rotation(dvec3(0.0, 20.0, 35.0))))?;
        }
        Ok(parts)
    }
}

/// A thin box between two points of the forehead, deep enough to pass through the skull.
fn crack(from: (f64, f64), to: (f64, f64)) -> Solid {
    let skull_radii = SIZE / 2.0 - (LAYERS[1].2 + LAYERS[2].2) / 2.0;
    let on_skull = |(x, y): (f64, f64)| {
        let off_axis = (dvec3(x, y, 0.0) / skull_radii).length_squared();
        dvec3(x, y, -skull_radii.z * (1.0 - off_axis).sqrt())
    };
    let (from, to) = (on_skull(from), on_skull(to));
    let run = (to - from).truncate();
    let size = dvec3(run.length(), CRACK_WIDTH, (to.z - from.z).abs() + 1.4);
    let turn = rotation(dvec3(0.0, 0.0, run.to_angle().to_degrees()));
    Solid::new(Shape::Box, from.midpoint(to), size).turned(turn)
}
