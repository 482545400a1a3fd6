//! Text files that are wrong get a message with their line; files that are only untidy do not.

use photon_sim::files::{self, Loaded};
use photon_sim::{Model, Scene};
use proptest::prelude::*;

use crate::fixtures::IMAGER;
use crate::support::{Scratch, assert_contains, message, seeded};

const COURSE: [&str; 3] = ["geometry.txt", "materials.csv", "source.txt"];

/// The course's example, with one file edited.
fn course(name: &str, edit: impl Fn(String) -> String) -> common::Result<Loaded> {
    let scratch = Scratch::new();
    let [geometry, materials, source] = COURSE.map(|file| {
        let text = std::fs::read_to_string(format!("samples/course/{file}")).unwrap();
        scratch.write(file, if file == name { edit(text) } else { text })
    });
    files::course::read(&geometry, &materials, &source)
}

fn scene(text: &str, spectrum: &str) -> common::Result<Loaded> {
    let scratch = Scratch::new();
    scratch.write("tube.csv", spectrum);
    files::scene::read(&scratch.write("scene.toml", text))
}

fn fingerprint(loaded: common::Result<Loaded>) -> String {
    Model::new(&loaded.unwrap().scene).unwrap().fingerprint()
}

#[test]
fn course_files_name_the_line() {
    for (file, old, new, cause) in [
        (0, "tissue_bone", "bone", "line 3: unknown material \"bone\""),
        (0, "skull 0.8", "skull -0.8", "line 3: a size must be from"),
        (0, "skull 0.8", "skull nan", "line 3: \"nan\" is not a finite number"),
        (0, "skull 0.8", "skull 0,8", "line 3: \"0,8\" has a decimal comma among points"),
        (0, "5.0 5.0 5.0", "5.0 5.0", "line 5: expected `sphere NAME RADIUS X Y Z MATERIAL`"),
        (0, "5.0 5.0 5.0", "5.0 5.0 1e30", "line 5: 1000000000000000000000000000000 is beyond"),
        (
            0,
            "# type name thickness x y z",
            "type name x y z thickness",
            "line 1: the columns must be",
        ),
        (0, "layer skin 0.2 0.0 ", "layer|skin|0.2|0.0|", "line 2: expected layer, sphere or box"),
        (0, "layer skin", "lyer skin", "line 2: expected layer, sphere or box"),
        (0, "sphere h", "cone h", "line 5: expected layer, sphere or box"),
        (1, "50,0.5", "50,-0.5", "line 4: mu must be from 0"),
        (1, "50,0.5", "50,inf", "line 4: \"inf\" is not a finite"),
        (1, "50,0.5", "50,0,5", "line 4: expected material,energy_keV,mu, but found 4 cells"),
        (1, "50,0.5", "50,", "line 4: expected material,energy_keV,mu, but found 2 cells"),
        (1, "bone,100", "bone,50", "line 5: this energy has another mu on line 4"),
        (
            1,
            "bone,50",
            "bone,60",
            "line 4: the source's 50 keV is outside this material's 60 to 100",
        ),
        (1, "energy_keV,mu", "mu,energy", "line 1: expected the columns"),
        (2, "= point", "= fan", "line 1: source_type = \"fan\": expected point or parallel"),
        (2, "0 0 -1", "0 0", "line 2: position = \"0 0\": expected 3 numbers, not 2"),
        (2, "= 0 0 1\n", "= 1 0 0\n", "line 3: direction = \"1 0 0\": the beam would never meet"),
        (2, "= 50", "= -50", "line 4: energy"),
        (2, "10000000", "0", "line 5: num_photons"),
        (2, "10000000", "1.5", "line 5: num_photons"),
        (
            2,
            "17.5",
            "-3",
            "line 6: detector_position = \"0 0 -3\": the detector is behind the source",
        ),
        (2, "17.5", "-0.99", "line 6: detector_position = \"0 0 -0.99\": the source is too close"),
        (2, "20 20", "20 0", "line 7: detector_size"),
        (2, "1024 1024", "99999999999 99999999999", "line 8: detector_pixels"),
        (2, "energy = 50", "", "energy is missing"),
    ] {
        let refusal = message(course(COURSE[file], |text| text.replace(old, new)));
        assert_contains(&refusal, &format!("{}: {cause}", COURSE[file]));
    }
    assert_contains(&message(course(COURSE[0], |_| String::new())), "there is no layer");
    assert_contains(&message(course(COURSE[1], |_| String::new())), "there is no material");
    assert_contains(
        &message(course(COURSE[0], |text| text.repeat(65))),
        "line 322: a scene has at most 256",
    );
}

