//! A rectangle of an image with its surroundings, as one plane of floats per colour.

use std::cell::RefCell;

use super::samples;
use crate::{Border, Recipe, Settings, View};

/// The rows that one task takes.
pub const ROWS: usize = 16;
/// The columns that it takes at a time, few enough to stay in cache.
pub const COLS: usize = 256;
/// A gap's first key. It is so far from all others that its weight is 0. Its other values are 0.
pub const GAP: f32 = 1e37;

/// What tiles are cut from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub recipe: &'a Recipe,
    pub image: View<'a>,
    pub guide: Option<View<'a>>,
    /// The channel at which the image's colours start.
    pub first_colour: usize,
}

/// ROWS x COLS pixels and a margin around them. The guide's planes follow the image's.
pub struct Tile<'a> {
    values: &'a [f32],
    pitch: usize,
    plane_len: usize,
    margin: usize,
}

impl Tile<'_> {
    /// Lends `work` the tile of a plain image whose first pixel is at `corner`.
    pub fn with<R>(
        image: View,
        border: Border,
        corner: [usize; 2],
        margin: usize,
        work: impl FnOnce(&Tile) -> R,
    ) -> R {
        let recipe = &Recipe::new(image.layout(), &Settings { border, ..Settings::default() });
        Self::cut(Source { recipe, image, guide: None, first_colour: 0 }, corner, margin, work)
    }

    /// The same for any source. Its memory is the thread's own, so that video frames need no allocation.
    pub fn cut<R>(
        source: Source,
        [left, top]: [usize; 2],
        margin: usize,
        work: impl FnOnce(&Tile) -> R,
    ) -> R {
        thread_local!(static VALUES: RefCell<Vec<f32>> = RefCell::default());
        let Source { recipe, image, guide, first_colour } = source;
        let (layout, border) = (image.layout(), recipe.settings.border);
        let (pitch, rows) = (COLS + 2 * margin, ROWS.min(layout.height() - top) + 2 * margin);
        let (first_x, colours) = (left as isize - margin as isize, layout.colours());
        let row_of =
            |line: usize| border.index((top + line) as isize - margin as isize, layout.height());
        VALUES.with_borrow_mut(|values| {
            let planes = colours + guide.map_or(0, |guide| guide.layout().colours());
            values.resize(planes * rows * pitch, 0.0);
            for (index, line) in values.chunks_mut(pitch).enumerate() {
                let (view, channel) = match (index / rows, guide) {
                    (plane, Some(guide)) if plane >= colours => (guide, plane - colours),
                    (plane, _) => (image, first_colour + plane),
                };
                match row_of(index % rows) {
                    Some(y) => fill_line(line, view, border, first_x, y, channel),
                    None => line.fill(0.0),
                }
            }
            if recipe.has_gaps() {
                for line in 0..rows {
                    mark_gaps(
                        source,
                        &mut values[line * pitch..],
                        [pitch, rows * pitch],
                        first_x,
                        row_of(line),
                    );
                }
            }
            work(&Tile { values, pitch, plane_len: rows * pitch, margin })
        })
    }

    /// `LEN` values of one plane from column `x` of row `y` on. Both may lie in the margin.
    #[inline(always)]
    pub fn run<const LEN: usize>(&self, plane: usize, x: isize, y: isize) -> &[f32; LEN] {
        let (x, y) = (self.margin.wrapping_add_signed(x), self.margin.wrapping_add_signed(y));
        let rest = &self.values[plane * self.plane_len + y * self.pitch + x..];
        rest.first_chunk().expect("the run lies within the margin")
    }
}

/// Fills `line` with one channel of row `y` from column `first` on.
fn fill_line(
    line: &mut [f32],
    image: View,
    border: Border,
    first: isize,
    y: usize,
    channel: usize,
) {
    let layout = image.layout();
    let (start, end) = (first.max(0) as usize, (first + line.len() as isize) as usize);
    let inside =
        (start as isize - first) as usize..(end.min(layout.width()) as isize - first) as usize;
    for i in (0..inside.start).chain(inside.end..line.len()) {
        let x = border.index(first + i as isize, layout.width());
        line[i] =
            x.map_or(0.0, |x| image.level((y * layout.width() + x) * layout.channels() + channel));
    }
    let pixels = &image.bytes()[(y * layout.width() + start) * layout.pixel_bytes()..];
    samples::load(layout, pixels, channel, &mut line[inside]);
}

/// Marks the gaps in a line of `len` values, which `planes` starts with and has again after each `plane_len`.
fn mark_gaps(
    source: Source,
    planes: &mut [f32],
    [len, plane_len]: [usize; 2],
    first: isize,
    y: Option<usize>,
) {
    let Source { recipe, image, guide, .. } = source;
    let (width, first_key) = (recipe.layout.width(), guide.map_or(0, |_| recipe.layout.colours()));
    for i in 0..len {
        let x = recipe.settings.border.index(first + i as isize, width);
        if recipe.is_gap(image, guide, x.zip(y).map(|(x, y)| y * width + x)) {
            planes[i..].iter_mut().step_by(plane_len).for_each(|value| *value = 0.0);
            planes[first_key * plane_len + i] = GAP;
        }
    }
}
