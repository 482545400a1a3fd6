//! Scans: their views, doses, organs, projections and shards.

use approx::assert_relative_eq;
use common::tensors::{Dtype, Entry, npy};
use photon_sim::engine::{self, Backend};
use photon_sim::physics::Spectrum;
use photon_sim::results::{Legend, Results};
use photon_sim::scene::{Scan, Scene};
use photon_sim::tally::Tallies;
use photon_sim::{Model, ctdi, files};

use crate::fixtures::{IMAGER, PROGRAM, assert_near, imaged, photons, sample, scene};
use crate::support::{Scratch, assert_contains, device_flags, expect_exit, message};

on_every_backend!(a_scan_is_the_sum_of_its_views, shards_of_a_scan_merge_exactly);

fn a_scan_is_the_sum_of_its_views(backend: Backend) {
    let mut scene = Scene { photons: 6000, ..imaged("", "[head]\nfragment = true") };
    scene.view.degrees = 10.0;
    scene.scanner.scan =
        Some(Scan { views: 4, turns: 2.0 / 3.0, feed: 6.0, mas: Some(vec![1.0, 3.0, 0.0, 2.0]) });
    let (model, checked) = (Model::of_scan(&scene).unwrap(), Backend { verify: true, ..backend });
    let (tallies, projections, _) =
        engine::simulate_views(&model, 0..6000, true, checked, |_| ()).unwrap();
    let mut expected = Tallies::new(model.layout(), 0..0).unwrap();
    for (view, photons) in [0..1000, 1000..4000, 4000..4000, 4000..6000].into_iter().enumerate() {
        let mut moved = scene.clone();
        moved.view.degrees += 60.0 * view as f64;
        (moved.source.position.y, moved.detector.centre.y) = (view as f64, view as f64);
        let (own, _) =
            engine::simulate(&Model::new(&moved).unwrap(), photons, backend, |_| ()).unwrap();
        let signal = |pixel: usize| {
            Results::TOTAL.map(|class| own.image(class)[pixel][0]).iter().sum::<u64>()
        };
        assert!((0..256).map(signal).eq(projections.sums[256 * view..][..256].iter().copied()));
        expected.append(&own).unwrap();
    }
    assert!(tallies == expected);
}

fn write_array(scratch: &Scratch, name: &str, values: impl Fn(usize) -> f32) {
    let mut bytes =
        npy::header(&Entry { name: name.into(), dtype: Dtype::F32, shape: vec![4; 3] }).unwrap();
    bytes.extend((0..64).flat_map(|voxel| values(voxel).to_le_bytes()));
    scratch.write(name, bytes);
}

fn array(scratch: &Scratch, name: &str) -> Vec<f32> {
    npy::open(&scratch.path(name)).unwrap().read_all().unwrap()
}

const PATIENT: &str = "photons = 3e4\ndose = 'voxel'
source = { position = [0, -2, -50], kvp = 100 }
detector = { centre = [0, -2, 20], size = [20, 4], pixels = [6, 2] }
scan = { views = 5, turns = 2.5, feed = 2, mas = 'mas.csv' }
[volume]
file = 'ct.npy'\nspacing = 2\nhounsfield = 'hu.csv'\norgans = 'organs.npy'
organ_names = { 7 = 'kidneys', 300 = 'kidneys' }
";

/// Water of 1 to 2 g/cm3, in which the first 8 voxels and the next 8 are the kidneys.
fn with_patient() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", PATIENT);
    scratch.write("mas.csv", "view,mAs\n1,10\n2,20\n3,30\n4,20\n5,20\n");
    scratch.write("hu.csv", "HU,material,density (kg/m3)\n-100,water,1000\n100,water,2000\n");
    write_array(&scratch, "ct.npy", |voxel| [-500.0, 50.0][voxel % 2]);
    write_array(&scratch, "organs.npy", |voxel| {
        [7.0, 300.0, 2.0].get(voxel / 8).copied().unwrap_or(0.0)
    });
    scratch
}

