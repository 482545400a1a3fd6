//! Voxels: their files, their tissues, and tracking through them.

use std::io::Write;

use approx::assert_relative_eq;
use common::tensors::{Dtype, Entry, npy};
use flate2::write::GzEncoder;
use photon_sim::engine::Backend;
use photon_sim::files::nifti::Nifti;
use photon_sim::physics::Material;
use photon_sim::results::Legend;
use photon_sim::scene::{Dose, Grid, Volume};
use photon_sim::tally::Class;
use photon_sim::{Model, Scene, files, samples};

use crate::fixtures::{IMAGER, assert_agree, imaged, photons, run, run_model, trace};
use crate::support::{Scratch, assert_contains, message};

on_every_backend!(voxels_behave_as_the_solids_that_they_fill, majorants_do_not_change_the_result);

fn npy_file<T: bytemuck::Pod>(dtype: Dtype, shape: &[usize], values: &[T]) -> Vec<u8> {
    let header = npy::header(&Entry { name: String::new(), dtype, shape: shape.to_vec() }).unwrap();
    [&header, bytemuck::cast_slice(values)].concat()
}

fn with_volume(name: &str, content: &[u8], keys: &str) -> common::Result<Scene> {
    let scratch = Scratch::new();
    scratch.write(name, content);
    let path = scratch.write("scene.toml", format!("{IMAGER}[volume]\nfile = '{name}'\n{keys}"));
    files::scene::read(&path).map(|loaded| loaded.scene)
}

/// Boxes whose faces lie between voxels, so that both descriptions are exact.
const BOXES: &str = "shape = [
    { type = 'box', size = [12, 10, 8], material = 'water' },
    { type = 'box', size = [4, 4, 2], centre = [2, 1, -1], material = 'cortical_bone' },
    { type = 'box', size = [1, 1, 0.5], centre = [-2.5, 0.5, 1.25], material = 'steel' },
    { type = 'box', size = [2, 2, 2], centre = [0, -3, 0], material = 'vacuum' },
]";
const VOXELISE: &str = "[voxelise]\nvoxels = [28, 24, 40]\nspacing = [0.5, 0.5, 0.25]";

fn assert_same_physics(a: &photon_sim::results::Results, b: &photon_sim::results::Results) {
    for (class, name) in Class::ALL {
        assert_agree(name, a.whole_signal(&[class]), b.whole_signal(&[class]));
    }
    for name in ["water", "cortical_bone", "steel"] {
        assert_agree(name, a.deposit_in(name).unwrap(), b.deposit_in(name).unwrap());
    }
}

fn voxels_behave_as_the_solids_that_they_fill(backend: Backend) {
    // In a world the voxels are not alone, and photons go on after them.
    for more in ["[view]\nangle = 25", "[world]\nmaterial = 'air'"] {
        let solids = imaged(BOXES, more);
        let voxels = Scene { seed: 1, ..imaged(BOXES, &format!("{more}\n{VOXELISE}")) };
        let photons = photons(backend, 2e6);
        assert_same_physics(&run(&solids, photons, backend), &run(&voxels, photons, backend));
        for (a, b) in trace(&solids, 1, backend).into_iter().zip(trace(&voxels, 1, backend)) {
            assert_relative_eq!(a, b, max_relative = 3e-4);
        }
    }
}

fn majorants_do_not_change_the_result(backend: Backend) {
    let scene = Scene { photons: photons(backend, 1e6), ..imaged(BOXES, VOXELISE) };
    let [plain, local] =
        [1, 7000].map(|cells| run_model(&Model::with_cells(&scene, cells).unwrap(), backend));
    assert_same_physics(&plain, &local);
}

