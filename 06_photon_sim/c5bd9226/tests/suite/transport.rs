//! Full physics, against laws that it must obey.

use std::f64::consts::PI;

use approx::assert_relative_eq;
use photon_sim::engine::{self, Backend};
use photon_sim::physics::angles::AngularLaws;
use photon_sim::physics::{Element, Material, Spectrum};
use photon_sim::results::{Legend, Results};
use photon_sim::scene::{Physics, Signal};
use photon_sim::tally::{Class, Total};
use photon_sim::{Model, Scene};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::support::seeded;

on_every_backend!(
    energy_balances_to_the_electronvolt,
    primaries_follow_the_traced_image,
    primaries_keep_their_energy,
    single_scatter_follows_its_angular_law,
    a_spectrum_is_drawn_as_given,
    fluorescence_carries_off_its_yield,
    errors_match_the_spread_between_seeds,
    no_direction_is_special,
    an_absorber_sees_what_collides_in_it,
);

fn energy_balances_to_the_electronvolt(backend: Backend) {
    for (name, scene) in
        varied_scenes().into_iter().filter(|(_, scene)| scene.physics != Physics::Absorption)
    {
        let Results { legend, tallies } = run(&scene, 20_001, backend);
        let deposited = tallies.total(Total::Deposited);
        assert_eq!(tallies.total(Total::Photons), 20_001, "{name}");
        assert_eq!(tallies.total(Total::Abandoned), 0, "{name}");
        assert_eq!(
            tallies.total(Total::Emitted),
            deposited + tallies.total(Total::Escaped),
            "{name}"
        );
        let materials = legend.sites.iter().filter(|site| !site.is_region).count();
        if materials > 0 {
            assert_eq!(
                (0..materials).flat_map(|site| tallies.batches(site)).sum::<u64>(),
                deposited
            );
        }
        if name == "labels with dose" {
            assert_eq!(tallies.voxels().iter().map(|voxel| voxel[0]).sum::<u64>(), deposited);
        }
    }
}

fn primaries_follow_the_traced_image(backend: Backend) {
    for (name, mut scene) in varied_scenes() {
        if ["pencil", "course"].contains(&name) {
            continue;
        }
        scene.detector.pixels = [8, 8];
        // A finer grid of the same panel, since 16 rays a side would miss small things.
        let mut fine = scene.clone();
        fine.detector.pixels = [128, 128];
        let fine = trace(&fine, if backend.gpu.is_some() { 16 } else { 2 }, backend);
        let results = run(&scene, photons(backend, 5e5), backend);
        let deviations = (0..64).map(|pixel| {
            let block =
                (0..256).map(|i| fine[(pixel / 8 * 16 + i / 16) * 128 + pixel % 8 * 16 + i % 16]);
            let expected = block.map(f64::from).sum::<f64>() * results.legend.signal_unit().1;
            let found = results.signal(&[Class::Primary], pixel..pixel + 1);
            (found.value > 4.0 * found.error).then(|| (found.value - expected) / found.error)
        });
        assert_standard(name, deviations.flatten());
    }
}

fn primaries_keep_their_energy(backend: Backend) {
    let mut scene = imaged("", "[head]");
    let energy = run(&scene, 200_000, backend).tallies;
    scene.detector.signal = Signal::Counts;
    let counts = run(&scene, 200_000, backend).tallies;
    let sum = |tallies: &photon_sim::tally::Tallies, class| {
        tallies.image(class).iter().map(|p| p[0]).sum::<u64>()
    };
    for class in [Class::Primary, Class::Rayleigh] {
        assert_eq!(sum(&energy, class), 60_000 * sum(&counts, class));
    }
    assert!(sum(&energy, Class::Compton) < 60_000 * sum(&counts, Class::Compton));
}

