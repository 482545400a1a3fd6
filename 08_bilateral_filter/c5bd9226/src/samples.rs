//! Seeded test images of any size, made from a built-in photograph.

use common::float::f16;
use common::{Result, random};
use rayon::prelude::*;

use crate::files::picture;
use crate::{Border, Image, Layout};

/// Eileen Collins, by NASA; in the public domain.
const PHOTOGRAPH: &[u8] = include_bytes!("../samples/astronaut_clean.png");

/// The photograph as it is.
pub fn photograph() -> Result<Image> {
    Ok(picture::decode(PHOTOGRAPH)?.image)
}

/// The photograph mirrored to fill `layout`, with Gaussian noise of sigma `noise` on the 0-255 scale.
/// Alpha, if there is any, is opaque.
pub fn noisy(layout: Layout, noise: f64, seed: u64) -> Result<Image> {
    let (photograph, mut image) = (photograph()?, Image::black(layout)?);
    let source = photograph.layout();
    let errors = random::normal::<f16>(layout.pixels() * layout.channels(), seed)?;
    let samples = image.bytes_mut().par_chunks_mut(layout.sample_bytes());
    samples.zip(errors).enumerate().for_each(|(index, (sample, error))| {
        let (pixel, channel) = (index / layout.channels(), index % layout.channels());
        let mirror = |at: usize, size| Border::Reflect.index(at as isize, size).unwrap_or(0);
        let x = mirror(pixel % layout.width(), source.width());
        let y = mirror(pixel / layout.width(), source.height());
        let value = if channel < layout.colours() {
            // Grey takes the green channel.
            let clean = photograph.view().sample(x, y, channel + (3 - layout.colours()) / 2);
            (f64::from(clean) + noise * error.to_f64()).clamp(0.0, 255.0)
        } else {
            255.0
        };
        layout.encode(
            if layout.is_float() { value } else { (value * layout.scale()).round() },
            sample,
        );
    });
    Ok(image)
}
