//! Motions that have a formula.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use particle_sim::engine::Backend;
use particle_sim::fields::{Field, Grid};
use particle_sim::particle::{ELEMENTARY_CHARGE, LIGHT_SPEED, PROTON_MASS};
use particle_sim::resolution::choose_substeps;
use particle_sim::settings::{Precision, Pusher};
use particle_sim::{Particle, Settings, Simulation, Vec3, vec3};

use crate::fixtures::*;

on_every_backend!(
    gyroradius_and_sense_of_rotation,
    no_force_gives_a_straight_line,
    e_cross_b_drift,
    hyperbolic_motion,
    gradient_drift,
    mirror_point_and_bounce_period,
    dipole_bounce_and_drift,
    quadrupole_follows_its_transfer_matrix,
    bend_turns_by_its_length_over_the_radius,
    backwards_returns_to_the_start,
    automatic_substeps_see_a_field_ahead,
);

fn gyroradius_and_sense_of_rotation(backend: Backend) {
    let particle = proton([0.0; 3], [1e6, 0.0, 3e5]);
    let (radius, dt) = (1e6 / OMEGA, TAU / OMEGA / 4000.0);
    let simulation =
        Simulation::new(vec![particle], vec3(0.0, 0.0, 1.0), Settings::new(dt, 4000, 50));
    for (record, &position) in run(&simulation, backend).positions.iter().enumerate() {
        let time = 50.0 * record as f64 * dt;
        let (sin, cos) = (OMEGA * time).sin_cos();
        assert_near(position, [radius * sin, radius * (cos - 1.0), 3e5 * time], 3e-6 * radius);
    }
}

fn no_force_gives_a_straight_line(backend: Backend) {
    let moving = proton([1.0, 2.0, 3.0], [1e5, 2e5, -2e5]);
    let particles = vec![moving, Particle { charge: 0.0, ..moving }, proton([1.0; 3], [0.0; 3])];
    for field in [Vec3::default(), vec3(1.0, 2.0, -2.0)] {
        let simulation = Simulation::new(particles.clone(), field, Settings::new(1e-9, 1000, 1000));
        let recording = run(&simulation, backend);
        assert_near(recording.path(0)[1], [1.1, 2.2, 2.8], 1e-13);
        assert_near(recording.path(1)[1], [1.1, 2.2, 2.8], 1e-13);
        assert_eq!(recording.path(2)[1], vec3(1.0, 1.0, 1.0));
    }
}

fn e_cross_b_drift(backend: Backend) {
    let ion = proton([0.0; 3], [2e5, 0.0, 0.0]);
    let particles = vec![ion, Particle { charge: -ion.charge, mass: 2.0 * ion.mass, ..ion }];
    // Whole turns of both.
    let settings = Settings::new(TAU / (2.0 * OMEGA) / 1000.0, 10_000, 10_000);
    let mut simulation = Simulation::new(particles, vec3(0.0, 0.0, 2.0), settings);
    simulation.electric = vec3(1e5, 0.0, 0.0).into();
    let (recording, time) = (run(&simulation, backend), 1e4 * settings.dt);
    for particle in 0..2 {
        assert_near(recording.path(particle)[1] * time.recip(), [0.0, -5e4, 0.0], 2.0);
    }
}

fn hyperbolic_motion(backend: Backend) {
    let acceleration = OMEGA * 1e9;
    let dt = 3.0 * LIGHT_SPEED / acceleration / 2000.0;
    for pusher in [Pusher::Boris, Pusher::Vay, Pusher::HigueraCary] {
        let settings = Settings { relativistic: true, pusher, ..Settings::new(dt, 2000, 2000) };
        let mut simulation =
            Simulation::new(vec![proton([0.0; 3], [0.0; 3])], Field::default(), settings);
        simulation.electric = vec3(0.0, 1e9, 0.0).into();
        let (recording, gamma) = (run(&simulation, backend), 10f64.sqrt());
        let distance = LIGHT_SPEED * LIGHT_SPEED / acceleration * (gamma - 1.0);
        assert_relative_eq!(recording.positions[1].y, distance, max_relative = 1e-7);
        assert_relative_eq!(
            recording.velocities[1].y,
            3.0 * LIGHT_SPEED / gamma,
            max_relative = 1e-12
        );
    }
}

