//! Scenes and checks that the tests share.

use std::path::Path;

use photon_sim::engine::{self, Backend};
use photon_sim::results::{Estimate, Legend, Results};
use photon_sim::{Model, Scene, files};

pub const PROGRAM: &str = "photon_sim";

/// A point source 50 cm before the origin and a small detector 20 cm behind it.
pub const IMAGER: &str = "
[source]
position = [0, 0, -50]
energy = 60
[detector]
centre = [0, 0, 20]
size = 24
pixels = 16
";

pub fn scene(text: &str) -> Scene {
    let loaded = files::scene::parse(text, Path::new("")).unwrap();
    assert_eq!(loaded.warnings, [""; 0]);
    loaded.scene
}

/// `IMAGER` with `top` among the first keys and `tables` after it.
pub fn imaged(top: &str, tables: &str) -> Scene {
    scene(&format!("{top}\n{IMAGER}\n{tables}"))
}

pub fn sample(name: &str) -> Scene {
    files::scene::read(&Path::new("samples").join(name)).unwrap().scene
}

/// `on_cpu` photons, or many more on a real GPU, where the same test is then that much sharper.
pub fn photons(backend: Backend, on_cpu: f64) -> u64 {
    (on_cpu * if backend.gpu.is_some() && !crate::support::is_emulated() { 100.0 } else { 1.0 })
        as u64
}

pub fn run(scene: &Scene, photons: u64, backend: Backend) -> Results {
    run_model(&Model::new(&Scene { photons, ..scene.clone() }).unwrap(), backend)
}

pub fn run_model(model: &Model, backend: Backend) -> Results {
    let tallies = engine::simulate_all(model, backend).unwrap();
    Results { legend: Legend::new(model).unwrap(), tallies }
}

pub fn trace(scene: &Scene, samples: u32, backend: Backend) -> Vec<f32> {
    engine::trace(&Model::new(scene).unwrap(), samples, backend).unwrap().0
}

/// Within a relative `limit` plus three standard errors. Those may be `noise` at most, relatively,
/// so that a fault cannot hide behind the noise that it adds.
#[track_caller]
pub fn assert_near(what: &str, actual: Estimate, expected: f64, limit: f64, noise: f64) {
    assert!(actual.error <= noise * expected, "{what} is too noisy to tell: {actual:?}");
    let allowed = limit * expected + 3.0 * actual.error;
    assert!((actual.value - expected).abs() <= allowed, "{what}: {actual:?}, not {expected}");
}

/// Within four standard errors of their difference.
#[track_caller]
pub fn assert_agree(what: &str, a: Estimate, b: Estimate) {
    assert!(a.value > 10.0 * a.error, "{what} is too noisy to tell: {a:?}");
    assert!((a.value - b.value).abs() <= 4.0 * a.error.hypot(b.error), "{what}: {a:?} and {b:?}");
}

/// Deviations in units of their standard errors must have a mean square of 1.
#[track_caller]
pub fn assert_standard(what: &str, deviations: impl IntoIterator<Item = f64>) {
    let squares: Vec<_> = deviations.into_iter().map(|deviation| deviation * deviation).collect();
    let count = squares.len() as f64;
    let mean = squares.iter().sum::<f64>() / count;
    assert!(
        count >= 30.0 && (mean - 1.0).abs() < 4.0 * (2.0 / count).sqrt(),
        "{what}: {mean} of {count}"
    );
}

/// Aluminium, from 1 mm on the central ray to 21 mm at 10 degrees.
pub fn bowtie() -> photon_sim::scene::Bowtie {
    let material = photon_sim::physics::Material::named("aluminium").unwrap();
    photon_sim::scene::Bowtie { material, angles: vec![0.0, 10.0], thicknesses: vec![0.1, 2.1] }
}

