//! The filter as OpenCV defines it, in f64 and with no regard for speed. All else is checked against
//! it.

use rayon::prelude::*;

use crate::{Image, Recipe, Settings, View};

/// Filters `image`, each pixel with its entry of `radii` if there are any.
pub fn filter(image: &Image, settings: &Settings, radii: Option<&[u8]>) -> Image {
    one_pass(&Recipe::new(image.layout(), settings), image, None, radii)
}

/// One pass of `recipe`, on the first colours of `image`.
pub fn one_pass(
    recipe: &Recipe,
    image: &Image,
    guide: Option<View>,
    radii: Option<&[u8]>,
) -> Image {
    let layout = image.layout();
    let mut out = image.clone();
    out.bytes_mut().par_chunks_mut(layout.pixel_bytes()).enumerate().for_each(|(index, pixel)| {
        if recipe.is_gap(image.view(), guide, Some(index)) {
            return;
        }
        let radius = radii.map_or(recipe.settings.radius.get(), |radii| radii[index].into());
        let means = mean_at(recipe, image.view(), guide, index, radius as isize);
        for (sample, &mean) in
            pixel.chunks_mut(layout.sample_bytes()).zip(&means[..layout.colours()])
        {
            layout.encode(mean, sample);
        }
    });
    out
}

/// The colours of a pixel, or of a black one.
fn colours(image: View, pixel: Option<usize>) -> [f64; 3] {
    let layout = image.layout();
    std::array::from_fn(|c| {
        pixel
            .filter(|_| c < layout.colours())
            .map_or(0.0, |pixel| image.level(pixel * layout.channels() + c).into())
    })
}

fn mean_at(
    recipe: &Recipe,
    image: View,
    guide: Option<View>,
    index: usize,
    radius: isize,
) -> [f64; 3] {
    let (layout, settings, keys) = (image.layout(), recipe.settings, guide.unwrap_or(image));
    let centre = colours(keys, Some(index));
    let (mut total, mut sums) = (0.0, [0.0; 3]);
    let square = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
    for (dx, dy) in square.filter(|(dx, dy)| dx * dx + dy * dy <= radius * radius) {
        let x = settings.border.index((index % layout.width()) as isize + dx, layout.width());
        let y = settings.border.index((index / layout.width()) as isize + dy, layout.height());
        let pixel = x.zip(y).map(|(x, y)| y * layout.width() + x);
        if recipe.has_gaps() && recipe.is_gap(image, guide, pixel) {
            continue;
        }
        let difference: f64 =
            colours(keys, pixel).iter().zip(centre).map(|(a, b)| (a - b).abs()).sum();
        let weight = gaussian(((dx * dx + dy * dy) as f64).sqrt(), settings.sigma_spatial.get())
            * gaussian(difference / keys.layout().scale(), settings.sigma_color.get());
        let neighbour = colours(image, pixel);
        total += weight;
        sums = std::array::from_fn(|c| sums[c] + weight * neighbour[c]);
    }
    sums.map(|sum| sum / total)
}

fn gaussian(distance: f64, sigma: f64) -> f64 {
    if distance == 0.0 { 1.0 } else { (-0.5 * (distance / sigma).powi(2)).exp() }
}