#[test]
fn untidy_course_files_mean_the_same() {
    let clean = fingerprint(course("", |text| text));
    let each_line = |text: String, edit: fn(Vec<&str>) -> String| {
        text.lines().map(|line| edit(line.split(',').collect()) + "\n").collect::<String>()
    };
    let edits: [(usize, &dyn Fn(String) -> String); 21] = [
        (0, &|text| format!("\u{feff}{}", text.replace('\n', "  # note\r\n").replace(' ', "\t"))),
        (0, &|text| text.replace("layer", "LAYER").replace('\n', "\r")),
        (0, &|text| text.replace('.', ",").replace("tissue_bone", "Tissue_Bone")),
        (0, &|text| text.replace(' ', ";").replace('.', ",").replace('\n', ";\n;;\n")),
        (0, &|text| format!("sep=,\nHead 2026,,\n{}", text.replace(' ', ","))),
        (0, &|text| text.replace("# type", "type")),
        (0, &|text| text.replace(' ', "\u{a0}")),
        (1, &|text| text.replacen("skin,50,", "skin\u{a0}50\u{a0}", 1)),
        (0, &|text| {
            text.lines()
                .skip(1)
                .map(|row| format!("\"{}\"\n", row.replace(' ', "\", \"")))
                .collect()
        }),
        (1, &|text| text.replace(',', ";").replace('.', ",")),
        (1, &|text| text.replace(",0.", ",\"0,").replace('\n', "\"\n").replace("mu\"", "mu")),
        (1, &|text| text.replace("material,energy_keV,mu\n", "")),
        (1, &|text| text.replace("energy_keV,mu", "Energy (keV),mu (1/cm)") + ",,\n"),
        (1, &|text| text.replace(',', "; ")),
        (1, &|text| text.replace(',', ",,")),
        (1, &|text| format!("sep=,\nTissues,,\n\n{}", text.replace("mu\n", "mu\n-,keV,1/cm\n"))),
        (1, &|text| text.replace(',', "\t")),
        (1, &|text| each_line(text, |cells| format!("\"{}\",", cells.join("\",\"")))),
        (1, &|text| {
            each_line(text, |cells| format!("{},{},{},note", cells[2], cells[0], cells[1]))
        }),
        (1, &|text| text + "tissue_bone,50,0.5\ntissue_bone,20,4\n"),
        (2, &|text| text.replace("10000000", "1e7").replace("0 0 -1", "0, 0, -1").to_uppercase()),
    ];
    for (number, (file, edit)) in edits.into_iter().enumerate() {
        assert_eq!(fingerprint(course(COURSE[file], edit)), clean, "edit {number}");
    }
    let titled = course(COURSE[0], |text| format!("Head, 2026-12-26\n{text}")).unwrap();
    assert_contains(&titled.warnings[0], "geometry.txt: line 1 is taken as a heading");
}

