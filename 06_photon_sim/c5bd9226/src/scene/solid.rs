//! Solids: a unit shape, stretched, turned and moved.

use glam::{DAffine3, DMat3, DVec3};

/// A shape between -1 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Bounded along z alone.
    Slab,
    /// A cube.
    Box,
    /// A ball.
    #[value(alias = "sphere")]
    Ellipsoid,
    /// Round in x and y.
    Cylinder,
}

/// A shape in its place.
#[derive(Clone, Copy, Debug)]
pub struct Solid {
    /// Which one.
    pub shape: Shape,
    /// From the unit shape to the world.
    pub placement: DAffine3,
}

/// Turns by these degrees about the world's x, then y, then z axis.
pub fn rotation(degrees: DVec3) -> DMat3 {
    let radians = degrees.map(f64::to_radians);
    DMat3::from_rotation_z(radians.z)
        * DMat3::from_rotation_y(radians.y)
        * DMat3::from_rotation_x(radians.x)
}

impl Solid {
    /// A solid along the axes, `size` across.
    pub fn new(shape: Shape, centre: DVec3, size: DVec3) -> Self {
        let stretch = DMat3::from_diagonal(size / 2.0);
        Self { shape, placement: DAffine3::from_mat3_translation(stretch, centre) }
    }

    /// The same, turned about its centre.
    pub fn turned(mut self, turn: DMat3) -> Self {
        self.placement.matrix3 = turn * self.placement.matrix3;
        self
    }

    /// Whether a point, given in the unit shape's coordinates, is on or inside it.
    pub fn holds_unit(&self, point: DVec3) -> bool {
        1.0 >= match self.shape {
            Shape::Slab => point.z.abs(),
            Shape::Box => point.abs().max_element(),
            Shape::Ellipsoid => point.length_squared(),
            Shape::Cylinder => point.truncate().length_squared().max(point.z.abs()),
        }
    }

    /// Bounds on the solid's coordinate along the unit vector `axis`. They are infinite for a slab
    /// that is not normal to it.
    pub fn extent(&self, axis: DVec3) -> (f64, f64) {
        let along = (self.placement.matrix3.transpose() * axis).abs();
        let reach = match self.shape {
            Shape::Slab if along.truncate().max_element() > 0.0 => f64::INFINITY,
            Shape::Ellipsoid => along.length(),
            _ => along.element_sum(),
        };
        let centre = self.placement.translation.dot(axis);
        (centre - reach, centre + reach)
    }
}