#[test]
fn the_benchmark_head_has_its_voxels() {
    let model =
        Model::new(&Scene { dose: Dose::Voxel, ..samples::benchmark_head().unwrap() }).unwrap();
    let volume = model.volume().unwrap();
    let count = |name: &str| {
        let label = volume.palette().iter().position(|material| material.name == name).unwrap();
        volume.voxels().bytes().iter().filter(|&&voxel| usize::from(voxel) == label).count()
    };
    assert_eq!([count("brain_icrp110"), count("bone_icrp110")], [2_537_136, 686_256]);
    let legend = Legend::new(&model).unwrap();
    let of_voxels: f64 = legend.voxel_masses.iter().map(|&mass| f64::from(mass)).sum();
    assert_relative_eq!(
        legend.sites.iter().flat_map(|site| site.mass).sum::<f64>(),
        of_voxels,
        max_relative = 1e-5
    );
}

#[test]
fn ct_numbers_come_back_from_their_tissues() {
    let numbers: Vec<_> = (-940..6000).step_by(7).map(|number| number as f32).collect();
    let grid = Grid::new([numbers.len(), 1, 1], [1.0; 3].into(), [0.0; 3].into()).unwrap();
    let volume = Volume::from_hounsfield(grid, &numbers).unwrap();
    for (given, found) in numbers.iter().zip(volume.to_hounsfield().unwrap()) {
        assert!(
            (given - found).abs() < if *given < 3100.0 { 1.3 } else { 6.5 },
            "{given}: {found}"
        );
    }
    let tissue = |number: f32| {
        let one = Grid { counts: [1; 3], ..grid };
        let volume = Volume::from_hounsfield(one, &[number]).unwrap();
        let (place, density) = volume.voxels().content(0);
        (volume.palette()[place].name.clone(), volume.palette()[place].density * f64::from(density))
    };
    for (number, name, density) in [
        (-3024.0, "air", 0.001205),
        (-740.0, "lung", 0.26),
        (-100.0, "adipose", 0.93),
        (40.0, "soft_tissue", 1.05),
        (1500.0, "cortical_bone", 1.88),
    ] {
        assert_eq!(tissue(number).0, name);
        assert_relative_eq!(tissue(number).1, density, max_relative = 0.02);
    }
}

/// Where the only voxel of lead has its centre.
fn marked_point(scene: &Scene) -> [f64; 3] {
    let volume = scene.volume.as_ref().unwrap();
    let is_lead =
        |&voxel: &usize| volume.palette()[volume.voxels().content(voxel).0].name == "lead";
    let [voxel] = (0..volume.grid().voxel_count()).filter(is_lead).collect::<Vec<_>>()[..] else {
        panic!()
    };
    let [columns, rows, _] = volume.grid().counts;
    let indices = [voxel % columns, voxel / columns % rows, voxel / columns / rows];
    let point = volume.grid().placement.transform_point3(indices.map(|i| i as f64 + 0.5).into());
    point.to_array().map(|coordinate| (coordinate * 1e4).round() / 1e4)
}

const LABELS: &str = "labels = { 0 = 'air', 300 = 'lead' }";

#[test]
fn an_array_is_indexed_by_z_y_and_x() {
    let mut labels = [0u16; 24];
    // z = 1, y = 0, x = 3.
    labels[15] = 300;
    let keys = format!("{LABELS}\nspacing = [1, 2, 3]");
    let file = npy_file(Dtype::U16, &[2, 3, 4], &labels);
    assert_eq!(marked_point(&with_volume("a.npy", &file, &keys).unwrap()), [1.5, -2.0, 1.5]);
    let as_floats = npy_file(Dtype::F64, &[2, 3, 4], &labels.map(f64::from));
    let moved = format!("{keys}\ncentre = [10, 0, 0]\nrotation = [0, 0, 90]");
    assert_eq!(marked_point(&with_volume("a.NPY", &as_floats, &moved).unwrap()), [12.0, 1.5, 1.5]);
}

/// Files that nibabel wrote: see `scripts/nifti_fixtures.py`.
#[test]
fn nifti_files_keep_their_scanner_s_space() {
    for name in ["sform.nii", "qform_left_handed.nii.gz", "big_endian_scaled.nii", "metres_4d.nii"]
    {
        let content = std::fs::read(format!("tests/data/{name}")).unwrap();
        assert_eq!(
            marked_point(&with_volume(name, &content, LABELS).unwrap()),
            [1.6, -1.4, 3.4],
            "{name}"
        );
    }
}