/// A pencil through a bead that is too thin to attenuate much, with a wide panel close behind it.
fn single_scatter_follows_its_angular_law(backend: Backend) {
    const PIXELS: usize = 21;
    for (class, width) in [(Class::Compton, 60.0), (Class::Rayleigh, 8.0)] {
        let scene = scene(&format!(
            "source = {{ type = 'pencil', position = [0, 0, -1], energy = 30 }}
            detector = {{ centre = [0, 0, 10], size = {width}, pixels = {PIXELS}, signal = 'counts' }}
            material = [{{ name = 'dense', like = 'water', density = 100 }}]
            shape = [{{ type = 'cylinder', radius = 1e-4, length = 0.0005, material = 'dense' }}]"
        ));
        let photons = photons(backend, 1e7);
        let results = run(&scene, photons, backend);
        let dense = Material { density: 100.0, ..Material::named("water").unwrap() };
        let (laws, at) = (AngularLaws::new(&dense), dense.coefficients(30.0));
        let (mu, law): (_, fn(&AngularLaws, f64, f64) -> f64) = match class {
            Class::Compton => (at.compton, AngularLaws::compton),
            _ => (at.rayleigh, AngularLaws::rayleigh),
        };
        let density = |cosine: f64| law(&laws, 30.0, ((1.0 - cosine) / 2.0).sqrt());
        let norm: f64 =
            (0..200_000).map(|i| density((f64::from(i) + 0.5) / 1e5 - 1.0) * 2.0 * PI / 1e5).sum();
        let depth = at.total() * 0.0005;
        let scattered = photons as f64 * mu / at.total() * (1.0 - (-depth).exp());

        let step = width / PIXELS as f64 / 20.0;
        let deviations = (0..PIXELS * PIXELS).map(|pixel| {
            let shares = (0..400).map(|i| {
                let [x, y] = [pixel % PIXELS * 20 + i % 20, pixel / PIXELS * 20 + i / 20]
                    .map(|index| (index as f64 + 0.5) * step - width / 2.0);
                let cosine = 10.0 / (x * x + y * y + 100.0).sqrt();
                // The way out of the bead: through its far end, or else its side.
                let (ahead, aside) = (0.0005 / cosine, 1e-4 / (1.0 - cosine * cosine).sqrt());
                let way =
                    if aside < ahead { aside - aside * aside / ahead / 2.0 } else { ahead / 2.0 };
                density(cosine) / norm * step * step * cosine.powi(3) / 100.0
                    * (-at.total() * way).exp()
            });
            let mean = scattered * shares.sum::<f64>();
            (results.tallies.image(class)[pixel][0] as f64 - mean) / mean.sqrt()
        });
        assert_standard(&format!("{class:?}"), deviations);
    }
}

fn a_spectrum_is_drawn_as_given(backend: Backend) {
    let (mut scene, tube) = (imaged("", ""), Spectrum::tube(120.0).unwrap());
    scene.source.emission = tube.clone().into();
    let photons = photons(backend, 2e6);
    let signal = run(&scene, photons, backend).whole_signal(&Results::TOTAL);
    assert_near("mean", signal, 1e3 * tube.mean(), 1e-5, 3e-4);
    let squares = tube.bins().iter().map(|bin| bin.weight * (bin.centre() - tube.mean()).powi(2));
    let deviation = 1e3 * squares.sum::<f64>().sqrt();
    assert_relative_eq!(signal.error * (photons as f64).sqrt(), deviation, max_relative = 3e-3);
}

/// A wire that is long for the beam and thin for whatever it emits or scatters.
fn fluorescence_carries_off_its_yield(backend: Backend) {
    let wire = |fluorescence: bool| {
        let scene = scene(&format!(
            "physics = {{ fluorescence = {fluorescence} }}
            source = {{ type = 'pencil', position = [0, 0, -11], energy = 40 }}
            detector = {{ centre = [0, 0, 11], size = 1, pixels = 1 }}
            material = [{{ name = 'vapour', formula = 'I', density = 0.01 }}]
            shape = [{{ type = 'cylinder', radius = 1e-4, length = 20, material = 'vapour' }}]"
        ));
        run(&scene, photons(backend, 5e5), backend).deposit_in("vapour").unwrap()
    };
    let lines = Element::named("I").unwrap().k_shell.as_ref().unwrap().lines;
    let carried_off: f64 = lines.iter().map(|(energy, probability)| energy * probability).sum();
    assert_relative_eq!(carried_off, 21.4, max_relative = 0.02);
    assert_near("kept", wire(true), wire(false).value * (1.0 - carried_off / 40.0), 1e-3, 1.2e-3);
}

