//! Tables of particles as people save them.

use approx::assert_relative_eq;
use particle_sim::Particle;
use particle_sim::files::particles::{format, parse, rough_count};
use particle_sim::particle::{ELEMENTARY_CHARGE, LIGHT_SPEED, PROTON_MASS};
use proptest::prelude::*;

use crate::support::{Scratch, assert_contains, expect_exit, message, seeded};

const ROW: [f64; 8] = [0.5, -1.0, 0.0, 1e6, 2500.0, 0.0, 1.6e-19, 9.1e-31];
const LINE: &str = "0.5 -1 0 1e6 2500 0 1.6e-19 9.1e-31";

fn rows(text: &str) -> Vec<[f64; 8]> {
    let particles =
        parse(text, true, &mut vec![]).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    particles.iter().map(Particle::to_row).collect()
}

#[test]
fn spellings_give_the_same_particle() {
    let texts = [
        LINE,
        "# ions\r\n\r\n  0.5\t-1  0 1E+06 2500 0 1.6D-19 9.1e-31 # first\r\n",
        "0.5, -1, 0, 1e6, 2500, 0, 1.6e-19, 9.1e-31,\r",
        "x,y,z,vx,vy,vz,q,m\n0.5,-1,0,1e6,2500,0,1.6e-19,9.1e-31\n,,,,,,,\n",
        "X;Y;Z;Vx;Vy;Vz;Charge;Mass\n0,5;-1;0;1.000.000;2.500,0;0;1,6E-19;9,1E-31",
        "\"0,5\",\"\u{2212}1\",0,1 000 000,2500,0,\"1,6e-19\",\"9,1e-31\"",
        "0.5,-1,0,\"1,000,000\",\"2,500\",0,1.6e-19,9.1e-31",
        "Run 7 of 2026\n\n,name,m,q,x,y,z,v_x,v_y,v_z,x_err\n0,\"e, 1\",9.1e-31,1.6e-19,0.5,-1,0,1e6,2500,0,",
        "name\tx\ty\tz\tvx\tvy\tvz\tq\tm\n\t0.5\t-1\t0\t1e6\t2500\t0\t1.6e-19\t9.1e-31",
        "id,x,y,z,vx,vy,vz,q,m,note\nion #1,0.5,-1,0,1e6,2500,0,1.6e-19,9.1e-31,see #2",
        "#,x,y,z,vx,vy,vz,q,m\n1,0.5,-1,0,1e6,2500,0,1.6e-19,9.1e-31",
        "# x vx y vy z vz q m\n0.5 1e6 -1 2500 0 0 1.6e-19 9.1e-31",
        "# columns: x y z (m) vx vy vz (m/s) q (C) m (kg)\n0.5 -1 0 1e6 2500 0 1.6e-19 9.1e-31",
        "x (mm) y (cm) z [m] vx (km/s) vy_m_s vz/c q m\n500 -100 0 1000 2500 0 1.6e-19 9.1e-31",
        "x,y,z,vx,vy,vz,q,m\nmm,mm,mm,m/s,m/s,m/s,C,kg\n500,-1000,0,1e6,2500,0,1.6e-19,9.1e-31",
        "0,5;-1;0;1000000;2500;0;1.6e-19;9.100e-31",
        "x,y,z,vx,vy,vz,q,m\n-,-,-,-,-,-,-,-\n0.5,-1,0,1e6,2500,0,1.6e-19,9.1e-31",
        ";;;;;;;;\n;0.5;-1;0;1e6;2500;0;1.6e-19;9.1e-31",
    ];
    for text in texts {
        assert_eq!(rows(text), [ROW], "{text:?}");
    }
}

#[test]
fn units_in_a_comment_are_converted_or_refused() {
    let in_mm = "500 -1000 0 1e6 2500 0 1.6e-19 9.1e-31";
    for header in [
        "# x（mm） y（mm） z（mm） vx vy vz q m",
        "# x(mm)，y(mm)，z(mm)，vx，vy，vz，q，m",
        "# x/毫米 y/毫米 z/毫米 vx vy vz q m",
        "# 位置x(mm) 位置y(mm) 位置z(mm) vx vy vz q m",
        "# x y z vx vy vz q m\n# mm mm mm m/s m/s m/s C kg",
    ] {
        assert_eq!(rows(&format!("{header}\n{in_mm}")), [ROW], "{header}");
    }
    let scratch = Scratch::new();
    let gbk = b"# x\xa3\xa8mm\xa3\xa9 y\xa3\xa8mm\xa3\xa9 z\xa3\xa8mm\xa3\xa9 vx vy vz q m\n";
    scratch.write("gbk.txt", [gbk, in_mm.as_bytes()].concat());
    scratch.write("momenta.txt", format!("# x y z px py pz q m\n{LINE}"));
    scratch.write("field.txt", "0 0 0");
    let run = |file: &str| {
        format!("run --field field.txt --dt 1 --num-steps 1 -o out.bin --particles {file}")
    };
    scratch.expect_refusal("particle_sim", &run("gbk.txt"), "--encoding gbk");
    scratch.expect_refusal(
        "particle_sim",
        &run("momenta.txt"),
        "line 1: the header has no column \"vx\"",
    );
    let output =
        scratch.command("particle_sim", &run("gbk.txt --encoding gbk --device cpu")).output();
    assert_contains(&expect_exit(&output.unwrap(), 0), "particle_columns=x: \"x(mm)\" in mm");
}

