//! The program, run as a user would.

use std::fs;

use approx::assert_relative_eq;
use common::tensors::npy;
use photon_sim::engine::Backend;
use photon_sim::files::nifti::Nifti;

use crate::fixtures::{IMAGER, PROGRAM};
use crate::support::{Scratch, assert_contains, expect_exit, names_in};

on_every_backend!(
    run_writes_the_course_s_files,
    scene_writes_images_and_doses,
    merged_shards_are_the_whole_run,
    trace_writes_a_stack,
    a_sweep_weighs_contrast_against_dose,
);

const RUN: &str = "run --geometry c/geometry.txt --materials c/materials.csv --source c/source.txt";

/// A folder with the course's example in `c`, and a small scene.
fn workspace() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("samples/course", "c");
    let top = "photons = 1e5\ndose = 'voxel'
        region = { name = 'core', type = 'sphere', radius = 3 }\npatch = { name = 'middle', size = 6 }";
    let tables = "[head]\nhaemorrhage = true\n[voxelise]\nvoxels = [16, 19, 20]\nspacing = 1";
    scratch.write(
        "s.toml",
        format!("{top}{IMAGER}{tables}").replace("pixels = 16", "pixels = [16, 12]"),
    );
    scratch
}

fn succeed(scratch: &Scratch, arguments: &str, backend: Backend) -> String {
    scratch.output_of(PROGRAM, arguments, backend)
}

fn array(scratch: &Scratch, name: &str, shape: &[usize]) -> Vec<f32> {
    let stored = npy::open(&scratch.path(name)).unwrap();
    assert_eq!(stored.entry.shape, shape);
    stored.read_all().unwrap()
}

/// The numbers in the row of a CSV file that starts with `key`.
fn row(scratch: &Scratch, name: &str, key: &str) -> Vec<f64> {
    let text = String::from_utf8(scratch.read(name)).unwrap();
    let cells = text.lines().find_map(|line| line.strip_prefix(key)).unwrap().split(',');
    cells.filter_map(|cell| cell.parse().ok()).collect()
}

fn run_writes_the_course_s_files(backend: Backend) {
    let scratch = workspace();
    succeed(&scratch, &format!("{RUN} -o a.raw --photons 2e6 --verify --log log.json"), backend);
    assert_eq!(scratch.read("a.txt"), b"width=1024 height=1024 dtype=float32\n");
    assert_eq!(image::open(scratch.path("a.png")).unwrap().width(), 1024);
    let counts: Vec<f32> = bytemuck::pod_collect_to_vec(&scratch.read("a.raw"));
    let log = scratch.json("log.json");
    assert_eq!(counts.len(), 1 << 20);
    assert_eq!(log["detected_photons"], counts.iter().sum::<f32>() as u64);
    assert_eq!((&log["photons"], &log["seed"]), (&2_000_000.into(), &0.into()));
    assert!(log["photons_per_second"].is_f64() && log["total_time_s"].is_f64());
    assert_eq!(log["speedup_vs_cpu"].is_f64(), backend.gpu.is_some());

    succeed(&scratch, &format!("{RUN} -o b.raw --photons 2000000 --threads 1"), Backend::default());
    succeed(&scratch, &format!("{RUN} -o c.raw --photons 2e6 --seed 1"), backend);
    assert!(
        scratch.read("a.raw") == scratch.read("b.raw")
            && scratch.read("a.raw") != scratch.read("c.raw")
    );
}

