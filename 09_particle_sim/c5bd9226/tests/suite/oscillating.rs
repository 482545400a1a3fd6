//! Fields that oscillate, and particles that start late.

use std::f64::consts::TAU;
use std::path::Path;

use approx::assert_relative_eq;
use particle_sim::engine::{Backend, Delivery, Recording};
use particle_sim::fields::{Part, Pattern};
use particle_sim::model::{Method, Model};
use particle_sim::settings::{Outside, Precision};
use particle_sim::span::Span;
use particle_sim::{Additions, Particle, Settings, Simulation, Vec3, cpu, vec3};

use crate::agreement::cloud;
use crate::fixtures::{WITH_VELOCITIES, column, driven, largest, run_with, succeed, with_geometry};
use crate::support::{Scratch, device_flags};

on_every_backend!(
    a_shaken_particle_is_of_second_order,
    a_paul_trap_holds_up_to_q_of_0_908,
    a_cyclotron_gains_its_voltage_twice_a_turn,
    every_pattern_oscillates_alike_everywhere,
    a_grid_at_no_frequency_is_the_static_one,
);

/// With q / m = 1, at rest at x.
fn unit(x: f64) -> Particle {
    Particle::from_row([x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0])
}

fn in_e(particles: Vec<Particle>, settings: Settings, e: &str) -> (Simulation, Additions) {
    driven(Simulation::new(particles, Vec3::default(), settings), ["0 0 0", e], Path::new(""))
}

fn a_shaken_particle_is_of_second_order(backend: Backend) {
    let starts = [-0.25, 0.0, 0.5, 0.7375];
    let angle = |time: f64| TAU * time + TAU / 12.0;
    let error = |steps: u64| {
        let settings = Settings::new(2.0 / steps as f64, steps, steps / 8);
        let mut problem = in_e(vec![unit(0.0); 4], settings, "3 0 0 frequency=1 phase=30");
        problem.1.start_times = starts.into();
        let run = run_with(&problem, backend);
        let errors = (0..4 * 9).map(|index| {
            let (start, time) = (starts[index / 9], -0.25 + (index % 9) as f64 / 4.0);
            let time = time.max(start);
            let speed = 3.0 / TAU * (angle(time).sin() - angle(start).sin());
            let way = 3.0 / TAU
                * ((angle(start).cos() - angle(time).cos()) / TAU
                    - angle(start).sin() * (time - start));
            (run.positions[index].x - way).hypot(run.velocities[index].x - speed)
        });
        largest(errors)
    };
    assert!(error(200) < 1e-3);
    assert_relative_eq!(error(200) / error(400), 4.0, max_relative = 0.03);
}

fn a_paul_trap_holds_up_to_q_of_0_908(backend: Backend) {
    let reach = |q: f64| {
        let trap = format!("quadrupole gradient={} length=1 frequency=1", q * TAU * TAU / 2.0);
        let run = run_with(
            &in_e(vec![unit(1.0)], Settings::new(1.0 / 200.0, 40_000, 200), &trap),
            backend,
        );
        largest(run.positions.iter().map(|position| position.x))
    };
    assert!(reach(0.907) < 100.0 && reach(0.909) > 1e6, "{} and {}", reach(0.907), reach(0.909));
}

fn a_cyclotron_gains_its_voltage_twice_a_turn(backend: Backend) {
    let scratch = Scratch::new();
    let command = succeed(&scratch, "gen cyclotron -o . --particles 1");
    let command = command.trim().trim_start_matches("next: particle_sim ");
    assert!(
        !succeed(&scratch, &format!("{command} --hits h.csv {}", device_flags(backend)))
            .contains("warning")
    );
    let energies = column(&scratch, "h.csv", "energy_ev");
    assert_eq!(energies.len(), 10);
    for pair in energies.windows(2) {
        assert_relative_eq!(pair[1] - pair[0], 100e3, max_relative = 0.01);
    }
}

