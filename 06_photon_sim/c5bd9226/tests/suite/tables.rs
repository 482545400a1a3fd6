//! Units and headings in tables of materials and spectra, and where a job's files may go.

use photon_sim::files::{self, Loaded};
use photon_sim::{Model, cpu};

use crate::fixtures::{IMAGER, sample};
use crate::support::{Scratch, assert_contains, expect_exit, message};

/// A layer of bone at 70 keV.
fn with_materials(table: &str, geometry_heading: &str) -> common::Result<Loaded> {
    let scratch = Scratch::new();
    let source =
        std::fs::read_to_string("samples/course/source.txt").unwrap().replace("= 50", "= 70");
    let geometry = scratch.write("g.txt", format!("{geometry_heading}\nlayer skull 1 0 0 0 bone"));
    files::course::read(&geometry, &scratch.write("m.csv", table), &scratch.write("s.txt", source))
}

fn with_spectrum(table: &str) -> common::Result<Loaded> {
    let scratch = Scratch::new();
    scratch.write("tube.csv", table);
    files::scene::parse(&IMAGER.replace("energy = 60", "spectrum = 'tube.csv'"), &scratch.path(""))
}

/// What the model is made of, where reading it drew no warning.
#[track_caller]
fn meaning(loaded: common::Result<Loaded>) -> String {
    let Loaded { scene, warnings, .. } = loaded.unwrap();
    assert_eq!(warnings, [""; 0]);
    Model::new(&scene).unwrap().fingerprint()
}

#[test]
fn materials_are_converted_to_their_units() {
    let clean = meaning(with_materials("bone,70,0.5\nbone,100,0.3", ""));
    for table in [
        "material,energy_keV,mu (1/mm)\nbone,70,0.05\nbone,100,0.03",
        "material,energy_MeV,mu\nbone,0.07,0.5\nbone,0.1,0.3",
        "# material E(eV) mu_per_m\nbone 70000 50\nbone 100000 30",
        "μ [mm⁻¹],材料,能量（兆电子伏）\n0.05,bone,0.07\n0.03,bone,0.1",
        "material,energy,mu\n,MeV,mm^-1\nbone,0.07,0.05\nbone,0.1,0.03",
        "material,energy_keV,mu\nbone，70，0.5\nbone,50,2\nbone,100,0.3",
    ] {
        assert_eq!(meaning(with_materials(table, "")), clean, "{table}");
    }
}

#[test]
fn doubtful_materials_are_refused_or_warned_of() {
    for (header, cause) in [
        ("material,energy_keV,mu/rho (cm2/g)", "multiply mu/rho by the density"),
        ("material,energy_keV,mu (cm2/g)", "the unit \"cm2/g\" is none of 1/cm"),
        ("material,energy (J),mu", "the unit \"J\" is none of keV"),
    ] {
        assert_contains(&message(with_materials(&format!("{header}\nbone,70,0.5"), "")), cause);
    }
    for (table, warning) in [
        ("bone,70,0.5\nBone,60,0.9", "\"Bone\" and \"bone\" are two different materials"),
        (
            "# all the energies are in MeV\nbone,70,0.5",
            "line 1 mentions MeV, but energy is read in keV",
        ),
    ] {
        assert_contains(&with_materials(table, "").unwrap().warnings[0], warning);
    }
    let in_mm = with_materials("bone,70,0.5", "# type name thickness(mm) x y z material");
    assert_contains(&message(in_mm), "line 1: this gives lengths in mm");
}

#[test]
fn spectra_follow_their_headings() {
    let clean = meaning(with_spectrum("40,10\n50,20\n60,80"));
    for table in [
        "energy_MeV,photons\n0.04,10\n0.05,20\n0.06,80",
        "光子数,能量\n10,40\n20,50\n80,60",
        "# eV counts\n40000 10\n50000 20\n60000 80",
    ] {
        assert_eq!(meaning(with_spectrum(table)), clean, "{table}");
    }
    assert_contains(
        &message(with_spectrum("energy_MeV,photons\n2,10\n4,20")),
        "2000 keV is outside",
    );
    assert_contains(&message(with_spectrum("光子数,能量\n10,60\n20,50")), "the energies must rise");
}

#[test]
fn toml_faults_name_their_real_cause() {
    for (line, cause) in [
        ("spectrum = “tube.csv”", "curly quotes"),
        ("energy ＝ 60", "full-width"),
        (r#"spectrum = "C:\Users\me\tube.csv""#, "Windows path"),
        (r#"spectrum = "data\tube.csv""#, "Windows path"),
    ] {
        let text = IMAGER.replace("energy = 60", line);
        assert_contains(&message(files::scene::parse(&text, "".as_ref())), cause);
    }
}

#[test]
fn results_may_join_the_working_folder_and_hold_their_log() {
    let scratch = Scratch::new();
    scratch.write("scene.toml", IMAGER.replace("energy = 60", "spectrum = 'tube.csv'"));
    scratch.write("tube.csv", "40,1\n50,2");
    let run = |flags: &str, code| {
        let arguments = format!("trace scene.toml --device cpu --verify {flags}");
        expect_exit(&scratch.command("photon_sim", &arguments).output().unwrap(), code)
    };
    for flags in ["-o .", "-o .", "-o out --log out/run.json", "-o out --log out/run.json"] {
        assert_contains(&run(flags, 0), "spectrum_columns=energy: column 1 in keV");
    }
    assert_eq!(scratch.read("primary.npy"), scratch.read("out/primary.npy"));
    assert_eq!(scratch.json("out/run.json")["verify_compared"], 256);
    assert_contains(&run("-o new --log new/primary.npy", 1), "overwrite");
    assert_contains(&run("-o new --log tube.csv", 1), "overwrite");

    // An input inside the folder, under the name of a result.
    scratch.write("scene.toml", IMAGER.replace("energy = 60", "spectrum = 'primary.npy'"));
    scratch.write("primary.npy", "40,1\n50,2");
    assert_contains(&run("-o .", 1), "overwrite");
    assert_eq!(scratch.names().len(), 6);
}

#[test]
fn the_check_of_a_traced_image_sees_a_small_error() {
    for name in ["head.toml", "benchmark_head.toml"] {
        let mut scene = sample(name);
        scene.detector.pixels = [24, 24];
        let model = Model::new(&scene).unwrap();
        let mut image = cpu::trace(&model, 2);
        cpu::check_trace(&model, 2, &image).unwrap();
        image[12 * 24 + 11] *= 1.01;
        assert_contains(&message(cpu::check_trace(&model, 2, &image)), "pixel 299 is");
    }
}
