//! The bowtie, the focal spot, the grid and the detector's fluorescence, and real spectra.

use approx::assert_relative_eq;
use photon_sim::engine::Backend;
use photon_sim::physics::{Material, Spectrum};
use photon_sim::results::{GRAY_PER_EV_G, Legend, Results};
use photon_sim::tally::Class;
use photon_sim::{Model, Scene, files};

use crate::fixtures::{
    IMAGER, assert_near, assert_standard, bowtie, imaged, photons, run, scene, trace,
};
use crate::support::Scratch;

on_every_backend!(
    a_bowtie_dims_and_hardens_the_fan,
    a_focal_spot_blurs_an_edge,
    a_grid_stops_what_comes_at_a_slant,
    an_absorber_loses_its_k_lines,
);

fn mu(material: &str, energy: f64) -> f64 {
    Material::named(material).unwrap().attenuation(energy)
}

fn per_mas(scene: &Scene) -> f64 {
    Legend::new(&Model::new(scene).unwrap()).unwrap().photons_per_mas.unwrap()
}

fn a_bowtie_dims_and_hardens_the_fan(backend: Backend) {
    let open = scene(&IMAGER.replace("energy = 60", "kvp = 80").replace("= 16", "= [32, 1]"));
    let mut shaped = open.clone();
    shaped.scanner.bowtie = Some(bowtie());
    let (with, without) = (trace(&shaped, 8, backend), trace(&open, 8, backend));
    let tube = Spectrum::tube(80.0).unwrap();
    for column in [0, 9, 16, 31] {
        let degrees = ((column as f64 - 15.5) * 0.75 / 70.0).atan().to_degrees().abs();
        let passed = tube.filtered(&bowtie().material, 0.1 + 0.2 * degrees).unwrap();
        let energy = |spectrum: &Spectrum| spectrum.mean() * spectrum.fluence().unwrap();
        assert_relative_eq!(
            f64::from(with[column] / without[column]) * per_mas(&shaped) / per_mas(&open),
            energy(&passed) / energy(&tube),
            max_relative = 3e-3
        );
    }
    let (values, errors) = run(&shaped, photons(backend, 1e6), backend).image(&Results::TOTAL);
    assert_standard("columns", (0..32).map(|at| f64::from((values[at] - with[at]) / errors[at])));
}

fn a_focal_spot_blurs_an_edge(backend: Backend) {
    // Halfway to the detector, the edge's penumbra is as wide as the spot.
    let scene = scene(
        "source = { position = [0, 0, -50], energy = 30, focal_spot = [2, 0.1] }
        detector = { centre = [0, 0, 50], size = [4, 0.1], pixels = [8, 1], signal = 'counts' }
        shape = [{ type = 'box', size = [10, 10, 0.05], centre = [-5, 0, 0], material = 'lead' }]",
    );
    let results = run(&scene, photons(backend, 4e5), backend);
    for (column, lit) in [(2, 0.125), (3, 0.375), (4, 0.625), (5, 0.875), (7, 1.0)] {
        let counted = results.signal(&[Class::Primary], column..column + 1);
        assert_near("penumbra", counted, lit / 8.0, 3e-3, 0.015);
    }
}

fn a_grid_stops_what_comes_at_a_slant(backend: Backend) {
    const GRID: &str =
        "grid = { ratio = 10, strips_per_cm = 40, strip_thickness = 0.005, interspace = 'pmma' }";
    let block = "[[shape]]\ntype = 'box'\nsize = [30, 30, 10]\nmaterial = 'water'";
    let count = photons(backend, 5e5);
    let [open, behind] = ["", GRID].map(|grid| imaged("", &format!("{grid}\n{block}")));
    let passing = 0.2 * (-0.2 * mu("lead", 60.0)).exp() + 0.8 * (-0.2 * mu("pmma", 60.0)).exp();
    let sum = |scene| f64::from(trace(scene, 2, backend).iter().sum::<f32>());
    assert_relative_eq!(sum(&behind), passing * sum(&open), max_relative = 1e-4);
    let primary = run(&behind, count, backend).whole_signal(&[Class::Primary]);
    assert_near("primary", primary, sum(&behind), 2e-3, 5e-3);

    // A small scatterer sends its photons to a small panel at a known slope. Opaque strips then
    // pass 1 - ratio x slope of what the gaps take in.
    let aside = |grid: &str| {
        let scene = scene(&format!(
            "source = {{ type = 'pencil', position = [0.5, 0, -20], direction = [0, 0, 1], energy = 12 }}
            detector = {{ centre = [0, 0, 10], size = [0.6, 30], pixels = 1, signal = 'counts' {grid} }}
            shape = [{{ type = 'box', size = [0.2, 0.2, 0.3], centre = [0.5, 0, 0], material = 'pmma' }}]"
        ));
        run(&scene, 8 * count, backend).whole_signal(&Results::SCATTER)
    };
    let grid = ", grid = { ratio = 10, strips_per_cm = 4, strip_thickness = 0.05 }";
    assert_near("scatter", aside(grid), aside("").value * 0.8 * (1.0 - 10.0 * 0.05), 0.02, 0.025);
}

