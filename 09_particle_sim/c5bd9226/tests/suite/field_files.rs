//! Field, grid, geometry and params files.

use clap::ValueEnum;
use particle_sim::fields::{Field, Grid};
use particle_sim::files::field::{self, Nature};
use particle_sim::files::params::{self, Choices};
use particle_sim::files::{geometry, grid};
use particle_sim::samples::Sample;
use particle_sim::{Settings, Vec3, vec3};

use crate::fixtures::{assert_near, magnetic};
use crate::support::{Scratch, assert_contains, message};

fn read(scratch: &Scratch, text: &str) -> common::Result<Field> {
    Ok(field::read(&scratch.write("field.txt", text), Nature::Magnetic, &mut vec![])?.field)
}

fn linear(p: Vec3) -> Vec3 {
    vec3(p.y, 2.0 * p.z, 1.0 + p.x)
}

fn small_grid() -> Grid {
    Grid::sample([2, 3, 4], vec3(0.0, -1.0, 1.0), vec3(0.5, 1.0, 0.25), linear).unwrap()
}

#[test]
fn spellings_of_a_uniform_field() {
    let texts = [
        "0 0.5 1",
        "\u{feff}# B = 1 T\r\n0\t0.5\t1 # T\r\n",
        "Bz (mT),By (mT),Bx (mT)\n1000,500,0",
        "0;0,5;1",
        "UNIFORM (0, 0.5, 1)",
        "uniform 0 0.5 0\n0 0 1",
    ];
    for text in texts {
        assert_eq!(read(&Scratch::new(), text).unwrap(), vec3(0.0, 0.5, 1.0).into(), "{text:?}");
    }
}

#[test]
fn spellings_of_an_element() {
    let expected = magnetic("solenoid B=2 radius=0.5 length=1 at=0,1,2 axis=-x");
    for text in [
        "Solenoid\tb = 2  Radius =0.5 length= 1 at = 0 1 2 axis = -X # main",
        "solenoid at=(0, 1, 2), axis=[-3, 0, 0], B=\"2\", radius=5e-1, length=1",
    ] {
        assert_eq!(magnetic(text), expected);
    }
}

#[test]
fn a_grid_is_found_beside_the_field_file() {
    let scratch = Scratch::new();
    scratch.write("B=1 map.bin", grid::to_bytes(&small_grid()));
    for text in
        ["grid\nB=1 map.bin", "GRID # map\r\n\r\n\"B=1 map.bin\" # here", "grid 'B=1 map.bin'"]
    {
        assert_eq!(read(&scratch, text).unwrap(), small_grid().into());
    }
    let placed = read(&scratch, "grid unit=mm scale=-2 at=5,0,0 axis=x\nB=1 map.bin").unwrap();
    // The file's (0.25, 0.5, 1.5) and its field (0.5, 3, 1.25), with its z along x.
    assert_near(placed.at(vec3(5.0015, 0.0005, -0.00025)), [-2.5, -6.0, 1.0], 1e-9);
}

#[test]
fn a_table_is_a_grid_in_any_order() {
    let mut rows = vec![];
    for (x, y, z) in (0..24).map(|n| (n / 12 * 50, n / 4 % 3 * 100 - 100, 175 - n % 4 * 25)) {
        let b = linear([x, y, z].map(|cm| f64::from(cm) / 100.0).into()) * 1e4;
        rows.push(format!("{x} {y} {z} {} {} {}", b.x, b.y, b.z));
    }
    let scratch = Scratch::new();
    let header = "% Model: coil\n% x (cm) y (cm) z (cm) mf.Bx (G) mf.By (G) mf.Bz (G)";
    let map = |rows: &[String]| {
        scratch.write("map.txt", format!("{header}\n{}", rows.join("\n")));
        read(&scratch, "grid map.txt")
    };
    let point = vec3(0.3, 0.7, 1.1);
    assert_near(map(&rows).unwrap().at(point), linear(point), 1e-7);
    assert_contains(&message(read(&scratch, "grid map.txt unit=mm")), "clashes with the header");
    assert_contains(&message(map(&rows[1..])), "[2, 3, 4] nodes, but there are 23 rows");
    rows[0] = rows[1].clone();
    assert_contains(&message(map(&rows)), "given twice");
}