fn errors_match_the_spread_between_seeds(backend: Backend) {
    let top = "dose = 'voxel'\nregion = [{ name = 'core', type = 'sphere', radius = 5 }]";
    let scene = imaged(top, "[head]\n[voxelise]\nvoxels = 20\nspacing = 1");
    let runs: Vec<_> =
        (0..120).map(|seed| run(&Scene { seed, ..scene.clone() }, 10_000, backend)).collect();
    for name in ["detector", "brain", "core"] {
        let quantity = |results: &Results| {
            results.deposit_in(name).unwrap_or_else(|| results.whole_signal(&Results::TOTAL))
        };
        let mean = runs.iter().map(|results| quantity(results).value).sum::<f64>() / 120.0;
        assert_standard(name, runs.iter().map(quantity).map(|at| (at.value - mean) / at.error));
    }
    let [(a, a_errors), (b, b_errors)] = [1, 2].map(|seed| {
        let fine =
            imaged(top, "[head]\n[voxelise]\nvoxels = 10\nspacing = 0.2\ncentre = [0, 0, -7]");
        let mut narrow = Scene { seed, ..fine };
        narrow.detector.size = [3.0; 2].into();
        run(&narrow, 1_000_000, backend).dose()
    });
    let deviations = (0..a.len()).map(|at| (a[at] - b[at]) / a_errors[at].hypot(b_errors[at]));
    assert_standard("voxels", deviations.map(f64::from));
}

/// Along +z and -z the rotation of a direction is at its poles, and along any axis a ray runs
/// parallel to the faces of voxels.
fn no_direction_is_special(backend: Backend) {
    let cube = |angle: f64, axis: &str| {
        let tables = format!(
            "[view]\nangle = {angle}\naxis = {axis}\n[voxelise]\nvoxels = 10\nspacing = 1
            [[shape]]\ntype = 'box'\nsize = 10\nmaterial = 'water'"
        );
        let pencil = IMAGER.replace("energy", "type = 'pencil'\nenergy");
        run(&scene(&format!("seed = {angle}\n{pencil}\n{tables}")), photons(backend, 2e5), backend)
    };
    let forwards = cube(0.0, "[0, 1, 0]");
    for other in [cube(180.0, "[0, 1, 0]"), cube(90.0, "[1, 0, 0]"), cube(120.0, "[1, 1, 1]")] {
        for (class, name) in Class::ALL {
            assert_agree(name, forwards.whole_signal(&[class]), other.whole_signal(&[class]));
        }
    }
    let exact = 60_000.0 * (-10.0 * Material::named("water").unwrap().attenuation(60.0)).exp();
    assert_near("primary", forwards.whole_signal(&[Class::Primary]), exact, 1e-5, 6.5e-3);
}

fn an_absorber_sees_what_collides_in_it(backend: Backend) {
    let scene = scene(
        "source = { type = 'parallel', position = [0, 0, -9], direction = [0.6, 0, 0.8], energy = 70 }
        [detector]
        centre = [0, 0, 0]\nnormal = [0, 0, 1]\nsize = 2\npixels = 1\nsignal = 'counts'
        absorber = { material = 'csi', thickness = 0.02 }",
    );
    let exact = 1.0 - (-Material::named("csi").unwrap().attenuation(70.0) * 0.02 / 0.8).exp();
    assert_near(
        "seen",
        run(&scene, photons(backend, 1e6), backend).whole_signal(&Results::TOTAL),
        exact,
        1e-5,
        1.2e-3,
    );
    assert_relative_eq!(f64::from(trace(&scene, 1, backend)[0]), exact, max_relative = 1e-5);
}

#[test]
fn tracing_follows_beer_lambert_to_any_depth() {
    let mu = Material::named("water").unwrap().attenuation(60.0);
    for thickness in [0.001, 1.0, 1.7, 5.0, 40.0, 250.0] {
        let scene = scene(&format!(
            "source = {{ type = 'pencil', position = [0, 0, -200], energy = 60 }}
            detector = {{ centre = [0, 0, 200], size = 1, pixels = 1, absorber = {{ material = 'water', thickness = {thickness} }} }}
            shape = {{ type = 'slab', thickness = {thickness}, material = 'water' }}"
        ));
        let exact = -60_000.0 * (-mu * thickness).exp() * (-mu * thickness).exp_m1();
        assert_relative_eq!(
            f64::from(trace(&scene, 1, Backend::default())[0]),
            exact,
            max_relative = 1e-5,
            epsilon = 0.0
        );
    }
}