fn scene_writes_images_and_doses(backend: Backend) {
    let scratch = workspace();
    succeed(&scratch, "scene s.toml -o out --verify", backend);
    // A second run replaces the first.
    succeed(&scratch, "scene s.toml -o out --seed 7", backend);
    let sum = |name: &str| {
        array(&scratch, &format!("out/{name}.npy"), &[12, 16])
            .iter()
            .map(|&v| f64::from(v))
            .sum::<f64>()
    };
    let classes = ["primary", "compton", "rayleigh", "multiple"];
    assert_relative_eq!(classes.map(sum).iter().sum::<f64>(), sum("total"), max_relative = 1e-6);
    for name in classes {
        assert_relative_eq!(
            row(&scratch, "out/tallies.csv", &format!("detector,whole,{name}"))[0],
            sum(name),
            max_relative = 1e-6
        );
        assert!(sum(&format!("{name}_error")) > 0.0);
    }
    let attenuation = array(&scratch, "out/attenuation.npy", &[12, 16]);
    assert!(attenuation[0].abs() < 0.15 && attenuation[6 * 16 + 8] > 2.5, "{attenuation:?}");

    // The 48 voxels about the middle lie within the region, where dose varies slowly.
    let dose = array(&scratch, "out/dose.npy", &[20, 19, 16]);
    let middle =
        (0..48).map(|i| f64::from(dose[((8 + i / 12) * 19 + 8 + i / 4 % 3) * 16 + 6 + i % 4]));
    let of_region = row(&scratch, "out/tallies.csv", "region,core,dose")[0];
    assert_relative_eq!(middle.sum::<f64>() / 48.0, of_region, max_relative = 0.15, epsilon = 0.0);
    assert_relative_eq!(
        row(&scratch, "out/tallies.csv", "region,core,mass")[0],
        1.04 * 113.1,
        max_relative = 0.01
    );
    assert_eq!(row(&scratch, "out/tallies.csv", "patch,middle,scatter").len(), 2);
}

fn merged_shards_are_the_whole_run(backend: Backend) {
    let scratch = workspace();
    for (command, whole, merged) in
        [("scene s.toml", "whole", "merged"), (RUN, "whole.raw", "merged.raw")]
    {
        succeed(&scratch, &format!("{command} --photons 100003 -o {whole}"), backend);
        // The machines of a cluster need not be alike.
        for (shard, machine) in [backend, Backend::default(), backend].into_iter().enumerate() {
            succeed(
                &scratch,
                &format!("{command} --photons 100003 --shard {shard}/3 -o {shard}.part"),
                machine,
            );
        }
        succeed(&scratch, &format!("merge 2.part 0.part 1.part -o {merged}"), Backend::default());
    }
    let names = names_in(&scratch.path("whole"));
    assert_eq!((names.len(), &names), (15, &names_in(&scratch.path("merged"))));
    for name in names
        .iter()
        .map(|name| format!("/{name}"))
        .chain([".raw", ".txt", ".png"].map(String::from))
    {
        assert!(
            scratch.read(&format!("whole{name}")) == scratch.read(&format!("merged{name}")),
            "{name}"
        );
    }
}

#[test]
fn merge_refuses_what_is_not_one_whole_run() {
    let scratch = workspace();
    scratch.write(
        "t.toml",
        String::from_utf8(scratch.read("s.toml")).unwrap().replace("= 60", "= 61"),
    );
    for (name, arguments) in [
        ("a", "s.toml --shard 0/2"),
        ("b", "s.toml --shard 1/2"),
        ("seed", "s.toml --shard 1/2 --seed 1"),
        ("scene", "t.toml --shard 1/2"),
        ("third", "s.toml --shard 2/3"),
    ] {
        succeed(
            &scratch,
            &format!("scene {arguments} --photons 600 -o {name}"),
            Backend::default(),
        );
    }
    let mut damaged = scratch.read("b");
    scratch.write("short", &damaged[..damaged.len() - 1]);
    damaged[20_000] ^= 1;
    scratch.write("damaged", damaged);
    for (shards, cause) in [
        ("a", "no shard holds photons 300 to 599 of 600"),
        ("a third", "no shard holds photons 300 to 399"),
        ("a b b", "b and b hold the same photons"),
        ("a seed", "seed and a differ in their scene, seed or number of photons"),
        ("a scene", "scene and a differ"),
        ("a short", "short: the header describes a file of"),
        ("a damaged", "damaged: the shard's tallies are damaged"),
        ("a s.toml", "s.toml: not safetensors"),
    ] {
        scratch.expect_refusal(PROGRAM, &format!("merge {shards} -o out"), cause);
    }
    scratch.expect_refusal(PROGRAM, "merge a b -o a", "would overwrite");
}