#[test]
fn ct_numbers_attenuate_as_they_say() {
    let affine = [[300.0, 0.0, 0.0, 0.0], [0.0, 300.0, 0.0, 0.0], [0.0, 0.0, 20.0, 0.0]];
    let file =
        [&Nifti::header([1, 1, 3], affine), bytemuck::cast_slice(&[0f32, -500.0, 1000.0])].concat();
    let mut scene = with_volume("ct.nii", &file, "hounsfield = true").unwrap();
    scene.source.emission = photon_sim::physics::Spectrum::line(70.0).unwrap().into();
    scene.detector.size = [0.01; 2].into();
    let transmission = trace(&scene, 1, Backend::default()).iter().sum::<f32>() / 70_000.0;
    let water = Material::named("water").unwrap().attenuation(70.0);
    assert_relative_eq!(-f64::from(transmission).ln(), water * 2.0 * 3.5, max_relative = 1e-3);
}

#[test]
fn unusable_volumes_are_refused_by_name() {
    let good = std::fs::read("tests/data/sform.nii").unwrap();
    let patched = |at: usize, bytes: &[u8]| {
        let mut file = good.clone();
        file[at..][..bytes.len()].copy_from_slice(bytes);
        file
    };
    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::none());
    zipped.write_all(&good).unwrap();
    let mut damaged = zipped.finish().unwrap();
    damaged[30] ^= 1;
    let spaced = format!("{LABELS}\nspacing = 1");
    for (name, file, keys, cause) in [
        ("a.nii", good[..100].to_vec(), LABELS, "a.nii: no NIfTI header"),
        ("a.nii", good[..good.len() - 1].to_vec(), LABELS, "a.nii: cut short"),
        ("a.nii", patched(344, b"ni1"), LABELS, "not NIfTI-1 in one file"),
        (
            "a.nii",
            patched(40, &[4, 0, 4, 0, 3, 0, 1, 0, 2, 0]),
            LABELS,
            "the shape is [4, 3, 1, 2]",
        ),
        ("a.nii", patched(42, &[0xff, 0x3f, 0xff, 0x3f, 0xff, 0x3f]), LABELS, "at most 1073741824"),
        ("a.nii", patched(42, &[0xff, 0xff]), LABELS, "a volume has 1 to"),
        ("a.nii", patched(70, &[128, 0]), LABELS, "data type 128"),
        ("a.nii", patched(280, &[0; 16]), LABELS, "the affine is unusable"),
        ("a.nii", patched(280, &f32::NAN.to_le_bytes()), LABELS, "the affine is unusable"),
        ("a.nii", good.clone(), "labels = { 0 = 'air' }", "a.nii: some voxels hold 300"),
        ("a.nii", good.clone(), &spaced, "line 12: spacing: a NIfTI file has its own"),
        ("a.nii.gz", damaged, LABELS, "checksum"),
        (
            "a.npy",
            npy_file(Dtype::U8, &[2, 2], &[0u8; 4]),
            &spaced,
            "a.npy: expected three dimensions",
        ),
        ("a.npy", npy_file(Dtype::F32, &[1; 3], &[0.5f32]), &spaced, "hold 0.5"),
        ("a.npy", npy_file(Dtype::I8, &[1; 3], &[-1i8]), &spaced, "hold -1"),
        ("a.npy", npy_file(Dtype::U8, &[1; 3], &[0u8]), LABELS, "`spacing` is missing"),
        (
            "a.npy",
            npy_file(Dtype::F32, &[1; 3], &[f32::NAN]),
            "hounsfield = true\nspacing = 1",
            "not finite",
        ),
    ] {
        assert_contains(&message(with_volume(name, &file, keys)), cause);
    }
}
