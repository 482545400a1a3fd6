//! Checking a traced image against Beer-Lambert's law, in f64 and by another way through the scene:
//! each ray is cut at every surface, and the middle of each piece says what it lies in.

use common::baseline::count_compared;
use common::{Error, Result};
use glam::{DAffine3, DVec3, Vec2, vec2};
use rayon::prelude::*;

use super::geometry::{Ray, flatten, reciprocal};
use crate::model::{Model, Screen, Zone};
use crate::scene::Signal;

/// About so many pixels of an image are checked.
const PIXELS: usize = 4096;
/// How far a pixel may be from its value, relative to that, besides what [`ROUNDING`] explains.
const TOLERANCE: f64 = 1e-3;
/// How far from its place f32 may put a surface, relative to the ray's distance from the origin.
const ROUNDING: f64 = 16.0 * f32::EPSILON as f64;
/// A signal that may be given as 0.
const DARK: f64 = 1e-18;

/// Fails unless evenly spread pixels of `image` are what `samples` rays a side should give.
pub fn check_trace(model: &Model, samples: u32, image: &[f32]) -> Result<()> {
    let columns = model.screen.columns as usize;
    // An odd stride reaches all columns of the usual detectors. A pencil beam lights one pixel.
    let brightest = (0..image.len()).max_by(|&a, &b| image[a].total_cmp(&image[b]));
    let mut pixels: Vec<_> =
        (0..image.len()).step_by((image.len() / PIXELS) | 1).chain(brightest).collect();
    pixels.sort_unstable();
    pixels.dedup();
    count_compared(pixels.len());
    pixels.into_par_iter().try_for_each(|pixel| {
        let (corner, actual) =
            (vec2((pixel % columns) as f32, (pixel / columns) as f32), f64::from(image[pixel]));
        let holds = |[least, most]: [f64; 2]| {
            (least * (1.0 - TOLERANCE) - DARK..=most * (1.0 + TOLERANCE) + DARK).contains(&actual)
        };
        // A ray along a face may count as on either side of it.
        let sides = (0..8).map(|bits| {
            DVec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }))
        });
        let expected = bounds(model, corner, samples, &[DVec3::ZERO]);
        if holds(expected) || holds(bounds(model, corner, samples, &Vec::from_iter(sides))) {
            return Ok(());
        }
        Err(Error::Mismatch(format!(
            "pixel {pixel} is {actual:e}, expected {:e} to {:e}",
            expected[0], expected[1]
        )))
    })
}

/// The least and the most that a pixel may be, with each ray moved a little to any of `sides`.
fn bounds(model: &Model, corner: Vec2, samples: u32, sides: &[DVec3]) -> [f64; 2] {
    let beam = &model.beam;
    let in_field = |place: Vec2| {
        ((place - beam.first_pixel) * beam.pixel_span.map(reciprocal)).clamp(Vec2::ZERO, Vec2::ONE)
    };
    let (low, size) = (in_field(corner), in_field(corner + 1.0) - in_field(corner));
    let share = f64::from(size.element_product())
        / f64::from(beam.acceptance)
        / f64::from(samples * samples);
    let mut sums = [0.0; 2];
    for sample in (0..samples * samples).filter(|_| share != 0.0) {
        let within =
            (vec2((sample % samples) as f32, (sample / samples) as f32) + 0.5) / samples as f32;
        let place = within.mul_add(size, low);
        let (ray, chance) = Ray::of_beam(beam, place);
        let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
        let end = ray.landing(&model.screen).map_or(0.0, |(distance, _)| distance.into());
        let cosine = model.screen.to_pixels.rows[2].as_dvec3().dot(direction);
        let blur = ROUNDING * (origin.length() + end);
        let (mut least, mut most) = (f64::INFINITY, 0f64);
        for side in sides {
            let mut paths = paths(model, origin + *side * blur, direction, end, blur);
            if !model.fittings.bowtie.is_empty() {
                paths.push((model.fittings.bowtie_path(place.x).into(), 0.0));
            }
            least =
                least.min(signal(model, paths.iter().map(|(path, doubt)| path + doubt), cosine));
            most = most.max(signal(
                model,
                paths.iter().map(|(path, doubt)| (path - doubt).max(0.0)),
                cosine,
            ));
        }
        sums = [sums[0] + f64::from(chance) * least, sums[1] + f64::from(chance) * most];
    }
    sums.map(|sum| sum * share)
}

