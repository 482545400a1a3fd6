//! The masses by which deposited energy becomes dose.

use glam::{DVec3, dvec3};
use rayon::prelude::*;

use crate::cpu::geometry::Ray;
use crate::cpu::measure_paths;
use crate::model::{Model, Zone};
use crate::scene::{Organs, Shape, Solid, Volume};

/// The grams of each material and then of each region, less what later solids replace. That of a
/// slab is infinite.
pub fn of_sites(model: &Model) -> Vec<f64> {
    let mut masses = vec![0.0; model.materials.len()];
    for (zone, solid) in model.solids.iter().enumerate() {
        let rays = match (model.zones[zone].fill, model.volume()) {
            (Zone::VOXELS, Some(volume)) => [volume.grid().counts[1], volume.grid().counts[2]],
            (material, _) if solid.shape == Shape::Slab => {
                masses[material as usize] = f64::INFINITY;
                continue;
            }
            _ => [rays_a_side(model.zones.len().pow(2)); 2],
        };
        for (mass, more) in masses.iter_mut().zip(weigh(model, solid, rays, Some(zone))) {
            *mass += more;
        }
    }
    let rays = [rays_a_side(model.zones.len() * model.regions.len()); 2];
    masses.extend(model.scene.regions.iter().map(|region| match region.solid.shape {
        Shape::Slab => f64::INFINITY,
        _ => weigh(model, &region.solid, rays, None).iter().sum(),
    }));
    masses
}

/// The grams of each organ of `volume`.
pub fn of_organs(volume: &Volume, organs: &Organs) -> Vec<f64> {
    let (mut masses, size) = (vec![0.0; 1 + organs.names.len()], volume.grid().voxel_volume());
    for (voxel, &organ) in organs.labels.iter().enumerate() {
        let (material, density) = volume.voxels().content(voxel);
        masses[usize::from(organ)] +=
            volume.palette()[material].density * f64::from(density) * size;
    }
    masses.split_off(1)
}

/// The grams of each voxel.
pub fn of_voxels(volume: &Volume) -> Vec<f32> {
    let size = volume.grid().voxel_volume();
    let masses = (0..volume.grid().voxel_count()).into_par_iter().map(|voxel| {
        let (material, density) = volume.voxels().content(voxel);
        (volume.palette()[material].density * size) as f32 * density
    });
    masses.collect()
}

/// Enough to weigh an ellipsoid to 0.01%, and to 0.2% in the most crowded scene.
fn rays_a_side(pairs_of_solids: usize) -> usize {
    (4096 / pairs_of_solids.max(1).isqrt()).clamp(32, 256)
}

/// The grams of each material within `solid`, by exact paths along its own x on a grid of rays.
fn weigh(model: &Model, solid: &Solid, rays: [usize; 2], only: Option<usize>) -> Vec<f64> {
    let (bounds, axes) = (Zone::new(solid, 0), solid.placement.matrix3);
    let area = 4.0 * axes.determinant().abs() / axes.x_axis.length() / (rays[0] * rays[1]) as f64;
    let middle = |index: usize, count: usize| (2 * index + 1) as f64 / count as f64 - 1.0;
    let rows = (0..rays[1]).into_par_iter().map(|row| {
        let mut lengths = vec![0.0; model.materials.len()];
        let (mut spans, mut paths) = (Vec::new(), vec![0.0; lengths.len()]);
        for column in 0..rays[0] {
            let centre = dvec3(0.0, middle(column, rays[0]), middle(row, rays[1]));
            let ray = Ray {
                origin: solid.placement.transform_point3(centre).as_vec3(),
                direction: (axes * DVec3::X).normalize().as_vec3(),
            };
            let span = ray.span(&bounds);
            paths.fill(0.0);
            common::vectorised(
                #[inline(always)]
                || measure_paths(model, &ray, span.enter..span.leave, only, &mut spans, &mut paths),
            );
            lengths.iter_mut().zip(&paths).for_each(|(sum, &path)| *sum += f64::from(path));
        }
        lengths
    });
    // Summed in order, so that every shard of a run finds the same mass.
    let rows: Vec<_> = rows.collect();
    let materials = model.materials.iter().enumerate();
    materials
        .map(|(index, material)| {
            material.density * area * rows.iter().map(|lengths| lengths[index]).sum::<f64>()
        })
        .collect()
}