#[test]
fn scenes_name_the_line() {
    for (old, new, cause) in [
        ("energy = 60", "energy = 60 keV", "line 4: not valid TOML"),
        ("energy = 60", "energy = 151", "line 4: energy: 151 keV is outside the tables"),
        ("energy = 60", "energy = nan", "line 4: energy: \"nan\" is not a finite number"),
        (
            "energy = 60",
            "energy = '60'",
            "line 4: energy: expected a decimal number, but found string",
        ),
        ("energy = 60", "kvp = 80.5", "line 4: kvp: the tube takes a whole number"),
        ("energy = 60", "energy = 60\nkvp = 80", "line 2: source: give exactly one of"),
        ("energy = 60", "energy = 60\nENERGY = 70", "the key is given twice"),
        (
            "energy = 60",
            "energy = 60\ndirection = [0, 0, 1]",
            "line 5: direction: a point source is aimed",
        ),
        (
            "energy = 60",
            "energy = 5\nfilters = { material = 'lead', thickness = 9 }",
            "line 5: filters: no photon passes",
        ),
        (
            "energy = 60",
            "energy = 60\ntype = 'fan'",
            "line 5: type: expected one of point, parallel, pencil",
        ),
        ("[0, 0, -50]", "[0, -50]", "line 3: position: expected 3 numbers"),
        ("size = 24", "size = -24", "line 7: size: a size must be from"),
        ("size = 24", "", "line 5: detector: `size` is missing"),
        (
            "size = 24",
            "size = 24\nnormal = [0, 0, -1]",
            "line 5: detector: the detector is behind the source",
        ),
        (
            "size = 24",
            "size = 24\nnormal = [0, 0, 0]",
            "line 8: normal: the direction has no length",
        ),
        ("size = 24", "size = 24\nup = [0, 0, 2]", "line 8: up: it must not be along"),
        ("pixels = 16", "pixels = 1e9", "line 8: pixels: a detector has 1 to"),
    ] {
        let refusal = message(scene(&IMAGER.replace(old, new), ""));
        assert_contains(&refusal, "scene.toml: line ");
        assert_contains(&refusal, cause);
    }
    for (first_line, cause) in [
        ("photons = 0", "photons: expected at least 1"),
        ("seed = -1", "seed: expected a whole number"),
        ("dose = 'voxel'", "dose: needs a [volume]"),
        ("physics.cutoff = 0", "cutoff: 0 keV is outside"),
        (
            "world.material = 'ether'",
            "material: unknown material \"ether\"; built in are air, water",
        ),
        (
            "shape = { type = 'sphere', size = 2, material = 'air' }",
            "size: an ellipsoid has only a `radius`",
        ),
        ("shape = { type = 'box', size = 2 }", "shape: `material` is missing"),
        ("region = { name = '=1+1', type = 'box', size = 2 }", "name: a name starts with a letter"),
        ("patch = { name = 'a,b', size = 2 }", "name: a name starts with a letter"),
        (
            "patch = [{ name = 'a', size = 2 }, { name = 'a', size = 3 }]",
            "name: another region or patch",
        ),
        (
            "patch = { name = 'a', size = 2, centre = [50, 0] }",
            "patch: the patch holds the centre of no pixel",
        ),
        (
            "material = { name = 'Water', density = 2, formula = 'H2O' }",
            "name: there is a material of this name",
        ),
        (
            "material = { name = 'x', density = -1, formula = 'H2O' }",
            "density: expected 1e-9 to 100",
        ),
        (
            "material = { name = 'x', density = 1, formula = 'UO2' }",
            "formula: no data for the element \"U\"",
        ),
        (
            "material = { name = 'x', density = 1, elements = { H = 0.5 } }",
            "elements: the mass fractions add up to 0.5",
        ),
        (
            "material = { name = 'x', density = 1, elements = { H = 2, O = -1 } }",
            "O: a mass fraction cannot be",
        ),
        ("voxelise = { voxels = 9999, spacing = 1 }", "voxels: a volume has 1 to"),
    ] {
        let refusal = message(scene(&format!("{first_line}{IMAGER}"), ""));
        assert_contains(&refusal, &format!("scene.toml: line 1: {cause}"));
    }
}

