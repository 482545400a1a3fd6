//! The filter as OpenCV defines it, in f64 and with no regard for speed. All else is checked against
//! it.

use rayon::prelude::*;

use crate::{Image, Settings, View};

/// Filters `image`, each pixel with its entry of `radii` if there are any.
pub fn filter(image: &Image, settings: &Settings, radii: Option<&[u8]>) -> Image {
    let layout = image.layout();
    let mut out = image.clone();
    out.bytes_mut().par_chunks_mut(layout.pixel_bytes()).enumerate().for_each(|(index, pixel)| {
        let radius = radii.map_or(settings.radius.get(), |radii| radii[index].into());
        let (x, y) = (index % layout.width(), index / layout.width());
        let means = mean_at(image.view(), settings, x, y, radius as isize);
        let samples = pixel.chunks_mut(layout.depth().bytes());
        for (sample, mean) in samples.zip(&means[..layout.colours()]) {
            let bytes = (mean.round_ties_even() as u16).to_le_bytes();
            sample.copy_from_slice(&bytes[..sample.len()]);
        }
    });
    out
}

fn mean_at(image: View, settings: &Settings, x: usize, y: usize, radius: isize) -> [f64; 3] {
    let layout = image.layout();
    let colour_at = |dx: isize, dy: isize| -> [f64; 3] {
        let x = settings.border.index(x as isize + dx, layout.width());
        let y = settings.border.index(y as isize + dy, layout.height());
        std::array::from_fn(|c| {
            let place = x.zip(y).filter(|_| c < layout.colours());
            place.map_or(0.0, |(x, y)| image.sample(x, y, c).into())
        })
    };
    let centre = colour_at(0, 0);
    let (mut total, mut sums) = (0.0, [0.0; 3]);
    let square = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
    for (dx, dy) in square.filter(|(dx, dy)| dx * dx + dy * dy <= radius * radius) {
        let neighbour = colour_at(dx, dy);
        let difference: f64 = neighbour.iter().zip(centre).map(|(a, b)| (a - b).abs()).sum();
        let weight = gaussian(((dx * dx + dy * dy) as f64).sqrt(), settings.sigma_spatial.get())
            * gaussian(difference / layout.depth().scale(), settings.sigma_color.get());
        total += weight;
        sums = std::array::from_fn(|c| sums[c] + weight * neighbour[c]);
    }
    sums.map(|sum| sum / total)
}

fn gaussian(distance: f64, sigma: f64) -> f64 {
    if distance == 0.0 { 1.0 } else { (-0.5 * (distance / sigma).powi(2)).exp() }
}
