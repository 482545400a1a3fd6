//! The [adaptive](crate::adaptive) rule on the CPU.

use std::array::from_fn;

use common::Result;
use rayon::prelude::*;

use super::tile::{COLS, ROWS, Tile};
use crate::adaptive::Rule;
use crate::{Border, Settings, View};

/// Fills `radii` with the radius of each pixel of `image`.
pub fn choose_radii(image: View, settings: &Settings, radii: &mut [u8]) -> Result<()> {
    let layout = image.layout();
    layout.map().check_len("the radius map", radii.len())?;
    let (width, rule) = (layout.width(), Rule::new(settings, layout.depth()));
    let tops = (0..layout.height()).into_par_iter().step_by(ROWS);
    let responses = tops.map(|top| -> u64 {
        (0..width).step_by(COLS).map(|left| mask_responses(image, left, top)).sum()
    });
    let noise = Rule::noise(responses.sum(), layout.pixels());

    radii.par_chunks_mut(ROWS * width).enumerate().for_each(|(band, radii)| {
        for left in (0..width).step_by(COLS) {
            let sums = box_sums(image, left, band * ROWS);
            for (y, row) in radii.chunks_mut(width).enumerate() {
                let mut details = [0; COLS];
                for i in 0..9 {
                    let pairs = sums[y + i / 3 * 2][i % 3 * 2..].iter().zip(&sums[y + 2][2..]);
                    details.iter_mut().zip(pairs).for_each(|(sum, (a, b))| *sum += a.abs_diff(*b));
                }
                for (radius, detail) in row[left..].iter_mut().zip(details) {
                    *radius = rule.radius_for(noise, detail);
                }
            }
        }
    });
    Ok(())
}

/// The sum of the noise mask's absolute responses over one tile.
fn mask_responses(image: View, left: usize, top: usize) -> u64 {
    let layout = image.layout();
    let (cols, rows) = (COLS.min(layout.width() - left), ROWS.min(layout.height() - top));
    let bend = |a: f32, b: f32, c: f32| a - 2.0 * b + c;
    Tile::with(image, Border::default(), [left, top], 1, |tile| {
        let of_row = |colour, y: isize| -> u64 {
            let lines: [_; 3] =
                from_fn(|dy| tile.run::<{ COLS + 2 }>(colour, -1, y + dy as isize - 1));
            let columns: [f32; COLS + 2] = from_fn(|x| bend(lines[0][x], lines[1][x], lines[2][x]));
            let responses = columns.windows(3).take(cols).map(|c| bend(c[0], c[1], c[2]).abs());
            responses.map(|response| response as u32).sum::<u32>().into()
        };
        (0..layout.colours() * rows).map(|i| of_row(i / rows, (i % rows) as isize)).sum()
    })
}

/// The 3x3 sums of brightness for one tile and two pixels around it.
fn box_sums(image: View, left: usize, top: usize) -> [[u32; COLS + 4]; ROWS + 4] {
    let layout = image.layout();
    let mut sums = [[0; COLS + 4]; ROWS + 4];
    Tile::with(image, Border::default(), [left, top], 3, |tile| {
        for (y, sums) in (-2..).zip(&mut sums[..ROWS.min(layout.height() - top) + 4]) {
            let mut columns = [0.0; COLS + 6];
            for i in 0..3 * layout.colours() {
                let line = tile.run::<{ COLS + 6 }>(i / 3, -3, y + i as isize % 3 - 1);
                columns.iter_mut().zip(line).for_each(|(column, value)| *column += value);
            }
            *sums = from_fn(|x| (columns[x] + columns[x + 1] + columns[x + 2]) as u32);
        }
    });
    sums
}
