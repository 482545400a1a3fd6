//! The kernel that gives both pixels of a pair one weight.

use std::num::NonZeroU16;

use bilateral_filter::compare::check_rounding_only;
use bilateral_filter::engine::{Backend, Engine};
use bilateral_filter::gpu::{FilterOp, PairsConfig};
use bilateral_filter::{Border, Gaps, Image, Recipe, Settings, definition};
use clap::ValueEnum;
use common::gpu::{Arch, AsView, Transfer};

use crate::fixtures::settings;
use crate::recipes::{layout, with_holes};
use crate::support::{assert_compile_cleanly, gpu};

/// Each kind of pixel that it takes, with each radius, and the borders in turn.
fn recipes(width: usize, height: usize) -> Vec<Recipe> {
    let kinds = [(3, 1), (3, 2), (3, 4), (1, 2), (1, 4)].into_iter();
    let cases = kinds.flat_map(|kind| (3..=6).map(move |radius| (kind, radius)));
    let recipes =
        cases.zip(Border::value_variants().iter().cycle()).map(|((kind, radius), &border)| {
            let plain = Recipe::new(
                layout(width, height, kind),
                &Settings { border, ..settings(radius, 3.0, 30.0) },
            );
            Recipe {
                gaps: Gaps {
                    no_data: (radius == 4 && kind.1 > 1).then_some(0.0),
                    transparent: false,
                },
                ..plain
            }
        });
    recipes.filter(|recipe| PairsConfig::of_recipe(recipe).is_some()).collect()
}

fn guided(recipe: Recipe) -> Recipe {
    Recipe { guide: Some(recipe.layout), ..recipe }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_each_kind_of_pixel_in_pairs() {
    let plain = recipes(9, 9);
    let configs = plain
        .iter()
        .flat_map(|&recipe| [recipe, guided(recipe)])
        .filter_map(|recipe| PairsConfig::of_recipe(&recipe));
    let variants: Vec<_> = configs.map(|config| (config.source, Arch(90))).collect();
    assert_eq!((plain.len(), variants.len()), (16, 20));
    assert_compile_cleanly(&variants);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tuned_pairs_follow_the_definition_in_bands_of_any_height() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    for recipe in [recipes(251, 23), recipes(2, 3)].concat() {
        let image = with_holes(recipe.layout, 1);
        let input = transfer.upload(image.bytes()).unwrap();
        let [thin, tall] = [2, 17].map(|rows| {
            let mut out = transfer.upload(&vec![0xa5; input.len()]).unwrap();
            let filter = FilterOp::in_bands(gpu(), &recipe, NonZeroU16::new(rows).unwrap())
                .unwrap()
                .unwrap();
            filter.queue(transfer.stream(), input.view(), None, out.view_mut()).unwrap();
            Image::new(recipe.layout, transfer.download(&out).unwrap()).unwrap()
        });
        assert!(thin.bytes() == tall.bytes(), "{recipe:?}");
        let exact = definition::one_pass(&recipe, &image, None, None);
        check_rounding_only(tall.view(), exact.view())
            .unwrap_or_else(|error| panic!("{recipe:?}: {error}"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_images_with_a_guide_or_floats_equal_the_cpu_path_s() {
    let mut engine =
        Engine::new(Backend { gpu: Some(gpu()), verify: true, ..Backend::default() }).unwrap();
    let all = recipes(3001, 1703);
    for recipe in [guided(all[2]), all[14]] {
        let guide = recipe.guide.map(|layout| with_holes(layout, 2));
        engine
            .follow(&recipe, &with_holes(recipe.layout, 1), guide.as_ref().map(Image::view))
            .unwrap();
    }
}