#[test]
fn a_flat_field_falls_with_the_cube_of_the_cosine() {
    let mut wide = imaged("", "");
    wide.detector.size = [160.0; 2].into();
    let image = trace(&wide, 1, Backend::default());
    let cosine = |offset: f32| 70.0 / (2.0 * offset * offset + 4900.0).sqrt();
    assert_relative_eq!(
        image[0] / image[8 * 16 + 8],
        (cosine(75.0) / cosine(5.0)).powi(3),
        max_relative = 1e-5
    );
    let total: f32 = trace(&wide, 8, Backend::default()).iter().sum();
    assert_relative_eq!(total, 60_000.0, max_relative = 1e-4);
}

/// SpekPy's spectrum, folded with TG-195's energy-absorption coefficients of air.
#[test]
fn a_tube_has_its_air_kerma_per_mas() {
    let scene = scene(
        "source = { position = [0, 0, 0], kvp = 80 }
        detector = { centre = [0, 0, 100], size = 2, pixels = 1, signal = 'kerma' }",
    );
    let results = run(&scene, 1_000_000, Backend::default());
    let per_mas =
        results.whole_signal(&Results::TOTAL).times(results.legend.photons_per_mas.unwrap());
    assert_near("Gy per mAs", per_mas, 83.35e-6, 0.001, 7e-4);
}

#[test]
fn masses_leave_out_what_later_solids_replace() {
    let scene = imaged(
        "region = [{ name = 'half', type = 'box', size = [20, 20, 10], centre = [0, 0, 5] }]
        shape = [
            { type = 'slab', thickness = 1, centre = [0, 0, -20], material = 'pmma' },
            { type = 'ellipsoid', radius = [4, 5, 6], rotation = [10, 20, 30], material = 'water' },
            { type = 'cylinder', radius = 1, length = 3, rotation = [50, 0, 0], material = 'iron' },
        ]",
        "",
    );
    let sites = Legend::new(&Model::new(&scene).unwrap()).unwrap().sites;
    let (water, iron) = (160.0 * PI - 3.0 * PI, 3.0 * PI * 7.874);
    assert_eq!(sites[0].mass, None);
    assert_relative_eq!(sites[1].mass.unwrap(), water, max_relative = 2e-4);
    assert_relative_eq!(sites[2].mass.unwrap(), iron, max_relative = 2e-4);
    assert_relative_eq!(sites[3].mass.unwrap(), (water + iron) / 2.0, max_relative = 1e-3);
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_split_of_the_photons_adds_up_to_the_whole(cut in 0u64..=40_000, is_course: bool) {
        let mut scene = if is_course { photon_sim::samples::course() } else { imaged("", "[head]") };
        scene.detector.pixels = [5, 3];
        let model = Model::new(&scene).unwrap();
        let part = |photons| engine::simulate(&model, photons, Backend::default(), |_| ()).unwrap().0;
        let mut joined = part(0..cut);
        joined.append(&part(cut..40_000)).unwrap();
        prop_assert!(joined == part(0..40_000));
    }
}

#[test]
fn a_model_that_is_turned_is_the_one_compiled_for_that_view() {
    // At 90 degrees the detector cuts through the voxels.
    let tables = "[head]\n[voxelise]\nvoxels = [30, 10, 10]\nspacing = 2";
    let mut turned = Model::new(&imaged("photons = 2e4", tables)).unwrap();
    turned.turn_to(90.0).unwrap();
    let compiled = Model::new(&imaged("photons = 2e4\nview.angle = 90", tables)).unwrap();
    let [a, b] = [turned, compiled].map(|model| engine::simulate_all(&model, Backend::default()));
    assert!(a.unwrap() == b.unwrap());
}

#[test]
fn photons_past_2_to_the_32_do_not_repeat_earlier_ones() {
    for scene in [imaged("", "[head]"), photon_sim::samples::course()] {
        let model = Model::new(&scene).unwrap();
        let from = |first: u64| {
            engine::simulate(&model, first..first + 1000, Backend::default(), |_| ()).unwrap().0
        };
        let (early, late, later) = (from(0), from(1 << 32), from(1 << 34));
        assert_eq!(late.total(Total::Photons), 1000);
        assert!(early.words != late.words && early.words != later.words);
    }
}
