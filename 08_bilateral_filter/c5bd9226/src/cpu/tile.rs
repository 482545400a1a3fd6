//! A rectangle of an image with its surroundings, as one plane of floats per colour.

use std::cell::RefCell;

use crate::{Border, Depth, View};

/// The rows that one task takes.
pub const ROWS: usize = 16;
/// The columns that it takes at a time, few enough to stay in cache.
pub const COLS: usize = 256;

/// ROWS x COLS pixels and a margin around them.
pub struct Tile<'a> {
    values: &'a [f32],
    pitch: usize,
    plane_len: usize,
    margin: usize,
}

impl Tile<'_> {
    /// Lends `work` the tile whose first pixel is at `[left, top]`. Its memory is the thread's own,
    /// so that video frames need no allocation.
    pub fn with<R>(
        image: View,
        border: Border,
        [left, top]: [usize; 2],
        margin: usize,
        work: impl FnOnce(&Tile) -> R,
    ) -> R {
        thread_local!(static VALUES: RefCell<Vec<f32>> = RefCell::default());
        let layout = image.layout();
        let (pitch, rows) = (COLS + 2 * margin, ROWS.min(layout.height() - top) + 2 * margin);
        VALUES.with_borrow_mut(|values| {
            values.resize(layout.colours() * rows * pitch, 0.0);
            for (index, line) in values.chunks_mut(pitch).enumerate() {
                let y = (top + index % rows) as isize - margin as isize;
                let y = border.index(y, layout.height());
                match y {
                    Some(y) => fill_line(
                        line,
                        image,
                        border,
                        left as isize - margin as isize,
                        y,
                        index / rows,
                    ),
                    None => line.fill(0.0),
                }
            }
            work(&Tile { values, pitch, plane_len: rows * pitch, margin })
        })
    }

    /// `LEN` values of one colour from column `x` of row `y` on. Both may lie in the margin.
    #[inline(always)]
    pub fn run<const LEN: usize>(&self, colour: usize, x: isize, y: isize) -> &[f32; LEN] {
        let (x, y) = (self.margin.wrapping_add_signed(x), self.margin.wrapping_add_signed(y));
        let rest = &self.values[colour * self.plane_len + y * self.pitch + x..];
        rest.first_chunk().expect("the run lies within the margin")
    }
}

/// Fills `line` with one colour of row `y` from column `first` on.
fn fill_line(line: &mut [f32], image: View, border: Border, first: isize, y: usize, colour: usize) {
    let layout = image.layout();
    let (start, end) = (first.max(0) as usize, (first + line.len() as isize) as usize);
    let inside =
        (start as isize - first) as usize..(end.min(layout.width()) as isize - first) as usize;
    for i in (0..inside.start).chain(inside.end..line.len()) {
        let x = border.index(first + i as isize, layout.width());
        line[i] = x.map_or(0.0, |x| image.sample(x, y, colour).into());
    }
    let bytes = &image.bytes()[(y * layout.width() + start) * layout.pixel_bytes()..];
    let pairs = line[inside].iter_mut().zip(bytes.chunks_exact(layout.pixel_bytes()));
    match layout.depth() {
        Depth::Eight => pairs.for_each(|(value, pixel)| *value = pixel[colour].into()),
        Depth::Sixteen => pairs.for_each(|(value, pixel)| {
            *value = u16::from_le_bytes([pixel[2 * colour], pixel[2 * colour + 1]]).into();
        }),
    }
}
