//! The filter: bands of rows on all threads, a tile at a time.

use common::{Result, zeroed_vec};
use rayon::prelude::*;

use super::sums::Discs;
use super::tile::{COLS, GAP, ROWS, Source, Tile};
use super::{choose_radii, samples};
use crate::{Recipe, Settings, View};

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
    one_step(
        Source { recipe: &Recipe::new(layout, settings), image, guide: None, first_colour: 0 },
        radii,
        out,
    );
    Ok(())
}

/// Follows `recipe` from `image` to `out`. `guide` is empty if it has none. If it is adaptive, the
/// radii of its last pass are left in `radii`, which is otherwise not used.
pub fn follow(
    recipe: &Recipe,
    image: &[u8],
    guide: &[u8],
    radii: &mut [u8],
    out: &mut [u8],
) -> Result<()> {
    recipe.check()?;
    recipe.check_lens(1, image.len(), guide.len())?;
    recipe.layout.check_len("the output", out.len())?;
    let guide = recipe.guide.map(|layout| View::new(layout, guide)).transpose()?;
    let (steps, adaptive) = (recipe.steps().len(), recipe.settings.adaptive);
    let mut spare = zeroed_vec(if steps > 1 { image.len() } else { 0 })?;
    // They take turns, so that the last step writes `out`.
    let (mut from, mut to) =
        if steps % 2 == 1 { (&mut spare[..], out) } else { (out, &mut spare[..]) };
    for (step, first_colour) in recipe.steps().enumerate() {
        let image = View::new(recipe.layout, if step == 0 { image } else { from })?;
        if adaptive {
            choose_radii(image, &recipe.settings, radii)?;
        }
        one_step(Source { recipe, image, guide, first_colour }, adaptive.then_some(radii), to);
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}

fn one_step(source: Source, radii: Option<&[u8]>, out: &mut [u8]) {
    let (recipe, layout) = (source.recipe, source.recipe.layout);
    let filter_tile =
        match (layout.colours(), recipe.guide.map(|guide| guide.colours()), recipe.has_gaps()) {
            (1, None, false) => filter_tile::<1, 1, false>,
            (_, None, false) => filter_tile::<3, 3, false>,
            (1, None, true) => filter_tile::<1, 1, true>,
            (_, None, true) => filter_tile::<3, 3, true>,
            (1, Some(1), _) => filter_tile::<1, 2, true>,
            (1, Some(_), _) => filter_tile::<1, 4, true>,
            (_, Some(1), _) => filter_tile::<3, 4, true>,
            (_, Some(_), _) => filter_tile::<3, 6, true>,
        };
    let band_bytes = ROWS * layout.width() * layout.pixel_bytes();
    let bands = out.par_chunks_mut(band_bytes).zip(source.image.bytes().par_chunks(band_bytes));
    bands.enumerate().for_each(|(band, (out, original))| {
        if layout.channels() > layout.colours() {
            out.copy_from_slice(original);
        }
        let radii = radii.map(|radii| &radii[band * ROWS * layout.width()..]);
        for left in (0..layout.width()).step_by(COLS) {
            Tile::cut(source, [left, band * ROWS], recipe.settings.radius.get(), |tile| {
                filter_tile(tile, source, left, radii, original, out);
            });
        }
    });
}

/// Filters the columns from `left` on of the band `out`, whose rows `radii` and `original` start with.
fn filter_tile<const COLOURS: usize, const PLANES: usize, const GAPS: bool>(
    tile: &Tile,
    Source { recipe, first_colour, .. }: Source,
    left: usize,
    radii: Option<&[u8]>,
    original: &[u8],
    out: &mut [u8],
) {
    let (width, pixel_bytes) = (recipe.layout.width(), recipe.layout.pixel_bytes());
    let (radius, falloff) = (recipe.settings.radius, recipe.falloff());
    let (cols, mut limits) = (COLS.min(width - left), [f32::MAX; COLS]);
    for y in 0..out.len() / (width * pixel_bytes) {
        let own_radii = radii.map_or(&[][..], |radii| &radii[y * width + left..][..cols]);
        for (limit, &radius) in limits.iter_mut().zip(own_radii) {
            *limit = f32::from(radius).powi(2);
        }
        let discs = Discs::<COLOURS, PLANES, GAPS> {
            tile,
            y: y as isize,
            cols,
            radius,
            limits: &limits,
            falloff,
        };
        let centres = std::array::from_fn(|colour| tile.run::<COLS>(colour, 0, y as isize));
        let span = (y * width + left) * pixel_bytes..(y * width + left + cols) * pixel_bytes;
        let (pixels, original) = (&mut out[span.clone()], &original[span]);
        samples::store(recipe.layout, pixels, first_colour, centres, &discs.mean_shifts().shifts);
        if GAPS {
            let keys = tile.run::<COLS>(COLOURS % PLANES, 0, y as isize);
            let pairs = pixels.chunks_mut(pixel_bytes).zip(original.chunks(pixel_bytes)).zip(keys);
            pairs
                .filter(|&(_, &key)| key == GAP)
                .for_each(|((pixel, original), _)| pixel.copy_from_slice(original));
        }
    }
}