#[test]
fn memory_follows_the_rows_and_not_the_lines() {
    let scratch = Scratch::new();
    scratch.write("sparse.txt", "\n".repeat(20_000_000) + LINE);
    scratch.write("field.txt", "0 0 0");
    let run = "ulimit -v 400000; $0 run --particles sparse.txt --field field.txt --dt 1 --num-steps 1 -o out.bin";
    expect_exit(&scratch.shell("particle_sim", &format!("{run} --device cpu --threads 2")), 0);
}

#[test]
fn physicists_units() {
    let [.., vz, q, m] =
        rows("x,y,z,vx (c),vy (c),vz (c),q (e),m (MeV/c^2)\n0,0,0,0,0,0.5,-1,938.27208816")[0];
    assert_eq!((vz, q), (LIGHT_SPEED / 2.0, -ELEMENTARY_CHARGE));
    assert_relative_eq!(m / PROTON_MASS, 1.0, max_relative = 1e-9);
}

#[test]
fn a_skipped_line_is_named() {
    let mut warnings = vec![];
    assert_eq!(parse(&format!("\nmy ions\n{LINE}"), false, &mut warnings).unwrap().len(), 1);
    assert_contains(&warnings[0], "line 2: skipping \"my ions\"");
}

#[test]
fn faults_name_their_line() {
    let header = "x,y,z,vx,vy,vz,q,m";
    let cases = [
        ("# nothing\n".to_owned(), "no rows"),
        (header.into(), "no rows"),
        ("word #N/A ".repeat(100_000), "no rows"),
        (format!("{}\n1 2", "a_b ".repeat(100_000)), "line 2: expected 8 values"),
        (
            format!("{LINE}\n\n1 2 3 4 5 6 7"),
            "line 3: expected 8 values (x y z vx vy vz q m), found 7",
        ),
        (format!("{LINE} 1"), "line 1: expected 8 values"),
        (format!("1 2 3\n{LINE}"), "line 1: expected 8 values"),
        (format!("O 0 0 1 1 1 1 1\n{LINE}"), "line 1: x: \"O\" is not a number"),
        (format!("{LINE}\n0 0 0 nan 0 0 1 1"), "line 2: vx: \"nan\" is not a finite"),
        (format!("{LINE}\n0 0 0 0 0 0 1 0"), "line 2: the mass must be positive"),
        (format!("{LINE}\n0 0 0 3e8 0 0 1 1"), "line 2: the speed"),
        (format!("{LINE}\n0,5 0 0 0 0 0 1 1"), "line 2: x: \"0,5\" has a decimal comma"),
        (format!("{LINE}\nx\n{LINE}\ny\nz"), "(other bad lines: 4, 5)"),
        (format!("{header}\n0,0,,0,0,0,1,1"), "line 2: z: the value is missing"),
        (format!("{header}\n0,0,0,0,0,0,1,1\n#N/A,0,0,0,0,0,1,1"), "line 3: x: \"#N/A\""),
        (format!("{header}\n0,5,0,0,0,0,0,1,1"), "line 2: expected 8 values (as in the header)"),
        (format!("{header}\noops\n0,0,0,0,0,0,1,1"), "line 2: \"oops\" is not a row"),
        ("x,y,z,px,py,pz,q,m\n0,0,0,0,0,0,1,1".into(), "line 1: the header has no column \"vx\""),
        (format!("{header},x\n0,0,0,0,0,0,1,1,0"), "the column \"x\" twice"),
        ("x (ft),y,z,vx,vy,vz,q,m\n0,0,0,0,0,0,1,1".into(), "the unit \"ft\" is none of"),
        ("x (mm),y,z,vx,vy,vz,q,m\n0,0,0,0,0,0,1,1".into(), "\"y\" needs one too"),
        (
            "0;0;0;1,500;0;0;1.6e-19;1".into(),
            "line 1: \"1,500\" may have a decimal comma or thousands",
        ),
    ];
    for (text, cause) in cases {
        assert_contains(&message(parse(&text, true, &mut vec![])), cause);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn written_particles_read_back(row in prop::array::uniform8(prop::num::f64::NORMAL)) {
        let particle = Particle { mass: row[7].abs(), ..Particle::from_row(row) };
        prop_assert_eq!(parse(&format(&[particle; 2]), false, &mut vec![]).unwrap(), [particle; 2]);
    }

    #[test]
    fn no_row_is_lost(damage in "[0-9xe.,;\t \"#(é-]{1,6}", at in 0..LINE.len()) {
        let text = format!("{}{damage}{}\n{LINE}", &LINE[..at], &LINE[at..]);
        let mut warnings = vec![];
        if let Ok(particles) = parse(&text, false, &mut warnings) {
            prop_assert!(particles.len() == 2 || !warnings.is_empty() || damage.contains('#'));
        }
    }
}

#[test]
fn particles_are_counted_roughly_whatever_their_lines() {
    let (scratch, long) = (Scratch::new(), LINE.replace(' ', &" ".repeat(20)));
    for (line, ending, count) in [(LINE, "\n", 7), (LINE, "\r\n", 9000), (&long, "\r", 9000)] {
        let path = scratch.write("particles.txt", format!("{line}{ending}").repeat(count));
        assert_relative_eq!(rough_count(&path).unwrap(), count as f64, max_relative = 0.01);
    }
}