#[test]
fn a_calibration_names_usual_tissues_and_views_are_no_mas() {
    let scratch = with_patient();
    scratch.write("hu.csv", "hu,material\n-950,lung\n0,Bone_35\n");
    succeed(&scratch, "scan s.toml -o out");
    let tallies = std::fs::read_to_string(scratch.path("out/tallies.csv")).unwrap();
    assert!(
        tallies.contains("material,lung,") && tallies.contains("material,bone_35,"),
        "{tallies}"
    );
    scratch.write("mas.csv", "View\n1\n2\n3\n4\n5\n");
    scratch.expect_refusal(PROGRAM, "scan s.toml -o other", "no column \"mas\"");
}

fn succeed(scratch: &Scratch, arguments: &str) -> String {
    expect_exit(&scratch.command(PROGRAM, arguments).output().unwrap(), 0)
}

fn shards_of_a_scan_merge_exactly(backend: Backend) {
    let (scratch, scan) =
        (with_patient(), format!("scan s.toml --projections {}", device_flags(backend)));
    succeed(&scratch, &format!("{scan} -o whole"));
    for shard in 0..3 {
        succeed(&scratch, &format!("{scan} --shard {shard}/3 -o {shard}.shard"));
    }
    succeed(&scratch, "merge 2.shard 0.shard 1.shard -o merged");
    let names = crate::support::names_in(&scratch.path("whole"));
    assert!(
        names.contains(&"projections.mha".into()) && names.contains(&"dose_mgy_error.npy".into())
    );
    for name in names {
        assert!(
            scratch.read(&format!("whole/{name}")) == scratch.read(&format!("merged/{name}")),
            "{name}"
        );
    }
}

#[test]
fn organs_have_the_mass_and_dose_of_their_voxels() {
    let scratch = with_patient();
    succeed(&scratch, "scan s.toml -o out --log log.json");
    let tallies = String::from_utf8(scratch.read("out/tallies.csv")).unwrap();
    let value = |start: &str| -> f64 {
        let row = tallies.lines().find_map(|row| row.strip_prefix(start)).unwrap();
        row.split(',').nth(1).unwrap().parse().unwrap()
    };
    assert_eq!((value("organ,kidneys,mass"), value("organ,2,mass")), (176.0, 88.0));
    let doses = array(&scratch, "out/dose_mgy.npy");
    let energy: f32 = (0..16).map(|voxel| doses[voxel] * [8.0, 14.0][voxel % 2]).sum();
    assert_relative_eq!(
        value("organ,kidneys,dose_mgy"),
        f64::from(energy) / 176.0,
        max_relative = 1e-5
    );
    let log = scratch.json("log.json");
    assert_eq!(log["total_mas"], 50.0);
    let photons = 50.0 * log["photons_per_mas"].as_f64().unwrap();
    assert_relative_eq!(
        value("organ,2,dose_mgy"),
        1e3 * photons * value("organ,2,dose"),
        max_relative = 1e-3
    );
}

#[test]
fn doubtful_scenes_draw_a_warning_and_bad_ones_are_refused() {
    let scratch = with_patient();
    assert_contains(&succeed(&scratch, "scene s.toml -o one"), "only the first view");
    assert_contains(&succeed(&scratch, "sweep s.toml -o sweep --angle 0,90"), "`scan` adds up");
    for (from, to, cause) in [
        ("views = 5", "views = 6", "6 views need as many rows, not 5"),
        ("views = 5", "views = 1e9", "at most"),
        ("kvp = 100", "energy = 60", "`fluence` or `air_kerma`"),
        ("turns = 2.5", "turns = 0", "above 0"),
        ("'voxel'", "'none'", "organs need dose"),
        ("'organs.npy'", "'ct.npy'", "-500, which is no label"),
        (
            "pixels = [6, 2]",
            "pixels = 1, grid = { ratio = 8, strips_per_cm = 40, strip_thickness = 1 }",
            "no gap",
        ),
    ] {
        scratch.write("s.toml", PATIENT.replace(from, to));
        assert_contains(&message(files::scene::read(&scratch.path("s.toml"))), cause);
    }
    scratch.write("s.toml", PATIENT);
    write_array(&scratch, "ct.npy", |_| 1024.0);
    assert_contains(&succeed(&scratch, "scan s.toml -o out"), "no CT number is negative");
    scratch.write("plain.toml", IMAGER);
    scratch.expect_refusal(PROGRAM, "scan plain.toml -o none", "no [scan]");
}