#[test]
fn spectra_name_the_line() {
    let text = IMAGER.replace("energy = 60", "spectrum = 'tube.csv'");
    for (table, cause) in [
        ("", "the spectrum has no photons"),
        ("keV,photons\n20,0\n30,0", "the spectrum has no photons"),
        ("20,1\n30,-1", "line 2: the number of photons is negative"),
        ("20,1\n10,1", "line 2: the energies must rise"),
        ("20,1\n200,1", "line 2: 200 keV is outside the tables"),
        ("20,1\n30,#N/A", "line 2: \"#N/A\" is not a number"),
        ("20,5,1\n30,5,2", "line 1: expected 2 cells, but found 3"),
        ("keV,a,b\n20,1,2", "`column` must name one of: \"a\", \"b\""),
    ] {
        assert_contains(&message(scene(&text, table)), &format!("tube.csv: {cause}"));
    }
    let tidy = fingerprint(scene(&text, "20,1\n30,3\n40,0"));
    for table in [
        "# keV N\n20 10\n30   30\n40 0\n500 0\n",
        "Tube,\nphotons,energy_keV\n1,20\n3,30\n0,40",
        "keV;photons;remark\n20;0,5;soft\n30;1,5\n40;0;",
        "keV,photons\n20,\"1,000.0\"\n30,\"3,000\"\n40,0",
        "E;energy spectrum\n20;1\n30;3\n40;0",
    ] {
        assert_eq!(fingerprint(scene(&text, table)), tidy, "{table}");
    }
}

#[test]
fn an_unknown_key_draws_a_warning_and_spelling_is_free() {
    let text =
        IMAGER.replace("centre", "Center").replace("pixels = 16", "pixels = 16\nsignl = 'counts'");
    let warnings = scene(&text, "").unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert_contains(
        &warnings[0],
        "line 9: ignoring unknown key \"signl\" in detector; the nearest known one is \"signal\"",
    );
    assert_eq!(fingerprint(scene(&text, "")), fingerprint(scene(IMAGER, "")));
}

#[test]
fn photons_that_could_overflow_a_tally_are_refused() {
    let huge = Scene { photons: 1 << 60, ..scene(IMAGER, "").unwrap().scene };
    assert_contains(&message(Model::new(&huge)), "the tallies of this scene hold 1 to");
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Whatever is accepted must also run, and balance.
    #[test]
    fn odd_numbers_in_a_scene_are_refused_or_simulated(
        edits in prop::collection::vec(
            (0usize..40, prop::sample::select(&["0", "-1", "1e-4", "1e-30", "1e4", "-1e4", "1e300", "1", "150", "90", "0.5"][..])),
            1..4,
        )
    ) {
        const TEMPLATE: &str = "physics = { cutoff = @, fluorescence = true }
            source = { position = [@, @, @], energy = @, field = [@, @], field_centre = [@, @] }
            detector = { centre = [@, @, @], size = [@, @], pixels = 3, normal = [@, @, @], signal = 'kerma' }
            view = { angle = @, centre = [@, @, @] }
            material = { name = 'x', density = @, formula = 'CsI' }
            shape = [{ type = 'cylinder', radius = [@, @], length = @, centre = [@, @, @], rotation = [@, @, @], material = 'x' },
                     { type = 'slab', thickness = @, material = 'water' }]
            voxelise = { voxels = 4, spacing = [@, @, @], centre = [@, @, @] }
            world = { material = 'air', size = @ }
            patch = { name = 'p', size = @ }";
        let mut numbers: Vec<_> = "5 0 0 -30 60 8 8 0 0 0 0 20 9 9 0 0 1 0 0 0 0 1 2 2 2 0 0 0 0 0 0 1 2 2 2 0 0 0 99 9".split(' ').collect();
        edits.iter().for_each(|&(place, number)| numbers[place] = number);
        let text = numbers.iter().fold(TEMPLATE.to_owned(), |text, number| text.replacen('@', number, 1));
        if let Ok(Loaded { scene, .. }) = files::scene::parse(&text, "".as_ref()) {
            for scene in [Scene { voxelise: None, ..scene.clone() }, scene] {
                let model = Model::new(&scene).unwrap();
                let backend = photon_sim::engine::Backend { verify: true, ..Default::default() };
                photon_sim::engine::simulate(&model, 0..100, backend, |_| ()).unwrap();
                let image = photon_sim::engine::trace(&model, 1, backend).unwrap().0;
                prop_assert!(image.iter().all(|value| value.is_finite() && *value >= 0.0), "{image:?} {text}");
            }
        }
    }
}