fn gradient_drift(backend: Backend) {
    let field = |p: Vec3| vec3(0.0, 0.0, 1.0 + 0.5 * p.x);
    let grid = Grid::sample([9, 5, 3], [-1.0; 3].into(), vec3(0.25, 0.5, 1.0), field).unwrap();
    let (radius, settings) = (1e6 / OMEGA, Settings::new(TAU / OMEGA / 200.0, 20_000, 1));
    let simulation = Simulation::new(vec![proton([0.0; 3], [1e6, 0.0, 0.0])], grid, settings);
    let recording = run(&simulation, backend);
    let centre = |record: usize| {
        let (position, velocity) = (recording.positions[record], recording.velocities[record]);
        position.y - velocity.x / (OMEGA * field(position).z)
    };
    let drift = (centre(20_000) - centre(0)) / (2e4 * settings.dt);
    assert_relative_eq!(drift, 1e6 * radius * 0.5 / 2.0, max_relative = 5e-3);
}

/// The times at which z passes 0 upwards, after the start.
fn upward_passes(path: &[Vec3], period: f64) -> Vec<f64> {
    let passes =
        path.windows(2).enumerate().filter(|(_, pair)| pair[0].z < 0.0 && pair[1].z >= 0.0);
    passes.map(|(i, pair)| (i as f64 + pair[0].z / (pair[0].z - pair[1].z)) * period).collect()
}

fn mirror_point_and_bounce_period(backend: Backend) {
    let (speed, pitch, scale) = (2e5, 50f64.to_radians(), 0.5);
    let across = speed * pitch.sin();
    let particle = proton([0.0, across / OMEGA, 0.0], [across, 0.0, speed * pitch.cos()]);
    let simulation = Simulation::new(
        vec![particle],
        magnetic("mirror B=1 L=0.5"),
        Settings::new(4e-10, 60_000, 20),
    );
    let path = run(&simulation, backend).positions;
    assert_relative_eq!(
        largest(path.iter().map(|p| p.z)),
        scale / pitch.tan(),
        max_relative = 1e-3
    );
    assert_relative_eq!(upward_passes(&path, 8e-9)[0], TAU * scale / across, max_relative = 1e-3);
}

fn dipole_bounce_and_drift(backend: Backend) {
    let (earth, equatorial, shell, speed) = (6.371e6, 3.1e-5, 3.0, 1e7);
    let launch =
        |y: f64| proton([shell * earth, 0.0, 0.0], [0.0, speed * y, speed * (1.0 - y * y).sqrt()]);
    let sines = [1.0, 0.7];
    let settings = Settings { relativistic: true, ..Settings::new(1e-3, 60_000, 10) };
    let field = magnetic("dipole B=3.1e-5 radius=6.371e6");
    let recording = run(&Simulation::new(sines.map(launch).into(), field, settings), backend);

    let y: f64 = sines[1];
    let bounces = upward_passes(recording.path(1), 1e-2);
    let period = 4.0 * shell * earth / speed * (1.3802 - 0.3198 * (y + y.sqrt()));
    assert_relative_eq!(
        bounces[bounces.len() - 1] / bounces.len() as f64,
        period,
        max_relative = 1e-2
    );
    for (particle, y) in sines.into_iter().enumerate() {
        let energy = launch(y).gamma() * PROTON_MASS * speed * speed;
        let period = TAU * ELEMENTARY_CHARGE * equatorial * earth * earth
            / (3.0 * shell * energy * (0.35 + 0.15 * y));
        let last = recording.path(particle)[6000];
        // Westwards. The gyroradius, 0.5% of the distance, blurs both the shell and the angle.
        assert_relative_eq!(last.y.atan2(last.x), -TAU * 60.0 / period, max_relative = 2e-2);
    }
}

fn quadrupole_follows_its_transfer_matrix(backend: Backend) {
    let (speed, start) = (1e7, 1e-5);
    let wavenumber: f64 = 2.0;
    let gradient = wavenumber.powi(2) * speed / OMEGA;
    let placed = "length=0.3 at=0,0,0.4";
    let particle = proton([start, start, 0.0], [0.0, 0.0, speed]);
    // Neither edge is at a whole step.
    let settings = Settings::new(1.0 / speed / 1001.0, 1001, 1001);
    let with_b = Simulation::new(
        vec![particle],
        magnetic(&format!("quadrupole gradient={gradient} {placed}")),
        settings,
    );
    let mut with_e = Simulation::new(vec![particle], Field::default(), settings);
    with_e.electric = electric(&format!("quadrupole gradient={} {placed}", gradient * speed));
    let (phase, drift) = (0.3 * wavenumber, 0.45 * wavenumber);
    let focused = start * (phase.cos() - drift * phase.sin());
    let defocused = start * (phase.cosh() + drift * phase.sinh());
    for simulation in [with_b, with_e] {
        let end = run(&simulation, backend).positions[1];
        assert_relative_eq!(end.x, focused, max_relative = 1e-5);
        assert_relative_eq!(end.y, defocused, max_relative = 1e-5);
    }
}