/// The slices at 0 to 3 cm, the central rod, the outer rod, and that in a full turn, in eV a photon.
fn check_case_4(spectrum: Spectrum, width: f64, expected: [f64; 7], count: u64, backend: Backend) {
    let mut scene = Scene { photons: count, ..sample("tg195_case4.toml") };
    (scene.source.emission, scene.detector.size.y) = (spectrum.into(), 2.0 * width);
    let [view, turn] = [Model::new, Model::of_scan].map(|compile| {
        let model = compile(&scene).unwrap();
        Results {
            legend: Legend::new(&model).unwrap(),
            tallies: engine::simulate_all(&model, backend).unwrap(),
        }
    });
    let sites =
        [(&view, 2), (&view, 3), (&view, 4), (&view, 5), (&view, 6), (&view, 7), (&turn, 7)];
    for ((results, site), expected) in sites.into_iter().zip(expected) {
        let (name, energy) = (&results.legend.sites[site].name, results.deposit(&[site]));
        let (off, error) =
            (100.0 * (energy.value / expected - 1.0), 100.0 * energy.error / expected);
        println!("{width} cm, {name}: {off:+.2}% +- {error:.2}%");
        let limit = if site < 6 { 0.01 } else { 0.02 };
        assert_near(name, energy, expected, limit, limit);
    }
}

#[test]
fn tg195_case_4_at_one_energy() {
    let (line, cpu) = (Spectrum::line(56.4).unwrap(), Backend::default());
    check_case_4(
        line,
        1.0,
        [11592.27, 2576.72, 1766.85, 1330.53, 12.14, 101.29, 35.24],
        photons(cpu, 1e7),
        cpu,
    );
}

#[test]
#[ignore = "needs outside data"]
fn outside_tg195_case_4() {
    let (tube, cpu) =
        (crate::outside::spectrum("tg195_spectra.csv", "w_120kvp").spectrum, Backend::default());
    check_case_4(
        tube,
        1.0,
        [13137.02, 2585.47, 1706.86, 1250.61, 11.38, 116.79, 39.76],
        30_000_000,
        cpu,
    );
    let line = Spectrum::line(56.4).unwrap();
    check_case_4(
        line,
        8.0,
        [3380.39, 3332.64, 3176.44, 2559.58, 11.62, 99.67, 34.59],
        30_000_000,
        cpu,
    );
}

/// In a phantom so thin that it changes little, the index is the air kerma at the axis.
#[test]
fn ctdi_follows_its_definition() {
    let scene = scene(
        "photons = 2e7
        source = { position = [0, 0, -50], energy = 60, air_kerma = 0.1, field = [9, 4] }
        detector = { centre = [0, 0, 50], size = 50, pixels = 1 }
        scan = { views = 10, turns = 5, feed = 4, mas = 100 }",
    );
    let (index, _) = ctdi::measure(&scene, 4.2, Backend::default()).unwrap();
    assert_near("centre", index.centre, 40.0, 0.1, 0.01);
    assert_relative_eq!(
        index.weighted.value,
        (index.centre.value + 2.0 * index.periphery.value) / 3.0
    );
    assert_relative_eq!(index.volume.value, index.weighted.value / 2.0);
    assert_relative_eq!(index.length_product.value, 20.0 * index.volume.value);
}
