//! Maps as other programs write them, in r and z, and along the axis; and the faces of grids.

use std::f64::consts::TAU;

use approx::assert_relative_eq;
use particle_sim::engine::Backend;
use particle_sim::particle::LIGHT_SPEED;
use particle_sim::{Particle, Settings, Simulation, Vec3, vec3};

use crate::fixtures::{assert_near, column, driven, magnetic, run_with, succeed};
use crate::support::{Scratch, assert_contains};

/// The force on a unit charge with a `velocity` at a `point`, at time 0.
fn force(scratch: &Scratch, fields: [&str; 2], point: Vec3, velocity: Vec3) -> Vec3 {
    let particle = Particle { position: point, velocity, charge: 1e12, mass: 1.0 };
    let simulation = Simulation::new(vec![particle], Vec3::default(), Settings::new(1e-18, 1, 1));
    let run = run_with(&driven(simulation, fields, &scratch.path("")), Backend::default());
    (run.velocities[1] - run.velocities[0]) * 1e6
}

#[test]
fn exports_have_their_own_units() {
    let scratch = Scratch::new();
    let rows = |length: f64, field: f64, mark: &str| -> String {
        let row = |at: u32| {
            [at & 1, at >> 1 & 1, at >> 2].map(|bit| f64::from(bit) * length).into_iter().chain([
                0.0,
                field * f64::from(at & 1),
                0.0,
            ])
        };
        (0..8)
            .map(|at| {
                row(at).map(|value| value.to_string()).collect::<Vec<_>>().join(mark) + "\r\n"
            })
            .collect()
    };
    let comsol = "% Model: a.mph\n% Length unit: mm\n";
    for (name, head, rows) in [
        ("a.txt", format!("{comsol}% x   y   z   mf.Bx (mT) @ I=2   mf.By (mT) @ I=2   mf.Bz (mT) @ I=2"), rows(50.0, 100.0, "  ")),
        ("a.csv", "% Model,a.mph\n% Length unit,cm\n% x,y,z,mf.Bx (T),mf.By (T),mf.Bz (T)".into(), rows(5.0, 0.1, ",")),
        ("a.txt", "  x [mm]  y [mm]  z [mm]  Bx [T]  By [T]  Bz [T]\n-----------".into(), rows(50.0, 0.1, " ")),
        ("a.table", "2 2 2 2\n 1 X [CM]\n 2 Y [CM]\n 3 Z [CM]\n 4 BX [GAUSS]\n 5 BY [GAUSS]\n 6 BZ [GAUSS]\n 0".into(), rows(5.0, 1000.0, " ")),
        ("a.fld", "Grid Output Min: [0mm 0mm 0mm] Max: [50mm 50mm 50mm]\nX, Y, Z, Vector data \"<Bx,By,Bz>\"".into(), rows(0.05, 0.1, " ")),
        ("a.map", "param current=4 normB=2\ngrid X0=0 nX=2 dX=50\ndata".into(), rows(50.0, 0.2, ",")),
    ] {
        scratch.write(name, format!("{head}\r\n{rows}"));
        let found = force(&scratch, [&format!("grid {name}"), "0 0 0"], vec3(0.025, 0.01, 0.05), vec3(1.0, 0.0, 0.0));
        assert_near(found, [0.0, 0.0, 0.05], 1e-7);
    }
    scratch.write("p.txt", "0 0 0 0 0 0 1 1");
    for (content, options, cause) in [
        (format!("{comsol}% x y z emw.Ex (V/m) emw.Ey emw.Ez\n0 0 0 1+2i 0 0"), "", "COMSOL: export complex"),
        ("2 2 2 2\n 1 X [LENGU]\n 2 Y [LENGU]\n 3 Z [LENGU]\n 4 BX [T]\n 5 BY [T]\n 6 BZ [T]\n 0\n0 0 0 0 0 0".into(), "", "LENGU"),
        ("grid nX=2\nextendZ flip=Bx\ndata\n0,0,0,0,0,0".into(), "", "G4beamline: `extend`"),
        ("X, Y, Z, Vector data \"<Hx,Hy,Hz>\"\n0 0 0 0 0 0".into(), "", "ANSYS: expected the vector <Bx"),
        (format!("{comsol}% x y z Bx By Bz\n{}", rows(50.0, 0.1, " ")), "unit=m", "clashes"),
        ("r,z,Bz_re,Bz_im\n0,0,1,1\n".into(), "", "needs `frequency=`"),
        ("r,z,Ez\n0,0,1\n".into(), "", "none of br"),
        ("r,z,Bz\n1,0,1\n2,0,1\n1,1,1\n2,1,1".into(), "", "r must start at 0"),
        ("1 1\n0 2\n".into(), "", "z must rise"),
    ] {
        scratch.write("bad.txt", content);
        scratch.write("f.txt", format!("grid bad.txt {options}"));
        scratch.expect_refusal("particle_sim", "run --particles p.txt --field f.txt --dt 1 --num-steps 1 -o o.bin", cause);
    }
}

