//! The scenes of the `samples` folder, for the demo, the benchmark and `gen`.

use std::path::Path;

use common::Result;
use glam::{DVec2, DVec3, dvec3};

use crate::files::course;
use crate::files::nifti::Nifti;
use crate::physics::Material;
use crate::scene::{Detector, Grid, Part, Rays, Scene, Shape, Solid, Volume};

macro_rules! sample {
    ($folder:literal, $name:literal) => {
        ($name, include_str!(concat!("../samples/", $folder, $name)))
    };
}

const HEAD: (&str, &str) = sample!("", "head.toml");
const BENCHMARK_HEAD: (&str, &str) = sample!("", "benchmark_head.toml");

/// The name and the text of each file.
pub const FILES: [(&str, &str); 9] = [
    HEAD,
    BENCHMARK_HEAD,
    sample!("", "head_ct.toml"),
    sample!("", "tg195_case1.toml"),
    sample!("", "tg195_case2_full.toml"),
    sample!("", "tg195_case2_pencil.toml"),
    sample!("course/", "geometry.txt"),
    sample!("course/", "materials.csv"),
    sample!("course/", "source.txt"),
];

/// Those for `scan`.
pub const SCAN_FILES: [(&str, &str); 4] = [
    sample!("", "head_scan.toml"),
    sample!("", "bowtie.csv"),
    sample!("", "head_cone_beam.toml"),
    sample!("", "tg195_case4.toml"),
];

fn parse((_, text): (&str, &str)) -> Result<Scene> {
    Ok(crate::files::scene::parse(text, Path::new(""))?.scene)
}

/// The built-in head with all its injuries.
pub fn head() -> Result<Scene> {
    parse(HEAD)
}

/// The voxel head of the benchmark.
pub fn benchmark_head() -> Result<Scene> {
    parse(BENCHMARK_HEAD)
}

/// What the course's example files describe.
pub fn course() -> Scene {
    let detector = Detector::new(DVec3::Z * 17.5, DVec2::splat(20.0), [1024; 2]);
    let parts = [
        ("skin", course::layer(0.0, 0.2), 0.2),
        ("skull", course::layer(0.2, 0.8), 0.5),
        ("brain", course::layer(1.0, 16.0), 0.18),
        ("hematoma", Solid::new(Shape::Ellipsoid, DVec3::splat(5.0), DVec3::ONE), 0.22),
    ];
    let part = |(name, solid, mu): (&str, _, _)| Part {
        name: name.into(),
        solid,
        material: Material::absorber(name, mu),
    };
    Scene { parts: parts.map(part).into(), ..course::empty_scene(-DVec3::Z, Rays::Point, detector) }
}

/// A NIfTI file of the built-in head's CT numbers.
pub fn head_ct() -> Result<Vec<u8>> {
    const SPACING_MM: f32 = 1.25;
    let grid = Grid::new([136, 160, 168], DVec3::splat(f64::from(SPACING_MM) / 10.0), DVec3::ZERO)?;
    let volume = Volume::from_parts(grid, &Material::named("air")?, &head()?.parts)?;
    let first = (10.0 * grid.placement.transform_point3(dvec3(0.5, 0.5, 0.5))).as_vec3();
    let affine =
        [0, 1, 2].map(|row| (glam::Vec3::AXES[row] * SPACING_MM).extend(first[row]).to_array());
    let mut file = Nifti::header(grid.counts, affine);
    file.extend(bytemuck::cast_slice(&volume.to_hounsfield()?));
    Ok(file)
}