#[test]
fn bad_fields_are_refused() {
    let scratch = Scratch::new();
    let bytes = grid::to_bytes(&small_grid());
    scratch.write("short.bin", &bytes[..bytes.len() - 1]);
    scratch.write("huge.bin", [&[0, 4, 0, 0, 0, 4, 0, 0, 0, 4, 0, 0], &bytes[12..]].concat());
    scratch.write("table.dat", "0 0 0 1 1 1\n".repeat(8));
    let cases = [
        ("", "no rows"),
        ("0 1", "line 1: expected 3 values"),
        ("0 0 1\n0 0 2", "2 rows are too many"),
        ("0 0 inf", "not a finite number"),
        ("grid", "line 1: `grid` needs a path"),
        ("grid\nmissing.bin", "missing.bin: No such file"),
        ("grid\nshort.bin", "takes 324 bytes, but there are 323"),
        ("grid\nhuge.bin", "takes 12884901924 bytes"),
        ("grid\ntable.dat", "must end in .csv, .tsv or .txt"),
        ("0 0 1\nsolenod B=1", "line 2: expected uniform, grid, dipole"),
        (&(0..50_000).map(|key| format!("k{key}=1 ")).collect::<String>(), "too many keys"),
        ("Bz = 1", "bend, not \"bz\""),
        ("mirror B=1", "`L=` is missing"),
        ("mirror B=1 L=0", "L must be positive"),
        ("mirror B=1,5 L=1", "not one number"),
        ("mirror B=1 L=1 B=2", "given twice"),
        ("mirror B=1 L=1 axes=x", "\"axes\" is none of the keys"),
        ("mirror 1 1", "\"1\" is not `key=value`"),
        ("mirror B=1 L=1 at=1,2", "at: expected 3 numbers, found 2"),
        ("mirror B=1 L=1 axis=0,0,0", "the axis has no direction"),
    ];
    for (text, cause) in cases {
        assert_contains(&message(read(&scratch, text)), cause);
    }
}

#[test]
fn bad_geometry_is_refused() {
    let cases = [
        ("# none", "there is no detector or aperture"),
        ("wall plane", "line 1: expected detector, aperture"),
        ("\ndetector cube", "line 2: expected plane, cylinder, sphere"),
        ("detector cylinder", "`radius=` is missing"),
        ("aperture plane radius=1", "\"radius\" is none of the keys"),
        ("aperture plane inner=2 outer=1", "inner must be"),
        ("detector plane name=a\ndetector plane name=a", "line 2: the name \"a\" is taken"),
        ("detector plane name=\"a", "the quote is not closed"),
    ];
    for (text, cause) in cases {
        assert_contains(&message(geometry::read(&Scratch::new().write("g.txt", text))), cause);
    }
}

fn settings(text: &str) -> common::Result<Settings> {
    Choices::default().or_file(&Scratch::new().write("params.txt", text), &mut vec![])?.settings()
}

#[test]
fn params_in_several_spellings() {
    for steps in ["10000", "1e4", "10_000", "10,000", "10000.0"] {
        let text = format!("DT = -2,5e-9 # 步长\nnum_steps={steps}");
        assert_eq!(settings(&text).unwrap(), Settings::new(-2.5e-9, 10_000, 1));
    }
    for sample in Sample::value_variants() {
        assert_eq!(settings(&params::format(&sample.settings())).unwrap(), sample.settings());
    }
}

#[test]
fn bad_params_are_refused() {
    let cases = [
        ("dt = 0\nnum_steps = 1", "line 1: dt = \"0\": the step cannot be 0"),
        ("dt = nan\nnum_steps = 1", "expected a finite number"),
        ("dt = 1", "num_steps is not set"),
        ("dt = 1\nnum_steps = -1", "line 2: num_steps"),
        ("dt = 1\nnum_steps = 1.5", "expected a whole number"),
        ("dt = 1\nnum_steps = 10.000", "expected a whole number"),
        ("dt = 1\nnum_steps = 1\nrecord_interval = 0", "expected at least 1"),
        ("dt = 1\nnum_steps = 1e13", "pass the limit of 1e12"),
        ("dt = 1\nnum_steps = 1e10", "raise record_interval"),
        ("dt = 1\nnum_steps = 1\npusher = rk4", "expected one of boris, vay, higuera-cary"),
    ];
    for (text, cause) in cases {
        assert_contains(&message(settings(text)), cause);
    }
}
