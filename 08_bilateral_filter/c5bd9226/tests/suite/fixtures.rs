use bilateral_filter::compare::Deviation;
use bilateral_filter::engine::Backend;
use bilateral_filter::gpu::Filter;
use bilateral_filter::{Depth, Image, Layout, Radius, Settings, Sigma, cpu, files, samples};
use common::gpu::Transfer;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};

use crate::support::{Scratch, expect_exit};

pub const PROGRAM: &str = "bilateral_filter";
const POISON: u8 = 0xa5;

/// Every number of channels with each depth.
pub fn all_pixels() -> impl Iterator<Item = (usize, Depth)> {
    [Depth::Eight, Depth::Sixteen].into_iter().flat_map(|depth| (1..=4).map(move |n| (n, depth)))
}

pub fn settings(radius: usize, sigma_spatial: f64, sigma_color: f64) -> Settings {
    Settings {
        radius: Radius::new(radius).unwrap(),
        sigma_spatial: Sigma::new(sigma_spatial).unwrap(),
        sigma_color: Sigma::new(sigma_color).unwrap(),
        ..Settings::default()
    }
}

pub fn read(path: impl AsRef<std::path::Path>) -> Image {
    files::read(path.as_ref()).unwrap().image
}

/// The photograph with noise.
pub fn photo(width: usize, height: usize, channels: usize, depth: Depth) -> Image {
    samples::noisy(Layout::new(width, height, channels, depth).unwrap(), 12.0, 1).unwrap()
}

/// Uniform noise in every channel, alpha too.
pub fn static_noise(layout: Layout, seed: u64) -> Image {
    let mut image = Image::black(layout).unwrap();
    StdRng::seed_from_u64(seed).fill_bytes(image.bytes_mut());
    image
}

/// Filters into poisoned memory that is as little aligned as allowed, and checks what surrounds it.
pub fn filter(backend: Backend, image: &Image, settings: &Settings, radii: Option<&[u8]>) -> Image {
    let layout = image.layout();
    let inside = layout.depth().bytes()..layout.depth().bytes() + layout.bytes();
    let mut out = vec![POISON; inside.end + 64];
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let input = transfer.upload(image.bytes()).unwrap();
        let radii = radii.map(|radii| transfer.upload(radii).unwrap());
        let radii = radii.as_ref().map(|radii| radii.as_view());
        let mut buffer = transfer.upload(&out).unwrap();
        let filter = Filter::new(gpu, layout, settings, backend.kernel).unwrap();
        let target = &mut buffer.slice_mut(inside.clone());
        filter.launch(transfer.stream(), &input.as_view(), radii.as_ref(), target).unwrap();
        out = transfer.download(&buffer).unwrap();
    } else {
        cpu::filter(image.view(), settings, radii, &mut out[inside.clone()]).unwrap();
    }
    assert!(out[..inside.start].iter().chain(&out[inside.end..]).all(|&byte| byte == POISON));
    Image::new(layout, out[inside].to_vec()).unwrap()
}

pub fn deviation(image: &Image, reference: &Image) -> Deviation {
    Deviation::between(image.view(), reference.view()).unwrap()
}

#[track_caller]
pub fn assert_close(image: &Image, expected: &Image, case: impl std::fmt::Debug) {
    let checked = deviation(image, expected).check_rounding_only();
    checked.unwrap_or_else(|error| panic!("{}, {case:?}: {error}", image.layout()));
}

/// Runs the program, asserts its exit code, and returns standard error.
#[track_caller]
pub fn run(scratch: &Scratch, arguments: &str, code: i32) -> String {
    expect_exit(&scratch.command(PROGRAM, arguments).output().unwrap(), code)
}

/// A scratch folder with the small photograph as `in.raw`.
pub fn with_patch() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/data/patch.raw", "in.raw");
    scratch
}
