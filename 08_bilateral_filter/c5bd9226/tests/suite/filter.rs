use bilateral_filter::engine::{Backend, Engine};
use bilateral_filter::gpu::{Filter, FilterOp, Kernel};
use bilateral_filter::{Border, Depth, Image, Layout, Radius, Settings, Sigma, cpu, definition};
use clap::ValueEnum;
use common::gpu::{AsView, Transfer, alloc};
use proptest::prelude::*;
use proptest::sample::select;
use rayon::prelude::*;

use crate::fixtures::*;
use crate::support::{assert_contains, gpu, gpu_backends, message, seeded};

#[track_caller]
fn check(backend: Backend, image: &Image, settings: &Settings) {
    let expected = definition::filter(image, settings, None);
    assert_close(&filter(backend, image, settings, None), &expected, (backend.name(), settings));
}

/// The radii lie on both sides of each change in the tuned kernel's shape, and the image has tiles
/// both on its edges and clear of them.
fn check_radii(backend: Backend, channels: usize, depth: Depth, radii: &[usize]) {
    let image = photo(150, 115, channels, depth);
    for &radius in radii {
        check(backend, &image, &settings(radius, radius as f64, 60.0));
    }
}

fn colour_radii(backend: Backend) {
    check_radii(backend, 3, Depth::Eight, &[1, 2, 3, 4, 5, 6, 12, 13, 14, 15, 17]);
}

fn grey_radii(backend: Backend) {
    check_radii(backend, 1, Depth::Eight, &[1, 4, 5, 6, 16, 17]);
}

fn deep_radii(backend: Backend) {
    check_radii(backend, 3, Depth::Sixteen, &[5, 6, 12, 13]);
    check_radii(backend, 1, Depth::Sixteen, &[5, 6, 12, 13]);
}

fn every_kind_of_pixel_keeps_its_alpha(backend: Backend) {
    for (channels, depth) in all_pixels() {
        let image = static_noise(Layout::new(70, 35, channels, depth).unwrap(), 0);
        check(backend, &image, &settings(2, 3.0, 150.0));
        let filtered = filter(backend, &image, &settings(2, 3.0, 150.0), None);
        let alpha = |image: &Image| -> Vec<u8> {
            let colour_bytes = image.layout().colours() * depth.bytes();
            let pixels = image.bytes().chunks(image.layout().pixel_bytes());
            pixels.flat_map(|pixel| &pixel[colour_bytes..]).copied().collect()
        };
        assert_eq!(alpha(&filtered), alpha(&image));
    }
}

fn every_border_and_awkward_size(backend: Backend) {
    let sizes = [[1, 1], [2, 2], [1, 49], [257, 1], [63, 15], [64, 24], [65, 25], [273, 33]];
    for &border in Border::value_variants() {
        for [width, height] in sizes {
            let image = photo(width, height, 3, Depth::Eight);
            check(backend, &image, &Settings { border, ..settings(6, 4.0, 200.0) });
        }
        let tiny = static_noise(Layout::new(2, 2, 1, Depth::Eight).unwrap(), 1);
        check(backend, &tiny, &Settings { border, ..settings(67, 30.0, 200.0) });
    }
}

fn extreme_sigmas(backend: Backend) {
    for (channels, depth) in [(1, Depth::Eight), (3, Depth::Eight), (3, Depth::Sixteen)] {
        let image = photo(40, 30, channels, depth);
        for tiny in [0.0, -0.0, 1e-300, 4e-20, 1e-6] {
            assert_eq!(filter(backend, &image, &settings(5, tiny, 30.0), None), image);
            assert_eq!(filter(backend, &image, &settings(5, 3.0, tiny), None), image);
        }
        check(backend, &image, &settings(5, 1e300, 1e300));
    }
}

/// Equal weights on equal values are where long f32 sums drift most.
fn large_windows_do_not_drift(backend: Backend) {
    for (channels, depth) in all_pixels().filter(|(channels, _)| channels % 2 == 1) {
        for radius in [12, Radius::MAX] {
            let layout = Layout::new(5, 3, channels, depth).unwrap();
            let mut image = Image::new(layout, vec![253; layout.bytes()]).unwrap();
            assert_eq!(filter(backend, &image, &settings(radius, 900.0, 900.0), None), image);
            image.bytes_mut()[..layout.pixel_bytes()].fill(4);
            check(backend, &image, &settings(radius, 1e4, 1e4));
            check(backend, &image, &settings(radius, 1e9, 1e9));
        }
    }
}

on_every_backend!(
    colour_radii,
    grey_radii,
    deep_radii,
    every_kind_of_pixel_keeps_its_alpha,
    every_border_and_awkward_size,
    extreme_sigmas,
    large_windows_do_not_drift,
);

