//! Every way of computing gives the same bits: the kernels, the CPU's two steppers, and any tiling.

use particle_sim::engine::{Backend, Delivery, Recording};
use particle_sim::fields::Grid;
use particle_sim::samples::Sample;
use particle_sim::settings::{Outside, Precision, Pusher};
use particle_sim::tiles::Tiling;
use particle_sim::{Axes, Placement, Settings, Simulation, Vec3, vec3};
use proptest::prelude::*;

use crate::fixtures::{WITH_VELOCITIES, electric, magnetic, with_geometry};
use crate::support::{assert_contains, gpu, message, seeded};

on_every_backend!(
    all_parts_in_both_precisions,
    sorted_particles_keep_their_rows,
    tiles_change_nothing,
    records_change_nothing,
    no_particles_and_no_steps,
    overflow_is_an_error,
);

fn grid(scale: f64) -> Grid {
    let field = |p: Vec3| vec3(p.y * p.z, p.x.sin(), 1.0 + p.z * p.z) * scale;
    Grid::sample([23, 17, 12], vec3(-0.55, -0.64, -0.44), vec3(0.05, 0.08, 0.08), field).unwrap()
}

/// The benchmark's cloud, of which some start outside a small grid and more leave it.
pub fn cloud(particles: usize, settings: Settings) -> Simulation {
    Simulation::new(Sample::Cloud.particles(particles, 1), grid(1.0), settings)
}

/// Every kind of field and surface, turned.
pub fn everything(particles: usize, settings: Settings) -> Simulation {
    let mut simulation = cloud(particles, Settings { outside: Outside::Stop, ..settings });
    let place = Placement {
        at: vec3(0.1, 0.0, 0.0),
        axes: Axes::along(vec3(1.0, 2.0, 3.0), 10.0).unwrap(),
    };
    simulation.magnetic = magnetic(
        "0 0.1 0\nquadrupole gradient=0.5 length=0.3 radius=0.4 axis=x\nmirror B=-0.5 L=1\n\
         solenoid B=0.4 radius=0.3 length=0.5 axis=1,1,0\ndipole B=0.2 radius=0.2 at=0.2,0,0\n\
         bend B=0.1 length=0.2",
    );
    simulation.magnetic.grids = vec![grid(0.3), grid(0.1).placed(place)];
    simulation.electric = electric("1e4 0 2e4\nquadrupole gradient=1e5 length=0.5");
    simulation.electric.grids = vec![grid(1e4)];
    with_geometry(
        simulation,
        "detector plane axis=1,0,1 outer=0.5\naperture sphere radius=0.2\n\
         detector cylinder radius=0.4 length=0.7 axis=y\naperture plane at=0,0,0.3 inner=0.3",
    )
}

fn verified(simulation: &Simulation, backend: Backend, delivery: Delivery) -> Recording<f32> {
    Recording::of(simulation, Backend { verify: true, ..backend }, delivery).unwrap()
}

fn all_parts_in_both_precisions(backend: Backend) {
    let schemes = [
        (Precision::F32, false, Pusher::Boris),
        (Precision::F64, true, Pusher::Boris),
        (Precision::F32, true, Pusher::Vay),
        (Precision::F32, true, Pusher::HigueraCary),
    ];
    for (precision, relativistic, pusher) in schemes {
        let settings = Settings { precision, relativistic, pusher, ..Settings::new(2e-9, 300, 7) };
        let summary = verified(&everything(333, settings), backend, WITH_VELOCITIES).summary;
        assert!(summary.stopped > 20 && summary.hits > summary.stopped + 20, "{summary:?}");
    }
}

fn sorted_particles_keep_their_rows(backend: Backend) {
    // Records that are far apart let the tuned kernel take its steps in bursts.
    for (precision, interval) in [(Precision::F32, 2), (Precision::F32, 37), (Precision::F64, 37)] {
        let simulation = cloud(16_411, Settings { precision, ..Settings::new(4e-9, 40, interval) });
        let recording = verified(&simulation, backend, Delivery::default());
        assert!((1000..8000).contains(&recording.summary.outside), "{:?}", recording.summary);
        for (row, particle) in simulation.particles.iter().enumerate() {
            assert_eq!(recording.path(row)[0], particle.position.cast());
        }
    }
}

fn tiles_change_nothing(backend: Backend) {
    let settings = Settings { precision: Precision::F32, ..Settings::new(2e-9, 302, 7) };
    let uniform = Simulation { magnetic: vec3(0.1, 0.2, 1.0).into(), ..cloud(45, settings) };
    for simulation in [uniform, everything(45, settings)] {
        let whole = verified(&simulation, backend, WITH_VELOCITIES);
        for (records, can_seek) in [(500, true), (500, false), (30, false), (60, true)] {
            let delivery = Delivery { velocities: true, memory: 24 * records, can_seek };
            let tiled = verified(&simulation, backend, delivery);
            let bits = |records: &[Vec3<f32>]| bytemuck::cast_slice::<_, u32>(records).to_vec();
            assert_eq!(bits(&tiled.positions), bits(&whole.positions));
            assert_eq!(bits(&tiled.velocities), bits(&whole.velocities));
            assert_eq!(tiled.hits, whole.hits);
            assert_eq!(tiled.summary.particle_steps, whole.summary.particle_steps);
        }
    }
}