fn an_absorber_loses_its_k_lines(backend: Backend) {
    let pencil = "physics = { fluorescence = true }
        source = { type = 'pencil', position = [0, 0, -5], energy = 40 }
        detector = { centre = [0, 0, 5], size = 50, pixels = 1";
    let count = photons(backend, 2e5);
    let sheet = "shape = [{ type = 'box', size = [50, 50, 0.06], material = 'csi' }]";
    let deposited = run(&scene(&format!("{pencil} }}\n{sheet}")), count, backend).deposit(&[0]);
    let panel = scene(&format!("{pencil}, absorber = {{ material = 'csi', thickness = 0.06 }} }}"));
    let signal = run(&panel, count, backend).whole_signal(&Results::TOTAL);
    assert_near("against transport in the sheet", signal, deposited.value, 0.01, 1e-3);
    assert_near("against tracing", signal, trace(&panel, 1, backend)[0].into(), 1e-3, 1e-3);
}

#[test]
fn the_spectra_of_other_programs_are_read_with_their_scale() {
    let scratch = Scratch::new();
    let read = |text: &str, more: &str| {
        scratch.write("tube", text);
        let source = IMAGER.replace("energy = 60", &format!("spectrum = 'tube'\n{more}"));
        let loaded = files::scene::parse(&source, &scratch.path("")).unwrap();
        assert_eq!(loaded.warnings, [""; 0]);
        loaded.scene.source.emission.filtered().unwrap()
    };
    let spekpy = "# x: 0.000 [cm]; z: 50.000 [cm]; Tube Load: 2.000 [mAs]; Ref. fluence: None\n\
        # Fluence: 800.0 [Photons cm^-2];  Air Kerma: 1 [uGy]\n\
        # [keV], [Photons keV^-1 cm^-2], [Photons keV^-1 cm^-2]\n49.5;0;0\n50;100;20\n50.5;0;9\n";
    assert_eq!((read(spekpy, "").mean(), read(spekpy, "").fluence()), (50.0, Some(100.0)));
    let mc_gpu = read("# eV\n49.5e3 10 # first\n50.0e3 10\n50.5e3 -1\n", "fluence = 7");
    assert_eq!((mc_gpu.range(), mc_gpu.mean(), mc_gpu.fluence()), ((49.5, 50.5), 50.0, Some(7.0)));

    let copper = "filters = [{ material = 'copper', thickness = 0.02 }]";
    let measured = read(spekpy, &format!("air_kerma = 0.05\n{copper}"));
    // NIST's air absorbs 0.04098 cm2/g at 50 keV.
    let gray = measured.fluence().unwrap() * 50e3 * 0.04098 * GRAY_PER_EV_G;
    assert_relative_eq!(gray, 0.05e-3, max_relative = 5e-3);
}

/// Against NIST's tables, in cm2/g.
#[test]
fn the_elements_of_filters_and_implants_have_their_attenuation() {
    for (symbol, energy, nist) in [
        ("Rh", 20.0, 16.2),
        ("Rh", 30.0, 33.3),
        ("Bi", 100.0, 5.739),
        ("Pt", 50.0, 6.954),
        ("Zr", 60.0, 3.744),
    ] {
        let material = Material::from_formula(symbol, 1.0, symbol).unwrap();
        assert_relative_eq!(material.attenuation(energy), nist, max_relative = 0.01);
    }
}
