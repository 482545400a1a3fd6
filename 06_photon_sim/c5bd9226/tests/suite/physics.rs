//! The tables, against published figures.

use approx::assert_relative_eq;
use photon_sim::physics::{Element, Material, Spectrum};

fn named(name: &str) -> Material {
    Material::named(name).unwrap()
}

#[test]
fn attenuation_is_nist_s() {
    // Hubbell and Seltzer's mass attenuation coefficients, in cm2/g.
    for (name, energy, published) in [
        ("water", 20.0, 0.8096),
        ("water", 60.0, 0.2059),
        ("water", 150.0, 0.1505),
        ("aluminum", 30.0, 1.128),
        ("cortical_bone", 60.0, 0.3148),
        ("Lead", 80.0, 2.419),
        ("lead", 100.0, 5.549),
    ] {
        let material = named(name);
        assert_relative_eq!(
            material.attenuation(energy) / material.density,
            published,
            max_relative = 1e-3
        );
    }
}

#[test]
fn an_edge_is_a_step() {
    let (lead, edge) =
        (named("lead"), Element::named("Pb").unwrap().k_shell.as_ref().unwrap().edge);
    assert_relative_eq!(lead.attenuation(edge - 0.02) / lead.density, 1.910, max_relative = 3e-3);
    assert_relative_eq!(lead.attenuation(edge + 0.02) / lead.density, 7.683, max_relative = 3e-3);
}

#[test]
fn every_material_and_element_covers_the_range() {
    let pure = |element| Material::from_fractions("pure", 1.0, vec![(element, 1.0)]).unwrap();
    let built_in = Material::names().filter(|&name| name != "vacuum").map(named);
    for material in built_in.chain(Element::all().iter().map(pure)) {
        for energy in (10..=1500).map(|tenths| f64::from(tenths) / 10.0) {
            let at = material.coefficients(energy);
            let values = [at.photoelectric, at.compton, at.rayleigh, at.energy_absorption];
            assert!(
                values.iter().all(|&mu| mu > 0.0 && mu.is_finite()),
                "{} {energy}",
                material.name
            );
        }
    }
}

#[test]
fn formulas_give_the_built_in_compounds() {
    for (name, formula) in
        [("water", "H2O"), ("pmma", "C5H8O2"), ("gadox", "Gd2O2S"), ("csi", "CsI")]
    {
        let listed = named(name);
        let derived = Material::from_formula(name, listed.density, formula).unwrap();
        assert_relative_eq!(
            derived.attenuation(40.0),
            listed.attenuation(40.0),
            max_relative = 1e-3
        );
    }
    for malformed in ["", "h2o", "Ca(OH)2", "H2O!", "H-2", "Xx", "Hé"] {
        assert!(Material::from_formula("x", 1.0, malformed).is_err(), "{malformed}");
    }
}

#[test]
fn tubes_have_spekpy_s_mean_energy_and_output() {
    for (kvp, mean, fluence) in
        [(60.0, 35.95, 7.43e7), (80.0, 42.90, 1.52e8), (120.0, 54.44, 3.62e8)]
    {
        let tube = Spectrum::tube(kvp).unwrap();
        assert_relative_eq!(tube.mean(), mean, epsilon = 0.006);
        assert_relative_eq!(tube.fluence().unwrap(), fluence, max_relative = 4e-3);
    }
    for kvp in (40..=150).map(f64::from) {
        assert_eq!(Spectrum::tube(kvp).unwrap().range().1, kvp);
    }
}

#[test]
fn a_half_value_layer_halves_a_tube_s_kerma() {
    let air = named("air");
    let kerma = |spectrum: &Spectrum| {
        let per_photon = spectrum.bins().iter().map(|bin| {
            bin.weight * bin.centre() * air.coefficients(bin.centre()).energy_absorption
        });
        spectrum.fluence().unwrap() * per_photon.sum::<f64>()
    };
    let tube = Spectrum::tube(80.0).unwrap();
    let filtered = tube.filtered(&named("aluminium"), 0.273).unwrap();
    assert_relative_eq!(kerma(&filtered) / kerma(&tube), 0.5, max_relative = 0.01);
}
