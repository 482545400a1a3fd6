//! The cases of `tests/data`, whose answers come from SciPy.

use std::fs;
use std::path::{Path, PathBuf};

use particle_sim::engine::{Backend, Recording};
use particle_sim::files::field::{self, Nature};
use particle_sim::files::params::Choices;
use particle_sim::files::particles;
use particle_sim::settings::{Outside, Precision, Pusher};
use particle_sim::{Settings, Simulation, Vec3};

use crate::fixtures::{assert_near, largest, run};

on_every_backend!(
    errors_are_those_of_a_second_order_method,
    single_precision_meets_the_same_bounds,
    the_other_pushers,
    velocities_are_at_the_time_of_positions,
    the_loss_cone_leaves_the_grid,
);

/// Each with the largest position error, in m, of a plain Boris leapfrog in `f64`.
const CASES: [(&str, f64); 6] = [
    ("sample", 1.0e-8),
    ("uniform", 3.9e-5),
    ("mirror", 1.1e-3),
    ("exb", 9.4e-6),
    ("relativistic", 8.6e-5),
    ("force_free", 2.6e-2),
];

fn folder(case: &str) -> PathBuf {
    Path::new("tests/data").join(case)
}

fn load(case: &str, change: impl Fn(&mut Settings)) -> Simulation {
    let (folder, warnings) = (folder(case), &mut vec![]);
    let choices = Choices::default().or_file(&folder.join("params.txt"), warnings).unwrap();
    let mut settings = choices.settings().unwrap();
    settings.relativistic = ["relativistic", "force_free"].contains(&case);
    change(&mut settings);
    let particles = particles::read(&folder.join("particles.txt"), true, warnings).unwrap();
    let field = field::read(&folder.join("field.txt"), Nature::Magnetic, warnings).unwrap().field;
    let mut simulation = Simulation::new(particles, field, settings);
    if folder.join("efield.txt").exists() {
        let read = field::read(&folder.join("efield.txt"), Nature::Electric, warnings);
        simulation.electric = read.unwrap().field;
    }
    assert!(warnings.is_empty(), "{warnings:?}");
    simulation
}

/// The position and the velocity at each record.
fn reference(case: &str) -> Vec<[Vec3; 2]> {
    bytemuck::pod_collect_to_vec(&fs::read(folder(case).join("ref_state.f64")).unwrap()[8..])
}

/// The particle, time and position of each exit.
fn exits(case: &str) -> Vec<(usize, f64, Vec3)> {
    let text = fs::read_to_string(folder(case).join("exits.tsv")).unwrap_or_default();
    let rows = text.lines().skip(1).map(|line| {
        let v: Vec<f64> = line.split('\t').map(|cell| cell.parse().unwrap()).collect();
        (v[0] as usize, v[1], [v[2], v[3], v[4]].into())
    });
    rows.collect()
}

/// The largest position error before any exit.
fn error(case: &str, backend: Backend, change: impl Fn(&mut Settings)) -> f64 {
    let (simulation, expected, exits) = (load(case, change), reference(case), exits(case));
    let Recording { positions, records, .. } = run(&simulation, backend);
    assert_eq!(positions.len(), expected.len());
    let period = simulation.settings.dt * simulation.settings.record_interval as f64;
    let is_inside = |&index: &usize| {
        let time = (index % records) as f64 * period;
        !exits.iter().any(|exit| exit.0 == index / records && time > exit.1)
    };
    largest(
        (0..positions.len()).filter(is_inside).map(|i| (positions[i] - expected[i][0]).length()),
    )
}

fn errors_are_those_of_a_second_order_method(backend: Backend) {
    for (case, plain) in CASES {
        let (whole, halved) =
            (error(case, backend, |_| ()), error(case, backend, |s| s.substeps = 2));
        println!("{case}: {whole:.2e}, then {halved:.2e}");
        assert!(whole <= 1.5 * plain, "{case}: {whole:e}");
        assert!((3.8..4.2).contains(&(whole / halved)), "{case}: {whole:e}, then {halved:e}");
    }
}

/// Plain `f32` is 170 times as far off on `sample`, whose second orbit is tiny and 1 m out.
fn single_precision_meets_the_same_bounds(backend: Backend) {
    for (case, plain) in CASES {
        let error = error(case, backend, |settings| settings.precision = Precision::F32);
        println!("{case} in f32: {error:.2e}");
        assert!(error <= 1.5 * plain, "{case}: {error:e}");
    }
}

fn the_other_pushers(backend: Backend) {
    for (pusher, relativistic) in [(Pusher::Vay, 8.6e-5), (Pusher::HigueraCary, 7.4e-5)] {
        let error = |case, substeps| {
            error(case, backend, |settings| {
                (settings.pusher, settings.substeps) = (pusher, substeps)
            })
        };
        let (whole, balanced) = (error("relativistic", 1), error("force_free", 1));
        println!("{pusher:?}: {whole:.2e} and {balanced:.2e}");
        assert!(whole <= 1.5 * relativistic, "{pusher:?}: {whole:e}");
        assert!((3.8..4.2).contains(&(whole / error("relativistic", 2))));
        assert!(balanced <= 1.5 * 6e-14, "{pusher:?}: {balanced:e}");
    }
}

/// A velocity half a step off would converge at first order.
fn velocities_are_at_the_time_of_positions(backend: Backend) {
    for case in ["uniform", "exb", "relativistic"] {
        let expected = reference(case);
        let [whole, halved] = [1, 2].map(|substeps| {
            let found =
                run(&load(case, |settings| settings.substeps = substeps), backend).velocities;
            let fastest = largest(expected.iter().map(|record| record[1].length()));
            assert_near(found[0], expected[0][1], 1e-12 * fastest);
            largest(found.iter().zip(&expected).map(|(&v, expected)| (v - expected[1]).length()))
        });
        assert!((3.8..4.2).contains(&(whole / halved)), "{case}: {whole:e}, then {halved:e}");
    }
}

fn the_loss_cone_leaves_the_grid(backend: Backend) {
    let flying = run(&load("mirror", |_| ()), backend);
    assert_eq!((flying.summary.outside, flying.summary.stopped, flying.hits.len()), (2, 0, 0));
    let last = 7 * flying.records - 1;
    // Its direction about z depends on the phase at the exit, but its height does not.
    assert!((flying.positions[last].z / reference("mirror")[last][0].z - 1.0).abs() < 0.01);

    let stopping = run(&load("mirror", |settings| settings.outside = Outside::Stop), backend);
    assert_eq!(
        (stopping.summary.outside, stopping.summary.stopped, stopping.hits.len()),
        (2, 2, 2)
    );
    for (hit, (particle, time, position)) in stopping.hits.iter().zip(exits("mirror")) {
        assert_eq!((hit.particle, hit.surface), (particle, None));
        assert!((hit.time - time).abs() < 2.5e-10, "{hit:?}");
        assert_near(hit.position, position, 1.5 * 1.1e-3);
        assert!((hit.position.z.abs() - 0.625).abs() < 1e-12);
        assert_near(stopping.path(particle)[stopping.records - 1], hit.position, 1e-15);
    }
    assert_eq!(stopping.path(0), flying.path(0));
}
