//! The primary image without noise: Beer-Lambert along rays. `trace.cu` does the same.

use std::ops::Range;

use glam::{Vec2, vec2};
use rayon::prelude::*;

use super::geometry::{FAR, Ray, Span, dot, flatten, locate, reciprocal, voxel_at};
use super::random::polynomial;
use crate::model::{Model, Phantom, Screen, Zone};
use crate::scene::Signal;

/// Nothing passes this optical depth. Stopping here keeps the products clear of subnormals.
const OPAQUE: f32 = 60.0;

/// The expected primary signal of each pixel per source photon, from `samples` rays a side.
pub fn trace(model: &Model, samples: u32) -> Vec<f32> {
    let columns = model.screen.columns as usize;
    let mut image = vec![0.0; model.layout.pixels];
    image.par_chunks_mut(columns).enumerate().for_each(|(row, pixels)| {
        let mut space = Space {
            spans: Vec::new(),
            paths: vec![0.0; model.materials.len() + 1],
            bands: vec![0.0; model.tables.band_count as usize],
        };
        common::vectorised(
            #[inline(always)]
            || {
                for (column, pixel) in pixels.iter_mut().enumerate() {
                    let corner = vec2(column as f32, row as f32);
                    *pixel = trace_pixel(model, corner, samples, &mut space);
                }
            },
        );
    });
    image
}

/// What one thread works in.
struct Space {
    spans: Vec<Span>,
    /// In each material, and in any bowtie.
    paths: Vec<f32>,
    bands: Vec<f32>,
}

#[inline(always)]
fn trace_pixel(model: &Model, corner: Vec2, samples: u32, space: &mut Space) -> f32 {
    let Space { spans, paths, bands } = space;
    let beam = &model.beam;
    // The part of the field that the pixel covers. A pencil beam's falls in one pixel.
    let rate = vec2(reciprocal(beam.pixel_span.x), reciprocal(beam.pixel_span.y));
    let in_field = |place: Vec2| ((place - beam.first_pixel) * rate).clamp(Vec2::ZERO, Vec2::ONE);
    let (low, size) = (in_field(corner), in_field(corner + 1.0) - in_field(corner));
    if size.element_product() == 0.0 {
        return 0.0;
    }
    let mut sum = 0.0;
    for sample in 0..samples * samples {
        let within =
            (vec2((sample % samples) as f32, (sample / samples) as f32) + 0.5) / samples as f32;
        let place = within.mul_add(size, low);
        let (ray, chance) = Ray::of_beam(beam, place);
        let end = ray.landing(&model.screen).map_or(FAR, |(distance, _)| distance);
        paths.fill(0.0);
        if !model.fittings.bowtie.is_empty() {
            paths[model.materials.len()] = model.fittings.bowtie_path(place.x);
        }
        measure_paths(model, &ray, 0.0..end, None, spans, paths);
        sum += chance
            * signal(model, paths, dot(model.screen.to_pixels.rows[2], ray.direction), bands);
    }
    sum * size.element_product() / (beam.acceptance * (samples * samples) as f32)
}

/// What the spectrum gives behind `paths`, when it meets the detector at `cosine`.
#[inline(always)]
fn signal(model: &Model, paths: &[f32], cosine: f32, bands: &mut [f32]) -> f32 {
    let (signals, rest) = model.tables.bands.split_at(bands.len());
    let (absorber, attenuations) = rest.split_at(bands.len());
    bands.fill(0.0);
    for (row, path) in attenuations.chunks(bands.len()).zip(paths) {
        for (depth, mu) in bands.iter_mut().zip(row) {
            *depth = mu.mul_add(*path, *depth);
        }
    }
    for (band, signal) in bands.iter_mut().zip(signals) {
        *band = signal * attenuate(*band).0;
    }
    if !model.tables.absorber.is_empty() {
        for (band, depth) in bands.iter_mut().zip(absorber) {
            *band *= attenuate(depth / cosine).1;
        }
    }
    let sum: f32 = bands.iter().sum();
    match model.scene.detector.signal {
        Signal::Kerma => sum / cosine.max(Screen::LEAST_COSINE),
        _ => sum,
    }
}

/// The shares that pass an optical depth and that do not, in a form that the compiler vectorises.
#[inline(always)]
fn attenuate(depth: f32) -> (f32, f32) {
    /// ln 2 in two parts, of which the first multiplies exactly.
    const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
    /// Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const SERIES: [f32; 6] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0];
    let rounded = depth.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let halvings = rounded - ROUNDER;
    let rest = halvings.mul_add(LN_2[1], halvings.mul_add(LN_2[0], -depth));
    let scale = f32::from_bits(1f32.to_bits().wrapping_sub(rounded.to_bits() << 23));
    let change = scale * rest * polynomial(SERIES, rest);
    if depth < OPAQUE { (scale + change, (1.0 - scale) - change) } else { (0.0, 1.0) }
}

/// Adds to `paths` the length of `ray` in each material, times its relative density, between two
/// distances. `only` limits that to where one zone is uppermost. `spans` is working space.
#[inline(always)]
pub(crate) fn measure_paths(
    model: &Model,
    ray: &Ray,
    distances: Range<f32>,
    only: Option<usize>,
    spans: &mut Vec<Span>,
    paths: &mut [f32],
) {
    spans.clear();
    for zone in &model.zones {
        spans.push(ray.span(zone));
    }
    let mut distance = distances.start;
    while distance < distances.end {
        let (zone, next) = locate(spans, distance);
        let next = next.min(distances.end);
        if let Some(zone) = zone.filter(|&zone| only.is_none_or(|only| only == zone)) {
            match (model.zones[zone].fill, &model.phantom) {
                (Zone::VOXELS, Some(phantom)) => {
                    measure_voxels(phantom, ray, distance..next, paths)
                }
                (material, _) => paths[material as usize] += next - distance,
            }
        }
        distance = next;
    }
}

/// Steps from one voxel's face to the next.
#[inline(always)]
fn measure_voxels(phantom: &Phantom, ray: &Ray, distances: Range<f32>, paths: &mut [f32]) {
    let lattice = &phantom.lattice;
    let ray = ray.mapped(&lattice.to_voxels);
    let mut indices = voxel_at(lattice, ray.at(distances.start));
    let rates = ray.direction.to_array().map(reciprocal);
    let exit = |axis: usize, index: u32| {
        let is_last = index == if rates[axis] > 0.0 { lattice.counts[axis] - 1 } else { 0 };
        let face = (index + u32::from(rates[axis] > 0.0)) as f32;
        if is_last { FAR } else { (face - ray.origin[axis]) * rates[axis] }
    };
    let mut exits = [0, 1, 2].map(|axis| exit(axis, indices[axis]));
    let mut distance = distances.start;
    while distance < distances.end {
        let axis = if exits[0] <= exits[1] { 0 } else { 1 };
        let axis = if exits[axis] <= exits[2] { axis } else { 2 };
        let next = exits[axis].clamp(distance, distances.end);
        let (material, density) = phantom.volume.voxels().content(flatten(indices, lattice.counts));
        paths[material] += (next - distance) * density;
        distance = next;
        if distance < distances.end {
            indices[axis] = if rates[axis] > 0.0 { indices[axis] + 1 } else { indices[axis] - 1 };
            exits[axis] = exit(axis, indices[axis]);
        }
    }
}