/// Scenes that between them take every branch of the kernels.
pub fn varied_scenes() -> Vec<(&'static str, Scene)> {
    use photon_sim::scene::{Dose, Grid, Organs, Volume, rotation};
    let head = "[head]\nhaemorrhage = true\nfracture = true\nfragment = true\n";
    let voxels = format!("{head}[voxelise]\nvoxels = [40, 47, 50]\nspacing = 0.4\n");
    let regions = "region = [
        { name = 'a', type = 'box', size = 5, rotation = [10, 20, 30] },
        { name = 'b', type = 'sphere', radius = 4 },
        { name = 'c', type = 'cylinder', radius = 3, length = 9 },
        { name = 'd', type = 'slab', thickness = 2 },
    ]";
    let beads: String = (0..20)
        .map(|i| format!("[[shape]]\ntype = 'sphere'\nradius = 2\ncentre = [{}, {}, {i}]\nmaterial = 'glass'\n", i - 10, i % 3))
        .collect();
    let metals = scene(
        "physics = { fluorescence = true, cutoff = 2 }
        source = { type = 'parallel', position = [0, -30, 0], direction = [0.2, 1, 0], kvp = 150, field = 30 }
        detector = { centre = [0, 9, 0], normal = [0, 1, 0], size = 20, pixels = [7, 9], signal = 'kerma' }
        world = { material = 'air' }
        shape = [
            { type = 'slab', thickness = 0.02, rotation = [80, 0, 0], material = 'lead' },
            { type = 'cylinder', radius = [3, 2], length = 8, rotation = [30, 40, 0], material = 'csi' },
            { type = 'box', size = 3, material = 'vacuum' },
        ]",
    );

    let coarse = Model::new(&imaged("", &voxels)).unwrap();
    let (grid, numbers) = coarse.volume().map(|v| (*v.grid(), v.to_hounsfield().unwrap())).unwrap();
    let ct = |grid: Grid| Some(Volume::from_hounsfield(grid, &numbers).unwrap().into());
    let mut tilted = grid;
    tilted.placement.matrix3 = rotation([20.0, 30.0, 190.0].into()) * grid.placement.matrix3;
    let tilted = tilted.centred_on([1.0, 0.0, 2.0].into());
    let implant =
        "[world]\nmaterial = 'air'\n[[shape]]\ntype = 'sphere'\nradius = 2\nmaterial = 'titanium'";
    let mut turned = Scene { volume: ct(tilted), ..imaged("", "[view]\nangle = 35") };
    turned.detector.signal = photon_sim::scene::Signal::Counts;

    let mut scanner = scene(
        "source = { position = [0, 0, -50], kvp = 100, focal_spot = [0.4, 0.2] }
        [detector]
        centre = [0, 0, 20]\nsize = 24\npixels = 16\nk_escape = true
        absorber = { material = 'csi', thickness = 0.06 }
        grid = { ratio = 8, strips_per_cm = 40, strip_thickness = 0.005, interspace = 'aluminium' }",
    );
    scanner.scanner.bowtie = Some(bowtie());
    let labels = (0..grid.voxel_count()).map(|voxel| (voxel / 1000 % 3) as u8).collect();
    let organs = Organs { names: vec!["a".into(), "b".into()], labels };
    let body = Volume::from_hounsfield(grid, &numbers).unwrap().with_organs(organs).unwrap();
    scanner.volume = Some(body.into());

    vec![
        ("nothing", imaged("", "")),
        ("solids", sample("head.toml")),
        ("regions", imaged(regions, head)),
        ("many solids", imaged("", &beads)),
        ("metals", metals),
        ("labels", imaged("dose = 'none'", &voxels)),
        ("labels with dose", imaged("dose = 'voxel'", &voxels)),
        ("tilted CT", turned),
        (
            "CT with an implant",
            Scene { volume: ct(grid), dose: Dose::Voxel, ..imaged("", implant) },
        ),
        ("pencil", sample("tg195_case2_pencil.toml")),
        ("scanner", scanner),
        ("course", photon_sim::samples::course()),
    ]
}
