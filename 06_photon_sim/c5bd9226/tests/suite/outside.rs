//! Against other codes: AAPM TG-195 (Sechopoulos and others, 2015) and MC-GPU.
//!
//! The limits are the spread of the report's four codes, plus three standard errors. The quick tests
//! hold a few of its figures; the `outside_` tests read its tables from `$LEARNING_CUDA_DATA`.

use std::fs;

use photon_sim::engine::Backend;
use photon_sim::physics::Spectrum;
use photon_sim::results::{Estimate, Results};
use photon_sim::scene::{Emission, Shape, Solid};
use photon_sim::tally::Class;
use photon_sim::{Scene, samples};

use crate::fixtures::{IMAGER, assert_near, photons, run, sample, scene};
use crate::support::{gpu, outside_data};

on_every_backend!(
    tg195_case_1_at_one_energy,
    tg195_case_2_at_one_energy,
    the_benchmark_head_is_mc_gpu_s
);

/// Shows a comparison, for `--nocapture`, and checks it.
#[track_caller]
fn compare(what: &str, actual: Estimate, expected: f64, limit: f64) {
    let off = 100.0 * (actual.value / expected - 1.0);
    println!("{what}: {:.6} +- {:.6}, against {expected} ({off:+.2}%)", actual.value, actual.error);
    assert_near(what, actual, expected, limit, 1.5 * limit);
}