/// For each material, the ray's length in it times its relative density, and by how much that is in
/// doubt if each of its surfaces is by `blur`.
fn paths(model: &Model, origin: DVec3, direction: DVec3, end: f64, blur: f64) -> Vec<(f64, f64)> {
    let to_unit: Vec<DAffine3> =
        model.solids.iter().map(|solid| solid.placement.inverse()).collect();
    let counts = model.phantom.as_ref().map_or([1; 3], |phantom| phantom.lattice.counts);
    let mut cuts = vec![0.0, end];
    for (zone, map) in model.zones.iter().zip(&to_unit) {
        let (start, step) = (map.transform_point3(origin), map.transform_vector3(direction));
        for axis in 0..3 {
            let cells = if zone.fill == Zone::VOXELS { counts[axis] } else { 1 };
            let faces = (0..=cells).map(|face| 2.0 * f64::from(face) / f64::from(cells) - 1.0);
            cuts.extend(faces.map(|face| (face - start[axis]) / step[axis]));
        }
        for (start, step) in [(start, step), (start.with_z(0.0), step.with_z(0.0))] {
            let middle = -start.dot(step) / step.length_squared();
            let half =
                ((1.0 - (start + middle * step).length_squared()) / step.length_squared()).sqrt();
            cuts.extend([middle - half, middle + half]);
        }
    }
    cuts.retain(|cut| (0.0..=end).contains(cut));
    cuts.sort_by(f64::total_cmp);

    let content = |point: DVec3| {
        let places = to_unit.iter().map(|map| map.transform_point3(point)).enumerate();
        let (zone, unit) =
            places.rev().find(|&(zone, unit)| model.solids[zone].holds_unit(unit))?;
        Some(match (model.zones[zone].fill, &model.phantom) {
            (Zone::VOXELS, Some(phantom)) => {
                let index = |axis: usize| {
                    (((unit[axis] + 1.0) / 2.0 * f64::from(counts[axis])) as u32)
                        .min(counts[axis] - 1)
                };
                phantom.volume.voxels().content(flatten([0, 1, 2].map(index), counts))
            }
            (material, _) => (material as usize, 1.0),
        })
    };
    let (mut paths, mut before) = (vec![(0.0, 0.0); model.materials.len()], None);
    for piece in cuts.windows(2) {
        let here = content(origin + direction * (piece[0] + piece[1]) / 2.0);
        if let Some((material, density)) = here {
            paths[material].0 += (piece[1] - piece[0]) * f64::from(density);
            if before != Some(material) {
                paths[material].1 += 2.0 * blur * f64::from(density);
            }
        }
        before = here.map(|(material, _)| material);
    }
    paths
}

/// What the spectrum gives behind `paths`, when it meets the detector at `cosine`.
fn signal(model: &Model, paths: impl Iterator<Item = f64> + Clone, cosine: f64) -> f64 {
    let (tables, count) = (&model.tables, model.tables.band_count as usize);
    // The rows are the signals, the absorber's depths, and each material's attenuations.
    let entry = |row: usize, band: usize| f64::from(tables.bands[row * count + band]);
    let bands = (0..count).map(|band| {
        let depth: f64 = (2..).zip(paths.clone()).map(|(row, path)| entry(row, band) * path).sum();
        let seen =
            if tables.absorber.is_empty() { 1.0 } else { -(-entry(1, band) / cosine).exp_m1() };
        entry(0, band) * (-depth).exp() * seen
    });
    let is_kerma = model.scene.detector.signal == Signal::Kerma;
    bands.sum::<f64>() / if is_kerma { cosine.max(Screen::LEAST_COSINE.into()) } else { 1.0 }
}
