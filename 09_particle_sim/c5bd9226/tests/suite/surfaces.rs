//! Detectors and apertures.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use particle_sim::engine::{Backend, Recording};
use particle_sim::fields::{Field, Grid};
use particle_sim::particle::{ELEMENTARY_CHARGE, PROTON_MASS};
use particle_sim::settings::Outside;
use particle_sim::{Particle, Settings, Simulation, Vec3, vec3};

use crate::fixtures::*;

on_every_backend!(
    a_circle_crosses_a_cylinder_and_a_plane,
    one_step_crosses_several_surfaces_in_order,
    bounds_let_particles_pass,
    landing_on_a_plane_counts_once,
    more_hits_than_the_buffer_holds,
    a_particle_may_enter_a_grid_before_it_stops,
);

fn straight(particles: Vec<Particle>, settings: Settings, geometry: &str) -> Simulation {
    with_geometry(Simulation::new(particles, Field::default(), settings), geometry)
}

fn surfaces_hit(recording: &Recording) -> Vec<(usize, usize)> {
    recording.hits.iter().map(|hit| (hit.particle, hit.surface.unwrap())).collect()
}

fn a_circle_crosses_a_cylinder_and_a_plane(backend: Backend) {
    let (radius, settings) = (1e6 / OMEGA, Settings::new(TAU / OMEGA / 3001.0, 2900, 2900));
    let simulation =
        Simulation::new(vec![proton([0.0; 3], [1e6, 0.0, 0.0])], vec3(0.0, 0.0, 1.0), settings);
    let geometry = format!("detector cylinder radius={radius}\ndetector plane axis=x");
    let recording = run(&with_geometry(simulation, &geometry), backend);
    assert_eq!(surfaces_hit(&recording), [(0, 0), (0, 1), (0, 0)]);
    for (hit, angle) in recording.hits.iter().zip([PI / 3.0, PI, 5.0 * PI / 3.0]) {
        let (sin, cos) = angle.sin_cos();
        assert_relative_eq!(hit.time, angle / OMEGA, max_relative = 1e-5);
        assert_near(hit.position, [radius * sin, radius * (cos - 1.0), 0.0], 1e-5 * radius);
        assert_near(hit.velocity, [1e6 * cos, -1e6 * sin, 0.0], 10.0);
        assert_relative_eq!(
            hit.energy,
            PROTON_MASS * 5e11 / ELEMENTARY_CHARGE,
            max_relative = 1e-12
        );
    }
}

fn one_step_crosses_several_surfaces_in_order(backend: Backend) {
    let geometry = "detector plane at=0,0,9\ndetector plane at=0,0,6\naperture plane at=0,0,8\n\
                    aperture plane at=0,0,7\ndetector sphere radius=1 at=0,0,3";
    let particle = proton([0.0; 3], [0.0, 0.0, 10.0]);
    let recording = run(&straight(vec![particle], Settings::new(1.0, 3, 1), geometry), backend);
    assert_eq!(surfaces_hit(&recording), [(0, 4), (0, 4), (0, 1), (0, 3)]);
    for (hit, z) in recording.hits.iter().zip([2.0, 4.0, 6.0, 7.0]) {
        assert_near(hit.position, [0.0, 0.0, z], 1e-14);
        assert_eq!(hit.velocity, particle.velocity);
    }
    assert_eq!(recording.positions[1..], [recording.hits[3].position; 3]);
    assert_eq!(recording.velocities[1..], [Vec3::default(); 3]);
    assert_eq!((recording.summary.stopped, recording.summary.particle_steps), (1, 1));
}

fn bounds_let_particles_pass(backend: Backend) {
    let along = |x| proton([x, 0.0, 0.0], [0.0, 0.0, 1.0]);
    let across = |z| proton([0.0, 0.0, z], [0.0, 1.0, 0.0]);
    let particles = vec![along(0.05), along(0.15), along(0.25), across(0.4), across(0.6)];
    let geometry =
        "aperture plane at=0,0,1 inner=0.1 outer=0.2\naperture cylinder radius=1 length=1";
    // The steps after the last record count too.
    let recording = run(&straight(particles, Settings::new(0.013, 150, 1000), geometry), backend);
    assert_eq!(surfaces_hit(&recording), [(1, 0), (3, 1)]);
}

fn landing_on_a_plane_counts_once(backend: Backend) {
    let particles = [1.0, -1.0].map(|v| proton([0.0, 0.0, -v], [0.0, 0.0, v])).into();
    let geometry = "detector plane\ndetector plane at=0,0,-1";
    let recording = run(&straight(particles, Settings::new(0.25, 12, 12), geometry), backend);
    let times: Vec<_> = recording.hits.iter().map(|hit| hit.time).collect();
    assert_eq!(
        (surfaces_hit(&recording), times),
        (vec![(0, 0), (1, 0), (1, 1)], vec![1.0, 1.0, 2.0])
    );
}

fn more_hits_than_the_buffer_holds(backend: Backend) {
    let particles = vec![proton([0.0; 3], [1e6, 0.0, 0.0]); 3];
    let settings = Settings::new(TAU / OMEGA / 100.0, 2025, 2025);
    let simulation = Simulation::new(particles, vec3(0.0, 0.0, 1.0), settings);
    let recording = run(&with_geometry(simulation, "detector plane axis=x"), backend);
    assert_eq!(recording.hits.len(), 3 * 40);
    assert!(recording.hits.is_sorted_by_key(|hit| (hit.particle, hit.time)));
}

fn a_particle_may_enter_a_grid_before_it_stops(backend: Backend) {
    let grid = Grid::sample([2, 3, 4], Vec3::default(), vec3(1.0, 1.0, 1.0), |_| Vec3::default());
    let particles = [0.5, 5.0].map(|x| proton([x, 1.0, -2.0], [0.0, 0.0, 1.0])).into();
    let settings = Settings { outside: Outside::Stop, ..Settings::new(0.07, 100, 100) };
    let recording = run(&Simulation::new(particles, grid.unwrap(), settings), backend);
    assert_near(recording.path(0)[1], [0.5, 1.0, 3.0], 1e-13);
    assert_near(recording.path(1)[1], [5.0, 1.0, 5.0], 1e-13);
    assert_eq!(recording.hits.len(), 1);
}