fn table(name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(outside_data("06_photon_sim").join(name)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

/// A column of one of the outside tables of spectra, read as a user's file is.
pub fn spectrum(file: &str, column: &str) -> Emission {
    let path = outside_data("06_photon_sim").join(file);
    let source = format!("spectrum = {path:?}\ncolumn = '{column}'");
    scene(&IMAGER.replace("energy = 60", &source)).source.emission
}

fn line(energy: f64) -> Emission {
    Spectrum::line(energy).unwrap().into()
}

/// Kerma behind that many mm of aluminium, over kerma without it.
fn kerma_ratio(
    emission: Emission,
    mm: f64,
    classes: &[Class],
    photons: u64,
    backend: Backend,
) -> Estimate {
    let mut scene = sample("tg195_case1.toml");
    scene.source.emission = emission;
    let (centre, size) = ([0.0, 0.0, 10.0 + mm / 20.0], [4.0, 4.0, mm / 10.0]);
    scene.parts[0].solid = Solid::new(Shape::Cylinder, centre.into(), size.into());
    let [filtered, open] = [scene.clone(), Scene { seed: 1, ..scene.without("filter") }]
        .map(|scene| run(&scene, photons, backend).whole_signal(classes));
    let value = filtered.value / open.value;
    Estimate {
        value,
        error: value * (filtered.error / filtered.value).hypot(open.error / open.value),
    }
}

fn tg195_case_1_at_one_energy(backend: Backend) {
    for (energy, mm, mean) in [
        (30.0, 2.2729, 0.5004),
        (30.0, 4.5459, 0.2504),
        (100.0, 15.11, 0.4990),
        (100.0, 30.22, 0.2490),
    ] {
        let ratio =
            kerma_ratio(line(energy), mm, &[Class::Primary], photons(backend, 2e6), backend);
        compare(&format!("{energy} keV, {mm} mm"), ratio, mean, 0.005);
    }
}

/// One of the report's quantities, and its limit.
fn case_2_quantity(results: &Results, quantity: &str, number: usize) -> (Estimate, f64) {
    let square =
        |classes: &[Class]| results.signal(classes, results.legend.patches[number - 1].pixels(13));
    match quantity {
        "body" => (results.deposit_in("soft_tissue").unwrap(), 0.005),
        "voi" => (results.deposit_in(&format!("cube {number}")).unwrap(), 0.025),
        "primary" => (square(&[Class::Primary]), 0.025),
        "scatter" => (square(&Results::SCATTER), 0.025),
        "multiple" => (square(&[Class::Multiple]), 0.025),
        "compton" => (square(&[Class::Compton]), 0.05),
        "rayleigh" => (square(&[Class::Rayleigh]), 0.05),
        other => panic!("unknown quantity {other}"),
    }
}

fn tg195_case_2_at_one_energy(backend: Backend) {
    let full = [
        ("body", 0, 33171.0),
        ("voi", 3, 36.67),
        ("voi", 6, 72.86),
        ("voi", 9, 14.60),
        ("scatter", 5, 15.84),
    ];
    let pencil = [
        ("primary", 5, 727.9),
        ("compton", 5, 15.31),
        ("rayleigh", 5, 59.70),
        ("multiple", 5, 41.33),
    ];
    for (beam, means) in [("full", &full[..]), ("pencil", &pencil)] {
        let results =
            run(&sample(&format!("tg195_case2_{beam}.toml")), photons(backend, 3e6), backend);
        for &(quantity, number, mean) in means {
            let (estimate, limit) = case_2_quantity(&results, quantity, number);
            compare(&format!("{beam} {quantity} {number}"), estimate, mean, limit);
        }
    }
}

fn the_benchmark_head_is_mc_gpu_s(backend: Backend) {
    let mut scene = samples::benchmark_head().unwrap();
    for (name, emission, images, deposits, central) in [
        (
            "60 keV",
            line(60.0),
            [31594.0, 133.5, 124.1, 181.4],
            [13651.0, 6133.0],
            &[6.93, 2.11, 1.88, 3.31][..],
        ),
        (
            "80 kVp",
            Spectrum::tube(80.0).unwrap().into(),
            [22250.0, 53.5, 52.4, 66.6],
            [13428.0, 3468.0],
            &[],
        ),
    ] {
        scene.source.emission = emission;
        // Few photons scatter into the central patch.
        let on_cpu = if central.is_empty() { 2_000_000 } else { 8_000_000 };
        let results =
            run(&scene, if backend.gpu.is_some() { 1_000_000_000 } else { on_cpu }, backend);
        for ((class, image), expected) in Class::ALL.into_iter().zip(images) {
            let limit = if class == Class::Primary { 0.005 } else { 0.04 };
            compare(&format!("{name} {image}"), results.whole_signal(&[class]), expected, limit);
        }
        for (material, expected) in ["bone_icrp110", "brain_icrp110"].into_iter().zip(deposits) {
            compare(
                &format!("{name} {material}"),
                results.deposit_in(material).unwrap(),
                expected,
                0.005,
            );
        }
        for ((class, image), &expected) in Class::ALL.into_iter().zip(central) {
            let signal = results.signal(&[class], results.legend.patches[0].pixels(512));
            compare(&format!("{name} central {image}"), signal, expected, 0.05);
        }
    }
}

fn case_1_in_full(photons: u64, backend: Backend) {
    let rows = table("tg195_case1.csv");
    assert_eq!(rows.len(), 16);
    for row in rows {
        let emission = match row[0].as_str() {
            "30kVp" => spectrum("tg195_spectra.csv", "mo_30kvp"),
            "100kVp" => spectrum("tg195_spectra.csv", "w_100kvp"),
            energy => line(energy.trim_end_matches("keV").parse().unwrap()),
        };
        let classes = if row[3] == "primary" { &[Class::Primary][..] } else { &Results::TOTAL };
        let ratio = kerma_ratio(emission, row[2].parse().unwrap(), classes, photons, backend);
        compare(&row[..4].join(" "), ratio, row[4].parse().unwrap(), 0.005);
    }
}

#[test]
#[ignore = "needs the outside data"]
fn outside_tg195_case_1() {
    case_1_in_full(2_000_000, Backend::default());
}

#[test]
#[ignore = "needs a GPU and the outside data"]
fn gpu_large_outside_tg195_in_full() {
    let backend = Backend { gpu: Some(gpu()), ..Backend::default() };
    case_1_in_full(100_000_000, backend);
    let rows = table("tg195_case2.csv");
    assert_eq!(rows.len(), 148);
    for (beam, energies) in
        [("full", "56.4keV"), ("full", "120kVp"), ("pencil", "56.4keV"), ("pencil", "120kVp")]
    {
        let mut scene = sample(&format!("tg195_case2_{beam}.toml"));
        if energies == "120kVp" {
            scene.source.emission = spectrum("tg195_spectra.csv", "w_120kvp");
        }
        let results = run(&scene, 4_000_000_000, backend);
        let own: Vec<_> = rows.iter().filter(|row| row[0] == beam && row[1] == energies).collect();
        assert_eq!(own.len(), if beam == "full" { 45 } else { 29 });
        for row in own {
            let (estimate, limit) = case_2_quantity(&results, &row[2], row[3].parse().unwrap());
            compare(&row[..4].join(" "), estimate, row[4].parse().unwrap(), limit);
        }
    }
}

#[test]
#[ignore = "needs the outside data"]
fn outside_tubes_are_the_benchmark_s_spectra() {
    for kvp in [60, 80, 100, 120] {
        let listed = spectrum("spectra_tungsten.csv", &format!("kvp{kvp}")).spectrum;
        let tube = Spectrum::tube(kvp.into()).unwrap();
        assert_eq!(listed.range().1, tube.range().1);
        for (listed, own) in listed.bins().iter().rev().zip(tube.bins().iter().rev()) {
            assert!(listed.low == own.low && (listed.weight - own.weight).abs() < 1e-6);
        }
    }
}
