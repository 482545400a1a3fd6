use bilateral_filter::engine::{Backend, Engine, Filtered};
use bilateral_filter::{Border, Depth, Image, Layout, Settings, definition, samples};

use crate::fixtures::*;

fn adaptively(backend: Backend, image: &Image, settings: Settings) -> Filtered {
    Engine::new(backend).unwrap().filter(image, &Settings { adaptive: true, ..settings }).unwrap()
}

/// The rule as the README states it.
fn radii_by_definition(image: &Image, settings: &Settings) -> Vec<u8> {
    let layout = image.layout();
    let at = |x: isize, y: isize, colour| {
        let index = |at, size| Border::Reflect101.index(at, size).unwrap();
        i64::from(image.view().sample(index(x, layout.width()), index(y, layout.height()), colour))
    };
    let square = || (-1..=1isize).flat_map(|dy| (-1..=1isize).map(move |dx| (dx, dy)));
    let places = (0..layout.pixels())
        .map(|i| ((i % layout.width()) as isize, (i / layout.width()) as isize));
    let bend = |offset| if offset == 0 { -2 } else { 1 };
    let response = |x, y, c| {
        square().map(|(dx, dy)| bend(dx) * bend(dy) * at(x + dx, y + dy, c)).sum::<i64>().abs()
    };
    let responses: i64 = places
        .clone()
        .flat_map(|(x, y)| (0..layout.colours()).map(move |c| response(x, y, c)))
        .sum();
    let noise = 17 * responses / (2 * layout.pixels() as i64);

    let brightness = |x, y| (0..layout.colours()).map(|c| at(x, y, c)).sum::<i64>();
    let box_sum = |x, y| square().map(|(dx, dy)| brightness(x + dx, y + dy)).sum::<i64>();
    let cap = (50.0 * settings.sigma_color.get() * layout.depth().scale()) as i64;
    let full = settings.radius.get() as i64;
    let radius = |(x, y)| {
        let detail: i64 =
            square().map(|(dx, dy)| (box_sum(x + 2 * dx, y + 2 * dy) - box_sum(x, y)).abs()).sum();
        (full * noise / detail.min(cap).max(1)).clamp(1, full) as u8
    };
    places.map(radius).collect()
}

fn the_map_follows_the_rule(backend: Backend) {
    let settings = settings(7, 3.0, 90.0);
    for (channels, depth) in [(1, Depth::Eight), (3, Depth::Eight), (4, Depth::Sixteen)] {
        for [width, height] in [[1, 1], [3, 2], [64, 32], [259, 65]] {
            let image = photo(width, height, channels, depth);
            let filtered = adaptively(backend, &image, settings);
            let radii = filtered.radii.unwrap();
            assert!(radii.bytes() == radii_by_definition(&image, &settings), "{}", image.layout());
            let exact = definition::filter(&image, &settings, Some(radii.bytes()));
            assert_close(&filtered.image, &exact, backend.name());
        }
    }
}

fn each_pixel_is_the_exact_filter_at_its_radius(backend: Backend) {
    for (channels, largest) in [(3, 5), (3, 13), (1, 19)] {
        let image = photo(150, 50, channels, Depth::Eight);
        let radii = static_noise(image.layout().map(), 2);
        let radii: Vec<_> = radii.bytes().iter().map(|byte| byte % (largest + 1)).collect();
        let settings = Settings { adaptive: true, ..settings(largest.into(), 8.0, 80.0) };
        let exact = definition::filter(&image, &settings, Some(&radii));
        assert_close(&filter(backend, &image, &settings, Some(&radii)), &exact, backend.name());
    }
}

on_every_backend!(the_map_follows_the_rule, each_pixel_is_the_exact_filter_at_its_radius);

#[test]
fn noise_alone_keeps_the_full_radius() {
    let mut image = static_noise(Layout::new(100, 100, 3, Depth::Eight).unwrap(), 3);
    image.bytes_mut().iter_mut().for_each(|byte| *byte = 100 + *byte % 40);
    let radii = adaptively(Backend::default(), &image, settings(5, 3.0, 90.0)).radii.unwrap();
    assert!(radii.bytes().iter().filter(|&&radius| radius == 5).count() > 9900);
}

#[test]
fn it_saves_detail_from_a_strong_filter_and_leaves_a_mild_ones_psnr() {
    let (noisy, clean) = (read("samples/astronaut.raw"), samples::photograph().unwrap());
    let gain = |sigma_color| {
        let settings = settings(5, 3.0, sigma_color);
        deviation(&adaptively(Backend::default(), &noisy, settings).image, &clean).psnr()
            - deviation(&filter(Backend::default(), &noisy, &settings, None), &clean).psnr()
    };
    assert!(gain(30.0).abs() < 0.01);
    assert!(gain(90.0) > 1.0);
}
