//! The fields against their definitions.

use std::f64::consts::{PI, TAU};

use particle_sim::fields::{Field, Grid};
use particle_sim::{Axes, Vec3, vec3};
use proptest::prelude::*;

use crate::fixtures::{assert_near, magnetic};
use crate::support::{assert_contains, message, seeded};

/// Biot and Savart's integral over a sheet that carries mu0 n I = 1.
fn summed_sheet(point: Vec3, radius: f64, length: f64) -> Vec3 {
    const TURNS: usize = 3000;
    const ARCS: usize = 360;
    let mut sum = Vec3::default();
    for (turn, arc) in (0..TURNS).flat_map(|turn| (0..ARCS).map(move |arc| (turn, arc))) {
        let (sin, cos) = (TAU * arc as f64 / ARCS as f64).sin_cos();
        let z = length * ((turn as f64 + 0.5) / TURNS as f64 - 0.5);
        let away = point - vec3(radius * cos, radius * sin, z);
        sum = sum + vec3(-sin, cos, 0.0).cross(away) * away.length().powi(-3);
    }
    sum * (TAU * radius / ARCS as f64 * length / TURNS as f64 / (4.0 * PI))
}

#[test]
fn a_solenoid_obeys_biot_and_savart() {
    let field = magnetic("solenoid B=2 radius=0.1 length=0.5");
    let scale = 2.0 / summed_sheet(Vec3::default(), 0.1, 0.5).z;
    assert_near(field.at(Vec3::default()), [0.0, 0.0, 2.0], 1e-14);
    let points = [
        [0.0, 0.0, 0.3],
        [0.03, -0.05, 0.2],
        [0.09, 0.0, 0.25],
        [0.08, 0.08, -0.1],
        [0.1, 0.0, 0.3],
        [1.0, 2.0, -3.0],
    ];
    for point in points.map(Vec3::from) {
        let expected = summed_sheet(point, 0.1, 0.5) * scale;
        assert_near(field.at(point), expected, 5e-6 * expected.length());
    }
    assert!(field.at(vec3(0.1, 0.0, 0.25)).is_finite());
}

#[test]
fn a_dipole_is_the_earths() {
    let field = magnetic("dipole B=3e-5 radius=2");
    assert_near(field.at(vec3(0.0, 4.0, 0.0)), [0.0, 0.0, 3e-5 / 8.0], 1e-20);
    assert_near(field.at(vec3(0.0, 0.0, 2.0)), [0.0, 0.0, -6e-5], 1e-20);
    assert_near(field.at(Vec3::default()), [0.0, 0.0, -6e-5], 1e-20);
}

#[test]
fn parts_are_placed_and_summed() {
    let field =
        magnetic("0 0 1\nmirror B=2 L=1 at=1,0,0 axis=x\nbend B=3 length=1 radius=0.2 axis=-z");
    assert_near(field.at(vec3(3.0, 0.5, 0.0)), [10.0, -2.0, 1.0], 1e-14);
    assert_near(field.at(Vec3::default()), [4.0, 3.0, 1.0], 1e-14);
    assert_near(field.at(vec3(0.0, 0.0, 0.6)), [4.0, 0.0, 2.2], 1e-14);
    assert_near(field.at(vec3(0.0, 0.3, 0.0)), [4.0, 0.6, 1.0], 1e-14);
}

/// Trilinear interpolation is exact for this, and no two axes are alike.
fn trilinear(p: Vec3) -> Vec3 {
    vec3(1.0 + p.x * p.y, p.z - 2.0 * p.x, p.x * p.y * p.z + 0.5 * p.y)
}

fn box_grid() -> Field {
    Grid::sample([3, 4, 7], vec3(-1.0, 0.5, 2.0), vec3(0.5, 0.25, 0.1), trilinear).unwrap().into()
}

#[test]
fn a_grid_is_a_closed_box() {
    let field = box_grid();
    let (low, high) = ([-1.0, 0.5, 2.0], [0.0, 1.25, 2.6]);
    for bits in 0..8 {
        let corner =
            [0, 1, 2].map(|axis| if bits >> axis & 1 == 1 { high[axis] } else { low[axis] });
        assert_near(field.at(corner.into()), trilinear(corner.into()), 1e-6);
        for axis in 0..3 {
            let mut outside = corner;
            outside[axis] += if bits >> axis & 1 == 1 { 1e-9 } else { -1e-9 };
            assert_eq!(field.at(outside.into()), Vec3::default());
        }
    }
    assert_eq!(field.at(vec3(-0.5, 1e300, 2.2)), Vec3::default());
    assert!(!field.at(vec3(f64::NAN, 1.0, 2.2)).is_finite());
}

#[test]
fn bad_grids_are_refused() {
    let grid =
        |sides, spacing, value| Grid::sample(sides, Vec3::default(), spacing, move |_| value);
    let ones = vec3(1.0, 1.0, 1.0);
    assert_contains(&message(grid([1, 2, 2], ones, ones)), "2 to 65536 nodes");
    assert_contains(&message(grid([2000; 3], ones, ones)), "pass the limit");
    assert_contains(&message(grid([2; 3], vec3(1.0, 0.0, 1.0), ones)), "must be positive");
    assert_contains(&message(grid([2; 3], ones, ones * f64::NAN)), "node (0, 0, 0) is not finite");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_grid_interpolates(x in -1.0..0.0, y in 0.5..1.25, z in 2.0..2.6) {
        assert_near(box_grid().at(vec3(x, y, z)), trilinear(vec3(x, y, z)), 1e-6);
    }

    #[test]
    fn axes_are_right_handed(direction in [-1.0..1.0, -1.0..1.0, -1.0..1.0], roll in -400.0..400.0) {
        let direction: Vec3 = direction.into();
        let axes = Axes::along(direction, roll).unwrap();
        let [x, y, z] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|v| axes.to_lab(v.into()));
        assert_near(z * direction.length(), direction, 1e-14);
        assert_near(x.cross(y), z, 1e-14);
        assert_near(axes.to_local(x), [1.0, 0.0, 0.0], 1e-14);
    }

    #[test]
    fn analytic_fields_have_no_divergence(point in [-0.3..0.3, -0.3..0.3, -2.0..2.0]) {
        let field = magnetic(
            "solenoid B=1 radius=0.5 length=1\ndipole B=1 radius=0.5 at=2,0,0 axis=1,1,1\n\
             mirror B=1 L=2 axis=y\nquadrupole gradient=1 length=9 roll=20",
        );
        let slope = |axis: usize| {
            let [mut ahead, mut behind]: [[f64; 3]; 2] = [point; 2];
            (ahead[axis], behind[axis]) = (point[axis] + 1e-5, point[axis] - 1e-5);
            (field.at(ahead.into()) - field.at(behind.into())).to_array()[axis] / 2e-5
        };
        prop_assert!((slope(0) + slope(1) + slope(2)).abs() < 1e-8);
    }
}
