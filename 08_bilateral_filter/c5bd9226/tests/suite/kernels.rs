use std::collections::HashSet;

use bilateral_filter::gpu::ceilings::{duplex_copy_ms, exponentials_per_ms, exponentials_source};
use bilateral_filter::gpu::{Kernel, Plan, RadiusChooser};
use bilateral_filter::{Border, Depth, Layout, Radius, Settings};
use clap::ValueEnum;

use crate::fixtures::{all_pixels, settings};
use crate::recipes::varied_recipes;
use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_portable, gpu};

#[test]
fn every_radius_fits_the_shared_memory_of_every_card() {
    for (mut recipe, radius) in varied_recipes()
        .into_iter()
        .flat_map(|recipe| (1..=Radius::MAX).map(move |radius| (recipe, radius)))
    {
        recipe.settings.radius = Radius::new(radius).unwrap();
        assert!(
            Plan::of_recipe(&recipe, Kernel::Tuned).unwrap().config.shared_mem_bytes <= 64 << 10,
            "{recipe:?}"
        );
    }
    for (channels, depth) in all_pixels() {
        let layout = Layout::new(100, 100, channels, depth).unwrap();
        let table = if channels < 3 && depth == Depth::Eight { 32 << 10 } else { 0 };
        for radius in 1..=Radius::MAX {
            let plan = Plan::new(layout, &settings(radius, 3.0, 30.0), Kernel::Tuned).unwrap();
            assert!(plan.config.shared_mem_bytes + table <= 64 << 10, "{layout}, {radius}");
        }
    }
}

/// Every kind of pixel with each shape of the tuned kernel, taking the borders in turn.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_variant() {
    let mut sources = HashSet::from([exponentials_source()]);
    let mut borders = Border::value_variants().iter().copied().cycle();
    for (channels, depth) in all_pixels() {
        let layout = Layout::new(100, 100, channels, depth).unwrap();
        sources.insert(RadiusChooser::source(layout, &Settings::default()));
        for (radius, adaptive) in
            [(3, false), (5, false), (11, false), (128, false), (5, true), (40, true)]
        {
            let border = if radius == 5 { Border::default() } else { borders.next().unwrap() };
            let settings = Settings { adaptive, border, ..settings(radius, 3.0, 30.0) };
            sources.insert(Plan::new(layout, &settings, Kernel::Tuned).unwrap().source);
            if radius == 5 {
                sources.insert(Plan::new(layout, &settings, Kernel::Portable).unwrap().source);
            }
        }
    }
    for recipe in varied_recipes() {
        sources.extend(
            [Kernel::Portable, Kernel::Tuned]
                .map(|kernel| Plan::of_recipe(&recipe, kernel).unwrap().source),
        );
    }
    let variants =
        ARCHITECTURES.map(|arch| sources.iter().map(move |source| (source.clone(), arch)));
    assert_compile_cleanly(&variants.into_iter().flatten().collect::<Vec<_>>());
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let portable = |recipe| Plan::of_recipe(recipe, Kernel::Portable).unwrap().source;
    assert_portable(varied_recipes().iter().step_by(2).map(portable));
    let borders = Border::value_variants().iter().cycle();
    assert_portable(all_pixels().zip(borders).flat_map(|((channels, depth), &border)| {
        let layout = Layout::new(100, 100, channels, depth).unwrap();
        let filter = |adaptive| {
            let settings = Settings { adaptive, border, ..settings(5, 3.0, 30.0) };
            Plan::new(layout, &settings, Kernel::Portable).unwrap().source
        };
        [filter(false), filter(true), RadiusChooser::source(layout, &Settings::default())]
    }));
}

/// So that the sanitizers see the kernels that only `bench` uses.
#[test]
#[ignore = "needs a GPU"]
fn gpu_ceilings_are_measured() {
    let rates =
        [exponentials_per_ms(gpu()).unwrap(), 1.0 / duplex_copy_ms(gpu(), 1 << 20).unwrap()];
    assert!(rates.iter().all(|rate| rate.is_normal() && *rate > 0.0), "{rates:?}");
}