proptest! {
    #![proptest_config(seeded(200))]
    #[test]
    fn any_small_job_on_the_cpu(
        (width, height) in (1..40usize, 1..20usize),
        (channels, depth) in select(all_pixels().collect::<Vec<_>>()),
        border in select(Border::value_variants()),
        (radius, spatial, colour) in (1..9usize, 0.3..9.0, 1.0..400.0),
        seed: u64,
    ) {
        let image = static_noise(Layout::new(width, height, channels, depth).unwrap(), seed);
        check(Backend::default(), &image, &Settings { border, ..settings(radius, spatial, colour) });
    }
}

#[test]
fn discs_and_automatic_radii_are_opencvs() {
    let taps = [1, 2, 3, 4, 5, 7, 10, 15].map(|radius| Radius::new(radius).unwrap().taps());
    assert_eq!(taps, [5, 13, 29, 49, 81, 149, 317, 709]);
    let automatic = |sigma| Radius::automatic(Sigma::new(sigma).unwrap());
    assert_eq!([0.0, 1.0, 3.0, 5.0].map(|sigma| automatic(sigma).unwrap().get()), [1, 2, 4, 8]);
    assert_contains(&message(automatic(1e300)), "from 1 to 128");
}

#[test]
fn verification_notices_what_a_mean_error_under_1_hides() {
    let image = photo(203, 157, 3, Depth::Eight);
    let right = filter(Backend::default(), &image, &Settings::default(), None);
    let mut truncated = right.clone();
    truncated.bytes_mut().iter_mut().for_each(|byte| *byte &= !1);
    let replicated = Settings { border: Border::Replicate, ..Settings::default() };
    for wrong in [truncated, filter(Backend::default(), &image, &replicated, None)] {
        assert!(deviation(&wrong, &right).mean() < 1.0);
        assert_contains(&message(deviation(&wrong, &right).check_rounding_only()), "failed");
    }
}

#[test]
fn buffers_of_the_wrong_size_are_refused() {
    let (image, settings) = (photo(4, 4, 3, Depth::Eight), Settings::default());
    assert_contains(&message(cpu::filter(image.view(), &settings, None, &mut [0; 47])), "47 bytes");
    let short_map = cpu::filter(image.view(), &settings, Some(&[1; 15]), &mut [0; 48]);
    assert_contains(&message(short_map), "radius map");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_refuse_unfit_buffers() {
    let (layout, stream) =
        (Layout::new(4, 4, 1, Depth::Sixteen).unwrap(), gpu().new_stream().unwrap());
    let filter = Filter::new(gpu(), layout, &Settings::default(), Kernel::Tuned).unwrap();
    let (input, mut out) = (alloc::<u8>(&stream, 40).unwrap(), alloc::<u8>(&stream, 32).unwrap());
    let mut refusal = |range, radii| {
        message(filter.launch(&stream, &input.slice(range), radii, &mut out.as_view_mut()))
    };
    assert_contains(&refusal(0..30, None), "30 bytes");
    assert_contains(&refusal(1..33, None), "even address");
    assert_contains(&refusal(0..32, Some(&input.slice(0..16))), "adaptive");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_many_short_launches_equal_one() {
    let (image, settings) = (photo(301, 203, 3, Depth::Eight), settings(3, 3.0, 60.0));
    let mut transfer = Transfer::new(gpu()).unwrap();
    let input = transfer.upload(image.bytes()).unwrap();
    for backend in gpu_backends() {
        let whole = FilterOp::new(gpu(), image.layout(), &settings, backend.kernel).unwrap();
        let mut out = transfer.upload(&vec![0u8; image.bytes().len()]).unwrap();
        let pieces = whole.in_launches_of(200_000);
        pieces.queue(transfer.stream(), input.view(), None, out.view_mut()).unwrap();
        let expected = filter(backend, &image, &settings, None);
        assert!(transfer.download(&out).unwrap() == expected.bytes());
    }
}

/// A pattern repeated under a wrapping border filters to the filtered pattern, repeated.
#[test]
#[ignore = "needs a GPU"]
fn gpu_large_image_past_2_to_the_32() {
    let pattern = photo(101, 7, 3, Depth::Eight);
    let settings = Settings { border: Border::Wrap, ..settings(3, 3.0, 60.0) };
    let layout = Layout::new(101 * 400, 7 * 5200, 3, Depth::Eight).unwrap();
    assert!(layout.bytes() > 1 << 32);
    let row_of = |small: &Image, y: usize| small.bytes()[y % 7 * 303..][..303].repeat(400);
    let mut image = Image::black(layout).unwrap();
    let rows = image.bytes_mut().par_chunks_mut(303 * 400).enumerate();
    rows.for_each(|(y, row)| row.copy_from_slice(&row_of(&pattern, y)));

    for backend in gpu_backends() {
        let expected = filter(backend, &pattern, &settings, None);
        let filtered = Engine::new(backend).unwrap().filter(&image, &settings).unwrap().image;
        let rows = filtered.bytes().par_chunks(303 * 400).enumerate();
        assert!(rows.all(|(y, row)| row == row_of(&expected, y)));
    }
}
