//! The source and the detector as the transport sees them, turned to the view.

use bytemuck::{Pod, Zeroable};
use common::{Result, ensure};
use glam::{DAffine3, DMat3, DVec2, DVec3, Vec2, Vec3};

use super::{Affine, Fittings};
use crate::scene::{Detector, Rays, Scene, Solid};

/// A wider cone would take over a hundred tries to draw one photon.
const LEAST_ACCEPTANCE: f64 = 0.01;

/// A source. Two numbers from 0 to 1 name a place in its field.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Beam {
    /// At place (0, 0): the vector from a point source to the field, or a parallel ray's origin.
    pub corner: Vec3,
    /// How that changes with each number.
    pub edges: [Vec3; 2],
    /// What all rays share: a point source's position, or the direction of parallel rays.
    pub shared: Vec3,
    /// The distance from a point source to the nearest place, or 0 for parallel rays.
    pub nearest: f32,
    /// The mean over the field of (nearest / distance)^3, the chance that a place is accepted.
    pub acceptance: f32,
    /// Place (0, 0) in pixels.
    pub first_pixel: Vec2,
    /// The field's size in pixels.
    pub pixel_span: Vec2,
}

impl Beam {
    /// The beam of `scene`, if its source faces its detector.
    pub fn new(scene: &Scene) -> Result<Self> {
        let (detector, position, field) = (&scene.detector, scene.source.position, scene.field());
        let axes = detector.axes();
        let low = field.centre - field.size / 2.0;
        let corner = detector.centre + axes * low.extend(0.0) - position;
        let edges = [axes.x_axis * field.size.x, axes.y_axis * field.size.y];
        let view = scene.view.motion();
        let turned = |vector: DVec3| view.transform_vector3(vector).as_vec3();
        let beam = Self {
            first_pixel: ((low + detector.size / 2.0) / detector.pitch()).as_vec2(),
            pixel_span: (field.size / detector.pitch()).as_vec2(),
            acceptance: 1.0,
            ..Self::zeroed()
        };
        const BEHIND: &str = "the detector is behind the source, or level with it";
        match scene.source.rays {
            Rays::Point => {
                let seen = axes.transpose() * corner;
                ensure!(seen.z > 1e-6, "{BEHIND}");
                let (nearest, acceptance) = cone(seen, field.size);
                ensure!(
                    acceptance >= LEAST_ACCEPTANCE,
                    "the source is too close for so wide a field"
                );
                Ok(Self {
                    corner: turned(corner),
                    edges: edges.map(turned),
                    shared: view.transform_point3(position).as_vec3(),
                    nearest: nearest as f32,
                    acceptance: acceptance as f32,
                    ..beam
                })
            }
            Rays::Parallel(direction) => {
                let backwards: f64 = edges.iter().map(|edge| edge.dot(direction).min(0.0)).sum();
                let faces = direction.dot(detector.normal) > 1e-6;
                ensure!(faces && corner.dot(direction) + backwards > 0.0, "{BEHIND}");
                let origin = position + corner.reject_from_normalized(direction);
                Ok(Self {
                    corner: view.transform_point3(origin).as_vec3(),
                    edges: edges.map(|edge| turned(edge.reject_from_normalized(direction))),
                    shared: turned(direction),
                    ..beam
                })
            }
        }
    }

    /// The same beam with only the photons that pass a bowtie.
    pub(super) fn behind(self, fittings: &Fittings) -> Self {
        Self { acceptance: self.acceptance * fittings.transmission as f32, ..self }
    }

    /// The solid angle of a point source's field.
    pub(crate) fn solid_angle(scene: &Scene) -> f64 {
        let (detector, field) = (&scene.detector, scene.field());
        let centre = detector.axes().transpose() * (detector.centre - scene.source.position);
        solid_angle(centre + (field.centre - field.size / 2.0).extend(0.0), field.size)
    }
}

/// Of a rectangle that is normal to z and starts at `corner`, seen from the origin.
fn solid_angle(corner: DVec3, size: DVec2) -> f64 {
    let from_foot = |offset: DVec2| {
        let point = corner + offset.extend(0.0);
        (point.x * point.y / (point.z * point.length())).atan()
    };
    from_foot(size) - from_foot(size * DVec2::X) - from_foot(size * DVec2::Y)
        + from_foot(DVec2::ZERO)
}

/// The distance to such a rectangle, and the mean of the cube of that over each point's distance.
fn cone(corner: DVec3, size: DVec2) -> (f64, f64) {
    let nearest = DVec3::ZERO.clamp(corner, corner + size.extend(0.0)).length();
    // The solid angle of a sliver is lost in rounding, but its points are then about equally far.
    if size.min_element() < 1e-5 * nearest {
        return (nearest, (nearest / (corner + size.extend(0.0) / 2.0).length()).powi(3));
    }
    (nearest, solid_angle(corner, size) * nearest.powi(3) / (corner.z * size.element_product()))
}

/// A detector.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Screen {
    /// From the world to column, row and depth behind the plane.
    pub to_pixels: Affine,
    /// Pixels in a row.
    pub columns: u32,
    /// Rows.
    pub rows: u32,
}

impl Screen {
    /// Kerma grows without bound towards grazing incidence, so the cosine counts as at least this.
    pub const LEAST_COSINE: f32 = 0.05;

    /// The detector of `scene`, if it is not too large.
    pub fn new(scene: &Scene) -> Result<Self> {
        let detector = &scene.detector;
        let [columns, rows] = detector.pixels;
        ensure!(
            (1..=Detector::MAX_PIXELS).contains(&columns.saturating_mul(rows)),
            "a detector has 1 to {} pixels, not {columns} x {rows}",
            Detector::MAX_PIXELS
        );
        let axes = detector.axes();
        let from_pixels = DAffine3::from_mat3_translation(
            axes * DMat3::from_diagonal(detector.pitch().extend(1.0)),
            detector.centre - axes * (detector.size / 2.0).extend(0.0),
        );
        let to_pixels = (scene.view.motion() * from_pixels).inverse().into();
        Ok(Self { to_pixels, columns: columns as u32, rows: rows as u32 })
    }
}

/// Whether all of `solid` is on the source's side of the detector's plane.
pub(super) fn is_before_detector(scene: &Scene, solid: &Solid) -> bool {
    let view = scene.view.motion();
    let normal = view.transform_vector3(scene.detector.normal);
    solid.extent(normal).1 <= view.transform_point3(scene.detector.centre).dot(normal)
}
