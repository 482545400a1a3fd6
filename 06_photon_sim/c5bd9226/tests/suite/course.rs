//! The absorption model, against exact answers.

use std::path::Path;

use photon_sim::engine::Backend;
use photon_sim::results::Estimate;
use photon_sim::{Model, Scene, files, samples};

use crate::fixtures::{assert_near, assert_standard, photons, run, trace};
use crate::support::Scratch;

on_every_backend!(
    the_example_has_its_exact_transmissions,
    counts_are_poisson_about_the_traced_image,
    holes_and_vacuum_let_every_photon_through,
);

/// The example with some text of its source file replaced, and more lines of geometry.
fn example(replacements: &[(&str, &str)], more_geometry: &str) -> Scene {
    let scratch = Scratch::new();
    let text =
        |name: &str| std::fs::read_to_string(Path::new("samples/course").join(name)).unwrap();
    let source =
        replacements.iter().fold(text("source.txt"), |text, (old, new)| text.replace(old, new));
    let geometry = scratch.write("g", text("geometry.txt") + more_geometry);
    let materials = scratch.write("m", text("materials.csv") + "void,1,0\nvoid,200,0\n");
    files::course::read(&geometry, &materials, &scratch.write("s", source)).unwrap().scene
}

const PARALLEL: (&str, &str) = ("= point", "= parallel");

fn detected(scene: &Scene, photons: u64, backend: Backend) -> Estimate {
    let value =
        run(scene, photons, backend).tallies.counts().iter().sum::<u64>() as f64 / photons as f64;
    Estimate { value, error: (value * (1.0 - value) / photons as f64).sqrt() }
}

fn the_example_has_its_exact_transmissions(backend: Backend) {
    let beside = [PARALLEL, ("size = 20 20", "size = 4 4")];
    let through = [PARALLEL, ("size = 20 20", "size = 0.001 0.001"), ("0 0 17.5", "5 5 17.5")];
    for (name, scene, exact) in [
        ("beside the sphere", example(&beside, ""), 0.036153),
        ("through it", example(&through, ""), 0.034735),
        ("at 75 keV", example(&[beside[0], beside[1], ("= 50", "= 75")], ""), 0.063609),
        ("from a point", example(&[], ""), 0.027853),
    ] {
        assert_near(name, detected(&scene, photons(backend, 2e7), backend), exact, 2e-5, 1.5e-3);
        let traced = trace(&scene, 1, backend).iter().map(|&pixel| f64::from(pixel)).sum();
        assert_near(name, Estimate { value: traced, error: 0.0 }, exact, 3e-5, 0.0);
    }
}

fn counts_are_poisson_about_the_traced_image(backend: Backend) {
    let coarse = ("1024 1024", "64 48");
    let slanted =
        [coarse, PARALLEL, ("direction = 0 0 1", "direction = 0.3 -0.1 1"), ("0 0 -1", "0 0 -12")];
    let backwards = [
        coarse,
        ("0 0 1\n", "0 0 -1\n"),
        ("position = 0 0 -1\ndir", "position = 1 2 30\ndir"),
        ("17.5", "-1"),
    ];
    for replacements in [&[coarse][..], &slanted, &backwards] {
        let scene = example(replacements, "sphere bubble 2 1 -2 8 void\n");
        let photons = photons(backend, 1e7);
        let results = run(&scene, photons, backend);
        let expected =
            trace(&scene, 16, backend).into_iter().map(|p| f64::from(p) * photons as f64);
        let counts = results.tallies.counts().iter().zip(expected);
        assert_standard("counts", counts.map(|(&count, mean)| (count as f64 - mean) / mean.sqrt()));
    }
}

/// The bound that settles most photons early must know of everything that is clearer than a layer.
fn holes_and_vacuum_let_every_photon_through(backend: Backend) {
    let narrow = [PARALLEL, ("size = 20 20", "size = 2 2")];
    for geometry in [
        "box shaft 3 3 20 -1.5 -1.5 -0.5 void",
        "sphere all 40 0 0 0 void",
        "layer all 30 0 0 -5 void",
    ] {
        assert_eq!(detected(&example(&narrow, geometry), 100_003, backend).value, 1.0);
    }
    let in_front = example(&[("17.5", "-0.5"), ("20 20", "1 1")], "");
    assert_eq!(detected(&in_front, 100_003, backend).value, 1.0);
}

#[test]
fn the_first_row_is_the_lowest_and_x_runs_fastest() {
    let scene = example(&[PARALLEL, ("1024 1024", "4 2")], "box window 5 10 20 0 -10 -0.5 void");
    let counts = run(&scene, 80_000, Backend::default()).tallies.counts().to_vec();
    let bright: Vec<_> = (0..8).filter(|&pixel| counts[pixel] > 5000).collect();
    assert_eq!(bright, [2]);
}

#[test]
fn the_benchmark_s_scene_is_the_example() {
    let fingerprint = |scene: &Scene| Model::new(scene).unwrap().fingerprint();
    assert_eq!(fingerprint(&samples::course()), fingerprint(&example(&[], "")));
}
