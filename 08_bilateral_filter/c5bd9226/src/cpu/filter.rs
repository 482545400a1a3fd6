//! The filter: bands of rows on all threads, a tile at a time.

use common::Result;
use rayon::prelude::*;

use super::sums::{Discs, ROUNDER};
use super::tile::{COLS, ROWS, Tile};
use crate::{Depth, Layout, Settings, View};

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
        // This keeps alpha; the colours are overwritten.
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
fn filter_tile<const COLOURS: usize>(
    tile: &Tile,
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
        let sums =
            Discs::<COLOURS> { tile, y: y as isize, cols, radius, limits: &limits, falloff }.sum();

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