/// Shards are kept, so one of the first format must merge in every release.
#[test]
fn a_stored_shard_still_merges() {
    let scratch = Scratch::new();
    scratch.copy("tests/data/version_1.shard", "old");
    succeed(&scratch, "merge old -o out", Backend::default());
    assert!(scratch.read("out/tallies.csv") == fs::read("tests/data/version_1.csv").unwrap());
}

fn trace_writes_a_stack(backend: Backend) {
    let scratch = workspace();
    succeed(&scratch, "trace s.toml -o one --verify", backend);
    succeed(&scratch, "trace s.toml -o many --angle -180:180:90 --verify", backend);
    let one = array(&scratch, "one/attenuation.npy", &[12, 16]);
    let many = array(&scratch, "many/attenuation.npy", &[5, 12, 16]);
    assert_eq!(one, many[2 * 192..][..192]);
    let middle = 6 * 16 + 8;
    assert!(one[0].abs() < 1e-3 && many[192 + middle] < one[middle], "a head is longer than wide");
}

fn a_sweep_weighs_contrast_against_dose(backend: Backend) {
    let scratch = Scratch::new();
    let tables = "[[shape]]\ntype = 'box'\nsize = [30, 30, 4]\nmaterial = 'water'
        [[shape]]\nname = 'chip'\ntype = 'box'\nsize = [6, 6, 0.5]\nmaterial = 'aluminium'";
    let parallel = IMAGER
        .replace("energy", "type = 'parallel'\nenergy")
        .replace("size = 24", "size = 24\nsignal = 'counts'");
    scratch.write("s.toml", format!("{parallel}{tables}"));
    let table =
        succeed(&scratch, "sweep s.toml -o kvp --kvp 50,120 --lesion chip --photons 4e5", backend);
    assert_contains(&table, "cnr_at_1_mgy");
    let [soft, hard] = ["50,", "120,"].map(|kvp| row(&scratch, "kvp/sweep.csv", kvp));
    assert!(soft[3] > 1.5 * hard[3], "contrast falls with voltage: {soft:?} {hard:?}");
    assert_eq!(
        String::from_utf8(scratch.read("kvp/sweep.svg")).unwrap().matches("<circle").count(),
        4
    );

    // At 60 keV: water 0.2059 and aluminium 0.7498 per cm, over a sixteenth of the field.
    succeed(&scratch, "sweep s.toml -o angle --angle 0 --lesion chip --photons 4e5", backend);
    let [dose, _, pixels, _, scatter, cnr, at_1_mgy] = row(&scratch, "angle/sweep.csv", "0,")[..]
    else {
        panic!()
    };
    let [without, with] =
        [4.0 * 0.2059f64, 3.5 * 0.2059 + 0.5 * 0.7498].map(|depth| 25_000.0 * (-depth).exp());
    assert_eq!(pixels, 16.0);
    assert_relative_eq!(
        cnr,
        (without - with) / (with * (1.0 + scatter)).sqrt(),
        max_relative = 0.03
    );
    assert_relative_eq!(at_1_mgy, cnr / dose.sqrt(), max_relative = 1e-3);
    array(&scratch, "angle/total.npy", &[1, 16, 16]);

    succeed(&scratch, "sweep s.toml -o plain --angle 0,0 --photons 1e4", backend);
    let images = array(&scratch, "plain/total.npy", &[2, 16, 16]);
    assert!(images[..256] != images[256..], "each exposure has its own noise");
}

