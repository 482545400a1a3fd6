//! The filter, a few taps at a time along a row of a tile: plain loops that the compiler vectorises.

use std::array::from_fn;

use common::Result;
use multiversion::multiversion;
use rayon::prelude::*;

use super::tile::{COLS, ROWS, Tile};
use crate::{Depth, Falloff, Layout, Radius, Settings, View};

/// The passes of four taps that are summed apart from the rest.
const PART_PASSES: usize = 64;
/// The exponent of a weight that changes nothing. Smaller weights would be subnormal, and slow.
const NEGLIGIBLE: f32 = 100.0;

type Row = [f32; COLS];

/// Filters `image` into `out`. With `radii`, each pixel has its own, up to that of `settings`.
pub fn filter(
    image: View,
    settings: &Settings,
    radii: Option<&[u8]>,
    out: &mut [u8],
) -> Result<()> {
    let layout = image.layout();
    layout.check_len("the output", out.len())?;
    radii.map_or(Ok(()), |radii| layout.map().check_len("the radius map", radii.len()))?;
    let band_bytes = ROWS * layout.width() * layout.pixel_bytes();
    let bands = out.par_chunks_mut(band_bytes).zip(image.bytes().par_chunks(band_bytes));
    bands.enumerate().for_each(|(band, (out, original))| {
        // The filter then moves each colour, and leaves alpha.
        out.copy_from_slice(original);
        let radii = radii.map(|radii| &radii[band * ROWS * layout.width()..]);
        let filter_tile = if layout.colours() == 1 { filter_tile::<1> } else { filter_tile::<3> };
        for left in (0..layout.width()).step_by(COLS) {
            Tile::with(
                image,
                settings.border,
                [left, band * ROWS],
                settings.radius.get(),
                |tile| {
                    filter_tile(tile, layout, settings, left, radii, out);
                },
            );
        }
    });
    Ok(())
}

/// Filters the columns from `left` on of the band `out`, whose rows `radii` starts with.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn filter_tile<const COLOURS: usize>(
    tile: &Tile<'_>,
    layout: Layout,
    settings: &Settings,
    left: usize,
    radii: Option<&[u8]>,
    out: &mut [u8],
) {
    let (width, pixel_bytes) = (layout.width(), layout.pixel_bytes());
    let (radius, falloff) = (settings.radius, settings.falloff(layout.depth()));
    let cols = COLS.min(width - left);
    for (y, row) in out.chunks_mut(width * pixel_bytes).enumerate() {
        let mut limits = [f32::MAX; COLS];
        let own_radii = radii.map_or(&[][..], |radii| &radii[y * width + left..][..cols]);
        for (limit, &radius) in limits.iter_mut().zip(own_radii) {
            *limit = f32::from(radius).powi(2);
        }
        let sums = sum_disc::<COLOURS>(tile, y as isize, radius, falloff, &limits[..cols]);

        for (colour, shifts) in sums.shifts.iter().enumerate() {
            let (centres, mut means) = (tile.run::<COLS>(colour, 0, y as isize), [0; COLS]);
            for x in 0..COLS {
                means[x] = (centres[x] + ROUNDER + shifts[x] / sums.total[x]).to_bits() as u16;
            }
            let pixels = row[left * pixel_bytes..].chunks_exact_mut(pixel_bytes).zip(&means);
            match layout.depth() {
                Depth::Eight => pixels.for_each(|(pixel, &mean)| pixel[colour] = mean as u8),
                Depth::Sixteen => pixels.for_each(|(pixel, mean)| {
                    pixel[2 * colour..][..2].copy_from_slice(&mean.to_le_bytes());
                }),
            }
        }
    }
}

/// The weighted sums of a row. Summing differences from the centre, and a large disc in parts, keeps
/// f32 exact enough for 16-bit samples.
#[repr(align(64))]
struct Sums<const COLOURS: usize> {
    total: Row,
    shifts: [Row; COLOURS],
}

impl<const COLOURS: usize> Sums<COLOURS> {
    const ZERO: Self = Self { total: [0.0; COLS], shifts: [[0.0; COLS]; COLOURS] };

    /// Adds these sums to `other`, and starts again from zero.
    #[inline(always)]
    fn move_into(&mut self, other: &mut Self) {
        let add = |from: &[f32], to: &mut [f32]| to.iter_mut().zip(from).for_each(|(a, b)| *a += b);
        add(&self.total, &mut other.total);
        add(self.shifts.as_flattened(), other.shifts.as_flattened_mut());
        *self = Self::ZERO;
    }
}

/// The sums of row `y`, for as many pixels as there are `limits` on the squared radius.
#[inline(always)]
fn sum_disc<const COLOURS: usize>(
    tile: &Tile,
    y: isize,
    radius: Radius,
    falloff: Falloff,
    limits: &[f32],
) -> Sums<COLOURS> {
    let row_at = |dx, dy| -> [&Row; COLOURS] { from_fn(|colour| tile.run(colour, dx, y + dy)) };
    let centres = row_at(0, 0);
    let (mut sums, mut part, mut passes) = (Sums::ZERO, Sums::<COLOURS>::ZERO, 0);
    sums.total.fill(1.0);
    // The disc is its centre and four turns of one quadrant. A pass takes the four turns of one
    // offset, which share their distance and one trip of the sums through memory.
    for dy in 0..radius.get() as isize {
        for dx in 1..=radius.reach(dy) as isize {
            let turns = [row_at(dx, dy), row_at(-dy, dx), row_at(-dx, -dy), row_at(dy, -dx)];
            let distance2 = (dx * dx + dy * dy) as f32;
            for x in 0..limits.len().min(COLS) {
                let spatial =
                    if distance2 <= limits[x] { falloff.spatial * distance2 } else { NEGLIGIBLE };
                for neighbours in &turns {
                    let mut differences = [0.0; COLOURS];
                    for colour in 0..COLOURS {
                        differences[colour] = neighbours[colour][x] - centres[colour][x];
                    }
                    let scaled = differences.iter().map(|d| d.abs()).sum::<f32>() * falloff.colour;
                    let weight = half_to_the(scaled.mul_add(scaled, spatial));
                    part.total[x] += weight;
                    for (shifts, difference) in part.shifts.iter_mut().zip(differences) {
                        shifts[x] = weight.mul_add(difference, shifts[x]);
                    }
                }
            }
            passes += 1;
            if passes % PART_PASSES == 0 {
                part.move_into(&mut sums);
            }
        }
    }
    part.move_into(&mut sums);
    sums
}

/// Adding this rounds a small float to an integer, which is then the low bits of the sum.
const ROUNDER: f32 = (3 << 22) as f32;

/// 2^-x for x >= 0, within 2e-7, until x is [`NEGLIGIBLE`].
#[inline(always)]
fn half_to_the(x: f32) -> f32 {
    /// The minimax polynomial for 2^f on [-1/2, 1/2], highest power first.
    #[allow(clippy::approx_constant, reason = "the fit is better than with ln 2 itself")]
    const POLYNOMIAL: [f32; 6] =
        [1.3264727e-3, 9.671513e-3, 5.5507336e-2, 0.24022242, 0.693147, 1.0];
    let x = if x < NEGLIGIBLE { x } else { NEGLIGIBLE };
    let rounded = ROUNDER - x;
    let fraction = (ROUNDER - rounded) - x;
    let power = POLYNOMIAL[1..].iter().fold(POLYNOMIAL[0], |sum, &c| sum.mul_add(fraction, c));
    f32::from_bits(power.to_bits().wrapping_add(rounded.to_bits() << 23))
}
