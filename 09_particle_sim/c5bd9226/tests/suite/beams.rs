//! Particles as beam codes give them, their moments, and the advice on steps and records.

use approx::assert_relative_eq;
use particle_sim::files::particles;
use particle_sim::particle::LIGHT_SPEED;

use crate::fixtures::{column, succeed};
use crate::support::{Scratch, assert_contains, message};

#[test]
fn momentum_and_energy_give_the_same_electron() {
    for text in [
        "x y z px(MeV/c) py(MeV/c) pz(MeV/c) q(e) m(MeV)\n0 0 0 0 3 4 -1 0.51099895",
        "# x y z px py pz q m\n# m m m eV/c eV/c eV/c C kg\n0 0 0 0 3e6 4e6 -1.602176634e-19 9.1093837e-31",
        "species,energy [keV],dx,dy,dz,x,y,z\nElectron,4515.045216,0,6,8,0,0,0",
    ] {
        let mut warnings = Vec::new();
        let electron = particles::parse(text, true, &mut warnings).unwrap()[0];
        let beta_gamma = electron.velocity * (electron.gamma() / LIGHT_SPEED * 0.510_998_95);
        assert_relative_eq!(&beta_gamma.to_array()[..], &[0.0, 3.0, 4.0][..], max_relative = 1e-6);
        assert!(electron.charge < 0.0 && warnings.is_empty(), "{warnings:?}");
    }
    for (text, cause) in [
        ("x y z px py pz species\n0 0 0 0 0 1 proton", "momenta need their unit"),
        ("x y z energy dx dy dz species\n0 0 0 1 0 0 1 proton", "energy needs its unit"),
        ("x y z energy(eV) species\n0 0 0 1 proton", "needs a direction"),
        ("x y z vx vy vz species\n0 0 0 0 0 1 quark", "line 2: the species \"quark\""),
        ("x y z vx vy vz q m weight\n0 0 0 0 0 1 1 1 -1", "weight is negative"),
    ] {
        assert_contains(&message(particles::parse(text, true, &mut Vec::new())), cause);
    }
}

#[test]
fn moments_are_weighted_and_a_drift_keeps_the_emittance() {
    let scratch = Scratch::new();
    let rows = "1 0 0 0 0 1e3 2 1 n\n-1 0 0 0 0 1e3 2 1 n\n0 0 0 2 0 1e3 2 1 n\n0 0 0 -2 0 1e3 2 1 n\n0 0 0 0 0 -1 0 4 n\n";
    scratch.write("p.txt", format!("x(mm) y(mm) z(m) vx vy vz t(ms) weight species\n{rows}"));
    scratch.write(
        "g.txt",
        "detector plane name='=near' at=0,0,1\ndetector plane at=0,0,2\ndetector plane at=0,0,99",
    );
    scratch.write("f.txt", "0 0 0");
    succeed(
        &scratch,
        "run --particles p.txt --field f.txt --geometry g.txt --dt 3e-4 --num-steps 20 -o o.bin --moments m.csv --moments-plot m.svg",
    );
    for (heading, expected) in [
        ("transmission", [0.5, 0.5]),
        ("t", [3e-3, 4e-3]),
        ("sigma_x", [2.5e-6f64.sqrt(), 8.5e-6f64.sqrt()]),
        ("emittance_x", [1e-6; 2]),
        ("norm_emittance_x", [1e-3 / LIGHT_SPEED; 2]),
    ] {
        assert_relative_eq!(
            &column(&scratch, "m.csv", heading)[..2],
            &expected[..],
            max_relative = 1e-9
        );
    }
    assert_eq!(column(&scratch, "m.csv", "particles"), [4.0, 4.0, 0.0]);
    assert_contains(&String::from_utf8(scratch.read("m.csv")).unwrap(), "\n'=near,4,");
    assert_contains(&String::from_utf8(scratch.read("m.svg")).unwrap(), "sigma x (mm)");
}

#[test]
fn steps_are_judged_by_the_electric_field_too() {
    let scratch = Scratch::new();
    scratch.write("p.txt", "x y z vx vy vz species\n0.001 0 0 0 0 0 proton");
    scratch.write("g.txt", "detector plane axis=x at=0.00101,0,0");
    let run = "run --particles p.txt --efield e.txt --geometry g.txt --hits h.csv --dt 1e-7 --num-steps 20 -o o.bin";
    for (field, cause) in
        [("quadrupole gradient=1e7 length=1", "focusing"), ("-1 0 0 frequency=1e7", "frequency")]
    {
        scratch.write("e.txt", field);
        assert_contains(&succeed(&scratch, run), cause);
        assert!(!succeed(&scratch, &format!("{run} --substeps auto")).contains("resolve"));
        assert_eq!(column(&scratch, "h.csv", "t"), [0.0; 0]);
    }
}

#[test]
fn records_that_skip_turns_are_noted_with_settings_that_do_not() {
    let scratch = Scratch::new();
    scratch.copy("samples/course", "c");
    let run = "run --particles c/particles.txt --field c/field.txt --params c/params.txt --substeps auto -o o.bin";
    let notes = succeed(&scratch, run);
    assert_contains(&notes, "280 turns apart");
    let advice = notes.split("for that, give ").nth(1).unwrap().lines().next().unwrap();
    assert!(!succeed(&scratch, &format!("{run} {advice}")).contains("turns apart"));
}

#[test]
fn the_driven_samples_run_without_a_warning() {
    for (sample, flags) in [("rf-gun", " --moments m.csv"), ("paul-trap", "")] {
        let scratch = Scratch::new();
        let command = succeed(&scratch, &format!("gen {sample} -o . --particles 20"));
        let notes = succeed(&scratch, &(command.trim().replace("next: particle_sim ", "") + flags));
        assert!(!notes.contains("warning"), "{notes}");
        if !flags.is_empty() {
            assert_eq!(column(&scratch, "m.csv", "transmission"), [1.0; 7]);
            assert!(column(&scratch, "m.csv", "energy_ev")[6] > 3e6);
        }
    }
}