/// A problem with each pattern in both fields, late starts, surfaces and a stop at the maps' edge.
pub fn everything(precision: Precision, scratch: &Scratch) -> (Simulation, Additions) {
    let rows = |row: fn(f64, f64, f64) -> String| -> String {
        (0..27)
            .map(|at| {
                row(
                    f64::from(at % 3) * 0.3,
                    f64::from(at / 3 % 3) * 0.3 - 0.3,
                    f64::from(at / 9) * 0.3,
                ) + "\n"
            })
            .collect()
    };
    scratch.write(
        "e.csv",
        format!(
            "x,y,z,Ex_re,Ez_im\n{}",
            rows(|x, y, z| format!("{x},{y},{z},{},{}", 1e4 * y, 1e4 * x))
        ),
    );
    let round: String = (0..9)
        .map(|at| {
            format!(
                "{},{},0.0{at},0.1,0.{at}\n",
                f64::from(at % 3) * 0.3,
                f64::from(at / 3) * 0.4 - 0.4
            )
        })
        .collect();
    scratch.write("b.csv", format!("r,z,Br,Btheta,Bz\n{round}"));
    let b = "0 0 0.5\ngrid b.csv axis=1,2,3\nmirror B=0.2 L=1 frequency=1e6\ndipole B=0.1 radius=0.2 frequency=2e6\n\
        solenoid B=0.3 radius=0.3 length=0.5 frequency=3e6 phase=40";
    let e = "1e4 0 0 frequency=5e6\ngrid e.csv frequency=4e6 roll=20\nquadrupole gradient=1e5 length=0.5 frequency=1e6";
    let settings = Settings { precision, outside: Outside::Stop, ..Settings::new(2e-9, 600, 7) };
    let simulation = with_geometry(cloud(150, settings), "detector plane axis=1,0,1");
    let (simulation, mut additions) = driven(simulation, [b, e], &scratch.path(""));
    additions.start_times = (0..150).map(|number| f64::from(number % 50) * 1.13e-8).collect();
    (simulation, additions)
}

fn every_pattern_oscillates_alike_everywhere(backend: Backend) {
    for precision in [Precision::F32, Precision::F64] {
        let problem = everything(precision, &Scratch::new());
        let whole = run_with(&problem, backend);
        assert!(whole.summary.stopped > 10 && whole.summary.hits > whole.summary.stopped + 10);
        let delivery = Delivery { memory: 1 << 17, ..WITH_VELOCITIES };
        let tiled = Recording::<f64>::with(&problem.0, &problem.1, backend, delivery).unwrap();
        assert!(
            tiled.positions == whole.positions
                && tiled.velocities == whole.velocities
                && tiled.hits == whole.hits
        );
    }
}

/// A cloud whose grid oscillates, in so many `copies` of different phases.
pub fn in_oscillating_grids(
    particles: usize,
    precision: Precision,
    copies: u32,
) -> (Simulation, Additions) {
    let mut simulation = cloud(particles, Settings { precision, ..Settings::new(2e-9, 300, 100) });
    let pattern = Pattern::Grid(simulation.magnetic.grids.remove(0));
    let parts = (0..copies).map(|copy| Part {
        pattern: pattern.clone(),
        is_electric: copy % 2 == 1,
        frequency: 3e6,
        phase: 40.0 * f64::from(copy),
    });
    (simulation, Additions { parts: parts.collect(), ..Additions::default() })
}

fn a_grid_at_no_frequency_is_the_static_one(backend: Backend) {
    let mut problem = in_oscillating_grids(70, Precision::F64, 1);
    problem.1.parts[0].frequency = 0.0;
    let still = (cloud(70, problem.0.settings), Additions::default());
    let [ours, expected] = [problem, still].map(|problem| run_with(&problem, backend).positions);
    assert!(largest(ours.iter().zip(expected).map(|(&own, other)| (own - other).length())) < 1e-12);
}

/// So many particles are sorted, and read their cells from tables. The last grid has no table.
#[test]
#[ignore = "needs a GPU"]
fn gpu_tuned_many_particles_in_oscillating_grids_equal_the_cpu_path() {
    let backend = Backend { gpu: Some(crate::support::gpu()), verify: true, ..Backend::default() };
    for (precision, copies) in [(Precision::F32, 1), (Precision::F32, 5), (Precision::F64, 2)] {
        let run = run_with(&in_oscillating_grids(17_001, precision, copies), backend);
        assert_eq!(run.summary.particle_steps, 17_001 * 300);
    }
}

#[test]
fn f32_keeps_its_phase_after_a_billion_steps() {
    let settings = Settings { precision: Precision::F32, ..Settings::new(1e-3, 1, 1) };
    let (simulation, additions) = in_e(vec![unit(0.0)], settings, "1 0 0 frequency=7.654321");
    let model = Model::<f32>::with(&simulation, &additions, Method::Leapfrog);
    let mut states = Model::<f64>::with(&simulation, &additions, Method::Leapfrog)
        .start(&model, &simulation.particles);
    states[0].u = Vec3::default();
    let span = Span { first_step: 1_000_000_020, ..Span::whole(1, 1) };
    cpu::advance(
        &model,
        cpu::Stepper::Batched,
        span,
        &mut states,
        &mut [vec3(0f32, 0.0, 0.0); 2],
        &mut [],
    )
    .unwrap();
    assert_relative_eq!(
        f64::from(states[0].u.x),
        1e-3 * (TAU * 0.153_086_42).cos(),
        max_relative = 1e-6
    );
}