#[test]
fn a_ct_s_dose_lies_over_the_ct() {
    let scratch = Scratch::new();
    succeed(&scratch, "gen -o s", Backend::default());
    succeed(&scratch, "scene s/head_ct.toml -o out --photons 1e5", Backend::default());
    let [ct, dose] =
        ["s/head_ct.nii", "out/dose.nii"].map(|name| Nifti::read(&scratch.path(name)).unwrap());
    assert_eq!((ct.counts, ct.affine), (dose.counts, dose.affine));
    // The source is on the side of low x.
    let in_half = |half: usize| {
        let voxels =
            (0..ct.numbers.len()).filter(|&at| at % 136 / 68 == half && ct.numbers[at] > -500.0);
        voxels.map(|at| f64::from(dose.numbers[at])).sum::<f64>()
    };
    assert!(in_half(0) > 3.0 * in_half(1));
    scratch.expect_refusal(PROGRAM, "gen -o s", "replacing it would lose");
}

#[test]
fn mistakes_cost_nothing() {
    let scratch = workspace();
    scratch.write(
        "slab.toml",
        format!("shape = {{ type = 'slab', thickness = 1, material = 'water' }}{IMAGER}"),
    );
    for (arguments, cause) in [
        (&format!("{RUN} -o c/source.raw")[..], "would overwrite"),
        (&format!("{RUN} -o a.png"), "would overwrite"),
        (&format!("{RUN} -o -"), "the image needs a name"),
        (&format!("{RUN} -o nowhere/a.raw --photons 1e12"), "nowhere/a.raw"),
        ("scene absent.toml -o out", "absent.toml"),
        ("scene s.toml -o c --photons 1e12", "replacing it would lose"),
        ("scene s.toml -o s.toml --shard 0/2", "would overwrite"),
        ("sweep s.toml -o out --kvp 60,200 --photons 1e12", "from 40 to 150"),
        (
            "sweep s.toml -o out --kvp 60 --lesion tumour",
            "no solid is named \"tumour\"; there are: scalp",
        ),
        ("sweep slab.toml -o out --kvp 60", "finite mass"),
    ] {
        scratch.expect_refusal(PROGRAM, arguments, cause);
    }
    for arguments in [
        "scene s.toml -o out --shard 2/2",
        "scene s.toml -o out --photons 0",
        "sweep s.toml -o out",
        "sweep s.toml -o out --kvp 60 --angle 0",
        "sweep s.toml -o out --angle 0:10:0",
        "trace s.toml -o out --samples 0",
    ] {
        expect_exit(&scratch.command(PROGRAM, arguments).output().unwrap(), 2);
    }
}

#[test]
fn the_demo_shows_each_injury() {
    let scratch = Scratch::new();
    assert_contains(&succeed(&scratch, "", Backend::default()), "bleed.png");
    let [radiograph, bleed] = ["radiograph", "bleed"].map(|name| {
        image::open(scratch.path(&format!("photon_sim_demo/{name}.png"))).unwrap().into_luma8()
    });
    // Where a point of the head falls in the picture, from a source at z = -80.
    let grey = |picture: &image::GrayImage, [x, y, z]: [f64; 3]| {
        let scale = 105.0 / (80.0 + z) * 512.0 / 26.0;
        i32::from(picture.get_pixel((256.0 + x * scale) as u32, (256.0 - y * scale) as u32).0[0])
    };
    assert!(
        grey(&radiograph, [-2.7, 2.35, -8.0]) < grey(&radiograph, [-2.3, 2.35, -8.0]) - 15,
        "the crack"
    );
    assert!(
        grey(&radiograph, [-2.0, -3.0, 1.0]) > grey(&radiograph, [-2.0, -2.4, 1.0]) + 40,
        "the splinter"
    );
    assert!(
        grey(&bleed, [2.8, 1.5, -1.0]) > 240 && grey(&bleed, [-2.8, 1.5, -1.0]) == 0,
        "the bleed"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bench_checks_and_times_every_kernel() {
    let scratch = Scratch::new();
    let bench = scratch
        .command(PROGRAM, "bench --device gpu --case course --case trace_solids --json b.json")
        .output();
    expect_exit(&bench.unwrap(), 0);
    let rows = scratch.json("b.json")["rows"].as_array().unwrap().clone();
    let kernels: Vec<_> = rows.iter().map(|row| row["kernel"].as_str().unwrap()).collect();
    assert_eq!(kernels, ["cpu", "portable", "tuned", "cpu", "portable"]);
}
