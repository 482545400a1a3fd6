//! Images to look at.

use common::{Result, invalid};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

/// The share of the pixels at either end that may be clipped.
const CLIPPED: f64 = 0.001;

/// The values that are shown as black and as white.
#[derive(Clone, Copy, Debug)]
pub struct Window(pub f32, pub f32);

impl Window {
    /// Covers all but the few most extreme of the finite `values`.
    pub fn around(values: &[f32]) -> Self {
        let mut finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let Some(last) = finite.len().checked_sub(1) else { return Self(0.0, 1.0) };
        let clipped = (CLIPPED * last as f64) as usize;
        let mut ranked = |rank: usize| *finite.select_nth_unstable_by(rank, f32::total_cmp).1;
        match (ranked(clipped), ranked(last - clipped)) {
            (low, high) if low < high => Self(low, high),
            _ => Self(ranked(0).min(0.0), ranked(last)),
        }
    }
}

/// A grey PNG of an image whose first row is the lowest. `gamma` above 1 gives more of the greys to
/// the high values.
pub fn png(
    values: &[f32],
    [columns, rows]: [usize; 2],
    window: Window,
    gamma: i32,
) -> Result<Vec<u8>> {
    let Window(black, white) = window;
    let grey = |value: &f32| {
        (255.0 * ((value - black) / (white - black)).clamp(0.0, 1.0).powi(gamma)).round() as u8
    };
    let greys: Vec<_> = values.chunks(columns).rev().flatten().map(grey).collect();
    let mut file = Vec::new();
    PngEncoder::new(&mut file)
        .write_image(&greys, columns as u32, rows as u32, ExtendedColorType::L8)
        .map_err(|error| invalid!("cannot make a PNG: {error}"))?;
    Ok(file)
}

/// A picture of -ln(I / I0) as on film: bone is bright, and the greys go to the thick parts.
pub fn radiograph(attenuation: &[f32], pixels: [usize; 2]) -> Result<Vec<u8>> {
    let Window(low, high) = Window::around(attenuation);
    // Room at the top lets a splinter stand out that is too small to move the window.
    png(attenuation, pixels, Window(low, high + 0.1 * (high - low)), 2)
}