#[test]
fn a_solenoid_is_the_same_by_its_axis_and_in_r_and_z() {
    let (scratch, exact) = (Scratch::new(), magnetic("solenoid B=1 radius=0.1 length=0.3"));
    let heights = || (-200..=200).map(|node| f64::from(node) * 0.002);
    let on_axis = heights().map(|z| format!("{z} {}\n", exact.at(vec3(0.0, 0.0, z)).z));
    scratch.write("axis.dat", on_axis.collect::<String>());
    let row =
        |r: f64, z: f64, field: Vec3| format!("{},{},{},{}\n", 1e3 * z, 1e3 * r, field.z, field.x);
    let nodes = heights().flat_map(|z| (0..20).map(move |node| (f64::from(node) * 0.002, z)));
    let rows: String = nodes.map(|(r, z)| row(r, z, exact.at(vec3(r, 0.0, z)))).collect();
    scratch.write("round.csv", format!("z (mm),r (mm),Bz,Br\n{rows}"));
    let (point, velocity) = (vec3(0.012, -0.017, 0.131), vec3(0.3, 0.4, 1.0));
    for name in ["axis.dat", "round.csv"] {
        let found = force(&scratch, [&format!("grid {name}"), "0 0 0"], point, velocity);
        assert_near(found, velocity.cross(exact.at(point)), 3e-4);
    }
}

#[test]
fn maps_are_known_however_they_are_saved() {
    let scratch = Scratch::new();
    for table in [
        "z(mm),Bz(T)\r-5,1.5\r5,1.5\r",
        "z(mm);Bz(T)\n-5,5;1,5\n5,5;1,5\n",
        "z,Bz,note\n-1,1.5,first\n1,1.5,last\n",
        "r（mm）,z（mm）,Bz（T）\n0,-5,1.5\n5,-5,1.5\n0,5,1.5\n5,5,1.5\n",
    ] {
        scratch.write("map.csv", table);
        let found =
            force(&scratch, ["grid map.csv", "0 0 0"], Vec3::default(), vec3(0.0, 1.0, 0.0));
        // The step turns by 1.5e-6, and the mean force by half of that.
        assert_near(found, [1.5, -1.125e-6, 0.0], 1e-6);
    }
}

/// The TM010 mode is Ez = J0(k r) cos(a), with Btheta = -J1(k r) sin(a) / c.
#[test]
fn a_cavity_s_axis_gives_its_magnetic_field_too() {
    let scratch = Scratch::new();
    // At r = 0.01, k r is 0.2.
    let frequency = 20.0 * LIGHT_SPEED / TAU;
    let (j0, j1) = (0.990_025, 0.099_500_8);
    for (table, phase) in [("z,Ez\n-1,1e6\n1,1e6", 60), ("z,Ez_re,Ez_im\n-1,0,1e6\n1,0,1e6", 150)] {
        scratch.write("axis.csv", table);
        let cavity = format!("grid axis.csv frequency={frequency} phase={phase}");
        let found =
            force(&scratch, ["0 0 0", &cavity], vec3(0.01, 0.0, 0.0), vec3(0.0, 0.0, LIGHT_SPEED));
        assert_near(found * 1e-6, [j1 * 0.75f64.sqrt(), 0.0, j0 * 0.5], 2e-4);
    }
}

#[test]
fn a_particle_on_a_grid_s_face_is_inside() {
    let scratch = Scratch::new();
    let corners = (0..8).map(|at| {
        format!(
            "{} {} {} 0 0 -1e5\n",
            [-0.01, 0.01][at & 1],
            [-0.01, 0.01][at >> 1 & 1],
            [0.1, 0.2][at >> 2]
        )
    });
    scratch.write("cathode.txt", corners.collect::<String>());
    let header = [2i32; 3].map(i32::to_le_bytes).concat();
    let numbers =
        [-0.01f32, -0.01, 0.1, 0.02, 0.02, 0.1].into_iter().chain([0.0, 0.0, -1e5].repeat(8));
    scratch.write("cathode.bin", [header, numbers.flat_map(f32::to_le_bytes).collect()].concat());
    scratch.write("p.txt", "x y z vx vy vz species\n0 0 0.1 0 0 0 electron\n0.01 -0.01 0.1 0 0 0 e-\n0 0 0.2 0 0 0 positron");
    scratch.write("g.txt", "detector plane at=0,0,0.19");
    let run = "run --particles p.txt --efield e.txt --geometry g.txt --dt 1e-12 --num-steps 3300 -o o.bin --hits h.csv";
    for (name, precision) in [("txt", "f32"), ("txt", "f64"), ("bin", "f32"), ("bin", "f64")] {
        scratch.write("e.txt", format!("grid cathode.{name}"));
        succeed(&scratch, &format!("{run} --relativistic --precision {precision}"));
        // In f32, each of 3200 equal kicks may be rounded the same way.
        let limit = if precision == "f32" { 3200.0 * f64::from(f32::EPSILON) } else { 1e-6 };
        assert_relative_eq!(
            &column(&scratch, "h.csv", "energy_ev")[..],
            &[9000.0, 9000.0, 1000.0][..],
            max_relative = limit
        );
    }
    assert_contains(&succeed(&scratch, run), "reaches 0.19");
}
