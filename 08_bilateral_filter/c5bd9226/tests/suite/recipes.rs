use bilateral_filter::compare::check_rounding_only;
use bilateral_filter::engine::{Backend, Engine};
use bilateral_filter::gpu::{RecipeOp, Scratch};
use bilateral_filter::{Border, Depth, Gaps, Image, Layout, Recipe, Settings, definition, samples};
use clap::ValueEnum;
use common::gpu::{AsView, Transfer, alloc};

use crate::fixtures::settings;
use crate::support::gpu_backends;

/// With samples of 1, 2 or 4 bytes.
pub fn layout(width: usize, height: usize, (channels, bytes): (usize, usize)) -> Layout {
    match bytes {
        4 => Layout::floats(width, height, channels),
        _ => Layout::new(width, height, channels, [Depth::Eight, Depth::Sixteen][bytes - 1]),
    }
    .unwrap()
}

/// The photograph with some pixels all 0 and, if it has floats, some NaN, infinite or huge.
pub fn with_holes(layout: Layout, seed: u64) -> Image {
    let mut image = samples::noisy(layout, 12.0, seed).unwrap();
    for (index, pixel) in image.bytes_mut().chunks_mut(layout.pixel_bytes()).enumerate() {
        match (index + 5 * seed as usize) % 37 {
            0..4 => pixel.fill(0),
            turn @ 9..12 if layout.is_float() => pixel[..4]
                .copy_from_slice(&[f32::NAN, f32::INFINITY, f32::MIN][turn - 9].to_le_bytes()),
            _ => {}
        }
    }
    image
}

fn follow(backend: Backend, recipe: &Recipe, image: &Image, guide: Option<&Image>) -> Image {
    let mut engine = Engine::new(Backend { verify: false, ..backend }).unwrap();
    engine.follow(recipe, image, guide.map(Image::view)).unwrap().image
}

/// Each way that the kernels hold a pixel, with a small window and one that is taken in patches.
pub fn varied_recipes() -> Vec<Recipe> {
    let (none, zero, clear) = (
        Gaps::default(),
        Gaps { no_data: Some(0.0), transparent: false },
        Gaps { no_data: None, transparent: true },
    );
    let kinds = [
        ((1, 4), None, none),
        ((3, 4), None, zero),
        ((4, 4), None, clear),
        ((1, 1), None, zero),
        ((1, 2), None, zero),
        ((4, 1), None, clear),
        ((2, 2), None, clear),
        ((3, 1), Some((3, 1)), none),
        ((3, 1), Some((1, 1)), none),
        ((1, 1), Some((4, 1)), none),
        ((1, 2), Some((3, 1)), zero),
        ((1, 4), Some((1, 4)), none),
        ((3, 1), Some((1, 4)), none),
        ((3, 4), Some((3, 2)), none),
    ];
    let mut borders = Border::value_variants().iter().copied().cycle();
    let cases = kinds.into_iter().flat_map(|kind| [(kind, 5, 70), (kind, 18, 9)]);
    let recipe = |((pixel, guide, gaps), radius, width): ((_, Option<_>, _), _, _)| {
        let settings = Settings { border: borders.next().unwrap(), ..settings(radius, 4.0, 40.0) };
        Recipe {
            guide: guide.map(|guide| layout(width, 19, guide)),
            gaps,
            ..Recipe::new(layout(width, 19, pixel), &settings)
        }
    };
    cases.map(recipe).collect()
}

fn floats_guides_and_gaps_follow_the_definition(backend: Backend) {
    for recipe in varied_recipes() {
        let (image, guide) =
            (with_holes(recipe.layout, 1), recipe.guide.map(|guide| with_holes(guide, 2)));
        let exact = definition::one_pass(&recipe, &image, guide.as_ref().map(Image::view), None);
        assert!(exact != image);
        let filtered = follow(backend, &recipe, &image, guide.as_ref());
        check_rounding_only(filtered.view(), exact.view())
            .unwrap_or_else(|error| panic!("{recipe:?}: {error}"));
    }
}

fn a_gap_weighs_nothing_at_any_sigma_and_keeps_its_bits(backend: Backend) {
    let nan = f32::from_bits(0xffc0_1234);
    let row = |levels: [f32; 7]| {
        Image::new(layout(7, 1, (1, 4)), bytemuck::cast_slice(&levels).into()).unwrap()
    };
    let image = row([1e-9, 1e-9, nan, 5e20, -9999.0, 3.0, 3.0]);
    for sigma in [0.0, 1e-30, 1.0, 1e25, 1e300] {
        let gaps = Gaps { no_data: Some(-9999.0), transparent: false };
        let recipe = Recipe { gaps, ..Recipe::new(image.layout(), &settings(1, 3.0, sigma)) };
        assert_eq!(follow(backend, &recipe, &image, None), image, "{sigma}");
    }
}

fn passes_are_the_filter_again_and_again(backend: Backend) {
    for (pixel, adaptive) in [((3, 1), false), ((1, 2), true)] {
        let image = with_holes(layout(33, 21, pixel), 1);
        let once = Recipe::new(image.layout(), &Settings { adaptive, ..settings(2, 3.0, 30.0) });
        let mut expected = image.clone();
        for passes in 1..=3 {
            expected = follow(backend, &once, &expected, None);
            let mut verifier = Engine::new(Backend { verify: true, ..backend }).unwrap();
            assert!(
                verifier.follow(&Recipe { passes, ..once }, &image, None).unwrap().image
                    == expected
            );
        }
    }
}

on_every_backend!(
    floats_guides_and_gaps_follow_the_definition,
    a_gap_weighs_nothing_at_any_sigma_and_keeps_its_bits,
    passes_are_the_filter_again_and_again
);

#[test]
#[ignore = "needs a GPU"]
fn gpu_batches_equal_their_images() {
    let (depth, colour) = (layout(67, 23, (1, 2)), layout(67, 23, (3, 1)));
    let recipe =
        Recipe { guide: Some(colour), passes: 2, ..Recipe::new(depth, &settings(3, 3.0, 30.0)) };
    let [images, guides] =
        [depth, colour].map(|layout| [1, 2, 3].map(|seed| with_holes(layout, seed)));
    for backend in gpu_backends() {
        let (gpu, mut transfer) =
            (backend.gpu.unwrap(), Transfer::new(backend.gpu.unwrap()).unwrap());
        let [input, guide] = [&images, &guides]
            .map(|all| transfer.upload(&all.each_ref().map(Image::bytes).concat()).unwrap());
        let [mut out, mut spare] = [(); 2].map(|()| alloc(transfer.stream(), input.len()).unwrap());
        let (operator, scratch) = (
            RecipeOp::new(gpu, &recipe, 3, backend.kernel).unwrap(),
            Scratch { spare: spare.view_mut(), adaptive: None },
        );
        operator
            .queue(transfer.stream(), input.view(), guide.view(), out.view_mut(), scratch)
            .unwrap();
        for (index, result) in transfer.download(&out).unwrap().chunks(depth.bytes()).enumerate() {
            assert!(
                result == follow(backend, &recipe, &images[index], Some(&guides[index])).bytes()
            );
        }
    }
}