fn bend_turns_by_its_length_over_the_radius(backend: Backend) {
    let particle = proton([-1.0, 0.0, 0.0], [1e7, 0.0, 0.0]);
    let field = magnetic("bend B=0.2 length=0.25 axis=x roll=90");
    let simulation = Simulation::new(vec![particle], field, Settings::new(1.3e-10, 2000, 2000));
    let sine = 0.25 * 0.2 * OMEGA / 1e7;
    // Its y is the lab's z after the turn and the roll.
    let expected = vec3((1.0 - sine * sine).sqrt(), -sine, 0.0) * 1e7;
    assert_near(run(&simulation, backend).velocities[1], expected, 20.0);
}

fn backwards_returns_to_the_start(backend: Backend) {
    let particle = proton([0.02, 0.01, -0.1], [3e5, 1e5, 4e5]);
    let field = magnetic("solenoid B=1 radius=0.1 length=0.3\nmirror B=0.2 L=0.4");
    let there = Simulation::new(vec![particle], field, Settings::new(5e-10, 2000, 2000));
    let end = run(&there, backend);
    let turned = Particle { position: end.positions[1], velocity: end.velocities[1], ..particle };
    let back = Simulation {
        particles: vec![turned],
        settings: Settings::new(-5e-10, 2000, 2000),
        ..there
    };
    // Two half pushes are not quite a whole one.
    assert_near(run(&back, backend).positions[1], particle.position, 1e-5);
}

fn automatic_substeps_see_a_field_ahead(backend: Backend) {
    let particle = proton([0.0, 0.0, -1.0], [0.0, 0.0, 1e6]);
    let field = magnetic("solenoid B=2 radius=0.05 length=0.4");
    let mut simulation = Simulation::new(vec![particle], field, Settings::new(1e-8, 200, 200));
    simulation.settings.substeps = choose_substeps(&simulation, backend).unwrap();
    assert_eq!(simulation.settings.substeps, (2.0 * OMEGA * 1e-8 / 0.1).ceil() as u64);
    assert!((0.09..=0.1).contains(&run(&simulation, backend).summary.worst_turn.0));
}

#[test]
fn a_coarse_step_widens_the_orbit_as_the_warning_says() {
    let settings = Settings::new(17.6 / OMEGA, 2000, 1);
    let simulation =
        Simulation::new(vec![proton([0.0; 3], [1e6, 0.0, 0.0])], vec3(0.0, 0.0, 1.0), settings);
    let recording = run(&simulation, Backend::default());
    let heights = || recording.positions.iter().map(|p| p.y);
    let diameter = heights().fold(f64::MIN, f64::max) - heights().fold(f64::MAX, f64::min);
    assert_relative_eq!(diameter / 2.0, 1e6 / OMEGA * 8.8f64.hypot(1.0), max_relative = 1e-3);
    assert_relative_eq!(recording.summary.worst_turn.0, 17.6, max_relative = 1e-12);
}

/// Boris's usual form drifts by up to 2e-4 here.
#[test]
fn single_precision_keeps_the_speed_in_a_uniform_field() {
    let ion = proton([0.0; 3], [1e6, 2e5, 1e5]);
    let ions = (0..32).map(|i| Particle { mass: ion.mass * (1.0 + f64::from(i) / PI), ..ion });
    let settings =
        Settings { precision: Precision::F32, ..Settings::new(0.18 / OMEGA, 100_000, 100_000) };
    let simulation = Simulation::new(ions.collect(), vec3(0.1, 0.2, 1.0), settings);
    let speeds = run(&simulation, Backend::default()).velocities.into_iter().map(Vec3::length);
    let drift = largest(speeds.map(|speed| speed / ion.velocity.length() - 1.0));
    println!("drift: {drift:e}");
    assert!(drift < 4e-5, "{drift:e}");
}
