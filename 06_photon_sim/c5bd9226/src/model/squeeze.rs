//! A bound that settles most photons of the absorption model from one random word.

use glam::DVec3;

use super::Beam;
use crate::scene::{Physics, Rays, Scene, Shape};

/// Covers the rounding of depths in single precision.
const MARGIN: f64 = 0.999;

/// The highest random word whose free path is longer than the least optical depth of any ray.
pub(super) fn survivor_bound(scene: &Scene, beam: &Beam, energy: f64) -> u32 {
    let depth =
        if scene.physics == Physics::Absorption { least_depth(scene, beam, energy) } else { 0.0 };
    ((-MARGIN * depth + 1e-5).exp() * 2f64.powi(32)).ceil() as u32
}

/// Cuts the way to the detector into sheets parallel to it, and takes the clearest matter in each.
fn least_depth(scene: &Scene, beam: &Beam, energy: f64) -> f64 {
    let view = scene.view.motion();
    let normal = view.transform_vector3(scene.detector.normal);
    let height = |vector: glam::Vec3| DVec3::from(vector).dot(normal);
    let start = match scene.source.rays {
        Rays::Point => height(beam.shared),
        Rays::Parallel(_) => {
            height(beam.corner) + beam.edges.iter().map(|&edge| height(edge).max(0.0)).sum::<f64>()
        }
    };
    let end = view.transform_point3(scene.detector.centre).dot(normal);

    let parts: Vec<_> = (scene.world.iter().chain(&scene.parts))
        .map(|part| {
            let (low, high) = part.solid.extent(normal);
            let fills_sheets = part.solid.shape == Shape::Slab && high.is_finite();
            (low..high, fills_sheets, part.material.attenuation(energy))
        })
        .collect();
    let cuts = parts.iter().flat_map(|(extent, ..)| [extent.start, extent.end]);
    let mut cuts: Vec<_> = cuts.filter(|cut| (start..end).contains(cut)).collect();
    cuts.extend([start, end.max(start)]);
    cuts.sort_by(f64::total_cmp);
    let depths = cuts.windows(2).map(|sheet| {
        let present = parts.iter().filter(|part| part.0.contains(&sheet[0].midpoint(sheet[1])));
        let clearest = present.fold(
            0.0,
            |clearest: f64, &(_, fills_sheets, mu)| {
                if fills_sheets { mu } else { clearest.min(mu) }
            },
        );
        clearest * (sheet[1] - sheet[0])
    });
    depths.sum()
}