fn records_change_nothing(backend: Backend) {
    let [often, seldom] = [1, 300].map(|interval| {
        let settings = Settings { precision: Precision::F32, ..Settings::new(1e-9, 600, interval) };
        verified(&cloud(40, settings), backend, Delivery::default())
    });
    for particle in 0..40 {
        assert!(often.path(particle).iter().step_by(300).eq(seldom.path(particle)));
    }
}

fn no_particles_and_no_steps(backend: Backend) {
    let none = verified(&cloud(0, Settings::new(1e-9, 10, 1)), backend, Delivery::default());
    assert!(none.positions.is_empty());
    let simulation = cloud(1, Settings::new(1e-9, 0, 5));
    let still = verified(&simulation, backend, Delivery::default());
    assert_eq!(still.positions, [simulation.particles[0].position.cast()]);
}

fn overflow_is_an_error(backend: Backend) {
    let mut simulation =
        cloud(3, Settings { precision: Precision::F32, ..Settings::new(1e-9, 10, 5) });
    simulation.particles[1].mass = 1e-300;
    let result = Recording::<f32>::of(&simulation, backend, Delivery::default());
    assert_contains(&message(result), "particle 1 overflows");
}

/// More than 2^31 values in one launch, whose last row is compared with a run of that particle.
#[test]
#[ignore = "needs a GPU"]
fn gpu_large_offsets() {
    use common::gpu::alloc;
    use particle_sim::gpu::{Buffers, CrossingBuffer, Kernel, Tracker, Workload};
    use particle_sim::model::{Method, Model};
    use particle_sim::span::Span;

    let (particles, records) = (1 << 18, 6001);
    let mut simulation = cloud(particles, Settings::new(1e-9, 6000, 1));
    simulation.magnetic = vec3(0.1, 0.2, 1.0).into();
    let (model, stream) =
        (Model::<f64>::new(&simulation, Method::Leapfrog), gpu().new_stream().unwrap());
    let before = stream.clone_htod(&model.start(&model, &simulation.particles)).unwrap();
    simulation.particles.drain(..particles - 1);
    let on_cpu = Backend { kernel: Kernel::Portable, ..Backend::default() };
    let expected = verified(&simulation, on_cpu, Delivery::default()).positions;

    let mut positions = alloc::<Vec3<f32>>(&stream, particles * records).unwrap();
    for kernel in [Kernel::Portable, Kernel::Tuned] {
        stream.memset_zeros(&mut positions).unwrap();
        let workload = Workload { particles, records, interval: 1, velocities: false };
        let mut after = alloc(&stream, particles).unwrap();
        let buffers = Buffers {
            before: before.as_view(),
            after: after.as_view_mut(),
            positions: positions.as_view_mut(),
            velocities: None,
            crossings: &mut CrossingBuffer::new(&stream, 0).unwrap(),
        };
        let mut tracker = Tracker::new(gpu(), &stream, &model, kernel, workload).unwrap();
        tracker.launch(Span::whole(6000, 1), buffers).unwrap();
        assert_eq!(
            stream.clone_dtoh(&positions.slice((particles - 1) * records..)).unwrap(),
            expected
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn launches_take_every_step_and_record_once(
        num_steps in 0..9000u64,
        interval in prop_oneof![1..3000u64, Just(u64::MAX / 2)],
        substeps in 1..4u64,
        (particles, budget, can_seek) in (1..100usize, 0..400usize, any::<bool>()),
    ) {
        let settings = Settings { substeps, ..Settings::new(1.0, num_steps, interval) };
        let tiling = Tiling::new(particles, settings.records(), budget, can_seek);
        prop_assert!(tiling.width * tiling.columns <= budget.max(1));
        prop_assert!(can_seek || tiling.width == 1 || tiling.columns == settings.records());
        let (mut step, mut record) = (0, 0);
        for (tile, launches) in tiling.tiles(&settings, 1) {
            for span in launches {
                prop_assert_eq!((span.first_step, tile.start + span.column as usize), (step, record));
                if span.records() > 0 {
                    prop_assert_eq!(step + u64::from(span.until_record), record as u64 * interval * substeps);
                }
                (step, record) = (step + u64::from(span.steps), record + span.records());
            }
            prop_assert_eq!(record, tile.end);
        }
        prop_assert_eq!((step, record), (settings.pushes(), settings.records()));
    }
}
